"""First guesses at the angle and the shift between two images, by Fourier transform."""

import math

import numpy as np
from numpy.typing import NDArray

from semdsl.fit.edges import Floats
from semdsl.fit.resampling import levels_at
from semdsl.imaging.filters import Field, Mask

#: In degrees. Each of two scans may be a few off the axes.
LARGEST_ANGLE = 6.0
#: The strongest frequencies that are followed round, from a middle part of at most this side.
FREQUENCIES, SPECTRUM_SIDE = 300, 512
#: A shift must leave this share of the smaller image in common. Less can match by chance.
LEAST_OVERLAP = 0.6
#: Of the peaks that rival the best, this many of the nearest and of the highest are kept.
NEAREST, HIGHEST = 2, 6
#: Correlation forfeited by a shift of one whole frame, when peaks are sought.
TILT = 0.25
#: A part whose variance is below this share of the whole's is blank, and correlates with nothing.
BLANK = 0.05


def likely_angle(ours: Field, theirs: Field) -> float:
    """How far our pattern is turned clockwise, in radians. A spectrum is blind to shifts."""
    side = min(max(ours.shape), SPECTRUM_SIDE) // 2 * 2
    our_spectrum, their_spectrum = _spectrum(ours, side), _spectrum(theirs, side)
    count = min(FREQUENCIES, our_spectrum.size // 2)
    rows, columns = np.divmod(np.argpartition(-our_spectrum.ravel(), count)[:count], side)
    waves = (columns - side // 2) + 1j * (rows - side // 2)
    steps = math.ceil(math.radians(LARGEST_ANGLE) * side)
    angles = np.arange(-steps, steps + 1) / side
    turned = waves * np.exp(-1j * angles)[:, None] + (side // 2 + 0.5) * (1 + 1j)
    met = levels_at(their_spectrum, turned.view(np.float64).reshape(-1, 2)).reshape(turned.shape)
    return float(angles[np.argmax(met @ our_spectrum[rows, columns])])


def _spectrum(image: Field, side: int) -> Field:
    """The amplitudes of the image's slopes: the finer a wave, the more it says of the angle."""
    top, left = (max(extent - side, 0) // 2 for extent in image.shape)
    part = image[top : top + side, left : left + side]
    window = np.outer(np.hanning(part.shape[0]), np.hanning(part.shape[1])).astype(np.float32)
    waves = np.fft.fftshift(np.fft.fft2((part - part.mean()) * window, (side, side)))
    numbers = np.arange(side, dtype=np.float32) - side // 2
    return np.asarray(abs(waves) * np.hypot(numbers, numbers[:, None]), np.float32)


def likely_shifts(
    ours: Field, theirs: Field, expected: Floats, rivalry: float
) -> list[tuple[Floats, float]]:
    """Places of our corner in their image, with the correlation at each."""
    match, x, y = _correlate(ours - ours.mean(), theirs - theirs.mean())
    distance = np.hypot(x - expected[0], (y - expected[1])[:, None]).astype(np.float32)
    promising = match > max(match.max() - 3 * rivalry, 0)
    found = []
    # Parallel lines give a ridge. Tilted, it peaks at the least shift; level, at their ends' shift.
    for tilt, count in (TILT / max(ours.shape), NEAREST), (0, HIGHEST):
        peaks, offsets, rises = _peaks(match - tilt * distance, promising)
        heights = match[peaks] + rises
        places = np.column_stack([x[peaks[1]], y[peaks[0]]]) + offsets
        rivals = np.flatnonzero(heights >= heights.max(initial=0) - rivalry)
        order = np.argsort((distance[peaks] if tilt else -heights)[rivals])
        found += [(places[k], float(heights[k])) for k in rivals[order[:count]]]
    return list({tuple(place.round()): (place, height) for place, height in found}.values())


def _peaks(surface: Field, allowed: Mask) -> tuple[tuple[NDArray[np.intp], ...], Floats, Floats]:
    """The pixels at peaks, and how far off and how much higher a parabola puts each."""
    padded = np.pad(surface, 1, constant_values=-np.inf)
    sides = padded[1:-1, :-2], padded[1:-1, 2:], padded[:-2, 1:-1], padded[2:, 1:-1]
    peaks = np.nonzero(np.logical_and.reduce([allowed, *(surface >= side for side in sides)]))
    around = np.column_stack([side[peaks] for side in sides]).astype(np.float64)
    before, after, top = around[:, ::2], around[:, 1::2], surface[peaks][:, None]
    known = np.minimum(before, after) > 0
    before, after = np.where(known, before, top), np.where(known, after, top)
    offsets = (after - before) / 2 / np.maximum(2 * top - before - after, 1e-9)
    return peaks, offsets, ((after - before) * offsets).sum(axis=1) / 4


def _correlate(ours: Field, theirs: Field) -> tuple[Field, NDArray[np.int64], NDArray[np.int64]]:
    """The correlation over the common part at every shift, and the shifts in x and in y."""
    shifts, our_ranges, their_ranges, size = [], [], [], []
    for our_side, their_side in zip(ours.shape, theirs.shape, strict=True):
        least = math.ceil(LEAST_OVERLAP * min(our_side, their_side))
        shift = np.arange(least - our_side, their_side - least + 1)
        first, last = np.maximum(shift, 0), np.minimum(shift + our_side, their_side)
        shifts.append(shift)
        their_ranges.append((first, last))
        our_ranges.append((first - shift, last - shift))
        size.append(_fast_length(our_side + their_side - least))
    spectrum = np.fft.rfft2(theirs, size) * np.fft.rfft2(ours, size).conj()
    products = np.fft.irfft2(spectrum, size)[shifts[0]][:, shifts[1]]
    area = np.outer(*(last - first for first, last in our_ranges)).astype(np.float32)
    usable = area >= LEAST_OVERLAP * area.max()
    means, spread = [], np.ones_like(area)
    for image, ranges in (ours, our_ranges), (theirs, their_ranges):
        means.append(_box_sums(image, ranges) / area)
        variance = _box_sums(image * image, ranges) / area - means[-1] ** 2
        usable &= variance > BLANK * image.var()
        spread *= variance
    covariance = products / area - means[0] * means[1]
    match = np.where(usable, covariance / np.sqrt(np.maximum(spread, 1e-12)), -1)
    return match, shifts[1], shifts[0]


def _box_sums(image: Field, ranges: list[tuple[NDArray[np.int64], NDArray[np.int64]]]) -> Field:
    for axis, (first, last) in enumerate(ranges):
        totals = np.cumulative_sum(image, axis=axis, include_initial=True)
        image = totals.take(last, axis) - totals.take(first, axis)
    return image


def _fast_length(least: int) -> int:
    """The next length with no prime factor above 5, near enough."""
    return min(odd << max(math.ceil(math.log2(least / odd)), 0) for odd in (1, 3, 5, 9, 15, 25, 27))
