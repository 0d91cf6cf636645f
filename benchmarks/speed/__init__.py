"""`polystyle bench speed`: our ways of computing beside JoJoGAN's, measured in one run."""
