"""What only whole pictures need: heads that blend in, and painted scenes."""
