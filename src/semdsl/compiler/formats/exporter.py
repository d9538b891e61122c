"""A program as a GDSII or OASIS layout: real units, y up, and REPEATs as arrays of cells."""

import datetime
import itertools
import math
import re
import tempfile
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Literal

import gdstk
import numpy as np

from semdsl.compiler.formats.library import NAME_PROPERTY
from semdsl.compiler.formats.options import LayerName, Length, layer_of, nanometres
from semdsl.compiler.formats.stamp import Stamp
from semdsl.compiler.origin import origin_of
from semdsl.compiler.transform import centre_line, copies, enclose, has_plain_ends, is_bar, reach
from semdsl.dsl.nodes import Number, Program, Repeat, Statement, Via, Wire
from semdsl.runtime.errors import LimitError, SemdslError, UsageError

#: Coordinates are 32-bit in GDSII, and in most tools that read OASIS.
MAX_COORDINATE = 2**31 - 1
#: GDSII's layer numbers and array counts are signed 16-bit, as is the length of a list of points.
MAX_SHORT, MAX_POINTS = 2**15 - 1, 4000

#: A via is a polygon on its circle, with 0.2% less area, and a radius of at least this many units.
VIA_CORNERS, VIA_UNITS = 64, 50
_ANGLES = np.arange(VIA_CORNERS) * 2 * np.pi / VIA_CORNERS
_CIRCLE = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]

#: The same program gives the same bytes.
TIMESTAMP = datetime.datetime(2000, 1, 1)

#: Edges lie on this grid, in steps per pixel: three decimals, halved.
_STEPS = 2000


def export_layout(
    program: Program,
    kind: Literal["gds", "oas"] = "gds",
    *,
    layer: LayerName = "1/0",
    via_layer: LayerName = "2/0",
    pixel_size: Length | None = None,
    cell: str = "TOP",
    grid: Length | None = None,
) -> bytes:
    """The content of a layout file.

    `pixel_size`, in nanometres, overrides SCALE; with neither, a pixel is 1 nm. The database unit
    is one that holds every edge exactly, unless `grid` gives one to round to.
    """
    if kind not in ("gds", "oas"):
        raise UsageError(f"the kind of layout must be gds or oas, not {kind!r}")
    if not re.fullmatch(r"[!-~]{1,200}", cell):
        raise UsageError(f"a cell's name is ASCII without spaces, not {cell!r}")
    layers = layer_of(layer), layer_of(via_layer)
    if max(layers[0] + layers[1]) > MAX_SHORT:
        raise UsageError(f"layers and data types go up to {MAX_SHORT}")
    given = pixel_size if pixel_size is not None else program.scale
    size = Decimal(1) if given is None else nanometres(given, "the pixel size")
    origin = origin_of(program) or (0, 0)
    stamp = Stamp(program.width, program.height, size, given is not None, origin, *layers)
    unit = _database_unit(program, stamp, grid)
    library = gdstk.Library(str(stamp), unit=1e-6, precision=float(unit / 10**9))
    _Writer(library, stamp, unit, cell).draw(library.new_cell(cell), program.statements)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "layout"
        if kind == "gds":
            library.write_gds(file, max_points=MAX_POINTS, timestamp=TIMESTAMP)
        else:
            library.set_property(NAME_PROPERTY, str(stamp))
            library.write_oas(file, detect_trapezoids=False, validation="crc32")
        return file.read_bytes()


def _corner(stamp: Stamp) -> tuple[Fraction, Fraction]:
    """Where the canvas's top-left corner lies, in nm."""
    left, bottom = map(Fraction, stamp.origin)
    return left, bottom + stamp.height * Fraction(stamp.pixel_size)


def _database_unit(program: Program, stamp: Stamp, grid: Length | None) -> Fraction:
    """In nm: the largest of 1, 0.1, 0.01 ... that is exact, else whatever is exact and fits."""
    pixel, (left, top) = Fraction(stamp.pixel_size), _corner(stamp)
    x0, y0, x1, y1 = (
        Fraction(edge) * pixel
        for edge in (enclose(map(reach, program.statements)) if program.statements else (0,) * 4)
    )
    # An array is stored with the place of the copy after its last.
    steps = [max(r.dx, -r.dx, r.dy, -r.dy) * r.count for r in _repeats(program.statements)]
    farthest = max(abs(left + x0), abs(left + x1), abs(top - y0), abs(top - y1))
    finest = max(farthest, Fraction(max(steps, default=0)) * pixel) / MAX_COORDINATE
    if grid is not None:
        unit = Fraction(nanometres(grid, "the grid"))
    else:
        numbers = set(_edges(program.statements))
        lengths = left, top, math.gcd(*(int(n * _STEPS) for n in numbers)) * pixel / _STEPS
        common = math.lcm(*(length.denominator for length in lengths))
        exact = Fraction(math.gcd(*(int(length * common) for length in lengths)), common)
        unit = Fraction(1)
        while exact % unit:
            unit /= 10
        unit = unit if unit >= finest else exact
        radii = [Fraction(radius) * pixel for radius in set(_radii(program.statements))]
        while radii and min(radii) < VIA_UNITS * unit and unit / 10 >= finest:
            unit /= 10
    if unit < finest:
        coarse = 10 ** math.ceil(math.log10(finest))
        raise LimitError(
            f"the layout reaches {float(farthest):,.0f} nm, which 32-bit coordinates cannot hold "
            f"in steps of {float(unit):g} nm: round it with --grid {coarse:g}"
        )
    return unit


def _repeats(statements: Sequence[Statement]) -> Iterator[Repeat]:
    for statement in statements:
        if isinstance(statement, Repeat):
            yield statement
            yield from _repeats(statement.body)


def _radii(statements: Sequence[Statement]) -> Iterator[Number]:
    for body in [statements, *(repeat.body for repeat in _repeats(statements))]:
        yield from (via.radius for via in body if isinstance(via, Via))


def _edges(statements: Sequence[Statement]) -> Iterator[Number]:
    """Numbers that every edge is a sum of."""
    for item in statements:
        if isinstance(item, Repeat):
            yield from (item.dx, item.dy, *_edges(item.body))
        elif isinstance(item, Via):
            yield from (item.x, item.y, item.radius)
        elif is_bar(item):
            yield from reach(item)
        else:
            yield from (item.x, item.y, *(move.length for move in item.moves))
            for length, width in (0, item.width), item.start_cap, item.end_cap:
                yield from (length, Decimal(width) / 2)


def _has_caps(wire: Wire) -> bool:
    return any(length and width > wire.width for length, width in (wire.start_cap, wire.end_cap))


def _is_path(wire: Wire) -> bool:
    """Whether every tool draws the wire's centre line as the language does."""
    moves = [move for move in wire.moves if move.length]
    doubles_back = any(
        a.axis == b.axis and a.length * b.length < 0 for a, b in itertools.pairwise(moves)
    )
    simple = not (doubles_back or _has_caps(wire)) and len(moves) < MAX_POINTS
    return simple and has_plain_ends(wire)


class _Writer:
    def __init__(self, library: gdstk.Library, stamp: Stamp, unit: Fraction, top_cell: str) -> None:
        self.names = (f"{top_cell}_{number}" for number in itertools.count(1))
        self.library, self.stamp = library, stamp
        self.microns = float(unit / 1000)
        # Database units are worked out as whole numbers over one denominator.
        left, top = (edge / unit for edge in _corner(stamp))
        step = Fraction(stamp.pixel_size) / unit / _STEPS
        self.over = math.lcm(left.denominator, top.denominator, step.denominator)
        self.left, self.top, self.step = (int(n * self.over) for n in (left, top, step))

    def draw(self, cell: gdstk.Cell, statements: Sequence[Statement]) -> None:
        awkward = []
        for item in statements:
            if isinstance(item, Repeat):
                self._repeat(cell, item)
            elif isinstance(item, Via):
                self._via(cell, item)
            elif any(length for _, length in item.moves) and not self._wire(cell, item):
                awkward.append(item)
        if awkward:
            self._outlines(cell, awkward)

    def _length(self, pixels: Number) -> int:
        return int(pixels * _STEPS) * self.step

    def _point(self, x: Number, y: Number) -> tuple[int, int]:
        return self.left + self._length(x), self.top - self._length(y)

    def _units(self, value: int) -> int:
        return (2 * value + self.over) // (2 * self.over)

    def _repeat(self, cell: gdstk.Cell, repeat: Repeat) -> None:
        dx, dy = self._length(repeat.dx), -self._length(repeat.dy)
        if dx % self.over or dy % self.over or repeat.count == 1:
            single = (copies(repeat, k, 1, repeat.body) for k in range(repeat.count))
            self.draw(cell, [statement for body in single for statement in body])
            return
        body = self.library.new_cell(next(self.names))
        self.draw(body, repeat.body)
        x, y = dx // self.over * self.microns, dy // self.over * self.microns
        for first in range(0, repeat.count, MAX_SHORT):
            array = gdstk.Reference(body, (first * x, first * y))
            if (count := min(repeat.count - first, MAX_SHORT)) > 1:
                array.repetition = gdstk.Repetition(count, 1, v1=(x, y), v2=(0, 0))
            cell.add(array)

    def _via(self, cell: gdstk.Cell, via: Via) -> None:
        x, y, radius = map(self._units, (*self._point(via.x, via.y), self._length(via.radius)))
        if not radius:
            raise _too_small(via)
        corners = (np.rint(_CIRCLE * radius) + np.array([x, y])) * self.microns
        cell.add(gdstk.Polygon(corners, *self.stamp.via_layer))

    def _wire(self, cell: gdstk.Cell, wire: Wire) -> bool:
        """Draw a wire as a path if it can be one. OASIS stores half of a path's width."""
        points = [self._point(x, y) for x, y in centre_line(wire)]
        wide = self._length(wire.width) // 2
        on_grid = not any(value % self.over for point in [*points, (wide,)] for value in point)
        if on_grid and _is_path(wire):
            path = gdstk.FlexPath(
                [(x // self.over * self.microns, y // self.over * self.microns) for x, y in points],
                2 * wide // self.over * self.microns,
                tolerance=self.microns / 10,  # The default of 10 nm would swallow short moves.
                simple_path=True,
                layer=self.stamp.layer.number,
                datatype=self.stamp.layer.datatype,
            )
            cell.add(path)
        elif is_bar(wire):
            self._add(cell, wire, [self._box(*reach(wire))])
        else:
            return False
        return True

    def _outlines(self, cell: gdstk.Cell, wires: list[Wire]) -> None:
        from semdsl.compiler.geometry import UNIT, lower  # Plain wires need not wait for numba.

        geometry = lower(Program(1, 1, tuple(wires)))
        ends = np.searchsorted(geometry.box_owners, np.arange(len(wires) + 1))
        for wire, (start, end) in zip(wires, itertools.pairwise(ends), strict=True):
            rows = geometry.boxes[start:end].tolist()
            boxes = [self._box(*(Decimal(edge) / UNIT for edge in row)) for row in rows]
            self._add(cell, wire, gdstk.boolean(boxes, [], "or", precision=1))

    def _box(self, x0: Number, y0: Number, x1: Number, y1: Number) -> gdstk.Polygon:
        left, top, right, bottom = map(self._units, self._point(x0, y0) + self._point(x1, y1))
        return gdstk.rectangle((left, bottom), (right, top))

    def _add(self, cell: gdstk.Cell, wire: Wire, polygons: list[gdstk.Polygon]) -> None:
        if not any(polygon.area() for polygon in polygons):
            raise _too_small(wire)
        for polygon in polygons:
            polygon.layer, polygon.datatype = self.stamp.layer
            cell.add(polygon.scale(self.microns))


def _too_small(shape: Wire | Via) -> SemdslError:
    return SemdslError(f"the shape at {shape.x},{shape.y} would vanish on so coarse a --grid")
