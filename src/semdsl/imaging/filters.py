"""Smoothing, shrinking and enlarging grey images, and the measure of their noise."""

import math
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from semdsl.runtime.kernels import kernel

Field: TypeAlias = NDArray[np.float32]
Mask: TypeAlias = NDArray[np.bool_]

#: Rounding to whole grey levels leaves this much noise in the cleanest image.
ROUNDING_NOISE = 0.3
#: Enough samples to give the noise to within a few percent.
NOISE_SAMPLES = 3000
#: A Gaussian is cut off at this many sigmas.
REACH = 2.5


def blur(image: Field, sigma: float) -> Field:
    """Gaussian blur, for small sigmas: shrink the image first for a wide one."""
    taps = _taps(sigma)
    blurred = np.empty_like(image)
    row = np.empty(image.shape[1] + 2 * len(taps) - 2, np.float32)
    _convolve(image, taps, row, blurred)
    return blurred


@lru_cache(16)
def _taps(sigma: float) -> Field:
    """A Gaussian's weights, from the middle outwards."""
    if sigma < 0.75:  # Three taps of the right variance, which a sampled Gaussian would lack.
        return np.array([1 - sigma**2, sigma**2 / 2], np.float32)
    taps = np.exp(-0.5 * (np.arange(math.ceil(REACH * sigma) + 1) / sigma) ** 2)
    return np.asarray(taps / (2 * taps.sum() - 1), np.float32)


def halve(image: Field) -> Field:
    """The means of 2 x 2 blocks. An odd last row or column is left out."""
    height, width = image.shape[0] // 2 * 2, image.shape[1] // 2 * 2
    rows = image[0:height:2] + image[1:height:2]
    half = rows[:, 0:width:2] + rows[:, 1:width:2]
    half *= 0.25
    return half


def enlarge(image: Field, factor: float, shape: tuple[int, ...]) -> Field:
    """Linear interpolation onto a grid of `shape` whose pixels are `factor` times smaller."""
    if factor == 1 and image.shape == shape:
        return image
    left, right, share = _neighbours(shape[1], factor, image.shape[1])
    wide = image.take(left, axis=1) * (1 - share) + image.take(right, axis=1) * share
    enlarged = np.empty(shape, np.float32)
    _mix_rows(wide, *_neighbours(shape[0], factor, image.shape[0]), enlarged)
    return enlarged


@lru_cache(16)
def _neighbours(
    size: int, factor: float, available: int
) -> tuple[NDArray[np.int64], NDArray[np.int64], Field]:
    place = np.minimum(np.maximum((np.arange(size) + 0.5) / factor - 0.5, 0), available - 1)
    before = place.astype(np.int64)
    return before, np.minimum(before + 1, available - 1), (place - before).astype(np.float32)


def noise_of(image: Field, lag: int) -> float:
    """The sigma of noise that is independent over `lag` pixels.

    It is read from a - b - c + d over the corners of squares, which is zero on shading and on
    any horizontal or vertical edge.
    """
    if min(image.shape) <= lag:
        return ROUNDING_NOISE
    step = stride(image, NOISE_SAMPLES)
    down = image[lag::step] - image[:-lag:step]
    twist = np.abs(down[:, lag::step] - down[:, :-lag:step]).ravel()
    twist.sort()
    # The smaller half of |N(0, 2 sigma)| has a mean of 0.65 sigma, and holds no corners or vias.
    return max(float(twist[: len(twist) // 2 + 1].mean()) / 0.65, ROUNDING_NOISE)


def stride(image: NDArray[np.generic], samples: int) -> int:
    """The step between rows, and between columns, that leaves about this many pixels.

    It is odd, so as not to keep step with a pitch or a JPEG block that is a power of two.
    """
    return int(math.sqrt(image.size / samples)) | 1


def despike(image: Field, margin: float) -> None:
    """Replace, in place, pixels that stand over `margin` beyond all their neighbours but one."""
    if min(image.shape) > 1:
        _despike(image, np.float32(margin), np.ones(image.shape[1], np.uint8))


@kernel
def _convolve(image: Field, taps: Field, row: Field, out: Field) -> None:
    """Symmetric taps down, then across, one row at a time. The frame's pixels go on outside."""
    height, width = image.shape
    reach = len(taps) - 1
    middle = row[reach:]
    for j in range(height):
        here, target, tap = image[j], out[j], taps[0]
        for i in range(width):
            middle[i] = tap * here[i]
        for k in range(1, reach + 1):
            above, below, tap = image[max(j - k, 0)], image[min(j + k, height - 1)], taps[k]
            for i in range(width):
                middle[i] += tap * (above[i] + below[i])
        for k in range(reach):
            row[k], middle[width + k] = middle[0], middle[width - 1]
        tap = taps[0]
        for i in range(width):
            target[i] = tap * middle[i]
        for k in range(1, reach + 1):
            left, right, tap = row[reach - k :], row[reach + k :], taps[k]
            for i in range(width):
                target[i] += tap * (left[i] + right[i])


@kernel
def _mix_rows(
    image: Field, first: NDArray[np.int64], second: NDArray[np.int64], shares: Field, out: Field
) -> None:
    for j in range(len(out)):
        above, below, share, target = image[first[j]], image[second[j]], shares[j], out[j]
        for i in range(len(target)):
            target[i] = above[i] + share * (below[i] - above[i])


@kernel
def _despike(image: Field, margin: np.float32, odd: NDArray[np.uint8]) -> None:
    height, width = image.shape
    for j in range(height):
        above, here, below = image[abs(j - 1)], image[j], image[j + 1 if j + 1 < height else j - 1]
        for i in range(width - 2):  # A quick sift: a spike differs from three of these four.
            middle = here[i + 1]
            odd[i + 1] = (
                np.int32(abs(middle - here[i]) > margin)
                + np.int32(abs(middle - here[i + 2]) > margin)
                + np.int32(abs(middle - above[i + 1]) > margin)
                + np.int32(abs(middle - below[i + 1]) > margin)
            ) > 2
        for i in range(width):
            if not odd[i]:
                continue
            left, right = abs(i - 1), i + 1 if i + 1 < width else i - 1
            a, b, c, d = above[i], below[i], here[left], here[right]
            darker = brighter = 0
            for value in (a, b, c, d, above[left], above[right], below[left], below[right]):
                darker += value < here[i] - margin
                brighter += value > here[i] + margin
            if darker >= 7 or brighter >= 7:
                here[i] = (max(min(a, b), min(c, d)) + min(max(a, b), max(c, d))) / 2  # The median.
