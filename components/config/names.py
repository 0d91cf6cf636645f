"""Defaults that a command may need without the settings, which load torch."""

MODEL_NAME = "polystyle"  # in the registry
