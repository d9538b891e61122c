"""How one part of a real image shows its wiring, learnt so that other wiring can be shown alike."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from semdsl.augment.defects.outlines import Field

Mask = NDArray[np.bool_]

#: The profile across an edge is tabulated at this step, in pixels.
STEP = 0.5

#: Distances from a pixel mask have stairs and creases that no beam shows. This sigma, in line
#: widths but at least in pixels, smooths them.
SMOOTHING = 0.07, 0.7

#: What varies more slowly than this sigma, in pixels, is shading or grain rather than noise.
NOISE_SCALE = 4.0

#: The profile ends, on each side of an edge, at the depth that this share of pixels lie within.
TYPICAL = 0.85

#: A pixel this many sigmas from the profile shows something else.
OUTLIER_SIGMAS = 2.5


def depth(mask: Mask, line_width: float) -> Field:
    """Each pixel's distance from the nearest edge: positive inside the conductor."""
    if mask.all() or not mask.any():
        return np.full(mask.shape, float(max(mask.shape)) * (1 if mask.any() else -1))
    inside, outside = ndimage.distance_transform_edt(mask), ndimage.distance_transform_edt(~mask)
    signed = np.where(mask, inside - 0.5, 0.5 - outside)
    smooth: Field = ndimage.gaussian_filter(signed, max(SMOOTHING[0] * line_width, SMOOTHING[1]))
    return smooth


@dataclass(frozen=True, eq=False)
class Texture:
    """Grey level by distance from an edge, which holds blur, rims and shadows; and the noise."""

    depths: Field
    levels: Field
    sigmas: tuple[float, float]  #: of the noise on ground and on wire
    spectrum: Field  #: its amplitudes, which hold streaks along the scan and periodic pick-up

    @property
    def contrast(self) -> float:
        return float(np.ptp(self.levels))

    def level(self, depths: Field) -> Field:
        """The mean grey level at these distances from an edge."""
        return np.interp(depths, self.depths, self.levels)

    def noise(self, depths: Field, rng: np.random.Generator) -> Field:
        """Fresh noise like the image's own."""
        white = np.fft.rfft2(rng.standard_normal(depths.shape))
        noise: Field = np.fft.irfft2(self.spectrum * white / np.abs(white), depths.shape)
        return noise / (noise.std() or 1) * np.interp(depths, (-1, 1), self.sigmas)


def learn(grey: Field, depths: Field, weights: Field, reach: float) -> Texture:
    """The texture of the pixels that have weight, out to `reach` on either side of an edge."""
    # The few pixels deepest in either side are junctions, vias and clearings, which tell little.
    outermost, innermost = (
        min(float(np.quantile(side[known], TYPICAL)), reach) if known.any() else 0.0
        for side, known in ((side, (side > 0) & (weights > 0)) for side in (-depths, depths))
    )
    held = depths.clip(-outermost, innermost)
    table = _profile(grey, held, weights)
    rest = grey - np.interp(held, *table)
    # Once more, without what the segmentation did not know to be a via or a particle.
    spread = OUTLIER_SIGMAS * 1.48 * np.median(np.abs(rest[weights > 0])) + 1
    table = _profile(grey, held, weights / (1 + (rest / spread) ** 4))
    rest = grey - np.interp(held, *table)

    # Near an edge, what the profile leaves is the edge's roughness; only the flats show noise.
    noise, sigmas = np.zeros_like(rest), []
    for flat in (held <= -outermost / 2, held >= innermost / 2):
        flat &= (weights > 0) & (np.abs(rest) < 2 * spread)
        share = ndimage.gaussian_filter(flat * 1.0, NOISE_SCALE)[flat]
        found = rest[flat] - ndimage.gaussian_filter(rest * flat, NOISE_SCALE)[flat] / share
        sigmas.append(float(found.std()) if flat.any() else 0.0)
        noise[flat] = found / (sigmas[-1] or 1)
    return Texture(*table, (sigmas[0], sigmas[1] or sigmas[0]), np.abs(np.fft.rfft2(noise)))


def _profile(grey: Field, depths: Field, weights: Field) -> tuple[Field, Field]:
    """The mean depth and the mean grey level of each step of depth."""
    bins = np.rint((depths - depths.min()) / STEP).astype(np.int64).ravel()
    mass, place, total = (
        ndimage.gaussian_filter1d(np.bincount(bins, (weights * of).ravel()), 0.6, mode="constant")
        for of in (1, depths, grey)
    )
    seen = mass > 1e-3 * mass.max()
    return np.maximum.accumulate(place[seen] / mass[seen]), total[seen] / mass[seen]
