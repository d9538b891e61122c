"""Walking the cells of a layout: how far they reach, what they hold, and where they are drawn."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import product

from semdsl.compiler.formats.library import Library, Placement, Repetition, Vector
from semdsl.compiler.formats.options import Layer
from semdsl.compiler.transform import Bounds, enclose
from semdsl.runtime.errors import LimitError, SemdslError

#: Real designs nest a dozen cells deep. The limit keeps well inside Python's own.
MAX_DEPTH = 200


@dataclass(frozen=True, slots=True)
class Matrix:
    """A linear map from a cell's coordinates to the grid that wires are made on.

    That grid has y down and two steps to a database unit. Points land on even steps, as in a
    layout editor they land on whole units, which leaves the odd ones for centre lines.
    """

    xx: float = 1
    xy: float = 0
    yx: float = 0
    yy: float = -1

    def __call__(self, point: Vector) -> tuple[int, int]:
        """Where a point lands."""
        x, y = point
        return 2 * round(self.xx * x + self.xy * y), 2 * round(self.yx * x + self.yy * y)

    def then(self, placement: Placement) -> "Matrix":
        """The map for a cell that is placed in this one."""
        size, flip = placement.magnification, -1 if placement.mirrored else 1
        cos, sin = (size * round(f(placement.radians), 12) for f in (math.cos, math.sin))
        xx, xy, yx, yy = self.xx, self.xy, self.yx, self.yy
        return Matrix(
            xx * cos + xy * sin,
            flip * (xy * cos - xx * sin),
            yx * cos + yy * sin,
            flip * (yy * cos - yx * sin),
        )

    @property
    def magnification(self) -> float:
        """How much longer a length becomes, in database units."""
        return math.hypot(self.xx, self.xy)


def spread(bounds: Bounds, repetition: Repetition, matrix: Matrix) -> Bounds:
    """The rectangle round all the copies of another."""
    if repetition is None:
        return bounds
    if "offsets" in repetition:
        return enclose(bounds.moved(*matrix((x, y))) for x, y in repetition["offsets"])
    for count, x, y in repetition["axes"]:
        bounds = bounds.swept(*matrix(((count - 1) * x, (count - 1) * y)))
    return bounds


def count_of(repetition: Repetition) -> int:
    """The number of copies."""
    if repetition is None:
        return 1
    if "offsets" in repetition:
        return len(repetition["offsets"])
    return math.prod(int(count) for count, _, _ in repetition["axes"])


class Hierarchy:
    """One cell of a library, `top`, with all that it places."""

    def __init__(self, library: Library, top: str | None) -> None:
        self.cells = library.cells
        self.top = self._find_top(top)
        self._order = self._bottom_up()
        self._extents: dict[tuple[str, Matrix], Bounds | None] = {}

    @cached_property
    def counts(self) -> dict[str, Counter[Layer]]:
        """For each cell, the number of shapes on each layer when it is flattened."""
        counts: dict[str, Counter[Layer]] = {}
        for name in self._order:
            placed: Counter[str] = Counter()
            for placement in self.cells[name].placements:
                placed[placement.cell] += count_of(placement.repetition)
            counts[name] = Counter(self.cells[name].counts)
            for child, times in placed.items():
                counts[name].update({layer: times * n for layer, n in counts[child].items()})
        return counts

    def extent(self, name: str, matrix: Matrix) -> Bounds | None:
        """A rectangle round a cell's shapes, on all layers. None if it has none."""
        if (name, matrix) not in self._extents:
            parts = list(self._parts(name, matrix))
            self._extents[name, matrix] = enclose(parts) if parts else None
        return self._extents[name, matrix]

    def _parts(self, name: str, matrix: Matrix) -> Iterator[Bounds]:
        cell = self.cells[name]
        if cell.bounds is not None:
            (x0, y0), (x1, y1) = cell.bounds
            # Outwards, as a path of odd width ends between units; but not for rounding noise.
            xs = math.floor(x0 + 0.01), math.ceil(x1 - 0.01)
            ys = math.floor(y0 + 0.01), math.ceil(y1 - 0.01)
            yield enclose(Bounds(*corner, *corner) for corner in map(matrix, product(xs, ys)))
        for placement in cell.placements:
            if inner := self.extent(placement.cell, matrix.then(placement)):
                yield spread(inner.moved(*matrix(placement.origin)), placement.repetition, matrix)

    def _find_top(self, wanted: str | None) -> str:
        if wanted in self.cells:
            return wanted
        placed = {placement.cell for cell in self.cells.values() for placement in cell.placements}
        # KLayout adds a cell of its own bookkeeping to files that use libraries.
        tops = sorted(self.cells.keys() - placed - {"$$$CONTEXT_INFO$$$"})
        if wanted is None and len(tops) == 1:
            return tops[0]
        if not tops:
            raise SemdslError(
                "cells place each other in a circle" if self.cells else "has no cells"
            )
        names = ", ".join(map(repr, tops[:10])) + ", ..." * (len(tops) > 10)
        if wanted is None:
            raise SemdslError(f"has {len(tops)} top cells, {names}: choose one with --cell")
        raise SemdslError(f"has no cell {wanted!r}; its top cells are {names}")

    def _bottom_up(self) -> list[str]:
        children: dict[str, set[str]] = {}
        waiting = [self.top]
        while waiting:
            if (name := waiting.pop()) not in children:
                children[name] = {placement.cell for placement in self.cells[name].placements}
                if missing := children[name] - self.cells.keys():
                    raise SemdslError(
                        f"cell {name!r} places {min(missing)!r}, which is not in the file: "
                        "save the layout together with its libraries"
                    )
                waiting += children[name]
        try:
            order = list(TopologicalSorter(children).static_order())
        except CycleError as error:
            raise SemdslError(f"cell {error.args[1][0]!r} is placed inside itself") from None
        depths: dict[str, int] = {}
        for name in order:
            depths[name] = 1 + max((depths[child] for child in children[name]), default=0)
        if depths[self.top] > MAX_DEPTH:
            raise LimitError(f"cells nest {depths[self.top]} deep; the limit is {MAX_DEPTH}")
        return order
