"""Fitting the random effects: noise, jitter, roughness, grain, shading and the spread of vias.

Each has a plain statistic of what the mean image leaves unexplained. The statistics disturb one
another (noise makes edges look rough), so none is taken at its word: the settings are moved until
simulated images of the same programs give the same statistics as the real ones.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from semdsl.augment.calibrate_signal import Mask, Patch, mean_image
from semdsl.augment.look import Look
from semdsl.augment.sem import expose
from semdsl.augment.sem_filters import Field, blur

#: Rounds of simulating and comparing, and about how many pixels each simulates.
ROUNDS, ROUND_PIXELS = 5, 2**20
#: A via's level is read inside this share of its radius from its edge.
VIA_RIM = 0.4
#: Noise is taken to be independent between pixels this far apart in both x and y.
NOISE_LAG = 3
#: And grain, between pixels this far apart in x or y.
GRAIN_LAG = 6
#: Shading is read from the means of square blocks this many pixels across.
BLOCK = 32
#: Edge positions are averaged over this many pixels of length, which keeps noise from ruling.
EDGE_SAMPLING = 4
#: The same for round edges, as a sigma. They are read where there are no straight ones.
ROUND_SAMPLING = 2
#: Among saturated vias, more spread and a higher level make up for each other without end.
MOST_SPREAD = 0.25
#: A patch cannot tell longer lengths apart, in pixels.
LONGEST = 500
#: A statistic needs this many values. With fewer, its effect stays off.
FEWEST = 8
#: Differences are capped at this many times their mean size, so that specks don't count as noise.
SPECK = 5


class _Probe:
    """Where in a patch each statistic is read."""

    def __init__(self, patch: Patch, look: Look) -> None:
        sample = patch.sample(look)
        self.mean = mean_image(sample, look)
        inside = sample.conductor > 0.5
        slope_y, slope_x = (np.asarray(np.gradient(self.mean, axis=axis)) for axis in (0, 1))
        self.slope = np.hypot(slope_x, slope_y)
        steepness = blur(self.slope, 1)
        usable = patch.valid & (self.mean < 255)
        self.ground = _flatter(usable & ~inside, steepness)
        self.wire = _flatter(usable & inside, steepness)
        cores = patch.via_depth > VIA_RIM
        self.cores = _true_vias(cores & patch.valid, patch.grey, self.mean, look)
        self.via_numbers = ndimage.label(self.cores)[0][self.cores]
        self.open = self.ground & ~ndimage.maximum_filter(cores, 2 * int(look.line_width) + 1)
        reach = min(math.ceil(1.5 * look.blur + 1), max(int(look.line_width / 2), 1))
        clear = patch.valid & ~ndimage.maximum_filter(patch.vias > 0, 4 * reach + 1)
        self.upright = _Edges(inside, slope_x, clear, reach, look.rounding)
        self.level = _Edges(inside.T, slope_y.T, clear.T, reach, look.rounding)
        self.outline = patch.valid & inside & ~ndimage.binary_erosion(inside)
        self.outline_weights = np.maximum(blur(self.slope**2, ROUND_SAMPLING)[self.outline], 1e-3)

    def read(self, grey: Field | NDArray[np.uint8]) -> dict[str, NDArray[np.floating]]:
        """The values from which each statistic is taken."""
        rest = grey - self.mean
        lag, far = NOISE_LAG, GRAIN_LAG
        upright, level = self.upright.shifts(rest), self.level.shifts(rest.T)
        counts = _block_sums(self.open)
        blocks = _block_sums(rest * self.open) / np.where(counts < BLOCK**2 / 16, np.nan, counts)
        blocks -= _mean(blocks, 1)
        sizes, sums = (np.bincount(self.via_numbers, w)[1:] for w in (None, grey[self.cores]))
        return {
            "ground": _steps(rest, self.ground, (lag, lag), (0, 2 * lag), (2 * lag, 0)),
            "ground_x": _steps(rest, self.ground, (0, 1)),
            "ground_y": _steps(rest, self.ground, (1, 0)),
            "wire": _steps(rest, self.wire, (0, 1), (1, 0)),
            "wire_far_x": _steps(rest, self.wire, (0, far)),
            "wire_far_y": _steps(rest, self.wire, (far, 0)),
            "ground_level": self.mean[self.ground],
            "wire_level": self.mean[self.wire],
            "edges": np.r_[self.upright.track(upright), self.level.track(level)],
            "outline": blur(rest * self.slope, ROUND_SAMPLING)[self.outline] / self.outline_weights,
            "jitter": self.upright.shared(upright),
            "near_blocks": _products(blocks, 1),
            "far_blocks": _products(blocks, 3),
            "vias": sums / sizes,
        }


class _Edges:
    """The straight, upright edges of a patch, away from corners and vias."""

    def __init__(self, inside: Mask, slope: Field, clear: Mask, reach: int, corner: float) -> None:
        edge = np.zeros_like(inside)
        edge[:, reach:-reach] = (inside != np.roll(inside, 1, axis=1))[:, reach:-reach]
        edge = ndimage.minimum_filter1d(edge & clear, 2 * math.ceil(corner + reach) + 1, axis=0)
        columns, self.rows = np.nonzero(edge.T)
        self.columns = columns[:, None] + np.arange(-reach, reach)
        slopes = slope[self.rows[:, None], self.columns]
        self.weights = -slopes / np.maximum((slopes**2).sum(axis=1, keepdims=True), 1e-6)
        self.starts = np.flatnonzero((np.diff(self.rows) != 1) | (np.diff(columns) != 0)) + 1

    def shifts(self, rest: Field) -> Field:
        """How far each edge pixel lies to the right of its place."""
        return np.asarray((rest[self.rows[:, None], self.columns] * self.weights).sum(axis=1))

    def track(self, shifts: Field) -> NDArray[np.floating]:
        """Averaged positions along each edge, about its best line, with NaN between edges."""
        parts = [np.empty(0)]
        for edge in np.split(shifts, self.starts):
            count = len(edge) // EDGE_SAMPLING
            if count >= FEWEST:
                means = edge[: count * EDGE_SAMPLING].reshape(count, -1).mean(axis=1)
                parts += [_detrended(means), np.full(count, np.nan)]
        return np.concatenate(parts)

    def shared(self, shifts: Field) -> NDArray[np.floating]:
        """For each scan line, the covariance between edges of their step from the line before."""
        steps, rows = np.diff(shifts), self.rows[1:]
        steps, rows = np.delete(steps, self.starts - 1), np.delete(rows, self.starts - 1)
        count, total, squares = (np.bincount(rows, steps**power) for power in (0, 1, 2))
        several = count > 1
        return np.asarray((total**2 - squares)[several] / (count * (count - 1))[several] / 2)


def fit_noise(patches: Sequence[Patch], look: Look) -> Look:
    """`look`, a fit of the mean image, with the random effects of the patches added."""
    probes = [_Probe(patch, look) for patch in patches]
    start = look
    real = _statistics(probes, [patch.grey for patch in patches], start)
    found = real | {"via": look.via, "via_spread": 0}
    # Small patches are simulated several times over, or chance would set the statistics.
    copies = min(math.ceil(ROUND_PIXELS / sum(patch.grey.size for patch in patches)), 8)
    trials = list(patches) * copies
    # Saturation hides part of any change to a via, so its settings take longer steps.
    cores = np.concatenate([p.grey[probe.cores] for p, probe in zip(patches, probes, strict=True)])
    shown = max(1 - _mean((cores >= 255).astype(float)), 1 / 3)
    strides = {"via": 1 / shown, "via_spread": 1 / shown**2}
    for _ in range(ROUNDS):
        look = _with(look, found)
        images = [expose(p.wires, p.vias, look=look, seed=k).image for k, p in enumerate(trials)]
        simulated = _statistics(probes * copies, images, start)
        for name in real:
            if name in ("correlation", "shading_length"):
                found[name] = min(getattr(look, name) * real[name] / simulated[name], LONGEST)
            else:
                found[name] += (real[name] - simulated[name]) * strides.get(name, 1)
                found[name] = found[name] if name.startswith("streak") else max(found[name], 0)
    return _with(look, found)


def _with(look: Look, found: dict[str, float]) -> Look:
    sigmas = ("detector_noise", "grain", "roughness", "jitter", "shading", "via_spread")
    settings = {name: math.sqrt(max(found[name], 0)) for name in sigmas}
    settings["via_spread"] = min(settings["via_spread"], MOST_SPREAD)
    return look.clipped(**{**found, **settings})


def _statistics(
    probes: Sequence[_Probe], images: Sequence[Field | NDArray[np.uint8]], look: Look
) -> dict[str, float]:
    """A first estimate of each setting; of its square where it is a sigma."""
    readings = [probe.read(image) for probe, image in zip(probes, images, strict=True)]
    read = {name: np.concatenate([each[name] for each in readings]) for name in readings[0]}
    noise, along_x, along_y, wire = (
        _half_square(read[name]) for name in ("ground", "ground_x", "ground_y", "wire")
    )
    # Along the wires, where there are more steps: across them, their profile would pass for grain.
    wire_far = _half_square(max(read["wire_far_x"], read["wire_far_y"], key=len))
    # Neighbours differ less where noise streaks: by as much on wires as on the ground.
    wire = wire * 2 * noise / (along_x + along_y) if wire and along_x + along_y else noise
    contrast = _mean(read["wire_level"]) - _mean(read["ground_level"])
    # Blocks are compared with others, not themselves, since a fault of the program spoils one.
    near, far = _mean(read["near_blocks"]), _mean(read["far_blocks"])
    decay = -math.log(min(max(far / near, 0.1), 0.98)) / (3**2 - 1) if near > 0 else 0.05
    vias = read["vias"]
    via_contrast = max(abs(look.via - look.wire), abs(look.wire - look.ground), 1)
    return {
        "detector_noise": noise if contrast > 0 else wire,
        "shot_noise": (wire - noise) / contrast if abs(contrast) > 1 else 0,
        "streak_x": 1 - along_x / noise if noise else 0,
        "streak_y": 1 - along_y / noise if noise else 0,
        "grain": wire_far - wire if wire_far else 0,
        "roughness": _mean(read["edges"] ** 2) or _mean(read["outline"] ** 2),
        "correlation": _correlation_length(read["edges"]),
        "jitter": _mean(read["jitter"]),
        "shading": near,
        "shading_length": BLOCK / math.sqrt(decay),
        "via_spread": _mean((vias - _mean(vias)) ** 2) / via_contrast**2,
        "via": _mean(vias, 1),
    }


def _correlation_length(track: NDArray[np.floating]) -> float:
    """Where the likeness of edge positions has fallen to 1/e of that between neighbours."""
    lags = np.arange(1, 8 * FEWEST)
    likeness = np.array([_mean(track[lag:] * track[:-lag]) for lag in lags])
    if likeness[0] <= 0:
        return Look().correlation
    falling = np.minimum.accumulate(likeness / likeness[0])
    return EDGE_SAMPLING * float(np.interp(-1 / math.e, -falling, lags))


def _true_vias(cores: Mask, grey: Field, mean: Field, look: Look) -> Mask:
    """Less the specks and line ends that a program took for vias: the small, and the far off."""
    numbers, count = ndimage.label(cores)
    if not count:
        return cores
    sizes, errors = (np.bincount(numbers[cores], w)[1:] for w in (None, (grey - mean)[cores]))
    errors = np.abs(errors / sizes - np.median(errors / sizes))
    tolerance = max(abs(min(look.via, 255) - look.wire) / 3, 3 * float(np.median(errors)))
    return np.asarray(
        np.r_[False, (sizes >= np.median(sizes) / 2) & (errors <= tolerance)][numbers]
    )


def _flatter(region: Mask, steepness: Field) -> Mask:
    """The flatter half of a region, where a misplaced edge hardly changes the grey level."""
    return region & (steepness <= np.median(steepness[region])) if region.any() else region


def _steps(rest: Field, region: Mask, *lags: tuple[int, int]) -> Field:
    """Differences between pixels of a region that are (rows, columns) apart."""
    parts = []
    for dy, dx in lags:
        near, far = np.s_[: -dy or None, : -dx or None], np.s_[dy:, dx:]
        parts.append((rest[far] - rest[near])[region[far] & region[near]])
    return np.concatenate(parts)


def _products(values: NDArray[np.float64], lag: int) -> NDArray[np.float64]:
    """Of values that are `lag` rows or columns apart."""
    return np.concatenate([(each[lag:] * each[:-lag]).ravel() for each in (values, values.T)])


def _detrended(values: Field) -> NDArray[np.float64]:
    places = np.linspace(-1, 1, len(values))
    return np.asarray(values - values.mean() - places * (places @ values) / (places @ places))


def _half_square(steps: NDArray[np.floating]) -> float:
    """The variance of values that differ by these steps."""
    sizes = np.abs(steps)
    return _mean(np.minimum(sizes, SPECK * _mean(sizes)) ** 2) / 2


def _block_sums(image: Field | Mask) -> NDArray[np.float64]:
    rows, columns = (np.arange(0, size, BLOCK) for size in image.shape)
    return np.add.reduceat(np.add.reduceat(image, columns, axis=1, dtype=np.float64), rows)


def _mean(values: NDArray[np.floating], fewest: int = FEWEST) -> float:
    values = values[~np.isnan(values)]
    return float(values.mean()) if len(values) >= fewest else 0.0
