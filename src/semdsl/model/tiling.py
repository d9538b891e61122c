"""Showing an image of any size and line width to a model, and putting its answers together."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice, pairwise, permutations

import numpy as np
from PIL import Image

from semdsl.compiler.crop import cut
from semdsl.compiler.raster import Pixels
from semdsl.compiler.transform import (
    Bounds,
    Orientation,
    Point,
    centre_line,
    length_of,
    moves_through,
)
from semdsl.dsl.expansion import copies
from semdsl.dsl.nodes import NO_CAP, Cap, Number, Program, Shape, Via, Wire, exact
from semdsl.runtime.errors import LimitError

#: Neighbouring tiles share at least this part of their side, so that a via or a dogbone that one
#: of them cuts is whole in the other.
OVERLAP = 1 / 8
#: Lines of a pixel or two are as often noise, and each doubling makes four times the tiles.
MAX_ENLARGEMENT = 4
#: Room for a whole frame of the thinnest lines. At 256 px, they take 400 MB.
MAX_TILES = 6000
#: No tile holds more shapes than this. A REPEAT that says otherwise is a model's mistake.
MAX_SHAPES = 4096

UPRIGHT = Orientation(False, 1, 1)


@dataclass(frozen=True, eq=False)
class Tile:
    """What a model is shown, and where that lies in the image."""

    pixels: Pixels
    left: int  #: in the zoomed image, as are the next two
    top: int
    core: Bounds  #: the part that this tile answers for
    zoom: Fraction
    orientation: Orientation

    def read(self, program: Program) -> list[Shape]:
        """What a program for this tile draws in its core, in the image's own pixels."""
        swap, x_sign, y_sign = self.orientation
        height, width = self.pixels.shape[:: -1 if swap else 1]
        dx, dy = self.left + width * (x_sign < 0), self.top + height * (y_sign < 0)
        shapes = list(islice(copies(program.statements), MAX_SHAPES))
        is_resampled = self.zoom != 1 or self.orientation != UPRIGHT
        if is_resampled:
            shapes = list(map(_centred, shapes))
        x0, y0, x1, y1 = self.core
        kept: list[Shape] = []
        for shape in copies((self.orientation(shape) for shape in shapes), dx, dy):
            if isinstance(shape, Wire):
                pieces = [each for each in cut([shape], self.core) if isinstance(each, Wire)]
                kept += [_plain(piece) for piece in pieces if self._answers_for(piece)]
            elif x0 <= shape.x < x1 and y0 <= shape.y < y1:
                kept.append(shape)
        return [_scaled(shape, 1 / self.zoom) for shape in kept] if is_resampled else kept

    def _answers_for(self, wire: Wire) -> bool:
        """Whether a wire's centre line enters the core. One beside it is the next tile's."""
        x0, y0, x1, y1 = self.core
        return any(
            min(ax, bx) <= x1 and x0 <= max(ax, bx) and min(ay, by) <= y1 and y0 <= max(ay, by)
            for (ax, ay), (bx, by) in pairwise(centre_line(wire))
        )


def zoom_for(line_width: float, readable: tuple[int, int]) -> Fraction:
    """The whole factor, up or down, that brings lines to a width that a model reads well."""
    least, greatest = readable
    if line_width > greatest:
        return Fraction(1, math.ceil(line_width / greatest))
    return Fraction(min(math.ceil(least / line_width), MAX_ENLARGEMENT) if line_width else 1)


def check_size(shape: tuple[int, ...], side: int, zoom: Fraction) -> None:
    """Refuse an image that would make too many tiles."""
    count = math.prod(len(_spans(math.ceil(size * zoom), side)) for size in shape)
    if count > MAX_TILES:
        raise LimitError(
            f"the model would read {count:,} tiles; the limit is {MAX_TILES:,}. "
            "Take a part of the image with --crop"
        )


def tiles(
    image: Pixels, side: int, zoom: Fraction, orientation: Orientation = UPRIGHT
) -> Iterator[Tile]:
    """Overlapping tiles of the zoomed image, at most `side` across, less the featureless dark ones.

    `orientation` is the turn that takes a tile's pixels back to the image.
    """
    is_binary = not np.any((image != 0) & (image != 255))
    if zoom < 1:
        image = np.asarray(Image.fromarray(image).reduce(zoom.denominator))
        image = (image > 127) * np.uint8(255) if is_binary else image
    times = zoom.numerator
    rows, columns = (_spans(size * times, side) for size in image.shape)
    swap, x_sign, y_sign = orientation
    for down, y0, y1 in rows:
        for across, x0, x1 in columns:
            pixels = image[np.ix_(np.array(down) // times, np.array(across) // times)]
            if pixels.min() < pixels.max() or pixels[0, 0] > 127:
                pixels = pixels[::y_sign, ::x_sign]
                shown = np.ascontiguousarray(pixels.T if swap else pixels)
                yield Tile(shown, across[0], down[0], Bounds(x0, y0, x1, y1), zoom, orientation)


def _spans(size: int, side: int) -> list[tuple[range, int, int]]:
    """Along one axis, each tile's pixels and where its core starts and ends."""
    overlap = int(OVERLAP * side)
    count = max(math.ceil((size - overlap) / (side - overlap)), 1)
    starts = [k * (size - side) // max(count - 1, 1) for k in range(count)]
    # The outer cores reach past the frame, as shapes may.
    seams = [-side, *((a + side + b) // 2 for a, b in pairwise(starts)), size + side]
    return [
        (range(start, min(start + side, size)), low, high)
        for start, (low, high) in zip(starts, pairwise(seams), strict=True)
    ]


def _plain(wire: Wire) -> Wire:
    """A piece of a wire, as a bare wire if nothing but a cap is left of it."""
    for cap, other in permutations([wire.start_cap, wire.end_cap]):
        if other == NO_CAP and cap.length >= length_of(wire) and cap.width > wire.width:
            return Wire(wire.x, wire.y, cap.width, wire.moves)
    return wire


def _centred(shape: Shape) -> Shape:
    """A wire of odd width on the middle of its pixels, half a pixel before its whole lanes."""
    if isinstance(shape, Via) or shape.width % 2 != 1 or shape.x % 1 or shape.y % 1:
        return shape
    points = [[exact(float(at) - 0.5) for at in point] for point in centre_line(shape)]
    for end in (0, -1):
        along = shape.moves[end].axis == "V"
        points[end][along] = exact(float(points[end][along]) + 0.5)
    return _through(shape, [(x, y) for x, y in points])


def _through(wire: Wire, points: Sequence[Point]) -> Wire:
    x, y = points[0]
    return replace(wire, x=x, y=y, moves=moves_through(points) or wire.moves)


def _scaled(shape: Shape, factor: Fraction) -> Shape:
    """A shape enlarged about the origin, on whole numbers. A half goes up, as lanes do."""

    def size(number: Number) -> int:
        return max(round(Fraction(number) * factor), 1)

    def place(number: Number) -> int:
        return math.floor(Fraction(number) * factor + Fraction(1, 2))

    if isinstance(shape, Via):
        return Via(place(shape.x), place(shape.y), size(shape.radius))
    head, tail = (
        Cap(*map(size, cap)) if all(cap) else NO_CAP for cap in (shape.start_cap, shape.end_cap)
    )
    wire = Wire(0, 0, size(shape.width), shape.moves, head, tail)
    return _through(wire, [(place(x), place(y)) for x, y in centre_line(shape)])


def join(shapes: Iterable[Shape]) -> list[Shape]:
    """Make one wire of those that run into each other end to end, where no pixel changes."""
    wires: dict[int, Wire] = {}
    vias: list[Shape] = []
    ends: dict[tuple[Point, Point, Number], int] = {}  # Bare ones, by place, heading and width.
    for number, shape in enumerate(shapes):
        if isinstance(shape, Via):
            vias.append(shape)
            continue
        wire = shape
        for _ in ("one end", "the other"):
            wire = _reversed(wire)
            tip, (dx, dy), width = _tip(wire)
            key = ends.get((tip, (-dx, -dy), width), -1)
            if wire.end_cap == NO_CAP and (other := wires.pop(key, None)):
                other = other if centre_line(other)[0] == tip else _reversed(other)
                points = centre_line(wire)[:-1] + centre_line(other)[1:]
                wire = _through(replace(wire, end_cap=other.end_cap), points)
        ways = sorted([wire, _reversed(wire)], key=lambda way: (way.x, way.y))
        wires[number] = shape if wire == shape else ways[0]
        ends |= {_tip(way): number for way in ways if way.end_cap == NO_CAP}
    return [*wires.values(), *vias]


def _reversed(wire: Wire) -> Wire:
    turned = replace(wire, start_cap=wire.end_cap, end_cap=wire.start_cap)
    return _through(turned, centre_line(wire)[::-1])


def _tip(wire: Wire) -> tuple[Point, Point, Number]:
    axis, length = wire.moves[-1]
    sign = 1 if length > 0 else -1
    return centre_line(wire)[-1], (sign, 0) if axis == "H" else (0, sign), wire.width
