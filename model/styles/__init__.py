"""How a style's weights and the user's controls change what the generator draws."""
