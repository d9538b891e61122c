"""Vias: discs and rings brighter than the wire, and round blobs that stand alone."""

import numpy as np

from semdsl.compiler.geometry import UNIT
from semdsl.compiler.raster import paint
from semdsl.imaging.blobs import Blobs
from semdsl.imaging.circles import HEADINGS, Circles, Floats, fit, sample, trace
from semdsl.imaging.filters import Field, Mask, blur

#: A via rises at least this far above the wire, as a share of the wire's own height, on average
#: over its middle. Rims and specks are brighter in places, but too thin or small for that.
RISE = 0.2
#: Its rise times its radius squared, in line widths, is at least this. A speck's is less.
BULK = 0.04
#: A spot with less than this share of the rise of the scan's brighter vias is a speck too.
DIMMEST = 0.22
#: A via's radius, in line widths. Smaller spots are specks, and larger ones are pads.
SMALLEST, LARGEST = 0.28, 1.6
#: This share of its outline lies within this share of a radius of its circle. The rest may run
#: into a neighbouring via.
AGREEING, TOLERANCE = 0.7, 0.2
#: Vias that touch are told apart by a valley this deep, as a share of their height.
VALLEY = 0.08
#: Outlines are traced on a smoothed scan where noise is more than this share of the contrast.
QUIET = 0.04
#: A lone blob is round if it strays from its circle by this share of the radius (root mean
#: square). A square strays by 0.11. Among round blobs of its own size, a rough one passes too.
ROUND, ROUGH = 0.07, 0.2

NONE = np.empty((0, 3))


def bright_vias(relief: Field, width: float, noise: float) -> Floats:
    """Rows of x, y, radius for the round spots that are brighter than the wire."""
    if noise > QUIET:
        relief = blur(relief, min(noise / QUIET * 0.5, width / 6))
    # At this scale a ring merges into one spot, while the two vias of a pair stay apart.
    excess = blur(np.maximum(relief, 1), width / 4)
    centres = _peaks(excess, 1 + RISE)
    if not len(centres):
        return NONE
    reach = np.full(len(centres), LARGEST * width)
    tops = sample(excess, centres).astype(np.float64)
    dip = VALLEY * tops + 0.05 + noise
    for _ in range(2):
        inner = sample(relief, centres[:, None] + 0.25 * width * HEADINGS).mean(axis=1)
        tops = np.maximum(tops, inner)
        circles = fit(centres, trace(relief, centres, (tops[:, None] + 1) / 2, reach, dip), 0.3)
        centres = circles.centres
    keep = (_agreeing(circles) >= AGREEING) & (circles.radii >= SMALLEST * width)
    keep &= circles.radii <= LARGEST * width
    keep &= np.isinf(circles.misses).sum(axis=1) <= 1
    rises = sample(excess, centres) - 1
    keep &= rises * (circles.radii / width) ** 2 >= BULK
    if not keep.any():
        return NONE
    keep &= rises >= DIMMEST * np.sort(rises[keep])[-1 - np.count_nonzero(keep) // 10]
    centres, radii, tops = centres[keep], circles.radii[keep], tops[keep]
    # The edge proper is halfway down to whatever lies beyond it: wire, or ground.
    beyond = sample(relief, centres[:, None] + 1.7 * radii[:, None, None] * HEADINGS)
    levels = (tops[:, None] + np.clip(beyond, 0, 1)) / 2
    lengths = trace(relief, centres, levels, 2 * radii, dip[keep])
    ended = np.isfinite(lengths)
    radii = (np.where(ended, lengths, 0).sum(axis=1) + radii) / (ended.sum(axis=1) + 1)
    return _distinct(np.column_stack([centres, radii])[np.argsort(-tops)], relief.shape)


def _peaks(image: Field, least: float) -> Floats:
    """Rows of x, y for the local maxima above a level."""
    padded = np.full((image.shape[0] + 2, image.shape[1] + 2), -np.inf, np.float32)
    padded[1:-1, 1:-1] = image
    values, row = padded.reshape(-1), padded.shape[1]
    places = np.flatnonzero(values > least)
    for step in (1, row, row - 1, row + 1):
        here = values[places]
        places = places[(here >= values[places + step]) & (here > values[places - step])]
    return np.column_stack([places % row, places // row]) - 0.5


def _agreeing(circles: Circles) -> Floats:
    """The share of each outline that follows its circle, of the part within the frame."""
    seen = np.count_nonzero(~np.isnan(circles.misses), axis=1)
    return np.count_nonzero(circles.misses < TOLERANCE, axis=1) / np.maximum(
        seen, len(HEADINGS) / 2
    )


def _distinct(vias: Floats, shape: tuple[int, ...]) -> Floats:
    """Without those centred within an earlier one, in reading order."""
    taken = np.zeros(shape, np.bool_)
    kept = []
    for index, (x, y, radius) in enumerate(vias.tolist()):
        i, j = min(max(int(x), 0), shape[1] - 1), min(max(int(y), 0), shape[0] - 1)
        if not taken[j, i]:
            half = int(0.8 * radius)
            taken[max(j - half, 0) : j + half + 1, max(i - half, 0) : i + half + 1] = True
            kept.append(index)
    return vias[kept]


def lone_vias(relief: Field, blobs: Blobs, known: Floats) -> Floats:
    """Rows of x, y, radius for the round components that hold none of the `known` vias."""
    sizes, cut = blobs.sizes, blobs.cut.any(axis=1)
    longer = sizes.max(axis=1)
    chosen = ((longer < 1.6 * sizes.min(axis=1)) | cut) & (longer < min(relief.shape))
    if not chosen.any():
        return NONE
    chosen &= blobs.highest(discs(known, relief.shape), chosen) < 1
    centres, boxes, sides = blobs.centres[chosen], blobs.boxes[chosen], blobs.cut[chosen]
    cut, longer = cut[chosen], longer[chosen]
    reach = longer.astype(np.float64)
    circles = fit(centres, trace(relief, centres, np.array(0.5), reach, reach + np.inf), 0.5)
    seen = ~np.isnan(circles.misses)
    stray = np.sqrt((np.where(seen, circles.misses, 0) ** 2).sum(1) / np.maximum(seen.sum(1), 1))
    # The rays may all have ended on a round part of something larger.
    filled = np.abs(longer / (2 * circles.radii) - 1) < ROUGH
    # A line's round end that pokes into the frame has less than this much of a circle.
    is_round = filled & (stray < ROUND) & (seen.mean(axis=1) > 0.7)
    vias = np.column_stack([circles.centres, circles.radii])
    if 2 * np.count_nonzero(is_round & ~cut) > np.count_nonzero(~blobs.cut.any(axis=1)):
        # An array of contacts: its rough members count too, and those that the frame cuts.
        radius = np.median(circles.radii[is_round])
        is_round |= ~cut & (stray < ROUGH) & (longer < 3 * radius)
        slivers = cut & ~is_round & (longer < 3 * radius)
        low, high = boxes[:, :2] + radius, boxes[:, 2:] - radius
        placed = np.where(sides[:, :2], high, np.where(sides[:, 2:], low, (low + high) / 2))
        vias[slivers, :2], vias[slivers, 2] = placed[slivers], radius
        is_round |= slivers
    return vias[is_round]


def discs(vias: Floats, shape: tuple[int, ...]) -> Mask:
    """The pixels that these vias set, as a program would draw them."""
    image = np.zeros(shape, np.uint8)
    paint(image, np.empty((0, 4), np.int64), np.rint(vias * UNIT).astype(np.int64), 0, 0)
    return image > 0
