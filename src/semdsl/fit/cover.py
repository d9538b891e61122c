"""Choosing the few candidate boxes and discs that explain a net."""

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.geometry import UNIT, Integers, set_box
from semdsl.fit.board import UNSEEN, Board, swap
from semdsl.fit.drafts import KIND, PATH, RADIUS, SIZE, VIA, pieces_of
from semdsl.fit.survey import is_sharp, owner_at
from semdsl.fit.tuning import tune
from semdsl.runtime.kernels import kernel

#: A box inside a disc is at most this elongated, unless it is a sliver that others make up for.
DISC_BOX_ASPECT = 4
#: Where the frame cuts a box, its centre says little, so discs are sought only up to this size.
MAX_CUT_DISC = 64
#: Bumps of salt on an edge, and specks, come to this many pixels or fewer.
SPECK = 3
#: A box that sticks out by this many times its own width is a stub, however wide the rest is.
STUB = 1
#: A box that adds more than this share of its own width is no sliver, however wide the rest is.
SLIVER = 0.3
#: Candidates are taken in rounds of falling gain, which is near enough to best first.
FALL = 0.8


@kernel
def with_discs(board: Board, boxes: Integers, seeds: Integers) -> Integers:
    """The boxes as pieces, after the best discs around the boxes `seeds`."""
    pieces = np.zeros((len(seeds) + len(boxes), RADIUS + 1), np.int64)
    first = len(seeds)
    for k, box in enumerate(boxes):
        set_box(pieces[first + k], box[0] * UNIT, box[1] * UNIT, box[2] * UNIT, box[3] * UNIT)
    for box in seeds:
        width, height = box[2] - box[0], box[3] - box[1]
        draft = np.zeros(PATH + 2, np.int64)
        draft[KIND], draft[SIZE] = VIA, max(max(width, height) // 2, 1) * UNIT
        draft[PATH], draft[PATH + 1] = (box[0] + width // 2) * UNIT, (box[1] + height // 2) * UNIT
        wanted = True
        for found in pieces[first : len(seeds)]:
            dx = draft[PATH] - found[0] - found[RADIUS]
            dy = draft[PATH + 1] - found[1] - found[RADIUS]
            wanted &= 4 * (dx * dx + dy * dy) > found[RADIUS] ** 2
        if wanted:
            gain = swap(board, pieces[:0], pieces_of(draft))
            gain += int(tune(board, draft, pieces[:0], 0.0))
            disc = pieces_of(draft)
            swap(board, disc, pieces[:0])
            if gain > 0:
                first -= 1
                for column in range(RADIUS + 1):
                    pieces[first, column] = disc[0, column]
    return pieces[first:]


@kernel
def in_discs(owner: NDArray[np.int32], boxes: Integers) -> Integers:
    """Those of a crisp net's largest boxes whose corners seem to lie on a circle."""
    rows, columns = owner.shape
    seeds = np.empty_like(boxes)
    count = 0
    for box in boxes:
        width, height = box[2] - box[0], box[3] - box[1]
        likely, exposed = max(width, height) <= DISC_BOX_ASPECT * min(width, height), False
        is_cut = box[0] == 0 or box[1] == 0 or box[2] == columns or box[3] == rows
        likely &= not is_cut or max(width, height) <= MAX_CUT_DISC
        reach = int(np.hypot(width, height) / 2) - 2
        for corner in range(4 * likely):
            right, below = corner & 1, corner >> 1
            x, y = box[2 * right], box[1 + 2 * below]
            if 0 < x < columns and 0 < y < rows:
                likely &= not is_sharp(owner, x, y)
                exposed |= owner_at(owner, x + right - 1, y + below - 1) == 0
            x = box[0] + width // 2 + reach * (right - below)
            y = box[1] + height // 2 + reach * (right + below - 1)
            if not is_cut and 0 <= x < columns and 0 <= y < rows:
                likely &= owner_at(owner, x, y) != 0
        if likely and exposed:
            set_box(seeds[count], box[0], box[1], box[2], box[3])
            count += 1
    return seeds[:count]


@kernel
def choose(
    board: Board, pieces: Integers, price: float, slack: float, needs_one: bool
) -> tuple[Integers, int]:
    """Draw the pieces that are worth their `price`. Returns them, and the pixels they gain.

    With `needs_one`, the best is drawn at any price, so that the net is not lost.
    """
    none = pieces[:0]
    bounds = np.empty(len(pieces))
    order = np.empty(len(pieces), np.int64)
    level = 0.0
    for k in range(len(pieces)):
        bounds[k] = _worth(board, pieces[k : k + 1], slack)
        level = max(level, bounds[k])
    count = gain = 0
    while level > 0:
        highest = 0.0
        for k in range(len(pieces)):
            if bounds[k] >= level and count:
                bounds[k] = _worth(board, pieces[k : k + 1], slack)
            if bounds[k] <= _price(pieces[k], price) and (count or not needs_one):
                bounds[k] = 0
            if bounds[k] >= level:
                gain += swap(board, none, pieces[k : k + 1])
                order[count], bounds[k] = k, 0
                count += 1
            highest = max(highest, bounds[k])
        level = min(highest, FALL * level)
    chosen = np.empty((count, RADIUS + 1), np.int64)
    kept = 0
    for turn in range(count):  # Later choices may have made an earlier one idle.
        piece = pieces[order[turn] : order[turn] + 1]
        if turn < count - 1:
            gain += swap(board, piece, none)
            if _worth(board, piece, slack) <= _price(piece[0], price):
                continue
            gain += swap(board, none, piece)
        for column in range(RADIUS + 1):
            chosen[kept, column] = piece[0, column]
        kept += 1
    return chosen[:kept], gain


@kernel
def _price(piece: Integers, price: float) -> float:
    narrow = min(piece[2] - piece[0], piece[3] - piece[1]) // UNIT
    if piece[RADIUS] or narrow <= SPECK:
        return max(price, SPECK * min(2 * price, 1.0))
    return float(min(price, STUB * narrow * narrow))


@kernel
def _worth(board: Board, piece: Integers, slack: float) -> float:
    """What drawing one piece would gain, less `slack` per pixel of length if it is a sliver."""
    if piece[0, RADIUS]:
        gain = swap(board, piece[:0], piece)
        swap(board, piece, piece[:0])
        return float(gain)
    owner, cover, net, spill = board
    x0, y0, x1, y1 = (
        piece[0, 0] // UNIT,
        piece[0, 1] // UNIT,
        piece[0, 2] // UNIT,
        piece[0, 3] // UNIT,
    )
    new_columns = np.zeros(x1 - x0, np.bool_)
    hits = bare = rows = columns = 0
    for j in range(y0, y1):
        before = hits
        for k in range(np.uint64(x1 - x0)):
            i = np.uint64(x0) + k
            free = (cover[j, i] == 0) & (owner[j, i] != np.int32(UNSEEN))
            hit = free & (owner[j, i] == np.int32(net))
            new_columns[k] |= hit
            hits += hit
            bare += free
        rows += hits > before
    for k in range(len(new_columns)):
        columns += new_columns[k]
    rough = min(slack, 1 + SLIVER * min(x1 - x0, y1 - y0))
    return float(hits - spill * (bare - hits) - rough * max(rows, columns))
