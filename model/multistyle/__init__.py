"""MultiStyleGAN: fine-tuning a prior to many styles at once, from one picture each."""
