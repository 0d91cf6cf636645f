"""The settings, how they are resolved, and the plan of a run."""
