"""Choosing the few candidate boxes and discs that explain a net."""

import numpy as np

from semdsl.compiler.geometry import UNIT, Integers
from semdsl.fit.board import UNSEEN, Board, swap
from semdsl.fit.drafts import RADIUS
from semdsl.runtime.kernels import kernel

#: Bumps of salt on an edge, and specks, come to this many pixels or fewer.
SPECK = 3
#: A box that sticks out by this many times its own width is a stub, however wide the rest is.
STUB = 1
#: A box that adds more than this share of its own width is no sliver, however wide the rest is.
SLIVER = 0.3
#: Candidates are taken in rounds of falling gain, which is near enough to best first.
FALL = 0.8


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
