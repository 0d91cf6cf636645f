"""`polystyle bench paper`, `fusion`, `study` and `tally`: the papers' experiments."""
