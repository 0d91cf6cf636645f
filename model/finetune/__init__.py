"""Fine-tuning a prior to many styles at once."""
