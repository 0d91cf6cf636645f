"""What all training shares: the resumable loop, checkpoints, optimisers and process groups."""
