"""The table of steps, and the runner that follows it."""
