"""Vias: discs and rings brighter than the wire, and round blobs that stand alone."""

import numpy as np

from semdsl.compiler.geometry import UNIT
from semdsl.compiler.raster import paint
from semdsl.imaging.blobs import Blobs
from semdsl.imaging.circles import HEADINGS, RAYS, Circles, Floats, fit, sample, trace
from semdsl.imaging.filters import Field, Mask, blur

#: A via rises at least this far above the wire, as a share of the wire's own height, on average
#: over its middle. Rims and specks are brighter in places, but too thin or small for that.
RISE = 0.12
#: A ring is brighter than the wire by this share all the way round.
RING = 0.2
#: Its rise times its radius squared, in line widths, is at least this, or else it sits wholly
#: on the wire. Specks lie anywhere, and most on edges.
BULK = 0.05
#: A spot with less than this share of the rise of the scan's brighter vias is a speck too.
DIMMEST = 0.22
#: A via's radius, in line widths. Smaller spots are specks, and larger ones are pads.
SMALLEST, LARGEST = 0.2, 1.6
#: This share of its outline lies within this share of a radius of its circle. The rest may run
#: into a neighbouring via.
AGREEING, TOLERANCE = 0.7, 0.2
#: A spot that rises this far is a via even if the frame or other vias hide half its outline. A
#: dimmer one, which might be a bright patch of wire, must show this share of a whole circle.
PLAIN, DIM_AGREEING = 0.4, 0.8
#: Vias that touch are told apart by a waist this much dimmer, as a share of their rise.
WAIST = 0.02
#: Outlines are traced after smoothing by a pixel for each this much noise, in wire heights.
QUIET = 0.07
#: A lone blob is round if it strays from its circle by this share of the radius (root mean
#: square). A square strays by 0.11. Among round blobs of its own size, a rough one passes too.
ROUND, ROUGH = 0.07, 0.2

NONE = np.empty((0, 3))


def bright_vias(relief: Field, finer: Field, width: float, noise: float) -> Floats:
    """Rows of x, y, radius for the discs and rings that are brighter than the wire.

    `finer` is the same relief, or one with twice the pixels each way, where thin rings still show.
    """
    zoom = round(len(finer) / len(relief))
    sigma = min(max(noise / QUIET, 0.4), width / 5)
    spots = _spots(blur(relief, sigma), width, noise)
    rings = _rings(blur(finer, min(max(zoom * noise / QUIET, 0.4), width / 5)), zoom * width)
    return _distinct(np.concatenate([rings / zoom, spots]), relief.shape)


def _spots(relief: Field, width: float, noise: float) -> Floats:
    # At this scale a small ring merges into one spot, while the two vias of a pair stay apart.
    excess = blur(np.maximum(relief, 1), width / 4)
    centres = _peaks(excess, 1 + RISE)
    if not len(centres):
        return NONE
    reach = LARGEST * width
    rises = sample(excess, centres) - 1
    # The top is the brightest circle around the peak: a disc's middle, or a ring's rim.
    rounds = np.array([0.1, 0.25, 0.4])[:, None, None, None] * width * HEADINGS
    tops = sample(relief, centres[:, None] + rounds).mean(axis=2).max(axis=0)[:, None]
    for _ in range(2):
        lengths = trace(relief, centres, (tops + 1) / 2, reach)
        # A ray that passes through a waist is in the next via, and says nothing of this one.
        waists = trace(excess, centres, 0, reach, WAIST * rises + noise / 4)
        lengths[waists < lengths] = np.nan
        centres, radii, misses = fit(centres, lengths, 1.5 * TOLERANCE)
    seen = np.count_nonzero(~np.isnan(misses), axis=1)
    needed = np.where(rises > PLAIN, AGREEING * np.maximum(seen, RAYS / 2), DIM_AGREEING * RAYS)
    keep = np.count_nonzero(misses < TOLERANCE, axis=1) >= needed
    keep &= np.count_nonzero(np.isinf(misses), axis=1) <= 1
    keep &= (radii >= SMALLEST * width) & (radii <= reach)
    around = sample(relief, centres[:, None] + 1.4 * radii[:, None, None] * HEADINGS)
    enclosed = (around.min(axis=1) > 0.4) & (radii < width / 2)
    keep &= enclosed | (rises * radii**2 >= BULK * width**2)
    if not keep.any():
        return NONE
    keep &= rises >= DIMMEST * np.sort(rises[keep])[-1 - np.count_nonzero(keep) // 10]
    centres, radii, tops = centres[keep], radii[keep], tops[keep]
    # The edge proper is halfway down to whatever lies beyond it: wire, or ground.
    beyond = sample(relief, centres[:, None] + 1.7 * radii[:, None, None] * HEADINGS)
    lengths = trace(relief, centres, (tops + np.clip(beyond, 0, 1)) / 2, 1.5 * radii)
    return np.column_stack([centres, _mean_radius(lengths, radii)])[np.argsort(-tops[:, 0])]


def _rings(relief: Field, width: float) -> Floats:
    """Bright rims that close in a circle, too wide for their middles to be bright."""
    bright = relief > 1 + RING
    if not bright.any():
        return NONE
    holes = Blobs(~bright, diagonal=False)
    across = np.sqrt(holes.area * 4 / np.pi)
    chosen = (across > max(2 * SMALLEST * width, 3)) & (across < 2 * LARGEST * width)
    if not chosen.any():
        return NONE
    centres, across = holes.centres[chosen], across[chosen]
    inside = fit(centres, trace(-relief, centres, -1 - RING, across), 0.5)
    keep = _stray(inside) < ROUND
    keep &= ~np.isnan(inside.misses).any(axis=1)
    centres, radii = inside.centres[keep], inside.radii[keep]
    lengths = trace(relief, centres, 1 + RING / 2, radii + width / 2)
    return np.column_stack([centres, _mean_radius(lengths, radii)])


def _mean_radius(lengths: Floats, guess: Floats) -> Floats:
    """Of the rays that ended, with the guess counted as one more."""
    ended = np.isfinite(lengths)
    return np.asarray((np.where(ended, lengths, 0).sum(axis=1) + guess) / (ended.sum(axis=1) + 1))


def _stray(circles: Circles) -> Floats:
    """The root mean square of each outline's misses within the frame."""
    seen = ~np.isnan(circles.misses)
    squares = np.where(seen, circles.misses, 0) ** 2
    return np.asarray(np.sqrt(squares.sum(axis=1) / np.maximum(seen.sum(axis=1), 1)))


def _peaks(image: Field, least: float) -> Floats:
    """Rows of x, y for the local maxima above a level."""
    padded = np.full((image.shape[0] + 2, image.shape[1] + 2), -np.inf, np.float32)
    padded[1:-1, 1:-1] = image
    values, row = padded.reshape(-1), padded.shape[1]
    places = np.flatnonzero(values > least)
    for step in (1, row, row - 1, row + 1):
        here = values[places]
        places = places[(here >= values[places + step]) & (here > values[places - step])]
    return np.column_stack([places % row - 0.5, places // row - 0.5])


def _distinct(vias: Floats, shape: tuple[int, ...]) -> Floats:
    """Without those centred within an earlier one."""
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
    sizes, cut = blobs.sizes, blobs.cut.sum(axis=1) > 0
    longer = sizes.max(axis=1)
    chosen = (longer < np.where(cut, 8, 1.6) * sizes.min(axis=1)) & (longer < min(relief.shape))
    if len(known) and chosen.any():
        chosen &= blobs.highest(discs(known, relief.shape), chosen) < 1
    if not chosen.any():
        return NONE
    centres, boxes, sides = blobs.centres[chosen], blobs.boxes[chosen], blobs.cut[chosen]
    cut, longer = cut[chosen], longer[chosen]
    circles = fit(centres, trace(relief, centres, 0.5, longer), 0.5)
    seen, stray = ~np.isnan(circles.misses), _stray(circles)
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
    return vias.compress(is_round, axis=0)


def discs(vias: Floats, shape: tuple[int, ...]) -> Mask:
    """The pixels that these vias set, as a program would draw them."""
    image = np.zeros(shape, np.uint8)
    paint(image, np.empty((0, 4), np.int64), np.rint(vias * UNIT).astype(np.int64), 0, 0)
    return image > 0
