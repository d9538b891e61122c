"""Telling print from wires, vias and noise."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semdsl.imaging.components import runs
from semdsl.runtime.kernels import kernel

#: Pixels. No smaller type can be read.
SMALLEST_TYPE = 5

#: The shortest caption, such as "10 µm", has this many letters that no wire or via resembles.
FEWEST_GLYPHS = 3

#: The most marks in a caption, with its scale bar and frame.
_LONGEST_CAPTION = 12

#: Small letters run together, into marks up to this many times as wide as they are tall.
_LONGEST_WORD = 6

#: Of the marks in a line of text, those that stand on its baseline: the rest are signs and dots.
_STANDING_SHARE = 0.55

#: Letters are no taller than this share of the image's width, or this many pixels in a small one.
_TALLEST_SHARE, _TALLEST_TYPE = 1 / 14, 24

#: The columns of the table that `_measure` makes, with a row for each mark.
_LEFT, _TOP, _RIGHT, _BOTTOM, _AREA, _RUNS, _LINKS, _SLANTS = range(8)


class Text(NamedTuple):
    """The highest line of text in a strip."""

    top: int
    height: int


def find_text(ink: NDArray[np.bool_], *, among_wires: bool = False) -> Text | None:
    """Text is marks on one baseline, not all alike, made of thin strokes that curve or slant.

    `among_wires` is for ink that may as well be part of a mask: the text must then be most of it.
    """
    if len(ink) < SMALLEST_TYPE or np.count_nonzero(ink) > ink.size / 2:
        return None
    baseline, height = _first_line(_marks(ink), len(ink), 1 if among_wires else 2)
    too_tall = height > max(ink.shape[1] * _TALLEST_SHARE, _TALLEST_TYPE)
    if height < SMALLEST_TYPE + among_wires or too_tall or (among_wires and len(ink) > 6 * height):
        return None
    top = max(baseline - height, 0)
    gaps = np.diff(np.flatnonzero(ink[top:baseline].any(axis=0))) - 1
    # Letters stand closer together than pads and vias do.
    close = gaps.any() and np.quantile(gaps[gaps > 0], 0.25) <= height / 2 + 3
    return Text(top, height) if close else None


def is_caption(ink: NDArray[np.bool_]) -> bool:
    """Whether the ink may be a word or two: a few marks, some of them like letters."""
    marks = _marks(ink)
    if marks[:, _AREA].sum() > ink.size / 4:
        return False
    return len(marks) <= _LONGEST_CAPTION and sum(map(_is_glyph, marks)) > max(len(marks) / 5, 1)


def has_print(ink: NDArray[np.bool_]) -> bool:
    """Whether most ink, frames apart, is what only drawing makes: letters, ticks and scale bars."""
    marks = _marks(ink)
    widths, heights = marks[:, _RIGHT] - marks[:, _LEFT], marks[:, _BOTTOM] - marks[:, _TOP]
    ruled = (marks[:, _SLANTS] == 0) & (np.maximum(widths, heights) >= SMALLEST_TYPE)
    drawn = (ruled | np.fromiter(map(_is_glyph, marks), bool)) & (marks[:, _TOP] > 0)
    areas = marks[:, _AREA] * (widths < 0.9 * ink.shape[1])
    return bool(areas[drawn].sum() > max(areas.sum() / 2, SMALLEST_TYPE**2))


def _marks(ink: NDArray[np.bool_]) -> NDArray[np.int64]:
    found = runs(ink)
    marks = np.zeros((found.count, _SLANTS + 1), np.int64)
    _measure(found.firsts, found.spans, found.labels, marks)
    return marks


@kernel
def _measure(
    firsts: NDArray[np.int64],
    spans: NDArray[np.int32],
    labels: NDArray[np.int32],
    marks: NDArray[np.int64],
) -> None:
    """Slants count the ends of runs that lie a pixel aside from an end in the row above."""
    for j in range(len(firsts) - 1):
        above = firsts[max(j - 1, 0)]
        for run in range(firsts[j], firsts[j + 1]):
            mark, left, right = marks[labels[run] - 1], spans[run, 0], spans[run, 1]
            if mark[_RUNS] == 0:
                mark[_LEFT], mark[_TOP] = left, j
            mark[_LEFT], mark[_RIGHT] = min(mark[_LEFT], left), max(mark[_RIGHT], right)
            mark[_BOTTOM] = j + 1
            mark[_AREA] += right - left
            mark[_RUNS] += 1
            while above < firsts[j] and spans[above, 1] < left:
                above += 1
            other = above
            while other < firsts[j] and spans[other, 0] <= right:
                mark[_SLANTS] += abs(spans[other, 0] - left) == 1
                mark[_SLANTS] += abs(spans[other, 1] - right) == 1
                mark[_LINKS] += 1
                other += 1


@kernel
def _is_glyph(mark: NDArray[np.int64]) -> bool:
    width, height = mark[_RIGHT] - mark[_LEFT], mark[_BOTTOM] - mark[_TOP]
    return bool(
        height >= SMALLEST_TYPE - 1
        and mark[_SLANTS] >= max(height // 4, 2)
        and mark[_RUNS] >= 1.15 * height  # Strokes side by side, as in any loop or bowl.
        and mark[_AREA] <= 0.6 * height * mark[_RUNS]
        and width <= _LONGEST_WORD * height
    )


@kernel
def _first_line(marks: NDArray[np.int64], rows: int, leeway: int) -> tuple[int, int]:
    """The baseline and the letter height of the highest line of text, or zeros."""
    lines = np.zeros((rows + 2, 5), np.int64)
    count, tallest, least, most, narrow = 0, 1, 2, 3, 4
    specks = solids = glyphs = lettered = ragged = 0
    for mark in marks:
        width, height = mark[_RIGHT] - mark[_LEFT], mark[_BOTTOM] - mark[_TOP]
        holes = mark[_LINKS] - mark[_RUNS] + 1
        porous = holes > 2 + 2 * width / height
        if mark[_SLANTS] > height and (porous or width > _LONGEST_WORD * height):
            ragged += mark[_AREA]
        elif _is_glyph(mark):
            glyphs += 1
            lettered += mark[_AREA]
            for baseline in range(mark[_BOTTOM], mark[_BOTTOM] + 2):  # Round letters overshoot.
                line = lines[baseline]
                line[least] = min(line[least], mark[_AREA]) if line[count] else mark[_AREA]
                line[most] = max(line[most], mark[_AREA])
                line[tallest] = max(line[tallest], height)
                line[narrow] += width <= 0.75 * height
                line[count] += 1
        elif height >= SMALLEST_TYPE - 1:
            solids += 1
        else:
            specks += mark[_AREA] <= 2
    if specks > leeway * (glyphs + solids) or solids > 2 * leeway * glyphs or ragged > lettered:
        return 0, 0
    for baseline in range(len(lines)):
        line = lines[baseline]
        # Ring vias in a row are thin and curved too, but they are round and of one size.
        if line[count] >= FEWEST_GLYPHS and (line[narrow] or line[most] >= 1.25 * line[least]):
            # Clumps of noise line up by chance, but then most of their neighbours do not.
            standing = around = 0
            for mark in marks:
                if mark[_TOP] <= baseline and mark[_BOTTOM] > baseline - line[tallest]:
                    around += 1
                    tall = 2 * (mark[_BOTTOM] - mark[_TOP]) > line[tallest]
                    standing += tall and baseline - 1 <= mark[_BOTTOM] <= baseline
            if standing >= _STANDING_SHARE * around:
                return baseline, line[tallest]
    return 0, 0
