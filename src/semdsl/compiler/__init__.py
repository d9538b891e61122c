"""Syntax tree to geometry, and geometry to nets, checks, pixels and layout files."""
