"""The immutable syntax tree. Spans and comments take no part in equality."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal, NamedTuple

from semdsl.dsl.source import Source, Span

#: Whole numbers are `int`; others are `Decimal`, with at most three decimals.
Number = int | Decimal


def thousandths(value: Number | float) -> int:
    """`value` in the language's smallest step."""
    return round(value * 1000)


def exact(value: Number | float) -> Number:
    """The nearest number that the language can write."""
    steps = thousandths(value)
    return Decimal(steps) / 1000 if steps % 1000 else steps // 1000


def magnitude(value: Number) -> Number:
    """`abs`, whose result mypy cannot work out for a `Number`."""
    return -value if value < 0 else value


class Comments(NamedTuple):
    """The comments around one line, each with its `#`. In `above`, "" is a blank line."""

    above: tuple[str, ...] = ()
    beside: str = ""


class Move(NamedTuple):
    """One straight piece of a wire's centre line."""

    axis: Literal["H", "V"]
    length: Number


class Cap(NamedTuple):
    """A widened wire end (a dogbone). It is absent if either number is 0."""

    length: Number = 0
    width: Number = 0


NO_CAP = Cap()
NO_COMMENTS = Comments()


@dataclass(frozen=True, slots=True)
class Wire:
    """A trace: a centre line from (x, y), stroked at `width`."""

    x: Number
    y: Number
    width: Number
    moves: tuple[Move, ...]
    start_cap: Cap = NO_CAP
    end_cap: Cap = NO_CAP
    span: Span | None = field(default=None, compare=False, repr=False)
    comments: Comments = field(default=NO_COMMENTS, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Via:
    """A disc."""

    x: Number
    y: Number
    radius: Number
    span: Span | None = field(default=None, compare=False, repr=False)
    comments: Comments = field(default=NO_COMMENTS, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Repeat:
    """`count` copies of `body`; copy k, from 0, is moved by (k * dx, k * dy)."""

    count: int
    dx: Number
    dy: Number
    body: tuple[Statement, ...]
    span: Span | None = field(default=None, compare=False, repr=False)
    comments: Comments = field(default=NO_COMMENTS, compare=False, repr=False)
    end_comments: Comments = field(default=NO_COMMENTS, compare=False, repr=False)


Shape = Wire | Via
Statement = Wire | Via | Repeat


@dataclass(frozen=True, slots=True)
class Program:
    """A canvas and what is drawn on it. `scale` is in nanometres per pixel."""

    width: int
    height: int
    statements: tuple[Statement, ...] = ()
    scale: Number | None = None
    source: Source | None = field(default=None, compare=False, repr=False)
    comments: Comments = field(default=NO_COMMENTS, compare=False, repr=False)
    scale_comments: Comments = field(default=NO_COMMENTS, compare=False, repr=False)
    last_comments: tuple[str, ...] = field(default=(), compare=False, repr=False)

    def __str__(self) -> str:
        from semdsl.dsl.printer import canonical_text

        return canonical_text(self)

    @property
    def moves(self) -> int:
        """The number of H and V moves, with REPEAT expanded."""
        return sum(
            copies * len(shape.moves)
            for shape, copies in shapes(self.statements)
            if isinstance(shape, Wire)
        )

    @property
    def vias(self) -> int:
        """The number of vias, with REPEAT expanded."""
        return sum(copies for shape, copies in shapes(self.statements) if isinstance(shape, Via))


def shapes(statements: Iterable[Statement], copies: int = 1) -> Iterator[tuple[Shape, int]]:
    """Each WIRE and VIA in source order, with the number of times it is drawn."""
    for statement in statements:
        if isinstance(statement, Repeat):
            yield from shapes(statement.body, copies * statement.count)
        else:
            yield statement, copies
