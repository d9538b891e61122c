"""Where an imported canvas lies in its layout. A comment above CANVAS carries that to export."""

import re
from dataclasses import replace
from decimal import Decimal

from semdsl.compiler.transform import Point
from semdsl.dsl.nodes import Program

_NUMBER = r"(-?[0-9]{1,15}(?:\.[0-9]{1,15})?)"
_ORIGIN = re.compile(rf"#\s*origin:\s*{_NUMBER}\s+{_NUMBER}\s*nm\s*", re.IGNORECASE)


def origin_of(program: Program) -> Point | None:
    """The layout coordinates, in nm, of the canvas's bottom-left corner, if the program says."""
    for line in program.comments.above:
        if match := _ORIGIN.fullmatch(line):
            return Decimal(match[1]), Decimal(match[2])
    return None


def with_origin(program: Program, origin: Point) -> Program:
    """The program, saying where its canvas's bottom-left corner lies."""
    x, y = (f"{Decimal(value).normalize():f}" for value in origin)
    others = (line for line in program.comments.above if not _ORIGIN.fullmatch(line))
    comments = program.comments._replace(above=(*others, f"# origin: {x} {y} nm"))
    return replace(program, comments=comments)
