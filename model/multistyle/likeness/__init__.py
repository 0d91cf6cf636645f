"""The default recipe: MultiStyleGAN with the detail path on, trained on other faces too."""
