"""Geometry to pixels: exact masks, and anti-aliased coverage for enlargement and simulation."""

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.geometry import UNIT, Geometry, Integers, lower
from semdsl.dsl import limits
from semdsl.dsl.nodes import Program
from semdsl.runtime.errors import LimitError, UsageError
from semdsl.runtime.kernels import kernel

Pixels: TypeAlias = NDArray[np.uint8]
Layer: TypeAlias = Literal["all", "wires", "vias"]

HALF = UNIT // 2

#: Coverage tests 64 points a pixel, one per bit. No two share a row or column, so a straight
#: edge is placed to 1/64 px; stepping 19 rows a column spreads them evenly for curved ones.
SAMPLES = 64
_SAMPLE_X = np.arange(SAMPLES)
_SAMPLE_Y = _SAMPLE_X * 19 % SAMPLES
_BITS = np.uint64(1) << np.arange(SAMPLES, dtype=np.uint64)
_LEFT_OF = np.array([_BITS[k > _SAMPLE_X].sum() for k in range(SAMPLES + 1)], np.uint64)
_ABOVE = np.array([_BITS[k > _SAMPLE_Y].sum() for k in range(SAMPLES + 1)], np.uint64)

#: Coverage is worked out this many pixels at a time, since each takes 8 bytes meanwhile.
BAND_PIXELS = 2**22


class Window(NamedTuple):
    """A rectangle of pixels."""

    x: int
    y: int
    width: int
    height: int


def render(
    program: Program | Geometry,
    *,
    scale: float = 1,
    window: tuple[int, int, int, int] | None = None,
    layer: Layer = "all",
) -> Pixels:
    """The program's image, 255 on 0.

    `window` is (x, y, width, height) on the canvas. At a `scale` other than 1 the image is
    resized by that factor and its edges are anti-aliased.
    """
    if scale != 1:
        return coverage(program, scale=scale, window=window, layer=layer)
    geometry = lower(program)
    view = _view(geometry, window)
    image = _blank(view.width, view.height)
    paint(image, *_select(geometry, layer), view.x, view.y)
    return image


def coverage(
    program: Program | Geometry,
    *,
    scale: float = 1,
    window: tuple[int, int, int, int] | None = None,
    layer: Layer = "all",
) -> Pixels:
    """How much of each pixel the program covers, from 0 to 255. Keeps sub-pixel geometry."""
    if not 0 < scale <= limits.IMAGE_PIXELS:
        raise UsageError(f"the scale must be a positive number of sensible size, not {scale}")
    geometry = lower(program)
    view = _view(geometry, window)
    image = _blank(max(round(view.width * scale), 1), max(round(view.height * scale), 1))
    boxes, discs = _select(geometry, layer)
    edges = (boxes / UNIT - (view.x, view.y, view.x, view.y)) * scale
    circles = (discs / UNIT - (view.x, view.y, 0)) * scale
    rows = max(BAND_PIXELS // image.shape[1], 1)
    for top in range(0, len(image), rows):
        band = image[top : top + rows]
        hits = np.zeros(band.shape, np.uint64)
        _sample_boxes(hits, edges, top)
        _sample_discs(hits, circles, top)
        band[:] = (np.bitwise_count(hits).astype(np.uint16) * 255 + SAMPLES // 2) // SAMPLES
    return image


def _view(geometry: Geometry, window: tuple[int, int, int, int] | None) -> Window:
    if window is None:
        return Window(0, 0, geometry.width, geometry.height)
    x, y, width, height = window
    if not (0 <= x < x + width <= geometry.width and 0 <= y < y + height <= geometry.height):
        raise UsageError(
            f"the window {x},{y},{width},{height} (x, y, width, height) must lie inside "
            f"the {geometry.width} x {geometry.height} canvas"
        )
    return Window(x, y, width, height)


def _select(geometry: Geometry, layer: Layer) -> tuple[Integers, Integers]:
    match layer:
        case "all":
            return geometry.boxes, geometry.discs
        case "wires":
            return geometry.boxes, geometry.discs[:0]
        case "vias":
            return geometry.boxes[:0], geometry.discs
    raise UsageError(f"the layer must be all, wires or vias, not {layer!r}")


def _blank(width: int, height: int) -> Pixels:
    if width * height > limits.IMAGE_PIXELS:
        raise LimitError(
            f"an image of {width:,} x {height:,} is over the limit of {limits.IMAGE_PIXELS:,} "
            "pixels: draw a part of it with --window"
        )
    return np.zeros((height, width), np.uint8)


@kernel
def first_pixel(edge: int) -> int:
    """The first pixel whose centre is at or past an edge given in `UNIT`s."""
    return (edge + HALF - 1) // UNIT


@kernel
def disc_span(x: int, y: int, radius: int, row: int) -> tuple[int, int]:
    """The first column that a disc sets in a row, and the one after its last."""
    rise = abs(row * UNIT + HALF - y)
    if rise > radius:
        return 0, 0
    square = radius * radius - rise * rise
    reach = int(math.sqrt(square)) + 1
    while reach * reach > square:  # The float root is a guess; integers decide.
        reach -= 1
    return first_pixel(x - reach), first_pixel(x + reach + 1)


@kernel
def paint(image: Pixels, boxes: Integers, discs: Integers, left: int, top: int) -> None:
    """Set the shapes' pixels to 255 in an image whose first pixel is (left, top)."""
    height, width = image.shape
    for box in boxes:
        x0, x1 = max(first_pixel(box[0]) - left, 0), min(first_pixel(box[2]) - left, width)
        if x0 < x1:
            for j in range(
                max(first_pixel(box[1]) - top, 0), min(first_pixel(box[3]) - top, height)
            ):
                image[j, x0:x1] = 255
    for disc in discs:
        x, y, radius = disc[0], disc[1], disc[2]
        for j in range(
            max(first_pixel(y - radius) - top, 0), min(first_pixel(y + radius + 1) - top, height)
        ):
            x0, x1 = disc_span(x, y, radius, j + top)
            image[j, max(x0 - left, 0) : max(x1 - left, 0)] = 255


@kernel
def _between(before: NDArray[np.uint64], low: float, high: float) -> np.uint64:
    """The samples between two positions along one axis, measured from the pixel's corner."""
    first = int(min(max(low, 0.0), 1.0) * SAMPLES + 0.5)
    last = int(min(max(high, 0.0), 1.0) * SAMPLES + 0.5)
    return np.uint64(before[last] & ~before[first])


@kernel
def _touched(low: float, high: float, size: int) -> range:
    return range(int(min(max(low, 0.0), size)), math.ceil(min(max(high, 0.0), size)))


@kernel
def _sample_boxes(hits: NDArray[np.uint64], boxes: NDArray[np.float64], top: int) -> None:
    for box in boxes:
        x0, y0, x1, y1 = box[0], box[1] - top, box[2], box[3] - top
        for j in _touched(y0, y1, hits.shape[0]):
            rows = _between(_ABOVE, y0 - j, y1 - j)
            for i in _touched(x0, x1, hits.shape[1]):
                inside = x0 <= i <= x1 - 1
                hits[j, i] |= rows if inside else rows & _between(_LEFT_OF, x0 - i, x1 - i)


@kernel
def _sample_discs(hits: NDArray[np.uint64], discs: NDArray[np.float64], top: int) -> None:
    corner = math.sqrt(0.5)  # From a pixel's centre to its farthest point.
    for disc in discs:
        x, y, radius = disc[0], disc[1] - top, disc[2]
        for j in _touched(y - radius, y + radius, hits.shape[0]):
            for i in _touched(x - radius, x + radius, hits.shape[1]):
                distance = math.sqrt((i + 0.5 - x) ** 2 + (j + 0.5 - y) ** 2)
                if distance + corner <= radius:
                    hits[j, i] = _ABOVE[SAMPLES]
                elif distance - corner <= radius:
                    for k in range(SAMPLES):
                        dx = i + (_SAMPLE_X[k] + 0.5) / SAMPLES - x
                        dy = j + (_SAMPLE_Y[k] + 0.5) / SAMPLES - y
                        if dx * dx + dy * dy <= radius * radius:
                            hits[j, i] |= _BITS[k]
