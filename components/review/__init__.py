"""Judging a candidate against the champion: what changed, the gates, and how they are shown."""
