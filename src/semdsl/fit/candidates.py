"""Boxes that might be part of a net, each grown from a cross-section that no other explains."""

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.geometry import Integers, set_box
from semdsl.fit.board import HOLE, UNSEEN, crowds
from semdsl.fit.survey import owner_at
from semdsl.runtime.kernels import kernel, long

#: How much of a line of pixels must be the net's for a box's end to advance over it. Above a
#: half, so that a pad's box does not run on along the narrower wire. Sides need only a half.
END_SHARE = 0.8
#: However broad the end, it leaves no more ground than this many tolerances.
END_GAP = 2
#: Rounds of adjusting all four sides. Boxes settle in two or three; tuning does the rest.
ROUNDS = 4
#: A place is on a diagonal if a slanted chord through it is this many times its longer upright
#: one. The slanted jogs of real wiring stay below; they are bends that the etch has rounded.
DIAGONAL = 2.5
_SLANTS = np.array([(1, 1), (1, -1), (2, 1), (2, -1), (1, 2), (1, -2)])


@kernel
def candidates(
    owner: NDArray[np.int32],
    net: int,
    sections: Integers,
    tolerance: int,
    budget: int,
    seen: NDArray[np.uint8],
    mark: int,
) -> Integers:
    """Rows of x0, y0, x1, y1, in pixels. None at all if their areas add up to over `budget`.

    With no `tolerance` they are inside the net and as large as can be; otherwise their edges
    run through the middle of its roughness. `seen` is scratch space that does not hold `mark`.
    """
    boxes = np.empty((2 * len(sections), 4), np.int64)
    count = 0
    for section in sections:
        x = y = -1
        for j in range(section[1], section[3]):
            for i in range(np.uint64(section[0]), np.uint64(section[2])):
                if seen[j, i] != mark:
                    x, y = long(i), j
        if x < 0:
            continue
        # A box that settles may leave its section behind, in a stub. That gets a box of its own.
        for turns in (4 * ROUNDS if tolerance else 2, 2):
            box = boxes[count]
            set_box(box, section[0], section[1], section[2], section[3])
            _grow(owner, net, box, tolerance, turns)
            near = min(tolerance, 1 + min(box[2] - box[0], box[3] - box[1]) // 4)
            for j in range(max(box[1] - near, 0), min(box[3] + near, len(seen))):
                low, high = max(box[0] - near, 0), min(box[2] + near, seen.shape[1])
                for i in range(np.uint64(low), np.uint64(high)):
                    seen[j, i] = np.uint8(mark) if owner[j, i] == np.int32(net) else seen[j, i]
            budget -= (box[2] - box[0]) * (box[3] - box[1])
            count += not (tolerance and _on_diagonal(owner, net, box))
            if seen[y, x] == mark:
                break
        if budget < 0:
            return boxes[:0]
    return boxes[:count]


@kernel
def _grow(owner: NDArray[np.int32], net: int, box: Integers, tolerance: int, turns: int) -> None:
    """Move one side after the other: first away from the section, then along it, and so on."""
    first = int(box[3] - box[1] == 1)
    rough, still = tolerance > 0, 0
    for turn in range(turns):
        axis = first ^ (turn >> 1 & 1)
        side, outward = axis + 2 * (turn & 1), 2 * (turn & 1) - 1
        before = box[side]
        while True:
            breadth = box[3 - axis] - box[1 - axis]
            is_end = turn < 2 or box[axis + 2] - box[axis] >= breadth
            share = _share(owner, net, box, side, box[side] - (outward < 0), rough)
            needed = max(END_SHARE, 1 - END_GAP * tolerance / breadth) if is_end else 0.5
            if share < 1 and (not rough or share <= needed):
                break
            box[side] += outward
        while rough and turn >= 2 and box[axis + 2] - box[axis] > 1:
            if _share(owner, net, box, side, box[side] - (outward > 0), rough) >= 0.5:
                break
            box[side] -= outward
        still = still + 1 if box[side] == before else 0
        if still == 4:
            break


@kernel
def _share(
    owner: NDArray[np.int32], net: int, box: Integers, side: int, line: int, wary: bool
) -> float:
    """The net's share of a line of pixels along one side of a box.

    If `wary`, it is 0 where the line crosses a hole or borders on another net.
    """
    axis = side & 1
    if not 0 <= line < owner.shape[1 - axis]:
        return 0.0
    start, end = box[1 - axis], box[3 - axis]
    pixels = owner[line, start:end] if axis else owner[start:end, line]
    own = holes = unseen = 0
    for k in range(len(pixels)):
        own += pixels[k] == net
        holes += pixels[k] == HOLE
        unseen += pixels[k] == UNSEEN
    if wary and 0 < own < len(pixels):
        x0, y0, x1, y1 = (start, line, end, line + 1) if axis else (line, start, line + 1, end)
        if holes or crowds(owner, net, x0, y0, x1, y1):
            return 0.0
    return own / max(len(pixels) - unseen * wary, 1)


@kernel
def _on_diagonal(owner: NDArray[np.int32], net: int, box: Integers) -> bool:
    x, y = (box[0] + box[2]) // 2, (box[1] + box[3]) // 2
    longest = 0.0
    for k in range(len(_SLANTS)):
        longest = max(longest, _chord(owner, net, x, y, _SLANTS[k, 0], _SLANTS[k, 1]))
    if longest <= DIAGONAL * max(box[2] - box[0], box[3] - box[1]):
        return False
    one, zero = long(1), long(0)
    upright = max(_chord(owner, net, x, y, one, zero), _chord(owner, net, x, y, zero, one))
    return longest > DIAGONAL * upright


@kernel
def _chord(owner: NDArray[np.int32], net: int, x: int, y: int, dx: int, dy: int) -> float:
    """How far the net reaches through a pixel, forwards and backwards along (dx, dy)."""
    ahead, behind = 0, 1
    while owner_at(owner, x + ahead * dx, y + ahead * dy) == net:
        ahead += 1
    while owner_at(owner, x - behind * dx, y - behind * dy) == net:
        behind += 1
    return float((ahead + behind - 1) * np.hypot(dx, dy))
