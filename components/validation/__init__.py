"""Listing a run's pictures, and checking them with Great Expectations."""
