"""Networks, losses, metrics and training: tensors in, tensors out, with no MLOps library."""
