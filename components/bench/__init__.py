"""The parts of the paper's experiments: scoring results, the tables, and the preference study."""
