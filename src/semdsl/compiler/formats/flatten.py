"""The cells of a layout as statements, on the grid of `hierarchy.Matrix`."""

import math
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import cache, partial
from typing import TypeAlias

from semdsl.compiler.crop import copies_meeting
from semdsl.compiler.formats.elements import NotManhattan, Tracer
from semdsl.compiler.formats.hierarchy import Hierarchy, Matrix, count_of, spread
from semdsl.compiler.formats.library import Element, Repetition
from semdsl.compiler.formats.options import Layer
from semdsl.compiler.transform import (
    Bounds,
    check_size,
    moved,
    size_of,
)
from semdsl.dsl import limits
from semdsl.dsl.nodes import Repeat, Statement
from semdsl.runtime.errors import LimitError, SemdslError

#: OASIS writers compress by finding repeats of any shape. Fewer copies than this are taken for
#: chance, and written out so that they merge with their neighbours.
ARRAY_COPIES = 64

#: What one copy draws, given the window that it is seen through; None is all of it.
Draw: TypeAlias = Callable[[Bounds | None], list[Statement]]


class Flattening:
    """Draws cells. Each is traced once per orientation, and regular arrays become REPEATs."""

    def __init__(
        self, hierarchy: Hierarchy, tracer: Tracer, layers: list[Layer], grid: Decimal
    ) -> None:
        self.hierarchy, self.tracer, self.grid = hierarchy, tracer, grid
        self._sizes = {
            name: sum(counts[layer] for layer in set(layers))
            for name, counts in hierarchy.counts.items()
        }
        self._whole: dict[tuple[str, Matrix], list[Statement]] = {}

    def cell(self, name: str, matrix: Matrix, window: Bounds | None) -> list[Statement]:
        """What a cell draws: at least all that shows in the window."""
        extent = self.hierarchy.extent(name, matrix)
        if not self._sizes[name] or extent is None or (window and not window.meets(extent)):
            return []
        if window and not window.holds(extent):
            return self._draw(name, matrix, window)
        if (name, matrix) not in self._whole:
            if self._sizes[name] > limits.MOVES_AND_VIAS:
                raise LimitError(
                    f"cell {name!r} would flatten to {self._sizes[name]:,} shapes; "
                    f"the limit is {limits.MOVES_AND_VIAS:,}"
                )
            self._whole[name, matrix] = self._draw(name, matrix, None)
        return self._whole[name, matrix]

    def check(self, window: Bounds) -> None:
        """Refuse a window at once if the cells wholly inside it are already too much."""

        @cache
        def inside(name: str, matrix: Matrix, part: Bounds) -> int:
            if part == self.hierarchy.extent(name, matrix):
                return self._sizes[name]
            count = 0
            for placement in self.hierarchy.cells[name].placements:
                inner, (x, y) = matrix.then(placement), matrix(placement.origin)
                extent, seen = self.hierarchy.extent(placement.cell, inner), part.moved(-x, -y)
                if extent and extent.meets(seen):
                    count += inside(placement.cell, inner, extent.shared(seen))
                    check_size(count)
            return count

        if self._sizes[self.hierarchy.top] > limits.MOVES_AND_VIAS:
            inside(self.hierarchy.top, Matrix(), window)

    def _draw(self, name: str, matrix: Matrix, window: Bounds | None) -> list[Statement]:
        cell = self.hierarchy.cells[name]
        single = (copy for element in cell.elements for copy in _singly(element))
        drawn = self._trace(name, single, matrix, window)
        for element in cell.elements:
            if _is_array(element):
                draw: Draw = partial(self._trace, name, [element], matrix)
                drawn += _repeated(
                    draw, _reach(element, matrix), element.repetition, matrix, window
                )
        for placement in cell.placements:
            if self._sizes[placement.cell]:
                inner, (x, y) = matrix.then(placement), matrix(placement.origin)
                extent = self.hierarchy.extent(placement.cell, inner) or Bounds(0, 0, 0, 0)
                draw = partial(self.cell, placement.cell, inner)
                seen = window and window.moved(-x, -y)
                copies = _repeated(draw, extent, placement.repetition, matrix, seen)
                drawn += (moved(statement, x, y) for statement in copies)
                check_size(len(drawn))
        return drawn

    def _trace(
        self, name: str, elements: Iterable[Element], matrix: Matrix, window: Bounds | None
    ) -> list[Statement]:
        if window:
            elements = (element for element in elements if window.meets(_reach(element, matrix)))
        try:
            return list(self.tracer.trace(elements, matrix))
        except NotManhattan as error:
            what, point = error.args
            x, y = ((2 * round(value) * self.grid).normalize() for value in point)
            turned = "" if not matrix.xx * matrix.xy else ", as it is placed at an angle,"
            raise SemdslError(
                f"cell {name!r}{turned} has {what} at {x:f}, {y:f} nm, which wires cannot draw: "
                "--approximate NM covers such shapes with steps of that height"
            ) from None


def _is_array(element: Element) -> bool:
    repetition = element.repetition
    return repetition is not None and "axes" in repetition and count_of(repetition) >= ARRAY_COPIES


def _singly(element: Element) -> Iterator[Element]:
    """Each copy of an element that is not kept as an array."""
    if element.repetition is None:
        yield element
    elif not _is_array(element):
        offsets = element.repetition.get("offsets", [[0, 0]])
        for count, dx, dy in element.repetition.get("axes", ()):
            offsets = [[x + k * dx, y + k * dy] for k in range(int(count)) for x, y in offsets]
        for dx, dy in offsets:
            yield element._replace(points=[(x + dx, y + dy) for x, y in element.points])


def _reach(element: Element, matrix: Matrix) -> Bounds:
    xs, ys = zip(*map(matrix, element.points or [(0, 0)]), strict=True)
    ends = () if isinstance(element.ends, str) else element.ends
    # Twice the width, for the point of a mitre; and again twice, for the grid.
    margin = math.ceil(4 * max(map(abs, (element.width or 0, *ends))) * matrix.magnification)
    return Bounds(min(xs) - margin, min(ys) - margin, max(xs) + margin, max(ys) + margin)


def _repeated(
    draw: Draw, bounds: Bounds, repetition: Repetition, matrix: Matrix, window: Bounds | None
) -> list[Statement]:
    """The copies of something within `bounds`, leaving out those that miss the window."""
    if repetition is None:
        return draw(window)
    if "offsets" in repetition:
        return _scattered(draw, (matrix((x, y)) for x, y in repetition["offsets"]), window)
    (count, x, y), *others = repetition["axes"]
    rest = {"axes": others} if others else None
    row = partial(_repeated, draw, bounds, rest, matrix)
    count, (dx, dy) = int(count), matrix((x, y))
    if matrix(((count - 1) * x, (count - 1) * y)) != ((count - 1) * dx, (count - 1) * dy):
        check_size(count)  # The step is off the grid, so each copy is rounded by itself.
        return _scattered(row, (matrix((k * x, k * y)) for k in range(count)), window)
    seen = range(count)
    if window:
        seen = copies_meeting(spread(bounds, rest, matrix), dx, dy, count, window)
        if len(seen) <= 2:  # Each may show only an edge, of a cell too large to draw whole.
            return _scattered(row, ((k * dx, k * dy) for k in seen), window)
        window = window.moved(-seen.start * dx, -seen.start * dy)
        window = window.swept((1 - len(seen)) * dx, (1 - len(seen)) * dy)
    body = [moved(s, seen.start * dx, seen.start * dy) for s in row(window)]
    check_size(len(seen) * size_of(body))
    return [Repeat(len(seen), dx, dy, tuple(body))] if body and len(seen) > 1 else body


def _scattered(
    draw: Draw, offsets: Iterable[tuple[int, int]], window: Bounds | None
) -> list[Statement]:
    whole = None if window else draw(None)
    drawn: list[Statement] = []
    for x, y in offsets:
        body = draw(window.moved(-x, -y)) if window else whole
        drawn += (moved(statement, x, y) for statement in body or ())
        check_size(len(drawn))
    return drawn
