"""Running the paper's experiments."""
