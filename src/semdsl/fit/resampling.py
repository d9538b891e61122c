"""Images read between their pixels: at points, through an affine map, or widely blurred."""

import math

import numpy as np

from semdsl.fit.edges import Floats
from semdsl.imaging.filters import Field, Mask, blur, enlarge, halve
from semdsl.runtime.kernels import kernel

#: A blur wider than this many pixels is done on a halved image.
WIDEST_BLUR = 3.0


def smooth(image: Field, sigma: float) -> Field:
    """Gaussian blur at a cost that does not grow with `sigma`."""
    small, factor = np.ascontiguousarray(image, np.float32), 1
    while sigma > WIDEST_BLUR * factor and min(small.shape) >= 4:
        small, factor = halve(small), 2 * factor
    return enlarge(blur(small, min(sigma / factor, WIDEST_BLUR)), factor, image.shape)


def warp(image: Field, matrix: Floats, shape: tuple[int, ...]) -> Field:
    """An image of `shape` whose point p shows `matrix @ (*p, 1)`. Frame pixels go on outside."""
    warped = np.empty(shape, np.float32)
    _warp(np.ascontiguousarray(image, np.float32), np.ascontiguousarray(matrix), warped)
    return warped


def displaced(image: Field, along: Field, down: Field) -> Field:
    """Each pixel read from this far along and down from itself."""
    moved = np.empty_like(image)
    _displace(image, along, down, moved)
    return moved


def covered(size: tuple[int, ...], matrix: Floats, shape: tuple[int, ...], margin: float) -> Mask:
    """The pixels of `shape` that lie `margin` inside both it and a warped image of `size`."""
    x, y = np.arange(shape[1]) + 0.5, np.arange(shape[0])[:, None] + 0.5
    inside = (abs(x - shape[1] / 2) <= shape[1] / 2 - margin) & (
        abs(y - shape[0] / 2) <= shape[0] / 2 - margin
    )
    for (along, down, offset), extent in zip(matrix, size[::-1], strict=True):
        inside &= along * x >= margin - offset - down * y
        inside &= along * x <= extent - margin - offset - down * y
    return inside


def levels_at(image: Field, points: Floats) -> Floats:
    """The image at rows of x, y."""
    levels = np.empty(len(points))
    _levels_at(image, np.ascontiguousarray(points), levels)
    return levels


@kernel
def _level(image: Field, x: float, y: float) -> float:
    height, width = image.shape
    x, y = min(max(x - 0.5, 0.0), width - 1.0), min(max(y - 0.5, 0.0), height - 1.0)
    i, j = math.floor(x), math.floor(y)
    right, down = min(i + 1, width - 1), min(j + 1, height - 1)
    top = image[j, i] + (x - i) * (image[j, right] - image[j, i])
    bottom = image[down, i] + (x - i) * (image[down, right] - image[down, i])
    return float(top + (y - j) * (bottom - top))


@kernel
def _levels_at(image: Field, points: Floats, levels: Floats) -> None:
    for k in range(len(points)):
        levels[k] = _level(image, points[k, 0], points[k, 1])


@kernel
def _warp(image: Field, matrix: Floats, warped: Field) -> None:
    for j in range(warped.shape[0]):
        for i in range(warped.shape[1]):
            x = matrix[0, 0] * (i + 0.5) + matrix[0, 1] * (j + 0.5) + matrix[0, 2]
            y = matrix[1, 0] * (i + 0.5) + matrix[1, 1] * (j + 0.5) + matrix[1, 2]
            warped[j, i] = _level(image, x, y)


@kernel
def _displace(image: Field, along: Field, down: Field, moved: Field) -> None:
    for j in range(image.shape[0]):
        for i in range(image.shape[1]):
            moved[j, i] = _level(image, i + 0.5 + along[j, i], j + 0.5 + down[j, i])
