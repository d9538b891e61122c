"""Merging boxes: the edges of their union, found by a sweep in O((boxes + edges) log boxes)."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.geometry import Integers, set_box
from semdsl.compiler.spatial import doubled
from semdsl.runtime.errors import LimitError
from semdsl.runtime.kernels import kernel

#: Crossing wires make edges by the square of their number. Past this, memory would run out.
MAX_EDGES = 12_000_000

#: A node of the sweep's tree is one small number, so that the tree stays in the processor's cache:
#: bits for whether any and all of its columns are covered, and a count of the boxes that span it.
Cover: TypeAlias = NDArray[np.int32]
TOUCHED, FULL, SPAN = 1, 2, 4


class Outline(NamedTuple):
    """Whole edges as boxes of no thickness, by the side of the metal that they bound."""

    left: Integers
    top: Integers
    right: Integers
    bottom: Integers


def outline(boxes: Integers) -> Outline:
    """The edges of the union of boxes, holes included."""
    x, y = _ranked(boxes[:, ::2]), _ranked(boxes[:, 1::2])
    left, right = (np.ascontiguousarray(edges[:, [1, 0, 3, 2]]) for edges in _edges(y, x))
    top, bottom = _edges(x, y)
    return Outline(left, top, right, bottom)


def tops_and_bottoms(boxes: Integers) -> tuple[Integers, Integers]:
    """The horizontal half of the outline, which is enough for areas."""
    return _edges(_ranked(boxes[:, ::2]), _ranked(boxes[:, 1::2]))


class _Ranked(NamedTuple):
    values: Integers
    ranks: Integers


def _ranked(spans: Integers) -> _Ranked:
    values, ranks = np.unique(spans.ravel(), return_inverse=True)
    return _Ranked(values, ranks.reshape(-1, 2))


def _edges(along: _Ranked, across: _Ranked) -> tuple[Integers, Integers]:
    # At one level, boxes open before any close, and each kind goes from left to right.
    keys = (2 * across.ranks + (0, 1)) * len(along.values) + along.ranks[:, :1]
    events = np.argsort(keys.ravel())
    edges = _sweep(along.ranks, across.ranks.ravel(), events, len(along.values))
    if len(edges) > MAX_EDGES:
        raise LimitError(
            f"the merged layout has more than the limit of {MAX_EDGES:,} edges in one direction: "
            "check a part of it"
        )
    closes = edges[:, 3] == 1
    edges[:, ::2] = along.values[edges[:, ::2]]
    edges[:, 1] = edges[:, 3] = across.values[edges[:, 1]]
    return edges[~closes], edges[closes]


@kernel
def _sweep(spans: Integers, levels: Integers, events: Integers, columns: int) -> Integers:
    """Rows of start, level, end and 1 for a bottom edge. Event 2k opens box k; 2k + 1 closes it."""
    leaves = 1
    while leaves < columns:
        leaves *= 2
    tree = np.zeros(2 * leaves, np.int32)
    edges = np.empty((len(events) + 1, 4), np.int64)
    count = first = 0
    while first < len(events) and count <= MAX_EDGES:
        level, closes = levels[events[first]], events[first] & 1
        last = first
        while last < len(events) and levels[events[last]] == level and events[last] & 1 == closes:
            last += 1
        # The edges are the parts of these boxes' sides that no other box covers.
        if closes:
            for k in range(first, last):
                _cover(tree, spans[events[k] >> 1, 0], spans[events[k] >> 1, 1], -1)
        at, before = 0, count
        for k in range(first, last):
            at, end = max(at, spans[events[k] >> 1, 0]), spans[events[k] >> 1, 1]
            while at < end:
                is_bare, stop = _stretch(tree, at)
                stop = min(stop, end)
                if is_bare and count > before and edges[count - 1, 2] == at:
                    edges[count - 1, 2] = stop
                elif is_bare:
                    if count == len(edges):
                        edges = doubled(edges)
                    set_box(edges[count], at, level, stop, closes)
                    count += 1
                at = stop
        if not closes:
            for k in range(first, last):
                _cover(tree, spans[events[k] >> 1, 0], spans[events[k] >> 1, 1], 1)
        first = last
    return edges[:count]


@kernel
def _stretch(tree: Cover, column: int) -> tuple[bool, int]:
    """Whether a column is bare, and the end of the largest node around it that is all alike."""
    node, start, size = 1, 0, len(tree) // 2
    while tree[node] & (TOUCHED | FULL) == TOUCHED:
        size //= 2
        beyond = column >= start + size
        node, start = 2 * node + beyond, start + size * beyond
    return not tree[node], start + size


@kernel
def _cover(tree: Cover, start: int, end: int, change: int) -> None:
    """Add or take away one box over a run of columns."""
    leaves = len(tree) // 2
    low, high = start + leaves, end + leaves
    first, last = low, high - 1
    while first:
        if low < high and low & 1:
            tree[low] += change * SPAN
            _refresh(tree, low)
            low += 1
        if low < high and high & 1:
            high -= 1
            tree[high] += change * SPAN
            _refresh(tree, high)
        _refresh(tree, first)
        if last != first:
            _refresh(tree, last)
        low, high, first, last = low >> 1, high >> 1, first >> 1, last >> 1


@kernel
def _refresh(tree: Cover, node: int) -> None:
    spans = tree[node] // SPAN
    bits = TOUCHED | FULL if spans else 0
    if 2 * node < len(tree):
        first, second = tree[2 * node], tree[2 * node + 1]
        bits |= (first | second) & TOUCHED | first & second & FULL
    tree[node] = spans * SPAN + bits
