"""The methods that MultiStyleGAN is compared with, one a file."""
