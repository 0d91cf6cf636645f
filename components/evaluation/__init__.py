"""Scoring drawings, with a file for each metric, and the page that reports the scores."""
