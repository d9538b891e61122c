"""Which shapes are connected, and which are near each other. Exact, and blind to the canvas.

Shapes are numbered as in `Geometry`: all the boxes, then all the discs.
"""

from dataclasses import dataclass

import numpy as np

from semdsl.compiler.geometry import UNIT, Geometry, Integers, lower
from semdsl.compiler.spatial import END, SKIP, START, grown, index, meets, touching
from semdsl.dsl import limits
from semdsl.dsl.nodes import Program
from semdsl.runtime.errors import UsageError
from semdsl.runtime.kernels import kernel

#: The longest distance to search, in `UNIT`s. With two radii added, its square fits 64 bits.
MAX_REACH = limits.CANVAS_SIDE * UNIT // 2


@dataclass(frozen=True, eq=False)
class Nets:
    """The net of every shape: `count` nets, numbered from 0 in the order of their first shapes."""

    count: int
    boxes: Integers
    discs: Integers

    @property
    def shapes(self) -> Integers:
        """The nets of the boxes, then of the discs."""
        return np.concatenate([self.boxes, self.discs])


def find_nets(program: Program | Geometry) -> Nets:
    """Shapes that overlap or touch, even at a point, are one net."""
    geometry = lower(program)
    tree = index(bounds(geometry))
    roots = np.empty_like(tree.order)
    roots[tree.order] = _connect(tree.boxes, radii(geometry)[tree.order], tree.nodes)
    numbers = np.arange(len(roots))
    firsts = np.full(len(roots), len(roots))
    np.minimum.at(firsts, roots, numbers)
    is_first = firsts[roots] == numbers
    nets = (np.cumsum(is_first) - 1)[firsts[roots]]
    return Nets(int(is_first.sum()), nets[: len(geometry.boxes)], nets[len(geometry.boxes) :])


def near_pairs(program: Program | Geometry, distance: int = 0) -> tuple[Integers, Integers]:
    """The numbers i < j of every two shapes at most `distance` apart, in `UNIT`s, Euclidean."""
    if not 0 <= distance <= MAX_REACH:
        raise UsageError(f"the distance must be from 0 to {MAX_REACH:,} units, not {distance:,}")
    geometry = lower(program)
    boxes, rounding = bounds(geometry), radii(geometry)
    first, second = touching(grown(boxes, distance), index(boxes))
    first, second = first[first < second], second[first < second]
    reach = rounding[first] + rounding[second]
    a, b = boxes[first], boxes[second]
    apart = np.maximum(a[:, :2] - b[:, 2:], b[:, :2] - a[:, 2:]) + reach[:, None]
    near = (np.maximum(apart, 0) ** 2).sum(axis=1) <= (reach + distance) ** 2
    return first[near], second[near]


def bounds(geometry: Geometry) -> Integers:
    """The bounding box of every shape."""
    centres, radius = geometry.discs[:, :2], geometry.discs[:, 2:]
    return np.concatenate([geometry.boxes, np.hstack([centres - radius, centres + radius])])


def radii(geometry: Geometry) -> Integers:
    """The radius of every shape's corners: a disc is its bounding box, fully rounded."""
    return np.concatenate([np.zeros(len(geometry.boxes), np.int64), geometry.discs[:, 2]])


def owners(geometry: Geometry) -> Integers:
    """For every shape, the index in `geometry.shapes` of the statement that drew it."""
    return np.concatenate([geometry.box_owners, geometry.disc_owners])


def group_bounds(boxes: Integers, groups: Integers, count: int) -> Integers:
    """The bounding box of each of `count` groups of boxes, such as nets. None may be empty."""
    merged = np.empty((4, count), np.int64)
    merged[:, groups] = boxes.T
    for column, extreme in enumerate([np.minimum, np.minimum, np.maximum, np.maximum]):
        extreme.at(merged[column], groups, boxes[:, column])
    return np.ascontiguousarray(merged.T)


@kernel
def find_root(parents: Integers, shape: int) -> int:
    """The representative of a shape's set, in a union-find forest."""
    while parents[shape] != shape:
        parents[shape] = parents[parents[shape]]
        shape = parents[shape]
    return shape


@kernel
def _connect(boxes: Integers, radii: Integers, nodes: Integers) -> Integers:
    """For each shape of a tree, one shape that stands for its net."""
    parents = np.arange(len(boxes))
    # How many of a node's shapes are known to be in its first one's net. Passing over nodes that
    # have nothing new to join keeps piles and meshes near-linear.
    joined = np.zeros(len(nodes), np.int64)
    for shape in range(len(boxes)):
        x0, y0, x1, y1 = boxes[shape, 0], boxes[shape, 1], boxes[shape, 2], boxes[shape, 3]
        root, node = shape, 0
        while node < len(nodes) and nodes[node, START] < shape:
            if not meets(nodes, node, x0, y0, x1, y1):
                node = nodes[node, SKIP]
                continue
            start, end = nodes[node, START], min(nodes[node, END], shape)
            if find_root(parents, start) == root:
                while (
                    start + joined[node] < end and find_root(parents, start + joined[node]) == root
                ):
                    joined[node] += 1
                if start + joined[node] == end:
                    node = nodes[node, SKIP]
                    continue
            if nodes[node, SKIP] == node + 1:
                for other in range(start, end):
                    if meets(boxes, other, x0, y0, x1, y1):
                        reach = radii[shape] + radii[other]
                        dx = max(max(x0 - boxes[other, 2], boxes[other, 0] - x1) + reach, 0)
                        dy = max(max(y0 - boxes[other, 3], boxes[other, 1] - y1) + reach, 0)
                        if dx * dx + dy * dy <= reach * reach:
                            theirs = find_root(parents, other)
                            parents[max(root, theirs)] = root = min(root, theirs)
            node += 1
    for shape in range(len(boxes)):
        parents[shape] = find_root(parents, shape)
    return parents
