"""Setting trainings up from files and settings, and spreading them over processes."""
