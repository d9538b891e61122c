"""The rules on vias, and their part in width, space and grid."""

import math

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.areas import Floats
from semdsl.compiler.drc.layout import Findings, Layout, each, joined, norm, spanning
from semdsl.compiler.drc.wires import drawn_by, grid_offsets
from semdsl.compiler.geometry import Integers
from semdsl.compiler.spatial import grown, is_covered, touching

#: A gap ends on metal, so this share of it is left off each end when asking what it crosses.
END_INSET = 0.001


def too_small(layout: Layout) -> Findings:
    radii = layout.geometry.discs[:, 2]
    return _whole_vias(layout, radii < layout.length("min_via_radius"), radii)


def off_grid(layout: Layout) -> Findings:
    offsets = grid_offsets(layout, layout.geometry.discs[:, :2]).max(axis=1)
    return _whole_vias(layout, offsets > 0, offsets)


def too_narrow(layout: Layout, least: float) -> Findings:
    """A via with no wire, nor a larger via, in its net is a feature as wide as its diameter."""
    diameters = 2 * layout.geometry.discs[:, 2]
    narrow = diameters < least
    if narrow.any():
        nets = layout.nets
        is_wide = np.zeros(nets.count, bool)
        is_wide[nets.boxes] = is_wide[nets.discs[~narrow]] = True
        narrow &= ~is_wide[nets.discs] & layout.holds(layout.disc_bounds)
    return _whole_vias(layout, narrow, diameters)


def too_crowded(layout: Layout) -> Findings:
    """Vias too near each other, whatever wire they are on. Overlapping ones are 0 apart."""
    first, second, near, far, gaps = _via_pairs(layout, layout.length("min_via_space"))
    involved = each(layout.via_numbers(first), layout.via_numbers(second))
    return Findings(spanning(near, far), np.maximum(gaps, 0), involved)


def too_near_vias(layout: Layout, least: float) -> Findings:
    """Open ground that is too narrow between two vias."""
    first, second, near, far, gaps = _via_pairs(layout, least)
    kept = _is_open(layout, near, far, gaps > 0)
    involved = each(layout.via_numbers(first[kept]), layout.via_numbers(second[kept]))
    return Findings(spanning(near[kept], far[kept]), gaps[kept], involved)


def too_near_wires(layout: Layout, least: float) -> Findings:
    """Open ground that is too narrow between a via and an edge or corner that faces it."""
    parts = []
    for side in range(4):
        vias, points = _nearest_on_side(layout, side, least)
        discs = layout.geometry.discs[vias]
        away, axis = discs[:, :2] - points, side % 2
        faces = away[:, axis] * (1 if side >= 2 else -1) > 0
        if axis == 0:
            faces &= away[:, 1] == 0  # Corners are left to the horizontal edges.
        gaps, rims = norm(away) - discs[:, 2], _rim(discs, points)
        kept = _is_open(layout, rims, points.astype(float), faces & (gaps > 0) & (gaps < least))
        wires = drawn_by(layout, np.tile(points[kept], 2))
        involved = np.concatenate([each(layout.via_numbers(vias[kept])), wires])
        parts.append(Findings(spanning(rims[kept], points[kept]), gaps[kept], involved))
    return joined(parts)


def poorly_enclosed(layout: Layout) -> Findings:
    """The enclosure runs from the rim to the nearest edge. With the centre off wire, it is -r."""
    least, discs = layout.length("min_via_enclosure"), layout.geometry.discs
    nearest = np.where(is_covered(discs[:, [0, 1, 0, 1]], layout.box_tree), np.inf, 0)
    nearest[~layout.shows(discs[:, [0, 1, 0, 1]])] = np.inf
    edges = []
    for side in range(4):
        vias, points = _nearest_on_side(layout, side, least)
        distances = norm(discs[vias, :2] - points)
        kept = layout.holds(np.tile(points, 2)) & (distances - discs[vias, 2] < least)
        np.minimum.at(nearest, vias[kept], distances[kept])
        edges.append(np.column_stack([vias, points])[kept])
    enclosures = nearest - discs[:, 2]
    broken = (enclosures < least) & layout.shows(layout.disc_bounds)
    places, measured, involved = _whole_vias(layout, broken, enclosures)
    near = np.concatenate(edges)
    near = near[broken[near[:, 0]]]
    wires = drawn_by(layout, near[:, [1, 2, 1, 2]])
    wires[:, 0] = (np.cumsum(broken) - 1)[near[wires[:, 0], 0]]
    return Findings(places, measured, np.concatenate([involved, wires]))


def _whole_vias(layout: Layout, broken: NDArray[np.bool_], measured: Floats | Integers) -> Findings:
    vias = np.flatnonzero(broken & layout.shows(layout.disc_bounds))
    return Findings(layout.disc_bounds[vias], measured[vias], each(layout.via_numbers(vias)))


def _via_pairs(layout: Layout, least: float) -> tuple[Integers, Integers, Floats, Floats, Floats]:
    """Vias less than `least` apart, the point of each rim nearest the other, and the gap."""
    first, second = touching(grown(layout.disc_bounds, math.ceil(least)), layout.disc_tree)
    shown = layout.shows(layout.disc_bounds)
    kept = (first < second) & shown[first] & shown[second]
    first, second = first[kept], second[kept]
    a, b = layout.geometry.discs[first], layout.geometry.discs[second]
    gaps = norm(a[:, :2] - b[:, :2]) - a[:, 2] - b[:, 2]
    kept = gaps < least
    a, b = a[kept], b[kept]
    return first[kept], second[kept], _rim(a, b[:, :2]), _rim(b, a[:, :2]), gaps[kept]


def _nearest_on_side(layout: Layout, side: int, reach: float) -> tuple[Integers, Integers]:
    """Each via and edge of one side that are in reach: the via, and the edge's nearest point."""
    vias, found = touching(grown(layout.disc_bounds, math.ceil(reach)), layout.sides[side])
    edges = layout.outline[side][found]
    return vias, layout.geometry.discs[vias, :2].clip(edges[:, :2], edges[:, 2:])


def _rim(discs: Integers, towards: Integers) -> Floats:
    way = towards - discs[:, :2]
    return np.asarray(discs[:, :2] + way * (discs[:, 2] / np.maximum(norm(way), 1))[:, None])


def _is_open(layout: Layout, a: Floats, b: Floats, asked: NDArray[np.bool_]) -> Integers:
    """Of the lines from a to b that are `asked` about, those that cross open ground only."""
    lines = np.flatnonzero(asked & layout.holds(spanning(a, b)))
    if not len(lines):
        return lines
    middles, halves = (a + b)[lines] / 2, (b - a)[lines] * (0.5 - END_INSET)
    windows = grown(spanning(middles - halves, middles + halves).astype(np.int64), 1)
    blocked = np.zeros(len(lines), bool)

    # A line misses a box only if they are apart along x, along y, or across the line.
    rows, found = touching(windows, layout.box_tree)
    boxes, half = layout.geometry.boxes[found], halves[rows]
    offset = (boxes[:, :2] + boxes[:, 2:]) / 2 - middles[rows]
    reach, normal = (boxes[:, 2:] - boxes[:, :2]) / 2, half[:, ::-1] * (1, -1)
    across = abs((offset * normal).sum(axis=1)) <= (reach * abs(normal)).sum(axis=1)
    blocked[rows[across & (abs(offset) <= reach + abs(half)).all(axis=1)]] = True

    rows, found = touching(windows, layout.disc_tree)
    discs, half = layout.geometry.discs[found], halves[rows]
    offset = discs[:, :2] - middles[rows]
    along = ((offset * half).sum(axis=1) / (half * half).sum(axis=1)).clip(-1, 1)
    blocked[rows[norm(offset - half * along[:, None]) <= discs[:, 2]]] = True
    return lines[~blocked]
