"""Marks: the grey levels of an image that its own outline does not account for.

Taking out what is usual at each distance from the outline takes out edges, rims and shadows,
wherever roughness has put them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from semdsl.eval.inspection.pair import SIGMA_PER_DEVIATION, Pair
from semdsl.fit.edges import Floats
from semdsl.fit.plateaus import HALO
from semdsl.fit.resampling import smooth
from semdsl.imaging.filters import Field, Mask, enlarge, halve
from semdsl.imaging.vias import discs

#: Shading is whatever is smoother than this many line widths.
SHADING = 3.0
#: Steps in the tables of grey level against nearness to the conductor, close by and further off.
NEAR_STEPS, FAR_STEPS = 24, 8
#: Tables are learnt from about this many pixels, and an entry is trusted from this many.
SAMPLES, TRUSTED = 40_000, 12
#: Wires are learnt from away from vias, if that leaves this share of the conductor.
PLAIN_SHARE = 0.25


class Surroundings:
    """Pixels sorted into classes by how much of a mask lies close by and further off."""

    def __init__(self, mask: Mask, near: float, far: float, known: Mask) -> None:
        cover = mask.astype(np.float32)
        self.classes = (smooth(cover, near) * (NEAR_STEPS - 1) + 0.5).astype(np.uint8) * FAR_STEPS
        self.classes += (smooth(cover, far) * (FAR_STEPS - 1) + 0.5).astype(np.uint8)
        places = np.flatnonzero(known)
        self._places = places[:: len(places) // SAMPLES | 1].copy()
        self._sampled = self.sample(self.classes).astype(np.intp)
        counts = np.bincount(self._sampled, minlength=NEAR_STEPS * FAR_STEPS)
        self._counts = counts.reshape(NEAR_STEPS, FAR_STEPS)

    def sample(self, image: NDArray[Any]) -> NDArray[Any]:
        """The pixels that tables are learnt from."""
        return image.take(self._places)

    def usual(self, image: Field) -> tuple[Field, Field]:
        """Tables by class of the image's level and of its sigma, little moved by defects."""
        values = tamed = self.sample(image)
        for _ in range(2):
            middle = self._means(tamed)[self._sampled]
            limit = 3 * SIGMA_PER_DEVIATION * self._means(abs(tamed - middle))[self._sampled]
            tamed = np.minimum(np.maximum(values, middle - limit), middle + limit)
        return self._means(tamed), SIGMA_PER_DEVIATION * self._means(abs(tamed - middle))

    def _means(self, values: Field) -> Field:
        """By class. A rare class leans on those that look the same from close by."""
        counts = self._counts
        totals = np.bincount(self._sampled, values, counts.size).reshape(counts.shape)
        seen = np.flatnonzero(counts.any(axis=1))
        rows = np.interp(range(NEAR_STEPS), seen, totals.sum(1)[seen] / counts.sum(1)[seen])
        return np.ravel((totals + TRUSTED * rows[:, None]) / (counts + TRUSTED)).astype(np.float32)


class Marks:
    """A scan held against its own outline."""

    def __init__(self, grey: Field, pair: Pair) -> None:
        mask, self._width = pair.scan.mask, pair.width
        known = pair.inside & ~discs(pair.scan.vias * (1, 1, HALO), grey.shape)
        if np.count_nonzero(known & mask) <= PLAIN_SHARE * np.count_nonzero(mask & pair.inside):
            known = pair.inside
        self.around = Surroundings(mask, max(1.2, pair.width / 8), pair.width / 2.5, known)
        self._known = known
        self._support = self._broad(known.astype(np.float32)) + 1e-2
        #: The scan without its shading, and the part of that which is unaccounted for.
        self.flat, self.marks = self.split(grey)
        self.marks *= pair.inside
        self.ground, self.wire = self.levels(self.flat, mask)
        #: The brightest that is usual anywhere: a wire, or a rim.
        usual = self.around.sample(self.flat) - self.around.sample(self.marks)
        self.brightest = float(np.percentile(usual, 99.5))

    def levels(self, image: Field, mask: Mask) -> tuple[float, float]:
        """The median of an image off a mask, and on it."""
        on, values = self.around.sample(mask), self.around.sample(image)
        off_, on_ = (np.median(values[side] if side.any() else values) for side in (~on, on))
        return float(off_), float(on_)

    def split(self, image: Field) -> tuple[Field, Field]:
        """An image less its shading, and less what is usual for each pixel's surroundings too."""
        level, sigma = self.around.usual(image)
        marks = image - level.take(self.around.classes)
        limit = (2 * sigma).take(self.around.classes)
        tamed = np.minimum(np.maximum(marks, -limit), limit) * self._known
        shading = enlarge(self._broad(tamed) / self._support, 2, image.shape)
        return image - shading, marks - shading

    def _broad(self, image: Field) -> Field:
        return smooth(halve(image), SHADING * self._width / 2)


def via_marks(ours: Field, vias: Floats, inside: Mask) -> Field:
    """The marks that a drawing's vias should leave, judging by those that they do leave."""
    if not len(vias):
        return np.zeros_like(ours)
    radius = float(np.median(vias[:, 2]))
    around = Surroundings(discs(vias, ours.shape), max(radius / 3, 1), 1.2 * radius, inside)
    return around.usual(ours)[0].take(around.classes)
