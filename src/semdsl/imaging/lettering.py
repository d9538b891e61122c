"""Telling print from wires, vias and noise."""

import numpy as np
from numpy.typing import NDArray

from semdsl.imaging.components import runs
from semdsl.runtime.kernels import kernel

#: Pixels. No smaller type can be read.
SMALLEST_TYPE = 5

#: The shortest caption, such as "10 µm", has this many letters that no wire or via resembles.
FEWEST_GLYPHS = 3

#: The columns of the table that `_measure` makes, with a row for each mark.
_LEFT, _TOP, _RIGHT, _BOTTOM, _AREA, _RUNS, _SLANTS = range(7)


def glyph_height(ink: NDArray[np.bool_], *, among_wires: bool = False) -> int:
    """The height of the letters, if the ink has a line of text, else 0.

    `among_wires` is for ink that may as well be part of a mask: the text must then be most of it.
    """
    if len(ink) < SMALLEST_TYPE:
        return 0
    return int(_text_height(_marks(ink), len(ink), among_wires))


def has_print(ink: NDArray[np.bool_]) -> bool:
    """Whether there are marks that only drawing makes: letters, or ticks and scale bars."""
    marks = _marks(ink)
    widths, heights = (marks[:, _RIGHT] - marks[:, _LEFT]), (marks[:, _BOTTOM] - marks[:, _TOP])
    inside = (marks[:, _TOP] > 0) & (marks[:, _BOTTOM] < len(ink)) & (widths < 0.9 * ink.shape[1])
    large = inside & (np.maximum(widths, heights) >= SMALLEST_TYPE)
    ruled = marks[:, _SLANTS] == 0
    thin = 3 * marks[:, _AREA] <= 2 * widths * heights
    return bool(marks[large & (ruled | thin), _AREA].sum() > marks[inside, _AREA].sum() / 2)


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
                other += 1


@kernel
def _text_height(marks: NDArray[np.int64], rows: int, among_wires: bool) -> int:
    """Text is marks of several sizes on one baseline, made of thin strokes that curve or slant."""
    on_line = np.zeros(rows + 2, np.int64)
    tallest = np.zeros(rows + 2, np.int64)
    least = np.zeros(rows + 2, np.int64)
    most = np.zeros(rows + 2, np.int64)
    specks = solids = glyphs = 0
    for mark in marks:
        width, height = mark[_RIGHT] - mark[_LEFT], mark[_BOTTOM] - mark[_TOP]
        if height < SMALLEST_TYPE - 1:
            specks += mark[_AREA] <= 2
        elif (
            mark[_SLANTS] >= max(height // 4, 2)
            and mark[_RUNS] >= 1.15 * height  # Strokes side by side, as in any loop or bowl.
            and mark[_AREA] <= 0.6 * height * mark[_RUNS]
            and width <= 6 * height  # Small letters run together.
        ):
            glyphs += 1
            for line in range(mark[_BOTTOM], mark[_BOTTOM] + 2):  # Round letters overshoot.
                least[line] = min(least[line], mark[_AREA]) if on_line[line] else mark[_AREA]
                most[line] = max(most[line], mark[_AREA])
                tallest[line] = max(tallest[line], height)
                on_line[line] += 1
        else:
            solids += 1
    if specks > 2 * (glyphs + solids) or solids > (2 if among_wires else 4) * glyphs:
        return 0
    best = 0
    for line in range(len(on_line)):
        # Ring vias in a row are thin and round too, but all alike.
        if on_line[line] > on_line[best] and most[line] >= 1.25 * least[line]:
            best = line
    if on_line[best] < FEWEST_GLYPHS or (among_wires and rows > 6 * tallest[best]):
        return 0
    return int(tallest[best])
