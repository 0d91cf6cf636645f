"""Scores for stylized pictures. Each is named after its protocol."""
