"""Fitting the settings that decide the mean image: levels, blur, rims, halos and corners."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from semdsl.augment.look import Look
from semdsl.augment.sem import manufacture
from semdsl.augment.sem_filters import Field, blur
from semdsl.augment.sem_signal import Sample, signal
from semdsl.compiler.raster import Pixels

#: Settings in grey levels that an image may not need. `via` is fitted as its excess over `wire`.
EFFECTS = ("via", "glow", "ring", "halo", "shadow", "charging")
#: Lengths, as the first guess and the upper bound, in line widths. A rim or halo any wider could
#: not be told from a change of level.
LENGTHS = {
    "blur": (0.1, 1),
    "via_blur": (0.05, 1),
    "rounding": (0.4, 2),
    "glow_width": (0.15, 0.4),
    "ring_width": (0.15, 0.4),
    "halo_width": (0.5, 1.5),
    "shadow_width": (0.7, 2),
    "charging_length": (3, 10),
}
#: An effect costs this share of the variance that it adds. That is next to nothing, unless the
#: images cannot tell it from another setting: then the effect stays off.
RESTRAINT = 0.003
#: Doubling a length from its first guess costs about this many grey levels of misfit, squared.
LENGTH_RESTRAINT = 0.01
#: The fit looks at this many pixels of each patch, picked at random.
FITTED_PIXELS = 30_000
#: Misfits past this share of the contrast (dirt, faults of the program) count less than squared.
OUTLIER = 0.25


@dataclass(frozen=True, eq=False)
class Patch:
    """Part of a real image, and the coverage of its program."""

    grey: Field
    wires: Pixels
    vias: Pixels
    valid: NDArray[np.bool_]  #: false on foreign matter

    def sample(self, look: Look) -> Sample:
        """The program with the look's corners, and smooth edges."""
        smooth = replace(look, roughness=0)
        return manufacture(self.wires, self.vias, look=smooth, rng=np.random.default_rng(0))


def mean_image(sample: Sample, look: Look) -> Field:
    """What a sample with smooth edges shows on average. Roughness blurs that average."""
    return blur(signal(sample, look), look.roughness).clip(0, 255)


def fit_signal(patches: Sequence[Patch], known: Look) -> Look:
    """The look whose mean images are nearest to the patches, given line width and roughness."""
    line_width = known.line_width
    rng = np.random.default_rng(0)
    picks = [np.sort(rng.permutation(np.flatnonzero(p.valid))[:FITTED_PIXELS]) for p in patches]
    real = [patch.grey.ravel()[pick] for patch, pick in zip(patches, picks, strict=True)]
    drawn = [np.maximum(p.wires, p.vias).ravel()[k] for p, k in zip(patches, picks, strict=True)]
    greys, inside = np.concatenate(real), np.concatenate(drawn) > 127
    ground, wire = float(np.median(greys[~inside])), float(np.median(greys[inside]))
    outlier = max(OUTLIER * abs(wire - ground), 2 * float(greys[~inside].std()), 1)
    has_vias = any(patch.vias.any() for patch in patches)
    effects, lengths = (
        [name for name in names if has_vias or not name.startswith(("via", "ring", "halo"))]
        for names in (EFFECTS, LENGTHS)
    )
    levels = 2 + len(effects)

    def look_at(x: NDArray[np.float64]) -> Look:
        settings = dict(zip(["ground", "wire", *effects], x[:levels], strict=True))
        settings["via"] = settings["wire"] + settings.get("via", 0)
        settings.update(zip(lengths, line_width * np.exp(x[levels:]), strict=True))
        return known.clipped(**settings)

    samples: dict[float, list[Sample]] = {}

    def misfit(x: NDArray[np.float64]) -> NDArray[np.float64]:
        look = look_at(x)
        if look.rounding not in samples:
            samples.clear()
            samples[look.rounding] = [patch.sample(look) for patch in patches]
        errors = [
            mean_image(sample, look).ravel()[pick] - grey
            for sample, pick, grey in zip(samples[look.rounding], picks, real, strict=True)
        ]
        # One image may be brighter than another throughout: no setting is to explain that.
        offset = np.mean([error.mean() for error in errors])
        error = np.concatenate([error - error.mean() + offset for error in errors]).astype(float)
        return np.asarray(error / (1 + (error / outlier) ** 2) ** 0.25 / math.sqrt(len(error)))

    def slopes(x: NDArray[np.float64]) -> NDArray[np.float64]:
        # Steps far above single precision, which scipy's own are not.
        steps, here = np.where(np.arange(len(x)) < levels, 0.5, 0.03), misfit(x)
        return np.array([misfit(x + step) - here for step in np.diag(steps)]).T / steps

    guess, longest = np.log([LENGTHS[name] for name in lengths]).T
    start = np.r_[ground, wire, np.zeros(len(effects)), guess]
    restraint = np.r_[
        0,
        0,
        math.sqrt(RESTRAINT) * np.linalg.norm(slopes(start)[:, 2:levels], axis=0),
        np.full(len(lengths), math.sqrt(LENGTH_RESTRAINT)),
    ]
    fit = least_squares(
        lambda x: np.r_[misfit(x), restraint * (x - start)],
        start,
        lambda x: np.vstack([slopes(x), np.diag(restraint)]),
        bounds=(-np.inf, np.r_[np.full(levels, np.inf), longest]),
        x_scale=np.r_[np.full(levels, abs(wire - ground) + 1), np.ones(len(lengths))],
        ftol=3e-4,
        max_nfev=25,
    )
    return look_at(fit.x)
