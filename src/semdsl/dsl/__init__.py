"""Text to an immutable syntax tree and back."""
