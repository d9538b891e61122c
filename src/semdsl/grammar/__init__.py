"""The one definition of the syntax."""
