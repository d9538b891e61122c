"""Joining the parts of a net that its chosen shapes leave apart, by the shortest ways inside it."""

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.geometry import Integers, set_box
from semdsl.compiler.nets import find_root
from semdsl.fit.board import pixel_box, row_span
from semdsl.fit.survey import owner_at
from semdsl.runtime.kernels import kernel, long

#: Upright steps come first, so that of equally short ways a straight one is found.
_STEPS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1)])


@kernel
def bridges(
    owner: NDArray[np.int32],
    net: int,
    area: int,
    pieces: Integers,
    groups: Integers,
    visits: NDArray[np.int32],
    reach: int,
) -> Integers:
    """Boxes of the net's own pixels that link all the groups of pieces.

    All groups spread through the net at once, and two are linked where they first meet.
    Each box swells by up to `reach` around its part of the way.
    `visits` is scratch space, 0 on the net.
    """
    queue = np.empty((area + 1, 4), np.int32)  # x, y, group, the entry it was reached from
    count = 1
    for k in range(len(pieces)):
        _, y0, _, y1 = pixel_box(pieces[k])
        for y in range(y0, y1):
            x0, x1 = row_span(pieces[k], y)
            for x in range(x0, x1):
                if owner_at(owner, x, y) == net and visits[y, x] == 0:
                    queue[count, 0], queue[count, 1] = x, y
                    queue[count, 2], queue[count, 3] = groups[k], 0
                    visits[y, x] = count
                    count += 1
    boxes = np.empty((area + 2 * len(pieces), 4), np.int64)
    drawn = here = 0
    while here + 1 < count:
        here += 1
        for step in range(len(_STEPS)):
            x, y = queue[here, 0] + _STEPS[step, 0], queue[here, 1] + _STEPS[step, 1]
            if owner_at(owner, x, y) != net:
                continue
            there = long(visits[y, x])
            if there == 0:
                queue[count, 0], queue[count, 1] = x, y
                queue[count, 2], queue[count, 3] = queue[here, 2], here
                visits[y, x] = count
                count += 1
            elif queue[here, 2] != queue[there, 2]:
                ours = find_root(groups, long(queue[here, 2]))
                theirs = find_root(groups, long(queue[there, 2]))
                if ours != theirs and drawn < area:
                    groups[theirs] = ours
                    drawn += _pave(owner, net, queue, here, there, reach, boxes[drawn:])
    return boxes[:drawn]


@kernel
def _pave(
    owner: NDArray[np.int32],
    net: int,
    queue: NDArray[np.int32],
    a: int,
    b: int,
    reach: int,
    boxes: Integers,
) -> int:
    """Cover the way through two neighbouring entries with few boxes. Returns their number."""
    back = [a]
    while queue[back[-1], 3]:
        back.append(long(queue[back[-1], 3]))
    count = 0
    entry = back.pop()
    x, y = long(queue[entry, 0]), long(queue[entry, 1])
    set_box(boxes[0], x, y, x + 1, y + 1)
    while b and count + 1 < len(boxes):
        if back:
            entry = back.pop()
        else:
            entry, b = b, long(queue[b, 3])
        last_x, last_y, x, y = x, y, long(queue[entry, 0]), long(queue[entry, 1])
        if _take(owner, net, boxes[count], x, y):
            continue
        _swell(owner, net, boxes[count], reach)
        if _take(owner, net, boxes[count], x, y):
            continue
        count += 1
        set_box(boxes[count], x, y, x + 1, y + 1)
        _take(owner, net, boxes[count], last_x, last_y)  # Fails where the net meets at a corner.
    _swell(owner, net, boxes[count], reach)
    return count + 1


@kernel
def _swell(owner: NDArray[np.int32], net: int, box: Integers, reach: int) -> None:
    for _ in range(reach):
        for side in range(4):
            x = (box[0] - 1, box[0], box[2], box[0])[side]
            y = (box[1], box[1] - 1, box[1], box[3])[side]
            _take(owner, net, box, x, y)


@kernel
def _take(owner: NDArray[np.int32], net: int, box: Integers, x: int, y: int) -> bool:
    """Stretch a box over a pixel beside it, if it stays inside the net."""
    x0, y0, x1, y1 = min(box[0], x), min(box[1], y), max(box[2], x + 1), max(box[3], y + 1)
    for j in range(y0, y1) if x0 < box[0] or x1 > box[2] else range(0):
        if owner_at(owner, x, j) != net:
            return False
    for i in range(x0, x1) if y0 < box[1] or y1 > box[3] else range(0):
        if owner_at(owner, i, y) != net:
            return False
    set_box(box, x0, y0, x1, y1)
    return True
