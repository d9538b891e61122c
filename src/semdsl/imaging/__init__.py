"""Instrument files to grey images, and grey images to wire and via masks."""
