"""The rules on the outline of the merged wires: width, space and grid."""

import math

import numpy as np

from semdsl.compiler.areas import Floats
from semdsl.compiler.drc.layout import Findings, Layout, norm, spanning
from semdsl.compiler.facing import facing_corners, facing_edges
from semdsl.compiler.geometry import UNIT, Integers
from semdsl.compiler.spatial import touching


def too_close(layout: Layout, least: float, *, inside: bool) -> Findings:
    """Edges and corners that face each other at less than `least`, across metal or ground."""
    pairs, distances = _close_pairs(layout, least, inside)
    involved = drawn_by(layout, pairs.reshape(-1, 4))
    involved[:, 0] //= 2
    return Findings(spanning(pairs[:, :2], pairs[:, 6:]), distances, involved)


def closest(layout: Layout, *, inside: bool) -> float | None:
    """The least distance that `too_close` could find. Short searches are quick, so go first."""
    least = UNIT
    while least < 8 * layout.size.max():
        distances = _close_pairs(layout, least, inside)[1]
        if len(distances):
            return float(distances.min())
        least *= 4
    return None


def _close_pairs(layout: Layout, least: float, inside: bool) -> tuple[Integers, Floats]:
    reach = math.ceil(least)
    pairs = np.concatenate(
        [find(layout.sides, reach, inside=inside) for find in (facing_edges, facing_corners)]
    )
    distances = norm(pairs[:, 4:6] - pairs[:, :2])
    # A side on or beyond the frame is where the picture ends, not the metal.
    kept = (distances < least) & layout.shows(pairs[:, :4]) & layout.shows(pairs[:, 4:])
    if kept.any() and len(layout.geometry.discs):
        kept[_under_a_via(layout, pairs, least / 2 if inside else 0)] = False
    return pairs[kept], distances[kept]


def edges_off_grid(layout: Layout) -> Findings:
    """Every corner is on the grid when every edge is."""
    edges = np.concatenate(layout.outline)
    offsets = grid_offsets(layout, np.where(edges[:, 0] == edges[:, 2], edges[:, 0], edges[:, 1]))
    kept = (offsets > 0) & layout.shows(edges)
    return Findings(edges[kept], offsets[kept], drawn_by(layout, edges[kept]))


def grid_offsets(layout: Layout, values: Integers) -> Integers:
    """How far each value is from the grid, in whole `UNIT`s.

    A grid given in nm may fall between the numbers a program can write; the nearest will do.
    """
    step = layout.length("grid")
    offsets = np.abs(values - np.rint(values / step) * step)
    return np.where(offsets > (0 if step.is_integer() else 1), np.rint(offsets), 0).astype(np.int64)


def drawn_by(layout: Layout, edges: Integers) -> Integers:
    """Rows of an edge or corner of the outline, and a box that makes it."""
    if not len(edges):
        return np.empty((0, 2), np.int64)
    # A box that only meets the end of an edge has no part in it.
    inset = edges[:, 2:] > edges[:, :2]
    probes = np.hstack([edges[:, :2] + inset, edges[:, 2:] - inset])
    return np.column_stack(touching(probes, layout.box_tree))


def _under_a_via(layout: Layout, pairs: Integers, least_radius: float) -> Integers:
    """The pairs whose sides both lie inside one disc, so that they are no part of the outline."""
    rows, found = touching(pairs[:, [0, 1, 0, 1]], layout.disc_tree)
    discs = layout.geometry.discs[found]
    farthest = norm(pairs[rows].reshape(-1, 4, 2) - discs[:, None, :2]).max(axis=1)
    return rows.compress(discs[:, 2] >= np.maximum(farthest, least_radius))
