"""Segmentation: a scan to conductor and vias, with no settings."""

import numpy as np

from semdsl.imaging.blobs import Blobs
from semdsl.imaging.circles import sample
from semdsl.imaging.filters import Field, Mask, despike, enlarge, noise_of
from semdsl.imaging.foreign import is_litter, particles, uncover
from semdsl.imaging.halos import HALF, cut_level
from semdsl.imaging.micrograph import Grey, Micrograph, Reading
from semdsl.imaging.relief import Levels, relief_of, smoothing
from semdsl.imaging.segmentation import Segmentation
from semdsl.imaging.speckle import despeckle
from semdsl.imaging.survey import Pyramid, Survey, survey
from semdsl.imaging.vias import NONE, bright_vias, discs, lone_vias

#: A spike stands this many noise sigmas, and this many grey levels, beyond its neighbours.
SPIKE_SIGMAS, SPIKE_GREY = 4, 24
#: Islands and holes smaller than a square of this many line widths are specks and pinholes,
SPECK = 0.45
#: and those up to this many line widths are too, unless they get this near to their own level.
SMUDGE, CONVINCING = 2.5, 0.75


def segment(micrograph: Micrograph, reading: Reading = Reading()) -> Segmentation:
    """Find the conductor and the vias in a scan."""
    grey = micrograph.grey
    if reading.threshold is not None:
        return Segmentation(_brighter(grey, reading.threshold, reading.invert), NONE)
    middle = _between_two_values(grey)
    if middle is not None:
        return Segmentation(despeckle(_brighter(grey, middle, reading.invert)), NONE)

    scan = np.array(255 - grey if reading.invert else grey, np.float32, order="C")
    pyramid = Pyramid(despike(scan, max(SPIKE_SIGMAS * noise_of(scan, 1), SPIKE_GREY)))
    del scan
    found = survey(pyramid, dark_rims=reading.invert)
    if found is None:
        return Segmentation(np.zeros(grey.shape, np.bool_), NONE)
    view = found.view
    width = found.width / view.shrink
    levels, sigma = Levels(found), smoothing(found)
    relief = relief_of(pyramid, levels, sigma)
    coarse = levels.flatten(view.image + view.shading, view.shrink)
    vias = bright_vias(coarse, width, view.noise / (found.wire - found.ground))
    lumps = particles(coarse, width, vias)
    if lumps is not None:
        vias = vias[~sample(lumps, vias[:, :2])]
        coarse[lumps] = np.minimum(coarse[lumps], 1)
    cut = cut_level(coarse, width) if len(vias) else None
    vias = vias * view.shrink
    mask = relief > (HALF if cut is None else enlarge(cut, view.shrink, grey.shape))
    foreign = None
    if lumps is not None:
        foreign = enlarge(lumps.astype(np.float32), view.shrink, grey.shape) > HALF
        mask = uncover(mask, foreign, found.width)
    mask |= discs(vias, mask.shape)
    blobs = _tidy(mask, relief, found, sigma)
    if is_litter(found, blobs):
        return Segmentation(np.zeros_like(mask), NONE, mask, relief)
    lone = lone_vias(relief, blobs, vias)
    mask |= discs(lone, mask.shape)
    return Segmentation(mask, np.concatenate([vias, lone]), foreign, relief)


def _brighter(grey: Grey, level: float, invert: bool) -> Mask:
    return np.ascontiguousarray(grey <= level if invert else grey > level)


def _between_two_values(grey: Grey) -> int | float | None:
    """A threshold for an image of one or two values; None for any other."""
    low, high = grey.min(), grey.max()
    if low == high:
        return 127 if low in (0, 255) else None
    if np.count_nonzero(grey == low) + np.count_nonzero(grey == high) < grey.size:
        return None
    return low.item()


def _tidy(mask: Mask, relief: Field, found: Survey, sigma: float) -> Blobs:
    """Fill pinholes and clear specks. Returns the components that are left."""
    speck = min(SPECK * found.fineness, 4 * sigma + 2) ** 2
    holes = Blobs(~mask, diagonal=False)
    small = holes.area < (SMUDGE * found.width) ** 2
    shallow = holes.highest(-relief, small) < CONVINCING - 1
    holes.paint(mask, (holes.area < speck) | (small & shallow), True)
    blobs = Blobs(mask)
    small = blobs.area < (SMUDGE * found.width) ** 2
    dropped = (blobs.area < speck) | (small & (blobs.highest(relief, small) < CONVINCING))
    blobs.paint(mask, dropped, False)
    return Blobs(mask) if dropped.any() else blobs
