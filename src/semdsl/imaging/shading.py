"""The broad trend of uneven brightness, found before anything is known of the pattern."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from semdsl.imaging.filters import Field

#: The trend is a polynomial of this degree: a tilt, vignetting, and a wave or two.
DEGREE = 5
#: It is fitted to this many pairs of points, at most this share of the frame apart.
PAIRS, PAIR_REACH = 1500, 0.2
#: Rounds of reweighting. Each admits pairs that the last one's trend has brought into line.
TREND_ROUNDS = 5
#: More than this share of pairs have both ends on one level, even among dense lines.
ALIKE = 0.4

_TERMS = np.add.outer(np.arange(DEGREE + 1), np.arange(DEGREE + 1)) <= DEGREE
_TERMS[0, 0] = False


def trend(image: Field, noise: float) -> Field:
    """The broad shading of an image, about zero, whatever pattern lies on it.

    Two nearby pixels are most often both ground or both wire, and then differ by the
    shading alone. The other pairs differ by far more, and a robust fit passes them over.
    """
    places, design = _pairs()
    rows, columns = (places * np.array(image.shape)[:, None, None]).astype(np.intp)
    first, second = image[rows, columns]
    rise = second - first
    terms = np.zeros(design.shape[1])
    damping = 0.05 * np.eye(len(terms))  # Keeps the polynomial level where no pair holds it.
    rank = int(ALIKE * len(rise))
    for attempt in range(TREND_ROUNDS):
        miss = np.abs(rise - design @ terms)
        scale = 2.5 * max(np.partition(miss, rank)[rank], noise)
        # Early rounds seek the median, which any start leads to. Later ones drop the outliers.
        far = (miss / scale) ** 2
        weighted = design.T / (np.sqrt(1 + far) if attempt < 2 else (1 + far) ** 2)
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
