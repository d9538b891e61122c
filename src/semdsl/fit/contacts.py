"""Which of a net's pieces hold together, so that no change splits the net."""

import numpy as np

from semdsl.compiler.geometry import Integers
from semdsl.compiler.nets import find_root
from semdsl.fit.board import pixel_box, row_span
from semdsl.fit.drafts import RADIUS
from semdsl.runtime.kernels import kernel

INDEX, LINK = RADIUS + 1, RADIUS + 2


@kernel
def touch(a: Integers, b: Integers) -> bool:
    """Whether two pieces are joined both as exact shapes and as pixels."""
    dx, dy = max(a[0] - b[2], b[0] - a[2]), max(a[1] - b[3], b[1] - a[3])
    if dx > 0 or dy > 0:
        return False
    reach = a[RADIUS] + b[RADIUS]
    if reach == 0:
        return True
    if max(dx + reach, 0) ** 2 + max(dy + reach, 0) ** 2 > reach**2:
        return False
    _, a_top, _, a_bottom = pixel_box(a)
    _, b_top, _, b_bottom = pixel_box(b)
    for row in range(max(a_top, b_top - 1), min(a_bottom, b_bottom + 1)):
        a0, a1 = row_span(a, row)
        for beside in range(max(row - 1, b_top), min(row + 2, b_bottom)):
            b0, b1 = row_span(b, beside)
            if a0 < a1 and b0 < b1 and a0 <= b1 and b0 <= a1:
                return True
    return False


@kernel
def contacts(pieces: Integers) -> tuple[list[tuple[int, int]], Integers, int]:
    """The pairs that touch among pieces sorted by their top, each piece's group, and how many."""
    pairs = []
    groups = np.empty(len(pieces), np.int64)
    count = len(pieces)
    for a in range(len(pieces)):
        groups[a] = a
    for a in range(len(pieces)):
        for b in range(a + 1, len(pieces)):
            if pieces[b, 1] > pieces[a, 3]:
                break
            if pieces[b, 0] <= pieces[a, 2] and touch(pieces[a], pieces[b]):
                pairs.append((a, b))
                count -= find_root(groups, a) != find_root(groups, b)
                groups[find_root(groups, b)] = find_root(groups, a)
    for a in range(len(pieces)):
        groups[a] = find_root(groups, a)
    return pairs, groups, count


@kernel
def holds(pieces: Integers, anchors: Integers) -> bool:
    """Whether `pieces` touch every group of `anchors`."""
    held = True
    for k in range(len(anchors)):
        if k == 0 or anchors[k, -1] != anchors[k - 1, -1]:
            if not held:
                return False
            held = False
        for piece in pieces:
            held = held or touch(piece, anchors[k])
    return held


@kernel
def anchors_of(pieces: Integers, near: Integers) -> Integers:
    """What a replacement for `pieces` must hold on to, among the pieces `near` them.

    Each row is a piece, its index in `near`, that of a piece it touches, and its group.
    """
    anchors = np.empty((len(near), LINK + 2), np.int64)
    listed = np.zeros(len(near), np.bool_)
    count = 0
    for seed in range(len(near)):
        touched = False
        for piece in pieces:
            touched = touched or (not listed[seed] and touch(piece, near[seed]))
        if not touched:
            continue
        first = count
        anchors[count, INDEX], anchors[count, LINK], listed[seed] = seed, seed, True
        count += 1
        while first < count:  # A flood fill, whose queue is the result itself.
            member = anchors[first, INDEX]
            for other in range(len(near)):
                if not listed[other] and touch(near[member], near[other]):
                    anchors[count, INDEX], anchors[count, LINK], listed[other] = other, member, True
                    count += 1
            for column in range(RADIUS + 1):
                anchors[first, column] = near[member, column]
            anchors[first, -1] = seed
            first += 1
    return anchors[:count]
