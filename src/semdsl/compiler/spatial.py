"""A search tree over boxes: which ones touch a window, and which is met first going through it.

Each node halves the range of one of the four box coordinates, whichever varies most for the
size of the boxes. So long parallel lines are parted across their length, where a grid or a
sweep along them would compare each with all the others.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.geometry import Integers
from semdsl.runtime.errors import LimitError
from semdsl.runtime.kernels import kernel

#: The columns of a node after its bounds: its run of boxes, and the node after its descendants.
START, END, SKIP = 4, 5, 6
#: Runs this short are quicker to scan than to split.
LEAF_BOXES = 8
#: Every split halves one of four 64-bit ranges, or a pile of equal boxes.
MAX_DEPTH = 5 * 64
#: Pairs grow as the square of a pile of shapes. This many take about a gigabyte to work on.
MAX_PAIRS = 10_000_000


class Tree(NamedTuple):
    """Boxes in search order, where each came from, and the nodes in depth-first order."""

    boxes: Integers
    order: Integers
    nodes: Integers


def index(boxes: Integers) -> Tree:
    """The tree of rows of x0, y0, x1, y1. A box may be a line or a point."""
    arranged, order = np.array(boxes, np.int64, order="C"), np.arange(len(boxes))
    return Tree(arranged, order, _build(arranged, order))


def touching(windows: Integers, tree: Tree) -> tuple[Integers, Integers]:
    """Each window and indexed box that share a point: their row numbers, sorted by window."""
    pairs = _touching(np.ascontiguousarray(windows), tree.boxes, tree.nodes)
    if len(pairs) > MAX_PAIRS:
        raise LimitError(
            f"more than {MAX_PAIRS:,} pairs of shapes lie within reach of each other: "
            "remove piled-up copies, or ask about a shorter distance"
        )
    return pairs[:, 0], tree.order[pairs[:, 1]]


def is_covered(windows: Integers, tree: Tree) -> NDArray[np.bool_]:
    """Whether each window touches any indexed box."""
    return _is_covered(np.ascontiguousarray(windows), tree.boxes, tree.nodes)


def grown(boxes: Integers, margin: int) -> Integers:
    """Boxes with every side moved outwards."""
    return np.asarray(boxes + np.array([-margin, -margin, margin, margin]))


@kernel
def meets(boxes: Integers, row: int, x0: int, y0: int, x1: int, y1: int) -> bool:
    """Whether a box, or a node's bounds, shares a point with a window."""
    across = (boxes[row, 0] <= x1) & (boxes[row, 2] >= x0)
    return bool(across & (boxes[row, 1] <= y1) & (boxes[row, 3] >= y0))


@kernel
def doubled(rows: Integers) -> Integers:
    """A table with the same rows and as much room again."""
    larger = np.empty((2 * len(rows), rows.shape[1]), np.int64)
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            larger[row, column] = rows[row, column]
    return larger


@kernel
def entry_points(boxes: Integers, nodes: Integers, reach: int) -> Integers:
    """For each box, a node that has all of a tree's boxes within `reach` of it.

    Boxes in search order lie near the ones before, so a run of them shares one way down.
    """
    entries = np.zeros(len(boxes), np.int64)
    for start in range(0, len(boxes) if len(nodes) else 0, LEAF_BOXES):
        end = min(start + LEAF_BOXES, len(boxes))
        x0, _, _, x1, _ = _ranges(boxes[start:end, ::2])
        y0, _, _, y1, _ = _ranges(boxes[start:end, 1::2])
        node = 0
        while nodes[node, SKIP] != node + 1:
            second = nodes[node + 1, SKIP]
            in_first = meets(nodes, node + 1, x0 - reach, y0 - reach, x1 + reach, y1 + reach)
            if in_first and meets(nodes, second, x0 - reach, y0 - reach, x1 + reach, y1 + reach):
                break
            node = node + 1 if in_first else second
        for row in range(start, end):
            entries[row] = node
    return entries


@kernel
def first_met(
    boxes: Integers, nodes: Integers, node: int, x0: int, y0: int, x1: int, y1: int, side: int
) -> int:
    """The row of the box under `node` that touches a window and comes first from a side, or -1.

    `side` is 0 from the left, 1 from the top, 2 from the right. With x0 above x1, or y0 above
    y1, a box has to span the two.
    """
    found, last = -1, nodes[node, SKIP] if len(nodes) else 0
    while node < last:
        if not meets(nodes, node, x0, y0, x1, y1):
            node = nodes[node, SKIP]
            continue
        if nodes[node, SKIP] == node + 1:
            for row in range(nodes[node, START], nodes[node, END]):
                if meets(boxes, row, x0, y0, x1, y1):
                    found = row
                    if side == 0:
                        x1 = boxes[row, 0] - 1
                    elif side == 1:
                        y1 = boxes[row, 1] - 1
                    else:
                        x0 = boxes[row, 2] + 1
        node += 1
    return found


@kernel
def _is_covered(windows: Integers, boxes: Integers, nodes: Integers) -> NDArray[np.bool_]:
    covered = np.empty(len(windows), np.bool_)
    for k in range(len(windows)):
        x0, y0, x1, y1 = windows[k, 0], windows[k, 1], windows[k, 2], windows[k, 3]
        covered[k] = first_met(boxes, nodes, 0, x0, y0, x1, y1, 0) >= 0
    return covered


@kernel
def _touching(windows: Integers, boxes: Integers, nodes: Integers) -> Integers:
    pairs = np.empty((len(windows) + 1, 2), np.int64)
    count = 0
    for k in range(len(windows)):
        x0, y0, x1, y1 = windows[k, 0], windows[k, 1], windows[k, 2], windows[k, 3]
        node = 0
        while node < len(nodes) and count <= MAX_PAIRS:
            if not meets(nodes, node, x0, y0, x1, y1):
                node = nodes[node, SKIP]
                continue
            if nodes[node, SKIP] == node + 1:
                for row in range(nodes[node, START], nodes[node, END]):
                    if meets(boxes, row, x0, y0, x1, y1):
                        if count == len(pairs):
                            pairs = doubled(pairs)
                        pairs[count, 0], pairs[count, 1] = k, row
                        count += 1
            node += 1
    return pairs[:count]


@kernel
def _build(boxes: Integers, order: Integers) -> Integers:
    """Rearrange `boxes` and `order` together, and return the nodes."""
    nodes = np.empty((len(boxes) // 2 + 1, 7), np.int64)
    ends = np.empty(MAX_DEPTH, np.int64)  # Of the runs still to do; each starts at the last's end.
    ends[0] = len(boxes)
    count = start = depth = 0
    while start < len(boxes):
        if count == len(nodes):
            nodes = doubled(nodes)
        end = ends[depth]
        nodes[count, START], nodes[count, END] = start, end
        column, middle = _survey(boxes, nodes[count])
        count += 1
        if end - start <= LEAF_BOXES:
            start, depth = end, depth - 1
            continue
        split = start
        for row in range(start, end):
            lower = boxes[row, column] <= middle
            for k in range(4):  # Swapping either way is quicker than a mispredicted branch.
                boxes[row, k], boxes[split, k] = boxes[split, k], boxes[row, k]
            order[row], order[split] = order[split], order[row]
            split += lower
        depth += 1
        ends[depth] = split if split < end else (start + end) // 2
    for node in range(count - 1, -1, -1):
        is_leaf = nodes[node, END] - nodes[node, START] <= LEAF_BOXES
        nodes[node, SKIP] = node + 1 if is_leaf else nodes[nodes[node + 1, SKIP], SKIP]
    return nodes[:count]


@kernel
def _survey(boxes: Integers, node: Integers) -> tuple[int, int]:
    """Fill in a node's bounds, and choose the column and the value at which to split it."""
    start, end = node[START], node[END]
    left, last_left, first_right, right, widths = _ranges(boxes[start:end, ::2])
    top, last_top, first_bottom, bottom, heights = _ranges(boxes[start:end, 1::2])
    node[0], node[1], node[2], node[3] = left, top, right, bottom
    # Lines and points have no thickness, so the usual distance between neighbours is added.
    area = (right - left + 1.0) * (bottom - top + 1.0)
    spacing = area / (widths + heights + math.sqrt((end - start) * area))
    lows, highs = (left, top, first_right, first_bottom), (last_left, last_top, right, bottom)
    best, chosen = 0.0, 0
    for column in range(4):
        size = (heights if column % 2 else widths) / (end - start) + spacing
        if (highs[column] - lows[column]) / size > best:
            best, chosen = (highs[column] - lows[column]) / size, column
    return chosen, (lows[chosen] + highs[chosen]) >> 1


@kernel
def _ranges(spans: Integers) -> tuple[int, int, int, int, float]:
    """Along one axis: the range of the boxes' starts, that of their ends, and their total size."""
    low = last_low = spans[0, 0]
    first_high = high = spans[0, 1]
    size = 0.0
    for row in range(len(spans)):
        a, b = spans[row, 0], spans[row, 1]
        low, last_low = min(low, a), max(last_low, a)
        first_high, high = min(first_high, b), max(high, b)
        size += b - a
    return low, last_low, first_high, high, size
