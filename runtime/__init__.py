"""From a photo and a model's networks to a drawing. It needs no torch, and each export has a copy."""
