"""Trying a draft in place of drawn pieces, and nudging its numbers while that gains pixels."""

import math

import numpy as np

from semdsl.compiler.geometry import UNIT, Integers
from semdsl.fit.board import Board, swap
from semdsl.fit.contacts import holds
from semdsl.fit.drafts import (
    HEAD_LENGTH,
    HEAD_WIDTH,
    KIND,
    PATH,
    SIZE,
    TAIL_LENGTH,
    TAIL_WIDTH,
    VIA,
    is_sound,
    pieces_of,
)
from semdsl.runtime.kernels import kernel


@kernel
def attempt(
    board: Board,
    old: Integers,
    draft: Integers,
    anchors: Integers,
    needed: float,
    hopeful: float,
    slack: float,
) -> tuple[float, Integers]:
    """Draw `draft` in place of `old` if that gains `needed` and holds the `anchors`.

    A draft that gains at least `hopeful` as it is gets tuned, in place, before it is judged.
    Returns its gain and its pieces, whether it was kept or not.
    """
    if not is_sound(draft):
        return -math.inf, old
    pieces = pieces_of(draft)
    if not holds(pieces, anchors):
        return -math.inf, old
    old = _paired(old, pieces)
    gain = float(swap(board, old, pieces))
    if gain >= hopeful:
        gain += tune(board, draft, anchors, slack)
        pieces = pieces_of(draft)
    if gain < needed:
        swap(board, pieces, old)
    return gain, pieces


@kernel
def _paired(old: Integers, new: Integers) -> Integers:
    """The old pieces, each in the row of a new one that it overlaps, so that `swap` is quick."""
    paired = np.zeros((len(old) + len(new), old.shape[1]), np.int64)
    end = len(new)
    for piece in old:
        row, most = end, 0.0
        for k in range(len(new)):
            across = min(piece[2], new[k, 2]) - max(piece[0], new[k, 0])
            down = min(piece[3], new[k, 3]) - max(piece[1], new[k, 1])
            whole = float(piece[2] - piece[0]) * (piece[3] - piece[1])
            shared = float(max(across, 0)) * max(down, 0)
            if shared > max(most, whole / 2) and paired[k, 0] == paired[k, 2]:
                row, most = k, shared
        end += row == end
        for column in range(len(piece)):
            paired[row, column] = piece[column]
    return paired[:end]


@kernel
def tune(board: Board, draft: Integers, anchors: Integers, slack: float) -> float:
    """Improve a drawn draft a pixel at a time. A cap must gain `slack` per pixel of its length."""
    total, pieces = _descend(board, draft, pieces_of(draft), anchors, slack, False)
    for step in (UNIT, -UNIT):
        # A new width moves one edge or both, so it is judged after the lanes have settled.
        start = draft[SIZE]
        while True:
            trial = draft.copy()
            trial[SIZE] += step
            if not is_sound(trial):
                break
            resized = pieces_of(trial)
            gain = float(swap(board, pieces, resized))
            settling, resized = _descend(board, trial, resized, anchors, slack, trial[KIND] != VIA)
            if gain + settling <= 0 or not holds(resized, anchors):
                swap(board, resized, pieces)
                break
            total, pieces = total + gain + settling, resized
            for column in range(len(draft)):
                draft[column] = trial[column]
        if draft[SIZE] != start:
            return total + _descend(board, draft, pieces, anchors, slack, False)[0]
    return total


@kernel
def _descend(
    board: Board, draft: Integers, pieces: Integers, anchors: Integers, slack: float, lanes: bool
) -> tuple[float, Integers]:
    """Slide each coordinate and cap number, or just the `lanes`, in turn as far as it gains."""
    total = 0.0
    for column in range(len(draft) - 1 - lanes, PATH if lanes else SIZE, -1):
        is_length = column in (HEAD_LENGTH, TAIL_LENGTH)
        is_width = column in (HEAD_WIDTH, TAIL_WIDTH)
        if column < PATH and draft[column - is_width] == 0:
            continue
        for step in (UNIT, -UNIT):
            start = draft[column]
            while True:
                draft[column] += step
                if is_sound(draft):
                    moved = pieces_of(draft)
                    gain = swap(board, pieces, moved) - is_length * slack * step / UNIT
                    if gain > 0 and holds(moved, anchors):
                        pieces, total = moved, total + gain
                        continue
                    swap(board, moved, pieces)
                draft[column] -= step
                break
            if draft[column] != start:
                break
    return total, pieces
