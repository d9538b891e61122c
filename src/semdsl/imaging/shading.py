"""The broad trend of uneven brightness, found before anything is known of the pattern."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from semdsl.imaging.filters import Field
from semdsl.runtime.kernels import kernel

#: The trend is a polynomial of this degree: a tilt, vignetting, and a wave or two.
DEGREE = 5
#: A small scan has room for fewer waves, and a high degree would follow its pattern instead.
PIXELS_PER_DEGREE = 64
#: It is fitted to this many pairs of points, at most this share of the frame apart.
PAIRS, PAIR_REACH = 1200, 0.2
#: The degree fitted in each round of reweighting. Starting low keeps it from fitting the pattern.
ROUNDS = (1, 2, 2, DEGREE, DEGREE, DEGREE)
#: Holds terms near zero, the higher ones more, where few pairs say otherwise.
DAMPING = 0.05
#: More than this share of pairs have both ends on one level, even among dense lines.
ALIKE = 0.4
#: Rounds are compared by the entropy of the grey values they leave, in bins of this many noise
#: sigmas. The last is taken that is within chance of the best.
BIN, CHANCE = 1.0, 0.03

# The terms, lowest degree first, and the degree of each down and across.
_DEGREES, _DOWN = np.array([(d, k) for d in range(1, DEGREE + 1) for k in range(d + 1)]).T
_ACROSS = _DEGREES - _DOWN


def trend(image: Field, shrink: int, noise: float) -> Field:
    """The broad shading of a scan shrunk by this factor, about zero, whatever pattern lies on it.

    Two nearby pixels are most often both ground or both wire, and then differ by the
    shading alone. The other pairs differ by far more, and a robust fit passes them over.
    """
    places, design, heights = _pairs()
    rows, columns = (places * np.array(image.shape)[:, None, None]).astype(np.intp)
    values = image[rows, columns]
    slopes = np.abs(image[rows - 1, columns] - values) + np.abs(image[rows, columns - 1] - values)
    steeper = slopes.max(axis=0)  # Pairs with an end on an edge say nothing of the shading.
    usable = steeper <= max(np.partition(steeper, PAIRS // 2)[PAIRS // 2], 3 * noise)
    # A row for each pair: the rise of each term from end to end, and last, of the image.
    pairs = np.ascontiguousarray(np.column_stack([design, values[1] - values[0]])[usable])
    lines = np.ascontiguousarray(pairs.T)
    terms = np.zeros((1, len(lines)), np.float32)
    terms[0, -1] = -1
    rank = int(ALIKE * len(pairs))
    highest = max(max(image.shape) * shrink // PIXELS_PER_DEGREE, 2)
    fits = []
    for degree in np.minimum(ROUNDS, highest):
        miss = np.abs(_product(terms, lines)[0])
        far = (miss / (2.5 * max(np.partition(miss, rank)[rank], np.float32(noise)))) ** 2
        # The first round seeks the median, which any start leads to. The rest drop outliers.
        weights = (1 + far) ** -0.5 if degree == 1 else np.exp(-np.minimum(far, 30))
        count = np.count_nonzero(degree >= _DEGREES)
        sums = _product(lines[:count] * weights, pairs)
        damping = np.diag(DAMPING * _DEGREES[:count] ** 3)
        terms[0, :count] = np.linalg.solve(sums[:, :count] + damping, sums[:, -1])
        fits.append(terms[0, :-1].copy())
    # Among even lines and spaces, a fit can settle on pairs of unlike ends and climb by a whole
    # contrast. True shading gathers grey values into their levels, and that scatters them.
    flattened = values.ravel() - _product(np.array(fits), heights)
    scatter = [_entropy(each / (BIN * noise)) for each in flattened]
    best = max(k for k, each in enumerate(scatter) if each <= min(scatter) + CHANCE)
    table = np.zeros((DEGREE + 1, DEGREE + 1), np.float32)
    table[_DOWN, _ACROSS] = fits[best]
    down, across = (_powers((np.arange(n) + 0.5) / n) for n in image.shape)
    return _product(_product(down, table), np.ascontiguousarray(across.T))


def _entropy(values: Field) -> float:
    counts = np.bincount(np.minimum(values - values.min(), len(values)).astype(np.intp))
    shares = counts[counts > 0] / len(values)
    return float(-(shares * np.log(shares)).sum())


def _product(left: Field, right: Field) -> Field:
    """left @ right. BLAS would start threads, which on a busy machine take ten times as long."""
    product = np.zeros((len(left), right.shape[1]), np.float32)
    _multiply(left, right, product)
    return product


@kernel
def _multiply(left: Field, right: Field, product: Field) -> None:
    for j in range(len(left)):
        target = product[j]
        for k in range(len(right)):
            row, factor = right[k], left[j, k]
            for i in range(len(target)):
                target[i] += factor * row[i]


@cache
def _pairs() -> tuple[NDArray[np.float64], Field, Field]:
    """Pairs' places, by axis and end; each term's rise between them; its values."""
    # Multiples of irrational numbers spread evenly, and are the same in every run.
    y, x, share = np.outer(np.sqrt([2, 3, 5]), np.arange(PAIRS)) % 1
    length = share * PAIR_REACH
    across = np.arange(PAIRS) % 2
    step = np.array([length * (1 - across), length * across])
    start = np.array([y, x]) * (1 - step)
    places = np.stack([start, start + step], axis=1)
    terms = _powers(places[0])[..., _DOWN] * _powers(places[1])[..., _ACROSS]
    return places, terms[1] - terms[0], np.ascontiguousarray(terms.reshape(2 * PAIRS, -1).T)


def _powers(places: NDArray[np.floating]) -> NDArray[np.float32]:
    """Chebyshev polynomials on 0 to 1, along a new last axis."""
    angles = np.arccos(2 * places - 1)[..., None] * np.arange(DEGREE + 1)
    return np.asarray(np.cos(angles), np.float32)
