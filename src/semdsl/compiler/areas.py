"""The area of metal, overlaps counted once: net by net, and window by window."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.geometry import UNIT, Geometry, Integers
from semdsl.compiler.nets import group_bounds
from semdsl.compiler.outline import tops_and_bottoms

Floats: TypeAlias = NDArray[np.float64]

#: A disc is merged as a staircase of this many nested boxes, each step with the true area of its
#: slice. Only an edge that cuts through a step errs, by under 1% of the disc.
DISC_STEPS = 16
#: With very many discs the steps get coarser, so that there are about this many in all.
STEP_BUDGET = 1_000_000


def disc_boxes(discs: Integers) -> Integers:
    """For each disc, nested boxes with its area: an array of discs by steps by 4."""
    steps = min(max(STEP_BUDGET // max(len(discs), 1), 1), DISC_STEPS)
    angles = np.linspace(0, np.pi / 2, steps + 1)
    heights = np.sin(angles)
    widths = np.diff(angles + heights * np.cos(angles)) / 2 / np.diff(heights)
    halves = np.ceil(discs[:, 2, None, None] * np.column_stack([widths, heights[1:]]) - 0.5)
    reach, centres = np.maximum(halves, 1).astype(np.int64), discs[:, None, :2]
    return np.concatenate([centres - reach, centres + reach], axis=2)


def net_areas(
    boxes: Integers, discs: Integers, box_nets: Integers, disc_nets: Integers, count: int
) -> Floats:
    """The area of each of `count` nets, in square `UNIT`s."""
    steps = disc_boxes(discs)
    boxes = np.concatenate([boxes, steps.reshape(-1, 4)])
    nets = np.concatenate([box_nets, np.repeat(disc_nets, steps.shape[1])])
    # With the nets set out in a row, an edge's position tells its net.
    extents = group_bounds(boxes, nets, count)
    widths = extents[:, 2] - extents[:, 0] + 1
    starts = np.cumsum(widths) - widths
    shifts = np.column_stack([starts - extents[:, 0], -extents[:, 1]])
    areas = np.zeros(count)
    for sign, edges in zip(
        (-1, 1), tops_and_bottoms(boxes + np.tile(shifts, 2)[nets]), strict=True
    ):
        strips = (edges[:, 2] - edges[:, 0]).astype(float) * edges[:, 1]
        areas += sign * np.bincount(starts.searchsorted(edges[:, 0], "right") - 1, strips, count)
    return areas


def area_before(geometry: Geometry, xs: Integers, ys: Integers) -> Floats:
    """For ascending xs and ys, the area on the canvas left of xs[i] and above ys[j], at [j, i].

    Each corner of the outline adds or takes away the quarter plane to its lower right, and
    running sums over the corners give every such area at once.
    """
    boxes = np.concatenate([geometry.boxes, disc_boxes(geometry.discs).reshape(-1, 4)])
    boxes = boxes.clip(0, np.array([geometry.width, geometry.height] * 2) * UNIT)
    tops, bottoms = tops_and_bottoms(boxes[(boxes[:, :2] < boxes[:, 2:]).all(axis=1)])
    corners = np.concatenate([tops, bottoms[:, [2, 3, 0, 1]]]).reshape(-1, 2)
    signs = np.tile([1.0, -1.0], len(corners) // 2)
    x, y = corners.T
    shape = len(ys) + 1, len(xs) + 1
    cells = ys.searchsorted(y) * shape[1] + xs.searchsorted(x)

    def summed(weights: Floats) -> Floats:
        table = np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)
        return table.cumsum(axis=0, dtype=float).cumsum(axis=1)[:-1, :-1]

    lengths = xs * summed(signs) - summed(signs * x)
    return ys[:, None] * lengths - xs * summed(signs * y) + summed(signs * x * y)


def density(geometry: Geometry) -> float:
    """The share of the canvas that is metal."""
    width, height = geometry.width * UNIT, geometry.height * UNIT
    return float(
        area_before(geometry, np.array([width]), np.array([height]))[0, 0] / width / height
    )
