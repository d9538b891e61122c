"""A syntax tree as canonical text: upper case, one statement a line, the shortest numbers."""

import re
from collections.abc import Iterable
from decimal import Decimal

from semdsl.dsl.nodes import NO_COMMENTS, Comments, Number, Program, Statement, Via, Wire, exact

INDENT = "  "


def canonical_text(program: Program) -> str:
    """The text of a program, with its comments. Parsing it gives an equal program."""
    lines: list[str] = []
    _add(lines, "", f"CANVAS {program.width} {program.height}", program.comments)
    if program.scale is not None:
        _add(lines, "", f"SCALE {_decimal_text(program.scale)}", program.scale_comments)
    _add_statements(lines, "", program.statements)
    _add_comments(lines, "", program.last_comments)
    return "\n".join(lines).strip("\n") + "\n"


def number_text(value: Number | float) -> str:
    """A position or size as the language writes it."""
    return str(value) if type(value) is int else _decimal_text(exact(value))


def _decimal_text(value: Number) -> str:
    text = f"{Decimal(str(value)):f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _add_statements(lines: list[str], indent: str, statements: Iterable[Statement]) -> None:
    for statement in statements:
        if isinstance(statement, Wire):
            head = statement.x, statement.y, statement.width, *statement.start_cap
            words = ["WIRE", *map(number_text, head + statement.end_cap)]
            for axis, length in statement.moves:
                words += axis, number_text(length)
            _add(lines, indent, " ".join(words), statement.comments)
        elif isinstance(statement, Via):
            x, y, radius = map(number_text, (statement.x, statement.y, statement.radius))
            _add(lines, indent, f"VIA {x} {y} {radius}", statement.comments)
        else:
            dx, dy = number_text(statement.dx), number_text(statement.dy)
            _add(lines, indent, f"REPEAT {statement.count} {dx} {dy}", statement.comments)
            _add_statements(lines, indent + INDENT, statement.body)
            _add_comments(lines, indent + INDENT, statement.end_comments.above)
            _add(lines, indent, "END", Comments(beside=statement.end_comments.beside))


def _add(lines: list[str], indent: str, code: str, comments: Comments) -> None:
    if comments is not NO_COMMENTS:
        _add_comments(lines, indent, comments.above)
        if comments.beside:
            code += "  " + _comment_text(comments.beside)
    lines.append(indent + code)


def _add_comments(lines: list[str], indent: str, comments: Iterable[str]) -> None:
    lines += (indent + _comment_text(comment) if comment else "" for comment in comments)


def _comment_text(comment: str) -> str:
    """Whatever a caller put in a comment, such as an odd file name, must not turn into code."""
    line = re.sub(r"[\r\n]+", " ", comment).strip().encode(errors="replace").decode()
    return line if line.startswith("#") else f"# {line}".rstrip()
