"""The two forms in which a model may write a program: the language itself, or a shorter one."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Protocol

from semdsl.compiler.transform import centre_line
from semdsl.dsl.expansion import copies
from semdsl.dsl.nodes import NO_CAP, Cap, Number, Program, Shape, Via, exact
from semdsl.dsl.printer import number_text
from semdsl.runtime.errors import UsageError

#: The compact form's syntax in Lark, over the number terminals of the language's grammar.
COMPACT_RULES = r"""
start: canvas scale? (wire | via)*
canvas: "CANVAS " SIDE " " SIDE "\n"
scale: "SCALE " PIXEL_SIZE "\n"
wire: axis " " SIGNED " " SIGNED " " WIDTH cap? " " SIGNED (" " axis " " SIGNED)* cap? "\n"
cap: " CAP " CAP_LENGTH " " CAP_WIDTH
axis: "H" | "V"
via: "VIA " X " " Y " " RADIUS "\n"
"""

#: Any count of digits that the language's limits allow; the parser judges the value.
_NUMBER = r"[-+]?(?:[0-9]{1,12}(?:\.[0-9]{1,3})?|\.[0-9]{1,3})"
_CAP = rf"(?: CAP ({_NUMBER} {_NUMBER}))?"
_WIRE = re.compile(
    rf"([HV]) ({_NUMBER}) ({_NUMBER}) ({_NUMBER}){_CAP} ({_NUMBER}(?: [HV] {_NUMBER})*){_CAP}"
)


class Form(Protocol):
    """How a program is spelled for a model. Both forms hold one statement a line."""

    @property
    def name(self) -> str:
        """Its key in `FORMS`."""

    def write(self, program: Program) -> str:
        """What a model is trained to write for a program: its statements in `canonical` order."""

    def translate(self, text: str) -> str:
        """A model's text in the language, line for line. What is malformed stays malformed."""


def canonical(program: Program) -> Program:
    """The same shapes without REPEAT or comments: H wires, V wires, then vias, lane by lane."""
    shapes = sorted(copies(program.statements), key=_place)
    return Program(program.width, program.height, tuple(shapes), program.scale)


def _place(shape: Shape) -> tuple[int, Number, Number]:
    if isinstance(shape, Via):
        return 2, shape.y, shape.x
    return (0, shape.y, shape.x) if shape.moves[0].axis == "H" else (1, shape.x, shape.y)


class TextForm:
    """The paper's form: the language as it is."""

    name = "text"

    def write(self, program: Program) -> str:
        return str(canonical(program))

    def translate(self, text: str) -> str:
        return text


class CompactForm:
    """Wires as `H 60 10 7 70 V 44 CAP 20 12`, in the order in which a pen meets the numbers.

    That is the first axis, the lane, the start along it, the width, the start cap if there is
    one, where each move ends, and the end cap. Every position can be read off the image, with no
    sum to work out.
    """

    name = "compact"

    def write(self, program: Program) -> str:
        header = str(Program(program.width, program.height, scale=program.scale))
        shapes = copies(canonical(program).statements)
        return header + "".join(map(compact_line, shapes))

    def translate(self, text: str) -> str:
        return "\n".join(map(_statement, text.split("\n")))


def compact_line(shape: Shape) -> str:
    """One statement in the compact form, with its line break."""
    return " ".join(_words(shape)) + "\n"


def _words(shape: Shape) -> Iterator[str]:
    if isinstance(shape, Via):
        yield from ("VIA", *map(number_text, (shape.x, shape.y, shape.radius)))
        return
    ends = centre_line(shape)[1:]
    for index, ((axis, _), (x, y)) in enumerate(zip(shape.moves, ends, strict=True)):
        yield axis
        if index == 0:
            yield from map(number_text, (*_place(shape)[1:], shape.width))
            yield from _cap_words(shape.start_cap)
        yield number_text(x if axis == "H" else y)
    yield from _cap_words(shape.end_cap)


def _cap_words(cap: Cap) -> tuple[str, ...]:
    return () if cap == NO_CAP else ("CAP", *map(number_text, cap))


def _statement(line: str) -> str:
    """One line of the compact form in the language."""
    words = line.upper().split()
    if not (wire := _WIRE.fullmatch(" ".join(words))):
        if words[:1] in (["H"], ["V"]):
            return f"? {line}"  # Left alone, it could pass for more moves of the wire before.
        return line
    axis, lane, start, width, start_cap, ends, end_cap = wire.groups("0 0")
    x, y = (start, lane) if axis == "H" else (lane, start)
    pen = {"H": Decimal(x), "V": Decimal(y)}
    steps, moves = [axis, *ends.split()], []
    for axis, end in zip(steps[::2], map(Decimal, steps[1::2]), strict=True):
        moves.append(f"{axis} {number_text(exact(end - pen[axis]))}")
        pen[axis] = end
    return " ".join(["WIRE", x, y, width, start_cap, end_cap, *moves])


TEXT, COMPACT = TextForm(), CompactForm()
FORMS: dict[str, Form] = {form.name: form for form in (TEXT, COMPACT)}


def form_named(name: str) -> Form:
    """One of `FORMS`."""
    if name not in FORMS:
        raise UsageError(f"there is no form {name!r}: choose from {', '.join(FORMS)}")
    return FORMS[name]
