"""The polygons and paths of one cell as wires and vias, on the grid of `hierarchy.Matrix`."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import shapely

from semdsl.compiler.formats.hierarchy import Matrix
from semdsl.compiler.formats.library import Element, Vector
from semdsl.compiler.formats.outlines import Corner, is_rectilinear, wires_of
from semdsl.compiler.scaling import Scaling
from semdsl.compiler.transform import (
    centre_line,
    check_size,
    has_plain_ends,
    length_of,
    moves_through,
    stretch,
)
from semdsl.dsl.nodes import Move, Shape, Via, Wire

#: A polygon is a disc if it has this many corners, all within `ROUNDNESS` of its radius, give or
#: take the grid, and no side spans more of the circle than an octagon's does (with some slack).
DISC_CORNERS, ROUNDNESS, DISC_SIDE = 8, 0.02, 0.9


class NotManhattan(Exception):
    """A shape that wires cannot draw. Its arguments are what it is, and one of its points."""


@dataclass
class Tracer:
    """Turns elements into statements, and counts in `notes` what did not carry over exactly."""

    wire_layer: int | None
    via_layer: int | None
    step: int | None  #: the height of the bars that stand in for slanted shapes; None refuses them
    merge: bool  #: whether polygons that touch are traced as one
    notes: Counter[str] = field(default_factory=Counter)

    def trace(self, elements: Iterable[Element], matrix: Matrix) -> list[Shape]:
        """The elements' shapes: paths, then polygons, then vias."""
        wires: list[Shape] = []
        vias: list[Shape] = []
        rings = []
        for element in elements:
            points = list(map(matrix, element.points))
            if element.width is not None:
                wires += self._path(element, points, matrix.magnification)
            elif element.layer == self.via_layer and (via := self._via(points)):
                vias.append(via)
            elif is_rectilinear(ring := [*points, *points[:1]]):
                rings.append(ring)
            else:
                wires += self._slanted(
                    "a polygon with slanted sides", element.points[0], _valid(ring)
                )
            if element.layer == self.via_layer != self.wire_layer:
                self.notes["not vias"] += 1
        if self.via_layer != self.wire_layer:
            self.notes["not vias"] -= len(vias)
        return [*wires, *self._polygons(rings), *vias]

    def _polygons(self, rings: list[list[Corner]]) -> list[Wire]:
        solid = [ring for ring in rings if len(set(ring)) >= 4]
        self.notes["no area"] += len(rings) - len(solid)
        if not solid:
            return []
        owners = np.repeat(np.arange(len(solid)), [len(ring) for ring in solid])
        corners = [corner for ring in solid for corner in ring]
        polygons = shapely.polygons(shapely.linearrings(corners, indices=owners))
        broken = ~shapely.is_valid(polygons)  # Holes come as slits in the outline.
        polygons[broken] = _mended(polygons[broken])
        self.notes["no area"] += int(shapely.is_empty(polygons).sum())
        return _traced(_merged(polygons) if self.merge else polygons)

    def _via(self, points: list[Corner]) -> Via | None:
        if len(points) < 4:
            return None
        xs, ys = zip(*points, strict=True)
        wide, high = max(xs) - min(xs), max(ys) - min(ys)
        x, y = min(xs) + wide // 2, min(ys) + high // 2
        if len(points) < DISC_CORNERS:
            square = wide == high and len(set(points)) == 4 == 2 * len(set(xs)) == 2 * len(set(ys))
            if square and self.via_layer != self.wire_layer:
                self.notes["squares"] += 1
                return Via(x, y, wide // 2)
            return None
        if wide != high:  # The corners miss the axes, so the bounding box says less than they do.
            x, y = _circle_centre(points)
        distances = [math.hypot(px - x, py - y) for px, py in points]
        radius = sum(distances) / len(distances)
        longest = max(map(math.dist, points, [*points[1:], points[0]]))
        slack = min(2, radius / 8) + ROUNDNESS * radius
        if max(abs(d - radius) for d in distances) > slack or not 0 < longest <= DISC_SIDE * radius:
            return None
        return Via(
            x, y, wide // 2 if wide == high and abs(wide / 2 - radius) <= 1 else round(radius)
        )

    def _path(self, path: Element, points: list[Corner], magnification: float) -> list[Wire]:
        magnification = magnification if (path.width or 0) > 0 else 1
        width = 2 * round(abs(path.width or 0) * magnification)
        if not (width and points):
            self.notes["no area"] += 1
            return []
        if isinstance(path.ends, str):
            line = shapely.LineString([points[0], *points])
            outline = line.buffer(width / 2, join_style="mitre")
            return self._slanted("a path with round ends", path.points[0], outline)
        start, end = (round(2 * length * magnification) for length in path.ends)
        points = [point for k, point in enumerate(points) if not k or point != points[k - 1]]
        if not is_rectilinear(points):
            line = shapely.LineString(
                [
                    _beyond(points[1], points[0], start),
                    *points[1:-1],
                    _beyond(points[-2], points[-1], end),
                ]
            )
            outline = line.buffer(width / 2, cap_style="flat", join_style="mitre")
            return self._slanted("a slanted path", path.points[0], outline)
        for k in range(1, len(points) - 1):  # Like KLayout, square off a doubling back.
            (x0, y0), (x, y), (x1, y1) = points[k - 1 : k + 2]
            if (x - x0) * (x1 - x) + (y - y0) * (y1 - y) < 0:
                x, y = map(round, _beyond((x0, y0), (x, y), width / 2))
                points[k] = x, y
        wire = Wire(*points[0], width, moves_through(points))
        if not wire.moves and start + end > 0:  # A point with extended ends lies along x.
            return [Wire(wire.x - start, wire.y, width, (Move("H", start + end),))]
        if (length := length_of(wire)) + start + end <= 0:
            self.notes["no area"] += 1
            return []
        wire = stretch(wire, -start, length + end) if start or end else wire
        return [wire] if has_plain_ends(wire) else _clipped_corners(wire)

    def _slanted(self, what: str, point: Vector, outline: Any) -> list[Wire]:
        """A stack of bars, each as long as the shape is anywhere at its height.

        They cover the shape, so a thin diagonal stays in one piece and keeps its contacts.
        """
        if outline.is_empty:
            self.notes["no area"] += 1
            return []
        if self.step is None:
            raise NotManhattan(what, point)
        self.notes["approximated"] += 1
        x0, y0, x1, y1 = outline.bounds
        top, bottom = 2 * math.floor(y0 / 2), 2 * math.ceil(y1 / 2)
        check_size((bottom - top) // self.step)
        levels = np.append(np.arange(top, bottom, self.step), bottom)
        bands = shapely.box(x0, levels[:-1], x1, levels[1:])
        pieces = shapely.get_parts(shapely.intersection(outline, bands))
        edges = shapely.bounds(pieces[shapely.area(pieces) > 0]).round(6) / 2
        boxes = 2 * np.hstack([np.floor(edges[:, :2]), np.ceil(edges[:, 2:])])
        return _traced(shapely.union_all(shapely.box(*boxes.T)))


def _clipped_corners(wire: Wire) -> list[Wire]:
    """A path that turns within half a width of an end. Layout tools cut its corner off flush."""
    line: Any = [(2 * x, 2 * y) for x, y in centre_line(wire)]  # Doubled, in case an edge is odd.
    ways = [((x1 > x0) - (x1 < x0), (y1 > y0) - (y1 < y0)) for (x0, y0), (x1, y1) in pairwise(line)]
    sides: list[list[Corner]] = [[], []]
    for (x, y), before, after in zip(line, [ways[0], *ways], [*ways, ways[-1]], strict=True):
        dx, dy = before if before == after else (before[0] + after[0], before[1] + after[1])
        for side, sign in zip(sides, (wire.width, -wire.width), strict=True):
            side.append((x - sign * dy, y + sign * dx))
    outline = _valid([*sides[0], *sides[1][::-1], sides[0][0]])
    return Scaling(Fraction(1, 2))(_traced(outline))  # type: ignore[return-value]


def _traced(polygons: Any) -> list[Wire]:
    """The wires of rectilinear polygons. Layouts repeat outlines, so each is traced only once."""
    parts = shapely.get_parts(polygons)
    parts = parts[~shapely.is_empty(parts)]
    outlines, part_of = shapely.get_rings(parts, return_index=True)
    corners = shapely.bounds(parts)[:, :2].astype(np.int64)
    counts = shapely.get_num_coordinates(outlines)
    points = shapely.get_coordinates(outlines).astype(np.int64) - corners[part_of].repeat(counts, 0)
    rings: list[list[bytes]] = [[] for _ in parts]
    ends = pairwise([0, *counts.cumsum().tolist()])
    for part, (start, end) in zip(part_of.tolist(), ends, strict=True):
        rings[part].append(points[start:end].tobytes())

    @cache
    def trace(*outline: bytes) -> list[Wire]:
        lines: Any = [np.frombuffer(ring, np.int64).reshape(-1, 2).tolist() for ring in outline]
        return wires_of(lines)

    return [
        Wire(wire.x + x, wire.y + y, wire.width, wire.moves, wire.start_cap, wire.end_cap)
        for outline, (x, y) in zip(rings, corners.tolist(), strict=True)
        for wire in trace(*outline)
    ]


def _merged(polygons: Any) -> list[Any]:
    """The union of polygons. Each cluster that touches is merged by itself, which is far faster."""
    first, second = shapely.STRtree(polygons).query(polygons)
    labels = np.arange(len(polygons))
    while (labels[first] != labels[second]).any():
        np.minimum.at(labels, labels[first], labels[second])
        labels = labels[labels]
    order = np.argsort(labels, kind="stable")
    clusters = np.split(polygons[order], np.flatnonzero(np.diff(labels[order])) + 1)
    return [shapely.union_all(cluster) if len(cluster) > 1 else cluster[0] for cluster in clusters]


def _mended(polygons: Any) -> Any:
    return shapely.make_valid(polygons, method="structure", keep_collapsed=False)


def _valid(ring: list[Corner]) -> Any:
    return _mended(shapely.Polygon(ring) if len(ring) > 3 else shapely.Polygon())


def _beyond(inner: Corner, end: Corner, length: float) -> tuple[float, float]:
    share = length / math.dist(inner, end)
    return end[0] + (end[0] - inner[0]) * share, end[1] + (end[1] - inner[1]) * share


def _circle_centre(points: list[Corner]) -> Corner:
    near = np.array(points, float) - points[0]
    terms = np.c_[2 * near, np.ones(len(near))]
    x, y, _ = np.linalg.lstsq(terms, (near**2).sum(axis=1))[0].tolist()
    return points[0][0] + round(x), points[0][1] + round(y)
