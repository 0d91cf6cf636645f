"""Training a small prior from a folder of aligned pictures."""
