"""Finding, from pixels alone, the strip of text that an instrument prints below its scan.

A flat strip is not enough, since masks and clipped scans have those. There must be print on it.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from semdsl.imaging.lettering import find_text, has_print, is_caption
from semdsl.imaging.micrograph import Grey
from semdsl.runtime.kernels import kernel

#: The top of the image, as a share of its height, that is taken to be scan whatever it shows.
SURE_SCAN = 1 / 4

#: Zeiss draws its bar over the scan and leaves a few rows below: up to this share, or this many.
TAIL_SHARE, TAIL_ROWS = 1 / 16, 24

#: Grey levels by which JPEG compression ripples a flat area next to print.
RIPPLE = 16

#: Grey levels between neighbours, on average, below which a row has no noise.
QUIET = 0.75

#: Grey levels between paper and the faintest ink that anyone would print with.
FAINTEST_INK = 64

#: The share of a row that is paper: between lines of text (frames cross those), in the margin
#: above them (ticks and logos), and in the densest row of letters.
BLANK_SHARE, MARGIN_SHARE, PRINTED_SHARE = 0.85, 0.6, 0.3

#: The thickest frame line, in pixels.
RULE = 3


def scan_rows(frame: Grey) -> int:
    """The number of rows above the data bar: all of them if there is none."""
    height = len(frame)
    grey = frame.astype(np.uint8, copy=False)
    tail = min(max(int(height * TAIL_SHARE), TAIL_ROWS), height // 2)
    tones = _blank_tones(grey[height - tail :]).tolist()
    tried: list[int] = []
    for tone in sorted(set(tones) - {-1}, key=tones.count, reverse=True):
        if all(abs(tone - other) > RIPPLE for other in tried):
            tried.append(tone)
            blank = height - 1 - tones[::-1].index(tone)
            if top := _by_tone(grey, tone, blank) or _by_lines(grey, tone, tail):
                return top
    return height


def _by_tone(grey: NDArray[np.uint8], paper: int, blank: int) -> int | None:
    """The top of a bar whose paper differs from the scan, given one of its blank rows."""
    height, width = grey.shape
    sure = max(int(height * SURE_SCAN), 1)
    difference = _lower_quartile(grey[:sure], paper)
    if difference < 2:
        return None
    reach = min(difference // 2, RIPPLE)
    shares = _shares(grey, paper - reach, paper + reach)
    on_paper = shares >= PRINTED_SHARE
    # Rules and long scale bars interrupt the paper, but only for a few rows.
    top, gap = blank, max(RULE + 1, width // 128)
    while (above := on_paper[max(top - gap - 1, 0) : top]).any():
        top -= len(above) - int(above.argmax())
    bottom = height - int(on_paper[::-1].argmax())
    if top < sure or (ink := _ink(grey[top:bottom], paper)) is None:
        return None
    inks = grey[top:bottom][ink]
    ink_tone = int(np.quantile(inks, 0.9 if np.median(inks) > paper else 0.1))
    strip = _roughness(grey[top:bottom])
    quietest = strip[on_paper[top:bottom]].min(initial=RIPPLE)
    scan = np.median(_roughness(grey[max(top - TAIL_ROWS, 0) : top]))
    if quietest > max(scan / 2, QUIET):
        return None
    # No scan turns noise-free along a straight line, so there a scale bar is proof enough.
    printed = scan > 2 * QUIET and quietest < QUIET
    if text := find_text(ink):
        # Wires of the paper's tone may have led us too far: climb again, from the text.
        margin = (shares[top:bottom] >= MARGIN_SHARE) | (printed & (strip < scan / 2))
        top += int(np.flatnonzero(~margin[: max(text.top - 1, 0)]).max(initial=-1)) + 1
    elif on_paper[:top].any() or not (
        (scan > QUIET and is_caption(ink)) or (printed and has_print(ink))
    ):
        return None
    return _above_frame(grey, top, ink_tone)


def _by_lines(grey: NDArray[np.uint8], paper: int, tail: int) -> int | None:
    """The top of lines of text on the scan's own ground, where no change of tone marks it."""
    height = len(grey)
    inked = 1 - _shares(grey, paper - FAINTEST_INK, paper + FAINTEST_INK)
    kinds = _row_kinds(grey, inked, paper)
    # Bands are runs of rows of one kind, from the bottom up.
    edges = [height, *(np.flatnonzero(kinds[1:] != kinds[:-1])[::-1] + 1).tolist(), 0]
    top = text_bottom = letters = skipped = 0
    above: list[tuple[int, int]] = []  # The bands since the last that was text.
    for end, start in pairwise(edges):
        if kinds[start] == _BLANK:
            continue
        may_be_text = kinds[start] == _MIXED and start >= height * SURE_SCAN
        if may_be_text and (ink := _ink(grey[start:end], paper)) is not None:
            if text := find_text(ink, among_wires=True):
                top, letters, text_bottom, above = start, text.height, text_bottom or end, []
                continue
            if top and top - start <= 3 * letters and is_caption(ink):
                top, above = start, []  # Next to a sure line, a short caption needs less proof.
                continue
        if top:  # One scale bar or rule may lie between two lines.
            above.append((start, end))
            if len(above) > 1 or end - start > letters:
                break
        elif (skipped := skipped + end - start) > tail:  # Those, and scan rows, may lie below.
            return None
    if not top:
        return None
    if above:
        start, end = above[0]
        near, framed = top - end <= 2 * letters, inked[end] > 0
        if kinds[start] == _FULL and end - start <= (RULE if framed else 1 if near else 0):
            return start
        if near or framed or paper >= 128:
            return end
    # Nothing shows where the scan ends, so give the text the same margin above as below.
    return top - min(height - text_bottom, 2 * letters, top // 2)


def _ink(strip: NDArray[np.uint8], paper: int) -> NDArray[np.bool_] | None:
    """The pixels that stand out from the paper. Thin strokes never reach the full ink tone."""
    if not strip.size:
        return None
    contrast = max(int(strip.max()) - paper, paper - int(strip.min()))
    # Print is sharp, even when enlarged, where the beam blurs everything.
    if contrast < FAINTEST_INK or _steps(strip).max() < contrast / 3:
        return None
    reach = contrast * 2 // 5
    # Between letters there is clean paper, and between the grains of a noisy line there is not.
    clean, uninked = (_shares(strip, paper - by, paper + by).sum() for by in (reach // 4, reach))
    if clean < MARGIN_SHARE * uninked:
        return None
    return (strip > paper + reach) | (strip < paper - reach)


def _roughness(rows: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Each row's mean step between neighbours, with edges counting no more than ripple."""
    return np.asarray(np.minimum(_steps(rows), RIPPLE).mean(axis=1))


def _steps(rows: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.maximum(rows[:, 1:], rows[:, :-1]) - np.minimum(rows[:, 1:], rows[:, :-1])


def _above_frame(grey: NDArray[np.uint8], top: int, ink: int) -> int:
    """Move the top of a bar past the line that frames it, if there is one."""
    start = max(top - RULE - 1, 0)
    tones = _blank_tones(grey[start:top])
    line = (tones >= 0) & (np.abs(tones - ink) <= 2 * RIPPLE)
    return top - int(line[::-1].argmin())


_BLANK, _MIXED, _FULL = range(3)


def _row_kinds(
    grey: NDArray[np.uint8], inked: NDArray[np.float64], paper: int
) -> NDArray[np.int64]:
    """Whether each row has no ink, some or nothing else, frame lines at the sides apart."""
    sides = np.concatenate((grey[:, :RULE], grey[:, -RULE:]), axis=1)
    at_sides = (1 - _shares(sides, paper - FAINTEST_INK, paper + FAINTEST_INK)) * sides.shape[1]
    inside = inked * grey.shape[1] - at_sides
    full = inside > grey.shape[1] - 2 * RULE - 0.5
    return np.where(inside < 0.5, _BLANK, np.where(full, _FULL, _MIXED))


@kernel
def _shares(grey: NDArray[np.uint8], low: int, high: int) -> NDArray[np.float64]:
    """The share of each row's pixels from `low` to `high`."""
    shares = np.empty(len(grey))
    first, last = np.uint8(max(low, 0)), np.uint8(min(high, 255))
    for j in range(len(grey)):
        count = np.int32(0)
        for i in range(grey.shape[1]):
            count = np.int32(count + ((grey[j, i] >= first) & (grey[j, i] <= last)))
        shares[j] = count / grey.shape[1]
    return shares


@kernel
def _lower_quartile(grey: NDArray[np.uint8], tone: int) -> int:
    """The difference from `tone` that a quarter of the pixels stay within."""
    low, high = 0, 255
    while low < high:
        middle = (low + high) // 2 if low else 0  # In a mask the answer is 0: try that first.
        if _shares(grey, tone - middle, tone + middle).sum() >= len(grey) / 4:
            high = middle
        else:
            low = middle + 1
    return low


@kernel
def _blank_tones(grey: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Each row's median if nearly all of the row has that tone, else -1."""
    tones = np.empty(len(grey), np.int64)
    counts = np.empty(256, np.int64)
    for j in range(len(grey)):
        counts[:] = 0
        for value in grey[j]:
            counts[value] += 1
        median, below = 0, counts[0]
        while 2 * below < grey.shape[1]:
            median += 1
            below += counts[median]
        near = 0
        for value in range(max(median - RIPPLE, 0), min(median + RIPPLE + 1, 256)):
            near += counts[value]
        tones[j] = median if near >= BLANK_SHARE * grey.shape[1] else -1
    return tones
