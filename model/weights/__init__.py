"""Other people's weights: what they are, where they come from, and how they are checked."""
