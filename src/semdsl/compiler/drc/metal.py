"""The rules on the amount of metal: the area of a net, and density."""

import numpy as np

from semdsl.compiler.areas import area_before, net_areas
from semdsl.compiler.drc.layout import Findings, Layout
from semdsl.compiler.geometry import UNIT, Integers
from semdsl.compiler.nets import group_bounds
from semdsl.runtime.errors import LimitError

#: Density windows in one canvas. Their running sums then take a few hundred megabytes.
MAX_WINDOWS = 1_000_000
#: Sums over many corners carry rounding errors, which must not fail a density that is just right.
DENSITY_DECIMALS = 9


def too_small(layout: Layout) -> Findings:
    """Nets of too little area. One that reaches the frame may go on beyond it."""
    geometry, nets = layout.geometry, layout.nets
    least = float(layout.rules.exact("min_area", geometry.scale) * UNIT**2)
    extents = group_bounds(layout.bounds, nets.shapes, nets.count)
    doubtful = layout.holds(extents)
    sizes = (geometry.boxes[:, 2:] - geometry.boxes[:, :2]).prod(axis=1, dtype=float)
    doubtful[nets.boxes[sizes >= least]] = False
    doubtful[nets.discs[np.pi * geometry.discs[:, 2] ** 2 >= least]] = False
    numbers = np.cumsum(doubtful) - 1
    boxes, discs = doubtful[nets.boxes], doubtful[nets.discs]
    areas = np.full(nets.count, np.inf)
    areas[doubtful] = net_areas(
        geometry.boxes[boxes],
        geometry.discs[discs],
        numbers[nets.boxes[boxes]],
        numbers[nets.discs[discs]],
        int(doubtful.sum()),
    )
    small = areas < least
    shapes = np.flatnonzero(small[nets.shapes])
    involved = np.column_stack([(np.cumsum(small) - 1)[nets.shapes[shapes]], shapes])
    return Findings(extents[small], areas[small], involved)


def off_density(layout: Layout, rule: str) -> Findings:
    """Windows with less metal than `min_density`, or more than `max_density`."""
    side = layout.size
    if layout.rules.density_window is not None:
        side = np.minimum(side, max(round(layout.length("density_window")), 2))
    counts = (layout.size - side + side // 2 - 1) // (side // 2) + 1
    if counts.prod(dtype=float) > MAX_WINDOWS:
        raise LimitError(
            f"density-window gives {counts[0]:,} x {counts[1]:,} windows; "
            f"the limit is {MAX_WINDOWS:,} in all: use a larger window"
        )
    # Windows overlap by half, and the last one is moved back to end on the frame.
    x, y = (
        np.minimum(np.arange(counts[k]) * (side[k] // 2), (layout.size - side)[k]) for k in (0, 1)
    )
    xs, ys = np.union1d(x, x + side[0]), np.union1d(y, y + side[1])
    before = area_before(layout.geometry, xs, ys)
    bands = before[ys.searchsorted(y + side[1])] - before[ys.searchsorted(y)]
    areas = bands[:, xs.searchsorted(x + side[0])] - bands[:, xs.searchsorted(x)]
    shares = (areas / side.prod(dtype=float)).round(DENSITY_DECIMALS).clip(0, 1)
    limit = layout.rules.pixels(rule)
    rows, columns = np.nonzero(shares < limit if rule == "min_density" else shares > limit)
    corners: Integers = np.column_stack([x[columns], y[rows]])
    nobody = np.empty((0, 2), np.int64)
    return Findings(np.hstack([corners, corners + side]), shares[rows, columns], nobody)
