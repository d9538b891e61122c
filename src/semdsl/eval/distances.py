"""Boundaries of masks, and exact distances from one set of pixels to another."""

import numpy as np
from numpy.typing import NDArray

from semdsl.runtime.kernels import kernel

_FAR = 2**30  # Stands for a column with no set pixel. Its square still fits 64 bits.


def boundary(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The set pixels with an unset 4-neighbour. The frame is no boundary."""
    inner = mask.copy()
    inner[1:] &= mask[:-1]
    inner[:-1] &= mask[1:]
    inner[:, 1:] &= mask[:, :-1]
    inner[:, :-1] &= mask[:, 1:]
    inner ^= mask
    return inner


def nearest(sources: NDArray[np.bool_], targets: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For each set pixel of `sources`, in reading order, the distance to the nearest of `targets`.

    A distance transform would work this out for every pixel, and few are asked about.
    """
    height, width = sources.shape
    pixels = np.flatnonzero(sources)
    if not targets.any():
        return np.full(len(pixels), np.inf)
    vertical = np.empty((height, width), np.int32)
    _vertical_distances(np.ascontiguousarray(targets), vertical)
    firsts = np.searchsorted(pixels, np.arange(height + 1) * width)
    squares = np.empty(len(pixels), np.int64)
    _search_rows(vertical, pixels, firsts, np.empty(width + 2, np.int64), squares)
    return np.sqrt(squares)


@kernel
def _vertical_distances(targets: NDArray[np.bool_], distances: NDArray[np.int32]) -> None:
    height, width = targets.shape
    for i in range(width):
        distances[0, i] = 0 if targets[0, i] else _FAR
    for j in range(1, height):
        row, above, marks = distances[j], distances[j - 1], targets[j]
        for i in range(width):
            row[i] = 0 if marks[i] else above[i] + 1
    for j in range(height - 2, -1, -1):
        row, below = distances[j], distances[j + 1]
        for i in range(width):
            row[i] = min(row[i], np.int32(below[i] + 1))


@kernel
def _search_rows(
    vertical: NDArray[np.int32],
    pixels: NDArray[np.int64],
    firsts: NDArray[np.int64],
    columns: NDArray[np.int64],
    squares: NDArray[np.int64],
) -> None:
    """Find the column of each pixel's nearest target.

    Along a row those columns never go back. So the pixels are taken by bisection, each searching
    only between the answers on either side, which keeps distant targets cheap.
    """
    height, width = vertical.shape
    for j in range(height):
        row, count = vertical[j], firsts[j + 1] - firsts[j]
        columns[0], columns[count + 1] = 0, width - 1
        stride = 1
        while 2 * stride <= count:
            stride *= 2
        while stride:
            for k in range(stride, count + 1, 2 * stride):
                x = pixels[firsts[j] + k - 1] - j * width
                low, high = columns[k - stride], columns[min(k + stride, count + 1)]
                start = found = min(max(x, low), high)
                best = (start - x) ** 2 + np.int64(row[start]) ** 2
                for way in (-1, 1):
                    i = start + way
                    while (i - x) ** 2 < best and low <= i <= high:
                        square = (i - x) ** 2 + np.int64(row[i]) ** 2
                        if square < best:
                            best, found = square, i
                        i += way
                columns[k], squares[firsts[j] + k - 1] = found, best
            stride //= 2
