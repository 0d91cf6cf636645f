"""Networks, losses, metrics and training loops: tensors in, tensors out."""
