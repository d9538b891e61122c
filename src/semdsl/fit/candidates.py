"""Boxes that might be part of a net, each grown from a cross-section that no other explains."""

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.geometry import Integers, set_box
from semdsl.fit.board import crowds
from semdsl.fit.survey import owner_at
from semdsl.runtime.kernels import kernel

#: How much of a line of pixels must be the net's for a box's end to advance over it. Above a
#: half, so that a pad's box does not run on along the narrower wire. Sides need only a half.
END_SHARE = 0.8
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
    boxes = np.empty((len(sections), 4), np.int64)
    count = 0
    for section in sections:
        fresh = False
        for j in range(section[1], section[3]):
            for i in range(np.uint64(section[0]), np.uint64(section[2])):
                fresh |= seen[j, i] != mark
        if not fresh:
            continue
        box = boxes[count]
        set_box(box, section[0], section[1], section[2], section[3])
        _grow(owner, net, box, tolerance)
        for j in range(max(box[1] - tolerance, 0), min(box[3] + tolerance, len(seen))):
            for i in range(max(box[0] - tolerance, 0), min(box[2] + tolerance, seen.shape[1])):
                if owner[j, i] == net:
                    seen[j, i] = mark
        budget -= (box[2] - box[0]) * (box[3] - box[1])
        if budget < 0:
            return boxes[:0]
        count += not (tolerance and _on_diagonal(owner, net, box))
    return boxes[:count]


@kernel
def _grow(owner: NDArray[np.int32], net: int, box: Integers, tolerance: int) -> None:
    first = int(box[3] - box[1] == 1)  # Away from the section, before along it.
    for turn in range(ROUNDS if tolerance else 1):
        changed = False
        for k in range(4):
            axis = first ^ (k >> 1)
            side, outward = axis + 2 * (k & 1), 2 * (k & 1) - 1
            before = box[side]
            while True:
                is_end = box[axis + 2] - box[axis] >= box[3 - axis] - box[1 - axis]
                needed = END_SHARE if is_end or (turn == 0 and k < 2) else 0.5
                share = _share(owner, net, box, side, 0, tolerance)
                if share < 1 and (not tolerance or share <= needed):
                    break
                box[side] += outward
            while tolerance and box[axis + 2] - box[axis] > 1:
                if _share(owner, net, box, side, 1, 0) >= 0.5:
                    break
                box[side] -= outward
            changed |= box[side] != before
        if not changed:
            break


@kernel
def _share(
    owner: NDArray[np.int32], net: int, box: Integers, side: int, inset: int, depth: int
) -> float:
    """The net's share of the line of pixels outside one side of a box, or `inset` further in.

    With a `depth`, it is 0 if the line borders on another net, or crosses a hole or slit that
    already reaches that far into the box.
    """
    axis, outward = side & 1, 2 * (side >> 1) - 1
    line = box[side] - (outward < 0) - outward * inset
    if not 0 <= line < owner.shape[1 - axis]:
        return 0.0
    start, end = box[1 - axis], box[3 - axis]
    pixels = owner[line, start:end] if axis else owner[start:end, line]
    own = 0
    for k in range(len(pixels)):
        own += pixels[k] == net
    if depth and 0 < own < len(pixels):
        x0, y0, x1, y1 = (start, line, end, line + 1) if axis else (line, start, line + 1, end)
        if crowds(owner, net, x0, y0, x1, y1):
            return 0.0
        deep, passed = line - outward * min(depth, box[axis + 2] - box[axis]), 0
        for k in range(len(pixels)):
            passed += pixels[k] == net
            x, y = (start + k, deep) if axis else (deep, start + k)
            if pixels[k] != net and 0 < passed < own and owner[y, x] != net:
                return 0.0
    return own / len(pixels)


@kernel
def _on_diagonal(owner: NDArray[np.int32], net: int, box: Integers) -> bool:
    x, y = (box[0] + box[2]) // 2, (box[1] + box[3]) // 2
    longest = 0.0
    for k in range(len(_SLANTS)):
        longest = max(longest, _chord(owner, net, x, y, _SLANTS[k, 0], _SLANTS[k, 1]))
    if longest <= DIAGONAL * max(box[2] - box[0], box[3] - box[1]):
        return False
    one, zero = np.int64(1), np.int64(0)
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
