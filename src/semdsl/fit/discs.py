"""Finding vias by their shape."""

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.geometry import UNIT, Integers, set_box
from semdsl.fit.board import Board, pixel_box, row_span
from semdsl.fit.drafts import RADIUS, via_draft
from semdsl.fit.survey import Net, is_sharp, owner_at
from semdsl.fit.tuning import attempt
from semdsl.runtime.kernels import kernel

#: A smaller disc is a square. One centred between whole numbers must be twice as large.
MIN_RADIUS = 2


@kernel
def with_discs(owner: NDArray[np.int32], net: int, boxes: Integers, seek: bool) -> Integers:
    """Boxes of pixels as pieces. With `seek`, the discs inside a crisp net come before them.

    A drawn disc ends on each side in a short flat, which is a side of one of the boxes. The
    flat's length leaves few radii to try.
    """
    pieces = np.zeros((5 * len(boxes), RADIUS + 1), np.int64)
    first = last = 4 * len(boxes)
    for k, box in enumerate(boxes):
        set_box(pieces[last + k], box[0] * UNIT, box[1] * UNIT, box[2] * UNIT, box[3] * UNIT)
        for side in range(4 * seek):
            if not _is_flat(owner, box, side):
                continue
            axis, inward = side & 1, 1 - 2 * (side >> 1)
            flat, middle = (
                box[3 - axis] - box[1 - axis],
                (box[3 - axis] + box[1 - axis]) * UNIT // 2,
            )
            disc = pieces[first - 1]
            # Half a pixel in from its rim, a disc of radius r is 2 * sqrt(r) across.
            for radius in range(
                min((flat + 1) ** 2 // 4, min(owner.shape)), (flat - 1) ** 2 // 4, -1
            ):
                centre, reach = (box[side] + inward * radius) * UNIT, radius * UNIT
                x, y = (middle, centre) if axis else (centre, middle)
                set_box(disc, x - reach, y - reach, x + reach, y + reach)
                disc[RADIUS] = reach
                seen = 0 <= x <= owner.shape[1] * UNIT and 0 <= y <= owner.shape[0] * UNIT
                if seen and radius >= MIN_RADIUS * (1 + flat % 2) and _is_inside(owner, net, disc):
                    first -= 1
                    break
    return pieces[first:]


@kernel
def _is_flat(owner: NDArray[np.int32], box: Integers, side: int) -> bool:
    """Whether both corners of a box's side are blunt corners of the net."""
    axis = side & 1
    for end in range(2):
        right, below = (end, side >> 1) if axis else (side >> 1, end)
        x, y = box[2 * right], box[1 + 2 * below]
        beside = owner_at(owner, x + right - 1, y - below) + owner_at(
            owner, x - right, y + below - 1
        )
        if beside or is_sharp(owner, x, y):
            return False
    return True


@kernel
def _is_inside(owner: NDArray[np.int32], net: int, disc: Integers) -> bool:
    """Whether the net holds the ends of each of the disc's rows, where they are in the frame."""
    _, top, _, bottom = pixel_box(disc)
    for y in range(max(top, 0), min(bottom, len(owner))):
        x0, x1 = row_span(disc, y)
        x0, x1 = max(x0, 0), min(x1, owner.shape[1])
        if x0 < x1 and (owner[y, x0] != net or owner[y, x1 - 1] != net):
            return False
    return True


def round_off(board: Board, net: Net, drawn: Integers, needed: float) -> Integers | None:
    """Draw a whole net as one disc in place of `drawn`, if that gains `needed`."""
    x0, y0, x1, y1 = net.bounds()
    size = max(x1 - x0, y1 - y0) // 2
    draft = np.array(via_draft((x0 + x1) // 2 * UNIT, (y0 + y1) // 2 * UNIT, size * UNIT))
    gain, disc = attempt(board, drawn, draft, drawn[:0], needed, -np.inf, 0.0)
    return disc if gain >= needed else None
