"""Scores, measurements and comparisons with a reference."""
