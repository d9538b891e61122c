"""Fitting the settings that decide the mean image: levels, blur, rims, halos and corners."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.optimize import least_squares

from semdsl.augment.look import Look
from semdsl.augment.sem import manufacture
from semdsl.augment.sem_filters import Field, blur
from semdsl.augment.sem_signal import Sample, signal
from semdsl.compiler.raster import Pixels

Vector = NDArray[np.float64]
Mask = NDArray[np.bool_]

#: Settings in grey levels that an image may not need, each with its length.
WIRE_EFFECTS = {
    "skirt": "skirt_width",
    "glow": "glow_width",
    "shadow": "shadow_width",
    "charging": "charging_length",
}
VIA_EFFECTS = {"ring": "ring_width", "halo": "halo_width"}
EFFECTS = WIRE_EFFECTS | VIA_EFFECTS
#: The least and most of some effects, in contrasts. Past these they would stand in for the wire's
#: own level, and the look would go wrong on wires wider than those it was fitted to.
BOUNDS = {
    "bloom": (-1.5, 1.5),
    "skirt": (0, 0.6),
    "shadow": (0, 1.5),
    "glow": (-0.3, math.inf),
    "halo": (-0.5, math.inf),
}
#: The least, the first guess and the most, in line widths. A wider rim could not be told from a
#: change of level, nor a narrower halo or shadow from a shift of the edge.
LENGTHS = {
    "blur": (0.001, 0.1, 1),
    "via_blur": (0.01, 0.1, 1),
    "via_inset": (0.001, 0.03, 0.2),
    "rounding": (0.001, 0.4, 2),
    "skirt_width": (0.3, 0.4, 0.8),
    "glow_width": (0.01, 0.15, 0.4),
    "ring_width": (0.01, 0.15, 0.4),
    "halo_width": (0.25, 0.5, 1.5),
    "shadow_width": (0.3, 0.7, 2),
    "charging_length": (1, 3, 10),
}
#: Effects start at this share of the contrast: from a bound, the solver would hardly move.
FIRST_EFFECT = 0.2
#: An effect is left off if that changes images by less than this share of their contrast (RMS).
FAINT = 0.003
#: An effect costs this share of the variance that it adds. That is next to nothing, unless the
#: images cannot tell it from another setting: then the effect stays off.
RESTRAINT = 0.003
#: Doubling a length from its first guess costs about this many grey levels of misfit, squared.
LENGTH_RESTRAINT = 0.01
#: Wires are fitted away from vias, if that leaves this share of the pattern.
AWAY_FROM_VIAS = 0.2
#: The fit looks at this many pixels of each patch, picked at random.
PICKED_PIXELS = 30_000
#: Misfits past this share of the contrast (dirt, faults of the program) count less than squared.
OUTLIER = 0.15


@dataclass(frozen=True, eq=False)
class Patch:
    """Part of a real image, and the coverage of its program."""

    grey: Field
    wires: Pixels
    vias: Pixels
    valid: Mask  #: false where the program does not describe the image

    @property
    def inside(self) -> Mask:
        """The pixels of wires and vias."""
        return np.maximum(self.wires, self.vias) > 127

    @cached_property
    def via_depth(self) -> Vector:
        """How far inside a via each pixel lies: 0 outside, and 1 at its centre."""
        depth = ndimage.distance_transform_edt(np.pad(self.vias > 127, 1))[1:-1, 1:-1]
        radius = ndimage.maximum_filter(depth, 2 * int(depth.max()) + 1)
        return np.asarray(depth / np.maximum(radius, 1))

    def sample(self, look: Look) -> Sample:
        """The program with the look's corners, and smooth edges."""
        smooth = replace(look, roughness=0)
        return manufacture(self.wires, self.vias, look=smooth, rng=np.random.default_rng(0))


def mean_image(sample: Sample, look: Look) -> Field:
    """What a sample with smooth edges shows on average. Roughness blurs that average."""
    return blur(signal(sample, look), look.roughness).clip(0, 255)


def first_guess(patches: Sequence[Patch], line_width: float) -> Look:
    """Plain levels, usual lengths, and a little of each effect that is worth fitting."""
    greys = np.concatenate([patch.grey[patch.valid] for patch in patches])
    inside = np.concatenate([patch.inside[patch.valid] for patch in patches])
    ground, wire = float(np.median(greys[~inside])), float(np.median(greys[inside]))
    effects = dict.fromkeys(EFFECTS, FIRST_EFFECT * max(abs(wire - ground), 1))
    if not _hollow(patches):
        effects["ring"] = 0  # Blurred, a ring would be one more way to draw a disc.
    lengths = {name: line_width * guess for name, (_, guess, _) in LENGTHS.items()}
    levels = {"ground": ground, "wire": wire, "via": wire, "bloom": 0.01}
    return Look().clipped(**effects, **lengths, **levels, line_width=line_width)


def fit_signal(patches: Sequence[Patch], look: Look) -> Look:
    """Move a look until its mean images are nearest to the patches.

    Effects that the patches do not call for are turned off, so that the look stays easy to edit.
    """
    reach = 2 * round(look.line_width / 2) + 1
    near = [patch.valid & ndimage.maximum_filter(patch.vias > 0, reach) for patch in patches]
    away = [patch.valid & ~region for patch, region in zip(patches, near, strict=True)]
    pattern = np.concatenate([a[p.inside & p.valid] for p, a in zip(patches, away, strict=True)])
    if pattern.mean() < AWAY_FROM_VIAS:
        away = [patch.valid for patch in patches]
    ground = np.concatenate([patch.grey[patch.valid & ~patch.inside] for patch in patches])
    scatter = float(np.median(np.abs(ground - np.median(ground))))
    outlier = max(OUTLIER * abs(look.wire - look.ground), 2 * scatter, 1)

    # Wires first: vias are few and bright, and their errors would sway every setting.
    misfit = _Misfit(patches, away, outlier, with_vias=False)
    look = _solve(misfit, look, ["ground", "wire", "bloom"], ["blur", "rounding"], WIRE_EFFECTS)
    if not any(region.any() for region in near):
        return replace(look, via=look.wire, via_blur=0, via_inset=0, ring=0, halo=0)
    misfit = _Misfit(patches, near, 2 * outlier, with_vias=True)
    return _solve(misfit, look, ["via"], ["via_blur", "via_inset"], VIA_EFFECTS)


def _hollow(patches: Sequence[Patch]) -> bool:
    """Whether vias are darker at the centre than further out."""
    depth = np.concatenate([patch.via_depth[patch.via_depth > 0] for patch in patches])
    grey = np.concatenate([patch.grey[patch.via_depth > 0] for patch in patches])
    centre, band = grey[depth > 0.75], grey[(depth > 0.25) & (depth <= 0.6)]
    return bool(len(centre) and len(band) and centre.mean() < band.mean())


class _Misfit:
    """The errors of a look's mean images in some regions, scaled so that their norm is the RMS."""

    def __init__(
        self, patches: Sequence[Patch], regions: Sequence[Mask], outlier: float, with_vias: bool
    ) -> None:
        rng = np.random.default_rng(0)
        picks = [np.sort(rng.permutation(np.flatnonzero(r))[:PICKED_PIXELS]) for r in regions]
        self.parts = [part for part in zip(patches, picks, strict=True) if len(part[1])]
        self.outlier, self.with_vias = outlier, with_vias
        self.rounding = math.nan
        self.samples: list[Sample] = []

    def __call__(self, look: Look) -> Vector:
        if look.rounding != self.rounding:
            self.rounding, self.samples = look.rounding, [p.sample(look) for p, _ in self.parts]
        errors = []
        for sample, (patch, pick) in zip(self.samples, self.parts, strict=True):
            image = mean_image(sample if self.with_vias else Sample(sample.conductor), look)
            errors.append(image.ravel()[pick] - patch.grey.ravel()[pick])
        if not self.with_vias:
            # One image may be brighter than another throughout: no setting is to explain that.
            offset = np.concatenate(errors).mean()
            errors = [error - error.mean() + offset for error in errors]
        error = np.concatenate(errors).astype(float)
        return np.asarray(error / (1 + (error / self.outlier) ** 2) ** 0.25 / math.sqrt(len(error)))


def _solve(
    misfit: _Misfit, start: Look, levels: list[str], lengths: list[str], effects: dict[str, str]
) -> Look:
    """The best values of these levels and lengths, and of the effects that are on and needed."""
    on = [name for name in effects if getattr(start, name)]
    greys, sizes = [*levels, *on], [*lengths, *(effects[name] for name in on)]
    count, optional = len(greys), range(len(levels), len(greys))
    contrast = max(abs(start.wire - start.ground), 1)

    # Bloom is solved for in grey levels too: a tenth of a line width counts as one contrast.
    units = np.array([0.1 * start.line_width / contrast if n == "bloom" else 1 for n in greys])

    def look_at(x: Vector) -> Look:
        values = np.r_[x[:count] * units, start.line_width * np.exp(x[count:])]
        return start.clipped(**dict(zip(greys + sizes, values, strict=True)))

    @lru_cache(1)
    def slopes(*x: float) -> Vector:
        # Steps far above single precision, which scipy's own are not.
        steps, here = np.where(np.arange(len(x)) < count, 0.5, 0.05), misfit(look_at(np.array(x)))
        return np.array(
            [(misfit(look_at(x + step)) - here) / step.sum() for step in np.diag(steps)]
        ).T

    least, guess, most = np.log([LENGTHS[name] for name in sizes]).T
    low, high = contrast * np.array([BOUNDS.get(name, (-np.inf, np.inf)) for name in greys]).T
    bounds = np.r_[low, least], np.r_[high, most]
    first = np.array([getattr(start, name) for name in greys + sizes])
    first[:count] /= units
    first[count:] = np.log(first[count:] / start.line_width)
    first = first.clip(*bounds)
    rest = np.r_[np.zeros(count), guess]
    restraint = np.r_[np.zeros(count), np.full(len(sizes), math.sqrt(LENGTH_RESTRAINT))]
    restraint[optional] = math.sqrt(RESTRAINT) * np.linalg.norm(slopes(*first), axis=0)[optional]
    fit = least_squares(
        lambda x: np.r_[misfit(look_at(x)), restraint * (x - rest)],
        first,
        lambda x: np.vstack([slopes(*x), np.diag(restraint)]),
        bounds,
        x_scale=np.r_[np.full(count, contrast), np.ones(len(sizes))],
        ftol=1e-4,
        max_nfev=25,
    )
    restraint[optional] *= 0.1  # The images alone decide what is needed.
    evidence = np.vstack([slopes(*fit.x), np.diag(restraint)])
    needed = _needed(fit.x, evidence, optional, FAINT * contrast)
    off = {greys[index]: 0 for index in optional if index not in needed}
    look = replace(look_at(fit.x), **off)
    return _solve(misfit, look, levels, lengths, effects) if off else look


def _needed(x: Vector, slopes: Vector, optional: range, faint: float) -> list[int]:
    """Drop, one by one, the setting whose loss the others make up for best, while that is cheap."""
    kept, covariance = list(optional), np.linalg.pinv(slopes.T @ slopes, hermitian=True)
    while kept:
        losses = np.abs(x[kept]) / np.sqrt(np.maximum(covariance[kept, kept], 1e-12))
        if losses.min() > faint:
            break
        index = kept.pop(int(losses.argmin()))
        share = covariance[index] / max(covariance[index, index], 1e-12)
        x, covariance = x - share * x[index], covariance - np.outer(share, covariance[index])
    return kept
