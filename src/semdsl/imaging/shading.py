"""The broad trend of uneven brightness, found before anything is known of the pattern."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from semdsl.imaging.filters import Field

#: The trend is a polynomial of this degree: a tilt, vignetting, and a wave or two.
DEGREE = 5
#: It is fitted to this many pairs of points, at most this share of the frame apart.
PAIRS, PAIR_REACH = 1500, 0.2
#: The degree fitted in each round of reweighting. Starting low keeps it from fitting the pattern.
ROUNDS = (1, 2, 2, DEGREE, DEGREE, DEGREE)
#: Holds terms near zero, the higher ones more, where few pairs say otherwise.
DAMPING = 0.05
#: More than this share of pairs have both ends on one level, even among dense lines.
ALIKE = 0.4

_TERMS = np.add.outer(np.arange(DEGREE + 1), np.arange(DEGREE + 1)) <= DEGREE
_TERMS[0, 0] = False
_DEGREES = np.add(*np.nonzero(_TERMS))


def trend(image: Field, noise: float) -> Field:
    """The broad shading of an image, about zero, whatever pattern lies on it.

    Two nearby pixels are most often both ground or both wire, and then differ by the
    shading alone. The other pairs differ by far more, and a robust fit passes them over.
    """
    places, design = _pairs()
    rows, columns = (places * np.array(image.shape)[:, None, None]).astype(np.intp)
    values = image[rows, columns]
    slopes = np.abs(image[rows - 1, columns] - values) + np.abs(image[rows, columns - 1] - values)
    steeper = slopes.max(axis=0)  # Pairs with an end on an edge say nothing of the shading.
    usable = steeper <= max(np.partition(steeper, PAIRS // 2)[PAIRS // 2], 3 * noise)
    design, rise = design[usable], (values[1] - values[0])[usable]
    terms = np.zeros(design.shape[1])
    rank = int(ALIKE * len(rise))
    for degree in ROUNDS:
        miss = np.abs(rise - design @ terms)
        far = (miss / (2.5 * max(np.partition(miss, rank)[rank], noise))) ** 2
        # The first round seeks the median, which any start leads to. The rest drop outliers.
        weights = (1 + far) ** -0.5 if degree == 1 else np.exp(-np.minimum(far, 30))
        weighted = design.T * weights
        damping = np.diag(np.where(degree < _DEGREES, 1e9, DAMPING * _DEGREES**3))
        terms = np.linalg.solve(weighted @ design + damping, weighted @ rise)
    table = np.zeros(_TERMS.shape, np.float32)
    table[_TERMS] = terms
    down, across = (_powers((np.arange(n, dtype=np.float32) + 0.5) / n) for n in image.shape)
    return down @ table @ across.T


@cache
def _pairs() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Pairs' places in the unit square, by axis and end, and each term's rise between them."""
    # Multiples of irrational numbers spread evenly, and are the same in every run.
    y, x, length = np.outer(np.sqrt([2, 3, 5]), np.arange(PAIRS)) % 1
    length *= PAIR_REACH
    across = np.arange(PAIRS) % 2
    step = np.array([length * (1 - across), length * across])
    start = np.array([y, x]) * (1 - step)
    places = np.stack([start, start + step], axis=1)
    terms = (_powers(places[0])[..., None] * _powers(places[1])[..., None, :])[..., _TERMS]
    return places, terms[1] - terms[0]


def _powers(places: NDArray[np.floating]) -> NDArray[np.float32]:
    """Chebyshev polynomials on 0 to 1, along a new last axis."""
    return np.cos(np.arccos(2 * places - 1)[..., None] * np.arange(DEGREE + 1)).astype(np.float32)
