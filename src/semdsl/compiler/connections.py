"""Which connections an edit makes and breaks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from semdsl.compiler.edits import Crop, Edit, edit, place_of
from semdsl.compiler.geometry import UNIT, Geometry, Integers, lower
from semdsl.compiler.nets import bounds, find_nets, owners, radii
from semdsl.compiler.selection import Selection, count_drawn, drawing_order, separation
from semdsl.compiler.spatial import index, touching
from semdsl.dsl.nodes import Number, Program, exact
from semdsl.dsl.printer import number_text
from semdsl.runtime.errors import UsageError

#: Changes of each kind that are traced to their statements. The rest are only counted.
EXAMPLES = 5


class Change(NamedTuple):
    """Two statements, and the place where they touch now, or touched before the edit."""

    kind: Literal["made", "broken"]
    first: str
    second: str
    x: Number
    y: Number

    def __str__(self) -> str:
        verb = "now touches" if self.kind == "made" else "no longer touches"
        other = "another copy of itself" if self.first == self.second else self.second
        return f"{self.first} {verb} {other} at {number_text(self.x)},{number_text(self.y)}"


@dataclass(frozen=True)
class Connections:
    """Joining n nets makes n - 1 connections, and splitting one in n breaks n - 1.

    `cut` counts those that ran outside a crop. False if nothing changed.
    """

    made: int = 0
    broken: int = 0
    cut: int = 0
    examples: tuple[Change, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.made or self.broken or self.cut)

    def __str__(self) -> str:
        counts = [("makes", self.made, ""), ("breaks", self.broken, "")]
        counts.append(("cuts", self.cut, " that ran outside the crop"))
        parts = [f"{verb} {n:,} connection{'s' * (n > 1)}{why}" for verb, n, why in counts if n]
        lines = [f"the edit {' and '.join(parts) or 'changes no connection'}", *self.examples]
        if more := self.made + self.broken - len(self.examples):
            lines.append(f"and {more:,} more")
        return "\n  ".join(map(str, lines))


class Wiring:
    """A program's nets, to hold edited versions against."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._geometry = lower(program)
        self._nets = find_nets(self._geometry).shapes
        self._order = drawing_order(program, self._geometry)
        self._drawn = np.full(count_drawn(program.statements), -1)  # -1: it draws nothing.
        self._drawn[self._order] = self._nets

    def edit(
        self, edits: Sequence[Edit], where: Selection | None = None
    ) -> tuple[Program, Connections]:
        """The edited program, and what became of its connections. A crop may come last."""
        crop = edits[-1] if edits and isinstance(edits[-1], Crop) else None
        edits = edits[: -1 if crop else None]
        if any(isinstance(step, Crop) for step in edits):
            raise UsageError("to follow connections, a crop must be the last edit")
        after, changes = self, Connections()
        if edits:
            after = Wiring(edit(self.program, *edits, where=where))
            changes = self.compare(after)
        if crop is None:
            return after.program, changes
        cropped = crop(after.program)
        return cropped, replace(changes, cut=after._cut(lower(cropped), crop))

    def compare(self, after: "Wiring") -> Connections:
        """The changes that edits, other than crops, have made between this program and another."""
        if len(self._drawn) != len(after._drawn):
            raise UsageError("the two programs do not draw the same shapes")
        made, where_made = after._joins(self, "made")
        broken, where_broken = self._joins(after, "broken")
        examples = (*islice(where_made, EXAMPLES), *islice(where_broken, EXAMPLES))
        return Connections(made, broken, 0, examples)

    def _joins(
        self, other: "Wiring", kind: Literal["made", "broken"]
    ) -> tuple[int, Iterator[Change]]:
        """The connections that this program has and the other lacks."""
        theirs = other._drawn[self._order]
        pairs = np.sort((self._nets * len(self._drawn) + theirs)[theirs >= 0])
        nets = pairs // max(len(self._drawn), 1)
        extra = np.flatnonzero((nets[1:] == nets[:-1]) & (pairs[1:] != pairs[:-1]))

        def changes() -> Iterator[Change]:
            boxes, rounding, owner = (f(self._geometry) for f in (bounds, radii, owners))
            for net in np.unique(nets[extra]):
                # Spread from one part, so that each contact named is one more connection.
                rows = np.flatnonzero((self._nets == net) & (theirs >= 0))
                reached = theirs[rows] == theirs[rows[0]]
                while not reached.all():
                    a, b = _closest(boxes, rounding, rows[reached], rows[~reached])
                    reached |= theirs[rows] == theirs[b]
                    low, high = np.maximum(boxes[a], boxes[b]), np.minimum(boxes[a], boxes[b])
                    x, y = map(exact, ((low[:2] + high[2:]) / (2 * UNIT)).tolist())
                    shapes = (self._geometry.shapes[k] for k in sorted(owner[[a, b]]))
                    first, second = (place_of(self.program, shape) for shape in shapes)
                    yield Change(kind, first, second, x, y)

        return len(extra), changes()

    def _cut(self, cropped: Geometry, crop: Crop) -> int:
        """A crop's shapes lie within the old ones: laid over them, each joins its old net."""
        whole, x, y = self._geometry, crop.x * UNIT, crop.y * UNIT
        boxes = np.concatenate([cropped.boxes + np.array([x, y, x, y]), whole.boxes])
        discs = np.concatenate([cropped.discs + np.array([x, y, 0]), whole.discs])
        both = find_nets(replace(whole, boxes=boxes, discs=discs))
        old = np.union1d(both.boxes[: len(cropped.boxes)], both.discs[: len(cropped.discs)])
        return find_nets(cropped).count - len(old)


def _closest(
    boxes: Integers, rounding: Integers, ours: Integers, rest: Integers
) -> tuple[int, int]:
    """A row of `ours` and a row of `rest` that touch."""
    # Without duplicates, since two piles of copies would give every pair of them.
    ours, rest = (
        rows[np.unique(np.c_[boxes[rows], rounding[rows]], axis=0, return_index=True)[1]]
        for rows in (ours, rest)
    )
    i, j = touching(boxes[ours], index(boxes[rest]))
    a, b = ours[i], rest[j]
    best = separation(boxes[a], rounding[a] + rounding[b], boxes[b]).argmin() if len(a) else None
    return (ours[0], rest[0]) if best is None else (a[best], b[best])
