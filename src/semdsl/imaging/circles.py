"""Circles fitted to the outlines of bright spots, which rays from their middles trace."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from semdsl.imaging.filters import Field
from semdsl.runtime.kernels import kernel

Floats: TypeAlias = NDArray[np.float64]

RAYS = 16
_ANGLES = np.arange(RAYS) * 2 * np.pi / RAYS
#: Rows of x, y: a step along each ray.
HEADINGS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
#: A ray is sampled at this many points, or every half pixel if that is more.
STEPS = 24


class Circles(NamedTuple):
    centres: Floats  #: rows of x, y
    radii: Floats
    misses: Floats  #: of each ray, as a share of the radius; NaN where it left the frame


def trace(
    image: Field, centres: Floats, levels: ArrayLike, reach: ArrayLike, dip: ArrayLike = math.inf
) -> Floats:
    """How far each ray runs until it falls through its level, or into a valley `dip` deep.

    It is infinite where neither happens within `reach`, and NaN where the frame comes first.
    """
    lengths, spots = np.empty((len(centres), RAYS)), np.empty((len(centres), 4))
    spots[:, :2], spots[:, 2], spots[:, 3] = centres, reach, dip
    _trace(image, spots, np.full(lengths.shape, levels, np.float64), lengths)
    return lengths


def fit(centres: Floats, lengths: Floats, tolerance: float) -> Circles:
    """Least-squares circles, leaving out rays that end over `tolerance` radii off them."""
    ended = np.isfinite(lengths)
    known = np.where(ended, lengths, 0)
    ends = known[..., None] * HEADINGS
    design = np.concatenate([ends, np.ones_like(known)[..., None]], axis=2)
    typical = np.sort(lengths)[np.arange(len(known)), ended.sum(axis=1) // 2, None]
    used = ended & (known < 2 * typical)
    for _ in range(2):
        # x^2 + y^2 = 2 a x + 2 b y + c is linear in the unknowns.
        weighted = (design * used[..., None]).transpose(0, 2, 1)
        terms = np.linalg.solve(
            weighted @ design + 1e-6 * np.eye(3), weighted @ known[..., None] ** 2
        )[..., 0]
        shift = terms[:, :2] / 2
        radii = np.sqrt(np.maximum(terms[:, 2] + (shift**2).sum(axis=1), 1e-6))
        offsets = ends - shift[:, None]
        misses = np.abs(np.hypot(offsets[..., 0], offsets[..., 1]) / radii[:, None] - 1)
        used = ended & (misses < tolerance)
    return Circles(centres + shift, radii, np.where(ended, misses, lengths))


def sample(image: NDArray[Any], points: Floats) -> NDArray[Any]:
    """The pixels under points given as x, y, or the nearest within the frame."""
    last = np.array(image.shape[::-1]) - 1
    inside = np.minimum(np.maximum(points, 0), last).astype(np.intp)
    return np.asarray(image[inside[..., 1], inside[..., 0]])


@kernel
def _trace(image: Field, spots: Floats, levels: Floats, lengths: Floats) -> None:
    height, width = image.shape
    for spot in range(len(spots)):
        reach, dip = spots[spot, 2], spots[spot, 3]
        step = max(reach / STEPS, 0.5)
        for ray in range(RAYS):
            level, length = levels[spot, ray], math.inf
            before = top = bottom = -math.inf
            valley = 0.0
            for k in range(int(reach / step) + 2):
                x = spots[spot, 0] + k * step * HEADINGS[ray, 0] - 0.5
                y = spots[spot, 1] + k * step * HEADINGS[ray, 1] - 0.5
                if not (0 <= x < width - 1 and 0 <= y < height - 1):
                    if before == -math.inf:
                        length = math.nan
                        continue  # A centre beyond the frame: the ray may yet come in.
                    length = math.nan
                    break
                i, j = int(x), int(y)
                upper = image[j, i] + (x - i) * (image[j, i + 1] - image[j, i])
                lower = image[j + 1, i] + (x - i) * (image[j + 1, i + 1] - image[j + 1, i])
                value, length = upper + (y - j) * (lower - upper), math.inf
                if value < level <= before:
                    length = (k - (level - value) / (before - value)) * step
                    break
                if top >= level and top - bottom > dip and value - bottom > dip:
                    length = valley
                    break
                if value > top:
                    top = bottom = value
                elif value < bottom:
                    bottom, valley = value, k * step
                before = value
            lengths[spot, ray] = length
