"""The methods that the training loop can follow, one in each file."""
