"""Working with a generator's codes: inversion, edit directions and novel styles."""
