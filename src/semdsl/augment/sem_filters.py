"""Gaussian blur and smooth random fields, at a cost per pixel that does not grow with length."""

import math
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from semdsl.runtime.kernels import kernel

Field: TypeAlias = NDArray[np.float32]
#: For each output row, the input rows that make it up, and their weights.
Taps: TypeAlias = tuple[NDArray[np.int64], Field]

#: A Gaussian is cut off at this many sigmas, where it has fallen to 0.2%.
REACH = 3.5
#: Samples of a Gaussian this many sigmas apart still add up flat, to 1 part in 10,000.
SPACING = 1.4
#: Above this sigma, blurring by way of a coarse grid is the quicker.
WIDE = 2.5
#: Below this sigma, a sampled Gaussian is narrower than it should be.
NARROW = 0.55


def blur(image: Field, sigma: float) -> Field:
    """Gaussian blur. The pattern is taken to go on past the frame as it is at the frame."""
    if sigma == 0:
        return image
    height, width = image.shape
    if sigma < WIDE:
        across = _mix(_turn(image), _near_taps(width, sigma))
        return _mix(_turn(across), _near_taps(height, sigma))
    half = sigma / math.sqrt(2)  # One blur on the way down, and one on the way up.
    coarse = _mix(_turn(_mix(image, _down_taps(height, half))), _down_taps(width, half))
    return _mix(_turn(_mix(coarse, _up_taps(width, half))), _up_taps(height, half))


def random_field(
    rng: np.random.Generator, shape: tuple[int, ...], along_x: float, along_y: float
) -> Field:
    """Gaussian noise of sigma 1, with autocorrelation exp(-(x / along_x)^2 - (y / along_y)^2)."""
    rows, columns = _up_taps(shape[0], along_y / 2, 2), _up_taps(shape[1], along_x / 2, 2)
    white = rng.standard_normal((columns[0][-1, -1] + 1, rows[0][-1, -1] + 1), np.float32)
    return _mix(_turn(_mix(white, columns)), rows)


def _gaussian_taps(centres: NDArray[np.float64], sigma: float, norm: int = 1) -> Taps:
    """Weights of norm 1 keep an image's levels; of norm 2, the variance of white noise."""
    reach = math.ceil(REACH * sigma)
    rows = np.rint(centres).astype(np.int64)[:, None] + np.arange(-reach, reach + 1)
    weights = np.exp(-0.5 * ((rows - centres[:, None]) / sigma) ** 2)
    return rows, (weights / np.linalg.norm(weights, norm, 1, keepdims=True)).astype(np.float32)


@lru_cache(16)
def _near_taps(size: int, sigma: float) -> Taps:
    if sigma >= NARROW:
        return _gaussian_taps(np.arange(size, dtype=np.float64), sigma)
    side = sigma**2 / 2  # Three taps of the right variance.
    weights = np.array([side, 1 - 2 * side, side], np.float32)
    return np.arange(size)[:, None] + np.arange(-1, 2), np.tile(weights, (size, 1))


_MARGIN = math.ceil(REACH / SPACING)  # Coarse rows before the first fine one.


@lru_cache(32)
def _up_taps(size: int, sigma: float, norm: int = 1) -> Taps:
    return _gaussian_taps(np.arange(size) / (SPACING * sigma) + _MARGIN, 1 / SPACING, norm)


@lru_cache(16)
def _down_taps(size: int, sigma: float) -> Taps:
    count = _up_taps(size, sigma)[0][-1, -1] + 1
    return _gaussian_taps((np.arange(count, dtype=np.float64) - _MARGIN) * SPACING * sigma, sigma)


def _mix(image: Field, taps: Taps) -> Field:
    mixed = np.zeros((len(taps[0]), image.shape[1]), np.float32)
    _add_rows(mixed, image, *taps)
    return mixed


def _turn(image: Field) -> Field:
    turned = np.empty(image.shape[::-1], np.float32)
    _transpose(turned, image)
    return turned


@kernel
def _add_rows(mixed: Field, image: Field, rows: NDArray[np.int64], weights: Field) -> None:
    for j in range(len(mixed)):
        out = mixed[j]
        for k in range(rows.shape[1]):
            row, weight = image[min(max(rows[j, k], 0), len(image) - 1)], weights[j, k]
            for i in range(len(out)):
                out[i] += weight * row[i]


@kernel
def _transpose(turned: Field, image: Field) -> None:
    """In strips that fit the cache: numpy's own copy slows down severalfold on large images."""
    height, width = image.shape
    for top in range(0, height, 8):
        for i in range(width):
            for j in range(top, min(top + 8, height)):
                turned[i, j] = image[j, i]
