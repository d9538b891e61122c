"""Segmentation: a scan to conductor and vias, with no settings."""

import numpy as np

from semdsl.compiler.raster import Layer
from semdsl.imaging.blobs import Blobs
from semdsl.imaging.circles import sample
from semdsl.imaging.filters import Field, Mask, blur, despike, enlarge, noise_of
from semdsl.imaging.foreign import is_litter, particles, uncover
from semdsl.imaging.halos import HALF, cut_level
from semdsl.imaging.micrograph import Grey, Micrograph, Reading
from semdsl.imaging.relief import Levels, relief_of, smoothing
from semdsl.imaging.segmentation import Segmentation
from semdsl.imaging.speckle import despeckle
from semdsl.imaging.survey import VIEW_BLUR, Pyramid, Survey, survey
from semdsl.imaging.vias import NONE, bright_vias, discs, lone_vias

#: A spike stands this many noise sigmas, and this many grey levels, beyond its neighbours.
SPIKE_SIGMAS, SPIKE_GREY = 4, 40
#: Islands and holes smaller than a square of this many line widths are specks and pinholes,
SPECK = 0.45
#: and those up to this many line widths are too, unless an island rises, or a hole sinks, to this.
SMUDGE, ISLAND, HOLE = 2.5, 0.65, 0.3
#: Noise alone raises islands of a few specks' area to this height.
FEW_SPECKS, NOISE_ISLAND = 6, 0.75
#: A via that stands alone, with its blur, lies within this many radii and a pixel of its centre.
VIA_REACH = 1.25

_DEFAULTS = Reading()


def segment(micrograph: Micrograph, reading: Reading = _DEFAULTS) -> Segmentation:
    """Find the conductor and the vias in a scan. Of `reading`, `invert` and `threshold` count."""
    grey = micrograph.grey
    if reading.threshold is not None:
        return Segmentation(_brighter(grey, reading.threshold, reading.invert), NONE)
    middle = _between_two_values(grey)
    if middle is not None:
        return Segmentation(despeckle(_brighter(grey, middle, reading.invert)), NONE)

    # A deep image may use a sliver of its range, and lose nothing by it.
    gain = 1.0 if grey.dtype == np.uint8 else max(128 / (float(np.ptp(grey)) or 128), 1)
    gain *= -1 if reading.invert else 1
    scan = np.multiply(grey, gain, dtype=np.float32, order="C")
    despike(scan, max(SPIKE_SIGMAS * noise_of(scan, 1), SPIKE_GREY))
    pyramid = Pyramid(scan)
    found = survey(pyramid, dark_rims=reading.invert)
    if found is None:
        return Segmentation(np.zeros(grey.shape, np.bool_), NONE)
    return _segment_pattern(pyramid, found, (found.ground / gain, found.wire / gain))


def layer_of(found: Segmentation, layer: Layer) -> Mask:
    """The conductor, its vias, or its wires: all but the vias that stand alone.

    A wire goes on beneath its vias. Vias that grey levels did not show are found by their shape.
    """
    if layer == "all":
        return found.mask
    blobs = Blobs(found.mask)
    vias = found.vias
    if found.relief is None:
        vias = lone_vias(found.mask.astype(np.float32), blobs, NONE)
    if layer == "vias":
        return discs(vias, found.mask.shape) & found.mask
    reached = discs(vias * (1, 1, VIA_REACH) + (0, 0, 1), found.mask.shape)
    wires = found.mask.copy()
    blobs.paint(wires, blobs.lowest(reached, np.ones(blobs.count, np.bool_)) > 0, False)
    return wires


def _segment_pattern(pyramid: Pyramid, found: Survey, greys: tuple[float, float]) -> Segmentation:
    levels, sigma = Levels(found), smoothing(found)
    relief = relief_of(pyramid, levels, sigma)

    # What is brighter than the wire is sought in the survey's view, where it has a known size.
    shrink, width = found.view.shrink, found.width / found.view.shrink
    sharp = levels.flatten(found.view.unsmoothed, shrink)
    finer = sharp if shrink == 1 else levels.flatten(pyramid[shrink.bit_length() - 2], shrink // 2)
    vias = bright_vias(sharp, finer, width, found.view.noise / (found.wire - found.ground))
    coarse = blur(sharp, VIEW_BLUR)
    lumps = particles(coarse, width, vias)
    if lumps is not None:
        vias = vias[~sample(lumps, vias[:, :2])]
        coarse[lumps] = np.minimum(coarse[lumps], 1)
    cut = cut_level(coarse, width) if len(vias) else None
    vias = vias * shrink

    mask = relief > (HALF if cut is None else enlarge(cut, shrink, relief.shape))
    foreign = None
    if lumps is not None:
        foreign = enlarge(lumps.astype(np.float32), shrink, relief.shape) > HALF
        mask = uncover(mask, foreign, found.width)
    mask |= discs(vias, mask.shape)
    blobs = _tidy(mask, relief, found, sigma)
    if is_litter(found, blobs, greys):
        return Segmentation(np.zeros_like(mask), NONE, mask, relief)
    lone = lone_vias(relief, blobs, vias)
    mask |= discs(lone, mask.shape)
    vias = np.concatenate([vias, lone])
    vias = vias[np.lexsort(vias[:, :2].T)]
    return Segmentation(mask, vias, foreign, relief, found.width, greys)


def _brighter(grey: Grey, level: float, invert: bool) -> Mask:
    if grey.dtype == np.uint8 and float(level).is_integer():
        level = round(level)  # Spares numpy turning the image into floats.
    return np.ascontiguousarray(grey <= level if invert else grey > level)


def _between_two_values(grey: Grey) -> float | None:
    """A threshold for an image of one or two values; None for any other."""
    if len(np.unique(grey[len(grey) // 2, :16])) > 2:  # Settles most grey scans at once.
        return None
    low, high = grey.min(), grey.max()
    if low == high:
        return 127 if low in (0, 255) else None
    if np.count_nonzero(grey == low) + np.count_nonzero(grey == high) < grey.size:
        return None
    return float(low)


def _tidy(mask: Mask, relief: Field, found: Survey, sigma: float) -> Blobs:
    """Fill pinholes and clear specks. Returns the components that are left."""
    speck = min(SPECK * found.fineness, 4 * sigma + 2) ** 2
    holes = Blobs(~mask, diagonal=False)
    small = holes.area < (SMUDGE * found.fineness) ** 2
    shallow = holes.lowest(relief, small) > HOLE
    holes.paint(mask, (holes.area < speck) | (small & shallow), True)
    blobs = Blobs(mask)
    small = blobs.area < (SMUDGE * found.width) ** 2
    needed = np.where(blobs.area < FEW_SPECKS * speck, NOISE_ISLAND, ISLAND)
    dropped = (blobs.area < speck) | (small & (blobs.highest(relief, small) < needed))
    blobs.paint(mask, dropped, False)
    return Blobs(mask) if dropped.any() else blobs
