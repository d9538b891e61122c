"""Choosing the shapes that an edit applies to.

Shapes are counted in *drawing order*: as they would stand with every REPEAT written out. No edit
but a crop changes that order, so it also tells which shape after an edit was which before.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.geometry import Geometry, Integers, lower, to_units
from semdsl.compiler.nets import bounds, find_nets, owners, radii
from semdsl.dsl.nodes import Number, Program, Repeat, Statement, Wire, exact, shapes
from semdsl.runtime.errors import SemdslError, UsageError

Flags: TypeAlias = NDArray[np.bool_]
Value: TypeAlias = Number | float


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The shapes that meet every condition given. A wire is chosen whole or not at all."""

    lines: Container[int] | None = None  #: lines of the source; a REPEAT's stands for its body
    region: tuple[Value, Value, Value, Value] | None = None  #: reaching into (x, y, width, height)
    width: Value | tuple[Value, Value] | None = None  #: wires of this width, or of least to most
    net: tuple[Value, Value] | None = None  #: connected to the shape at this point
    kind: Literal["wires", "vias"] | None = None

    def choose(self, program: Program) -> Flags:
        """Which shapes are chosen, in drawing order. Choosing none is an error."""
        geometry = lower(program)
        places, drawn_by = _places(program)
        chosen = np.empty(len(places), bool)
        chosen[places] = np.array(list(self._by_text(program, program.statements)), bool)[drawn_by]
        for rows in self._by_place(geometry):
            hit = np.zeros_like(chosen)
            hit[drawing_order(program, geometry)[rows]] = True
            chosen &= hit
        if not chosen.any():
            raise SemdslError("the selection matches no shape")
        return chosen

    def _by_text(
        self, program: Program, statements: Sequence[Statement], on_line: bool = False
    ) -> Iterator[bool]:
        if self.kind not in (None, "wires", "vias"):
            raise UsageError(f"the kind must be wires or vias, not {self.kind!r}")
        if self.lines is not None and program.source is None:
            raise UsageError("only a program that was read from text has lines to select")
        widths = self.width if isinstance(self.width, tuple) else (self.width, self.width)
        least, most = (exact(width or 0) for width in widths)
        for statement in statements:
            here = on_line or self.lines is None or self._on_lines(program, statement)
            if isinstance(statement, Repeat):
                yield from self._by_text(program, statement.body, here)
            elif isinstance(statement, Wire):
                wide_enough = self.width is None or least <= statement.width <= most
                yield here and self.kind != "vias" and wide_enough
            else:
                yield here and self.kind != "wires" and self.width is None

    def _on_lines(self, program: Program, statement: Statement) -> bool:
        if program.source is None or statement.span is None or self.lines is None:
            return False
        first = program.source.locate(statement.span.start)[0]
        if isinstance(statement, Repeat):
            return first in self.lines
        last = program.source.locate(statement.span.end - 1)[0]
        return any(line in self.lines for line in range(first, last + 1))

    def _by_place(self, geometry: Geometry) -> Iterator[Flags]:
        if self.region is not None:
            x, y, width, height = to_units(self.region)
            if width <= 0 or height <= 0:
                raise UsageError("a region's width and height must be positive")
            yield separation(bounds(geometry), radii(geometry), (x, y, x + width, y + height)) < 0
        if self.net is not None:
            x, y = to_units(self.net)
            under = separation(bounds(geometry), radii(geometry), (x, y, x, y)) <= 0
            if not under.any():
                raise SemdslError(f"no shape lies at {self.net[0]},{self.net[1]}, so no net does")
            nets = find_nets(geometry).shapes
            yield nets == nets[under.argmax()]


def separation(
    boxes: Integers, rounding: Integers, others: Integers | Sequence[int]
) -> NDArray[np.float64]:
    """How far boxes are from others, negative where they overlap. `rounding` is their two radii."""
    others = np.asarray(others)
    gaps = np.maximum(boxes[:, :2] - others[..., 2:], others[..., :2] - boxes[:, 2:])
    gaps += rounding[:, None]
    outside, inside = np.hypot(*np.maximum(gaps, 0).T), np.minimum(gaps.max(axis=1), 0)
    return np.asarray(outside + inside - rounding)


def count_drawn(statements: Sequence[Statement]) -> int:
    """How many wires and vias are drawn."""
    return sum(copies for _, copies in shapes(statements))


def drawing_order(program: Program, geometry: Geometry) -> Integers:
    """For each box, then each disc, the place in drawing order of the shape it is part of."""
    places, drawn_by = _places(program)
    owner = owners(geometry)
    copies = np.bincount(drawn_by, minlength=len(geometry.shapes))
    rows = np.bincount(owner, minlength=len(geometry.shapes))
    # A statement's rows come copy after copy, and every copy has as many.
    rank = np.empty_like(owner)
    rank[np.argsort(owner, kind="stable")] = np.arange(len(owner))
    rank -= (rows.cumsum() - rows)[owner]
    first = (copies.cumsum() - copies)[owner]
    return np.asarray(places[first + rank * copies[owner] // rows[owner]])


def _places(program: Program) -> tuple[Integers, Integers]:
    """Statement after statement: each copy's place in drawing order, and its statement's index."""

    def walk(statements: Sequence[Statement], starts: Integers) -> Iterator[Integers]:
        before = 0
        for statement in statements:
            if isinstance(statement, Repeat):
                each = count_drawn(statement.body)
                steps = before + each * np.arange(statement.count)
                yield from walk(statement.body, (starts[:, None] + steps).ravel())
                before += each * statement.count
            else:
                yield starts + before
                before += 1

    places = list(walk(program.statements, np.zeros(1, np.int64)))
    drawn_by = np.repeat(np.arange(len(places)), np.fromiter(map(len, places), np.int64))
    return np.concatenate([np.zeros(0, np.int64), *places]), drawn_by
