"""Particles, spots and missing vias: grey levels that neither outline accounts for.

Each image is first held against its own outline, which takes out edges, rims and shadows wherever
roughness has put them. What is left of the reference is then taken from what is left of the scan.
"""

import math

import numpy as np
from numpy.typing import NDArray

from semdsl.eval.inspection.findings import Finding, Kind, window
from semdsl.eval.inspection.pair import SIGMA_PER_DEVIATION, Pair
from semdsl.eval.scene import Scene
from semdsl.fit.resampling import smooth
from semdsl.imaging.blobs import Blobs
from semdsl.imaging.filters import ROUNDING_NOISE, Field, Mask, stride
from semdsl.imaging.vias import discs

#: Spots are sought at these sigmas: in pixels, and in line widths.
FINE, COARSE = 1.5, 0.25
#: Shading is whatever is smoother than this many line widths.
SHADING = 3.0
#: Normal noise passes this many sigmas once in 10^11 pixels. A spot extends down to half of it.
SIGMAS = 7.0
#: No spot is fainter than this share of the wiring's contrast, however quiet the image.
FAINTEST = 0.15
#: A via varies from one to the next. A spot must leave this share of a mark unaccounted for.
UNACCOUNTED = 0.65
#: A bright spot of this share of the contrast is a particle.
PARTICLE = 0.5
#: Steps in the tables of grey level against nearness to the conductor, close by and further off.
NEAR_STEPS, FAR_STEPS = 24, 8
#: Tables are learnt from about this many pixels, and an entry is trusted from this many.
SAMPLES, TRUSTED = 120_000, 12


class _Surroundings:
    """Pixels sorted into classes by how much of a mask lies close by and further off."""

    def __init__(self, mask: Mask, near: float, far: float, inside: Mask) -> None:
        cover = mask.astype(np.float32)
        self.classes = (smooth(cover, near) * (NEAR_STEPS - 1) + 0.5).astype(np.int16) * FAR_STEPS
        self.classes += (smooth(cover, far) * (FAR_STEPS - 1) + 0.5).astype(np.int16)
        step = stride(mask, SAMPLES)
        self._grid, self._known = np.s_[::step, ::step], inside[::step, ::step]
        self._sampled = self.sample(self.classes).astype(np.intp)

    def sample(self, image: NDArray[np.generic]) -> NDArray[np.generic]:
        return image[self._grid][self._known]

    def _means(self, values: NDArray[np.generic]) -> NDArray[np.float64]:
        """By class. A rare class leans on those that look the same from close by."""
        size = NEAR_STEPS * FAR_STEPS
        totals = np.bincount(self._sampled, values, size).reshape(NEAR_STEPS, -1)
        counts = np.bincount(self._sampled, minlength=size).reshape(NEAR_STEPS, -1)
        seen = np.flatnonzero(counts.any(axis=1))
        rows = np.interp(range(NEAR_STEPS), seen, totals.sum(1)[seen] / counts.sum(1)[seen])
        return np.ravel((totals + TRUSTED * rows[:, None]) / (counts + TRUSTED))

    def usual(self, image: Field) -> tuple[Field, Field]:
        """Tables by class of the image's level and of its sigma, little moved by defects."""
        values = tamed = self.sample(image).astype(np.float32)
        for _ in range(3):
            level = self._means(tamed)
            middle = level[self._sampled]
            sigma = SIGMA_PER_DEVIATION * self._means(abs(tamed - middle))
            limit = 3 * sigma[self._sampled]
            tamed = values.clip(middle - limit, middle + limit)
        return level.astype(np.float32), sigma.astype(np.float32)


def grey_changes(pair: Pair) -> list[Finding]:
    """Spots in the scan. There are none in an image of two values."""
    scan, reference, inside = pair.scan, pair.reference, pair.inside
    if (
        scan.grey is None
        or not inside[:: stride(inside, SAMPLES), :: stride(inside, SAMPLES)].any()
    ):
        return []
    ours, around, contrast = _marks(scan, scan.grey, pair)
    if reference.grey is not None:
        theirs, _, their_contrast = _marks(reference, reference.grey, pair)
        theirs *= contrast / their_contrast if contrast and their_contrast else 1
    else:
        theirs = _via_marks(ours, pair)
    contrast = abs(contrast)
    # An odd outline has odd greys of its own: a neck is dim, and a spur is all rim.
    odd = abs(pair.departure) > abs(pair.bias) + pair.tolerance / 2
    odd = smooth(odd.astype(np.float32), FINE + pair.tolerance / 2) > 0.02
    floor = np.where(odd, PARTICLE, FAINTEST).astype(np.float32) * contrast
    strength, unexplained = np.zeros((2, *inside.shape), np.float32)
    for sigma in [FINE, COARSE * pair.width][: 1 + (COARSE * pair.width > 1.5 * FINE)]:
        our_marks, their_marks = smooth(ours, sigma), smooth(theirs, sigma)
        difference = our_marks - their_marks
        noise = np.maximum(around.usual(difference)[1], around.usual(our_marks)[1] / 2)
        limit = np.maximum(
            SIGMAS * np.maximum(noise, ROUNDING_NOISE / sigma)[around.classes], floor
        )
        shared = np.maximum(abs(our_marks), abs(their_marks))
        limit = np.maximum(limit, UNACCOUNTED * shared)
        stronger = inside & (abs(difference) > strength * limit)
        strength[stronger] = abs(difference[stronger]) / limit[stronger]
        unexplained[stronger] = difference[stronger]
    return _spots(strength, unexplained, contrast, pair)


def _marks(scene: Scene, grey: Field, pair: Pair) -> tuple[Field, _Surroundings, float]:
    """What a scene's outline leaves unexplained, its classes of pixel, and its contrast."""
    around = _Surroundings(scene.mask, max(1.2, pair.width / 10), pair.width / 2.5, pair.inside)
    level, sigma = around.usual(grey)
    marks = grey - level[around.classes]
    limit = 2 * sigma[around.classes]
    known = pair.inside.astype(np.float32)
    reach = SHADING * pair.width
    marks -= smooth(marks.clip(-limit, limit) * known, reach) / (smooth(known, reach) + 1e-3)
    marks *= known
    on, values = around.sample(scene.mask).astype(np.bool_), around.sample(grey).astype(np.float32)
    blank = on.all() or not on.any()
    return marks, around, 0 if blank else float(np.median(values[on]) - np.median(values[~on]))


def _via_marks(ours: Field, pair: Pair) -> Field:
    """The marks that a drawing's vias should leave, judging by those of all its vias."""
    vias = pair.reference.vias
    if not len(vias):
        return np.zeros_like(ours)
    radius = float(np.median(vias[:, 2]))
    around = _Surroundings(discs(vias, ours.shape), max(radius / 3, 1), 1.2 * radius, pair.inside)
    return around.usual(ours)[0][around.classes]


def _spots(strength: Field, unexplained: Field, contrast: float, pair: Pair) -> list[Finding]:
    spots = Blobs(strength > 0.5)
    real = spots.highest(strength, np.ones(spots.count, np.bool_)) > 1
    brightest, darkest = spots.highest(unexplained, real), -spots.highest(-unexplained, real)
    found = []
    for k in np.flatnonzero(real):
        peak = float(max(brightest[k], darkest[k], key=abs))
        x, y = spots.centres[k]
        vias = pair.reference.vias
        kind: Kind = "particle" if peak >= PARTICLE * contrast else "spot"
        if peak < 0 and (np.hypot(vias[:, 0] - x, vias[:, 1] - y) < vias[:, 2]).any():
            kind = "missing_via"
        # A drawing does not say how its conductor should look.
        place = math.floor(y), math.floor(x)
        foreign = pair.scan.foreign is not None and pair.scan.foreign[place]
        doubtful = pair.reference.grey is None and pair.reference.mask[place] and not foreign
        certain = kind == "missing_via" or not doubtful
        found.append(Finding(kind, window(*spots.boxes[k]), certain, contrast=peak))
    return found
