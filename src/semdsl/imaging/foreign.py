"""Particles and fibres, where brightness and shape plainly show that they are no pattern."""

import numpy as np

from semdsl.imaging.blobs import Blobs
from semdsl.imaging.circles import Floats, sample
from semdsl.imaging.components import label, runs
from semdsl.imaging.filters import Field, Mask, blur
from semdsl.imaging.survey import Survey, rectilinearity
from semdsl.imaging.vias import discs

#: A field with less conductor than this, and no edges along the axes, may hold only litter:
BARE = 0.04
#: fibres, which fill less than this share of their bounding boxes,
STRINGY = 0.4
#: or a few specks (this share of the field) that add less than this share to the ground's level.
FEW, FAINT = 0.005, 0.35

#: Part of a particle is this high, in wire heights, over this many line widths squared.
BRIGHT, LEAST_AREA = 1.55, 0.6
#: Vias, alone or in rows, and bright wires match their mirror images at least this well,
SYMMETRY = 0.87
#: and the vias found cover at least this much of a cluster of them.
EXPLAINED = 0.95
#: Where vias stand this high, brightness cannot tell a particle from a cluster of them.
DAZZLING = 2.5
#: Bright matter that makes up more than this share of the conductor is part of the pattern.
EXCEPTIONAL = 0.15
#: So is a lump whose edges follow the axes to this degree, where boxes score 1.
BOXY = 0.5
#: A particle is followed this many line widths from its bright part.
REACH = 8
#: A wire keeps its level to within this many wire heights, for this many line widths.
STEADY, STRAIGHT = 0.25, 3


def is_litter(found: Survey, blobs: Blobs, greys: tuple[float, float]) -> bool:
    """Whether all that stands out in a scan is fibres or faint specks on bare ground.

    `greys` are the levels of the ground and of what stands out, as displayed.
    """
    fill = blobs.area.sum() / (blobs.shape[0] * blobs.shape[1])
    if not 0 < fill < BARE:
        return False
    stringy = blobs.area[blobs.area < STRINGY * blobs.sizes.prod(axis=1)].sum()
    faint = fill < FEW and abs(greys[1] - greys[0]) < FAINT * greys[0]
    if not faint and stringy < blobs.area.sum() / 2:
        return False
    left, top, right, bottom = blobs.boxes[blobs.area.argmax()] // found.view.shrink
    largest = found.view.image[max(top - 3, 0) : bottom + 4, max(left - 3, 0) : right + 4]
    return rectilinearity(largest, found.view.noise) < BOXY


def particles(relief: Field, width: float, vias: Floats) -> Mask | None:
    """The pixels under bright, irregular lumps; None if there are none."""
    bright = relief > BRIGHT
    blobs = Blobs(bright)
    suspect = blobs.area >= LEAST_AREA * width**2
    if not suspect.any():
        return None
    places, owners = blobs.pixels(suspect)
    covered = discs(vias * (1, 1, 1.15), relief.shape).reshape(-1)[places]
    shares = np.bincount(owners, covered, blobs.count) / blobs.area
    suspect &= shares < EXPLAINED
    if np.count_nonzero(sample(relief, vias[:, :2]) > DAZZLING) > 1:
        return None
    if blobs.area[suspect].sum() > EXCEPTIONAL * np.count_nonzero(relief > 0.5):
        return None
    found = np.zeros_like(bright)
    for left, top, right, bottom in blobs.boxes[suspect]:
        core = bright[top:bottom, left:right]
        mirrored = max(np.count_nonzero(core & np.flip(core, axis)) for axis in (0, 1))
        if mirrored > SYMMETRY * np.count_nonzero(core) or found[top:bottom, left:right].all():
            continue
        reach = round(REACH * width)
        y, x = max(top - reach, 0), max(left - reach, 0)
        around = np.s_[y : bottom + reach, x : right + reach]
        seed = np.zeros_like(bright[around])
        seed[top - y : bottom - y, left - x : right - x] = core
        found[around] |= _lump(np.ascontiguousarray(relief[around]), seed, width)
    return found if found.any() else None


def _lump(relief: Field, seed: Mask, width: float) -> Mask:
    """The conductor that hangs together with the seed and is no straight wire, made convex."""
    length = round(STRAIGHT * width)
    straight = _steady(relief, length) | _steady(relief.T, length).T
    pieces, _ = label(((relief > 0.5) & ~straight) | seed)
    lump = np.isin(pieces, pieces[seed])
    if lump.sum() > (REACH * width) ** 2:
        return np.zeros_like(seed)  # Wires too rough to look straight have been taken in.
    outline = blur(lump.astype(np.float32), 1)
    if rectilinearity(relief * outline, 0.02) > BOXY:
        return np.zeros_like(seed)
    spans = [
        np.logical_or.accumulate(lump, axis)
        & np.flip(np.logical_or.accumulate(np.flip(lump, axis), axis), axis)
        for axis in (0, 1)
    ]
    return blur((spans[0] | spans[1]).astype(np.float32), 1) > 0.15


def _steady(relief: Field, length: int) -> Mask:
    """The pixels in stretches of a row, this long, that keep one level."""
    if relief.shape[1] < length:
        return np.zeros(relief.shape, np.bool_)
    # Stretches double in length at each step, and the last step makes up the rest.
    steps = [min(1 << k, length - (1 << k)) for k in range((length - 1).bit_length())]
    low = high = relief
    for step in steps:
        low = np.minimum(low[:, step:], low[:, :-step])
        high = np.maximum(high[:, step:], high[:, :-step])
    steady = np.zeros(relief.shape, np.bool_)
    steady[:, : low.shape[1]] = high - low < STEADY
    for step in steps:
        steady[:, step:] |= steady[:, :-step].copy()
    return steady


def uncover(mask: Mask, foreign: Mask, width: float) -> Mask:
    """The mask without its foreign matter, and with the wires that run in and out beneath it."""
    seen = mask & ~foreign
    length = round(1.5 * width)
    for known, hidden, lines in ((mask, foreign, seen), (mask.T, foreign.T, seen.T)):
        covered = runs(hidden)
        for row, (start, stop) in zip(covered.rows, covered.spans, strict=True):
            before, after = known[row, max(start - length, 0) : start], known[row, stop:][:length]
            if before.all() and after.all() and max(len(before), len(after)) == length:
                lines[row, start:stop] = True
    return seen
