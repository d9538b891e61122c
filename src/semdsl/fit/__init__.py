"""Masks to programs."""
