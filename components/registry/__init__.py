"""The model registry: entering a version, judging it against the champion, and promoting it."""
