"""Rendering and comparing in one step: what a change to a net's shapes gains in pixels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.geometry import Integers
from semdsl.compiler.raster import disc_span, first_pixel
from semdsl.fit.drafts import RADIUS
from semdsl.runtime.kernels import kernel

#: The gain of drawing against another net. Nothing makes up for it, so nets never merge.
SHORT = -(2**40)
#: Owners besides nets and plain ground (0): ground that a finished net has drawn on, the depth
#: of a hole or slit, and the corners that straightening a scan brings into view.
TAKEN, HOLE, UNSEEN = 2**31 - 1, -1, -2
#: What a pixel of a hole costs on top of plain ground. By count alone, a plane would be drawn
#: straight over its holes.
HOLE_COST = 8


class Board(NamedTuple):
    """The mask, and what has been drawn on it, from the point of view of one net."""

    owner: NDArray[np.int32]  #: each pixel's net; 0 for ground
    cover: NDArray[np.uint8]  #: how many pieces draw each pixel
    net: int
    spill: int  #: what a pixel of ground costs to draw on, where one of the net gains 1


@kernel
def pixel_box(piece: Integers) -> tuple[int, int, int, int]:
    """The pixels that a piece can set: x0, y0, x1, y1, not clipped."""
    closed = int(piece[RADIUS] > 0)  # A disc holds its rim; a box lacks its far edges.
    return (
        first_pixel(piece[0]),
        first_pixel(piece[1]),
        first_pixel(piece[2] + closed),
        first_pixel(piece[3] + closed),
    )


@kernel
def row_span(piece: Integers, row: int) -> tuple[int, int]:
    """The columns that a piece sets in one of the rows of its `pixel_box`."""
    radius = piece[RADIUS]
    if radius:
        return disc_span(piece[0] + radius, piece[1] + radius, radius, row)
    return first_pixel(piece[0]), first_pixel(piece[2])


@kernel
def crowds(owner: NDArray[np.int32], net: int, x0: int, y0: int, x1: int, y1: int) -> bool:
    """Whether these pixels hold or border on another net."""
    low, high = np.uint64(max(x0 - 1, 0)), np.uint64(max(min(x1 + 1, owner.shape[1]), 0))
    own = np.int32(net)
    others = np.int32(0)
    for j in range(max(y0 - 1, 0), min(y1 + 1, owner.shape[0])):
        for i in range(low, high):  # Unsigned columns spare the check for negative indices.
            others |= np.int32((owner[j, i] > 0) & (owner[j, i] != own))
    return bool(others)


@kernel
def draw_box(board: Board, x0: int, y0: int, x1: int, y1: int, step: int) -> int:
    """Draw (`step` 1) or erase (-1) a box of pixels. Returns the gain."""
    owner, cover, net, spill = board
    x0, y0, x1, y1 = max(x0, 0), max(y0, 0), min(x1, owner.shape[1]), min(y1, owner.shape[0])
    if x0 >= x1 or y0 >= y1:
        return 0
    own, bare, change = np.int32(net), np.uint8(step < 0), np.uint8(step)
    inside = hits = flips = holes = unseen = 0
    for j in range(y0, y1):
        for i in range(np.uint64(x0), np.uint64(x1)):
            flipped, mine = cover[j, i] == bare, owner[j, i] == own
            cover[j, i] += change
            inside += mine
            hits += flipped & mine
            flips += flipped
            holes += flipped & (owner[j, i] == np.int32(HOLE))
            unseen += flipped & (owner[j, i] == np.int32(UNSEEN))
    if step > 0 and inside < (x1 - x0) * (y1 - y0) and crowds(owner, net, x0, y0, x1, y1):
        return SHORT
    return int(step * (hits - spill * (flips - hits - unseen) - HOLE_COST * holes))


@kernel
def draw(board: Board, piece: Integers, but: Integers, step: int) -> int:
    """Draw or erase the pixels of `piece` that the piece `but` lacks. Returns the gain."""
    x0, y0, x1, y1 = pixel_box(piece)
    left, top, right, bottom = pixel_box(but)
    top, bottom = min(max(top, y0), y1), min(max(bottom, y0), y1)
    height, width = board.owner.shape
    # A piece beyond the frame would join two parts where nobody can see it.
    hidden = x1 <= 0 or y1 <= 0 or x0 >= width or y0 >= height
    gain = SHORT if hidden and step > 0 and piece[0] < piece[2] else 0
    if piece[RADIUS] == 0 and but[RADIUS] == 0:
        if y0 < top:
            gain += draw_box(board, x0, y0, x1, top, step)
        if bottom < y1:
            gain += draw_box(board, x0, bottom, x1, y1, step)
        if x0 < left:
            gain += draw_box(board, x0, top, min(left, x1), bottom, step)
        if right < x1:
            gain += draw_box(board, max(right, x0), top, x1, bottom, step)
        return gain
    for j in range(max(y0, 0), min(y1, height)):
        x0, x1 = row_span(piece, j)
        left, right = row_span(but, j) if top <= j < bottom else (x0, x0)
        gain += draw_box(board, x0, j, min(left, x1), j + 1, step)
        gain += draw_box(board, max(right, x0), j, x1, j + 1, step)
    return gain


@kernel
def swap(board: Board, old: Integers, new: Integers) -> int:
    """Replace drawn pieces by others, visiting only the pixels in which a pair differs."""
    nothing = np.zeros(RADIUS + 1, np.int64)
    gain = 0
    for k in range(max(len(old), len(new))):
        before = old[k] if k < len(old) else nothing
        after = new[k] if k < len(new) else nothing
        differ = False
        for column in range(RADIUS + 1):
            differ |= before[column] != after[column]
        for step in range(1, -2, -2) if differ else range(0):
            gain += draw(board, after, before, step)
            before, after = after, before
    return gain


@kernel
def claim(owner: NDArray[np.int32], pieces: Integers) -> None:
    """Keep later nets away from the ground that these pieces draw on."""
    for piece in pieces:
        _, y0, _, y1 = pixel_box(piece)
        for j in range(max(y0, 0), min(y1, owner.shape[0])):
            x0, x1 = row_span(piece, j)
            for i in range(np.uint64(max(x0, 0)), np.uint64(max(min(x1, owner.shape[1]), 0))):
                owner[j, i] = owner[j, i] if owner[j, i] > 0 else TAKEN
