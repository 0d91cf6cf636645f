"""Training the networks that ship inside the package."""
