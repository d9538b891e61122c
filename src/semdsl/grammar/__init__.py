"""The one definition of the syntax."""

from pathlib import Path

#: The Lark grammar file.
GRAMMAR = Path(__file__).with_name("semdsl.lark")
