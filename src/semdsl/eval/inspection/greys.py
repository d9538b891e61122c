"""Particles, spots and missing vias: marks that the scan and its reference do not share."""

import math

import numpy as np

from semdsl.eval.inspection.findings import Finding, Kind, window
from semdsl.eval.inspection.marks import Marks, via_marks
from semdsl.eval.inspection.pair import Pair
from semdsl.fit.plateaus import HALO
from semdsl.fit.resampling import displaced, smooth
from semdsl.imaging.blobs import Blobs
from semdsl.imaging.filters import Field, noise_of
from semdsl.imaging.vias import discs

#: Spots are sought at these sigmas: in pixels, and in line widths.
FINE, COARSE = 1.5, 0.2
#: Normal noise passes this many sigmas once in 10^9 pixels.
SIGMAS = 6.0
#: No spot is fainter than this share of the wiring's contrast, however quiet the image.
FAINTEST = 0.2
#: The scan's own mark must make up this share of a difference.
OWN_SHARE = 0.5
#: Vias vary. One is missing if it has lost this share of its mark.
LOST_SHARE = 0.65
#: An edge's place is known to within this many pixels, so a slope accounts for that much.
SLIP = 1.0
#: A reference image is bent to the scan's roughness in this many rounds, smoothly over this
#: many pixels. A slope whose square is under this share of the mean is no edge.
BENDINGS, PLIANCY, GENTLEST_EDGE = 2, 3.0, 0.3
#: A bright spot of this share of the contrast is a particle.
PARTICLE = 0.5
#: A spot extends down to this share of its threshold.
EXTENT = 0.6
#: Even a single pixel is smoothed to this many. Less is the corner of something else.
SMALLEST_SPOT = -2 * math.pi * FINE**2 * math.log(EXTENT)
#: Patches of charging are at least this many times as broad as the finest spot.
PATCH = 4
#: A blurred mask is above this within two sigmas of itself.
NEARBY = 0.02


def grey_changes(pair: Pair) -> list[Finding]:
    """Spots in the scan. There are none in an image of two values."""
    scan, reference, inside = pair.scan, pair.reference, pair.inside
    if scan.grey is None:
        return []
    ours = Marks(smooth(scan.grey, FINE), pair)
    around, flat, marks = ours.around, ours.flat, ours.marks
    contrast = abs(ours.wire - ours.ground)
    if reference.grey is None:
        difference = marks - via_marks(marks, reference.vias, inside)
    else:
        difference = _less_reference(smooth(reference.grey, FINE), ours, pair)
    slip = SLIP * np.minimum(_slope(flat), _slope(flat - difference))
    # An odd outline has odd greys of its own: a neck is dim, and a spur is all rim.
    odd = abs(pair.departure) > abs(pair.bias) + pair.tolerance / 2
    odd = smooth(odd.astype(np.float32), FINE + pair.tolerance / 2) > NEARBY
    odd &= flat < ours.brightest + PARTICLE * (ours.brightest - min(ours.ground, ours.wire))
    difference *= inside & ~odd
    # Even against a copy of itself, a scan is allowed the noise of a fresh one.
    noise = noise_of(flat, 5)
    # Charging leaves bands and patches. They are broad and, unlike a large defect, faint.
    difference -= smooth(difference.clip(-SIGMAS / 2 * noise, SIGMAS / 2 * noise), PATCH * FINE)
    their_vias = discs(reference.vias, flat.shape)
    strength = np.zeros_like(flat)
    for sigma in [0, COARSE * pair.width][: 1 + (COARSE * pair.width > FINE)]:
        change, mark = (smooth(part, sigma) if sigma else part for part in (difference, marks))
        chance = np.maximum(around.usual(change)[1], noise * FINE / math.hypot(FINE, sigma))
        limit = np.maximum(SIGMAS * chance, FAINTEST * contrast).take(around.classes) + slip
        # Short of a missing via, the scan must be the odd one: the reference has flaws too.
        ours_is_odd = mark * change > OWN_SHARE * change * change
        lacks_via = their_vias & (abs(change) > LOST_SHARE * abs(mark - change))
        np.maximum(strength, abs(change) / limit * (ours_is_odd | lacks_via), out=strength)
    return _spots(strength, difference, contrast, pair)


def _slope(image: Field) -> Field:
    """The steepness in grey levels a pixel, spread a little so that a ridge has it too."""
    down, along = np.gradient(image)
    return smooth(np.sqrt(down * down + along * along), FINE)


def _less_reference(theirs: Field, ours: Marks, pair: Pair) -> Field:
    """The scan less the reference, once that has the scan's gain, shading and roughness."""
    flat = ours.flat
    ground, wire = ours.levels(theirs, pair.reference.mask)
    if ground != wire and ours.ground != ours.wire:
        theirs = theirs * ((ours.wire - ours.ground) / (wire - ground))
    difference = ours.split(flat - theirs)[0]
    difference -= np.median(ours.around.sample(difference))
    theirs = flat - difference
    # Each edge is drawn towards its twin. Without a slope in both images, nothing moves.
    down, along = np.gradient((flat + theirs) / 2)
    steepness = smooth(down**2 + along**2, PLIANCY)
    steepness += GENTLEST_EDGE * steepness.mean() + 1e-6
    moves = np.zeros((2, *flat.shape), np.float32)
    for _ in range(BENDINGS):
        for move, gradient in zip(moves, (along, down), strict=True):
            move += smooth(difference * gradient, PLIANCY) / steepness
        moves.clip(-pair.tolerance, pair.tolerance, out=moves)
        difference = flat - displaced(theirs, *moves)
    return difference - ours.around.usual(difference)[0].take(ours.around.classes)


def _spots(strength: Field, difference: Field, contrast: float, pair: Pair) -> list[Finding]:
    spots = Blobs(strength > EXTENT)
    real = spots.highest(strength, spots.area >= SMALLEST_SPOT) > 1
    if not real.any():
        return []
    darkest, brightest = spots.lowest(difference, real), spots.highest(difference, real)
    scan, reference, shape = pair.scan, pair.reference, strength.shape
    our_vias, their_vias = discs(scan.vias, shape), discs(reference.vias, shape)
    haloed = discs(scan.vias * (1, 1, HALO), shape) & discs(reference.vias * (1, 1, HALO), shape)
    # Near the frame, a wire that it cuts may be missing from an outline.
    framed = smooth(pair.inside.astype(np.float32), pair.width / 4) < 1 - NEARBY
    found = []
    for k in np.flatnonzero(real):
        peak = float(max(brightest[k], darkest[k], key=abs))
        place = int(spots.centres[k, 1]), int(spots.centres[k, 0])
        kind: Kind = "particle" if peak >= PARTICLE * contrast else "spot"
        foreign = scan.foreign is not None and scan.foreign[place]
        if their_vias[place] and not our_vias[place] and peak < 0:
            kind = "missing_via"
        elif haloed[place] and not foreign:
            continue
        doubtful = framed[place]
        if reference.grey is None and kind != "missing_via":
            # A drawing does not say how its conductor should look, nor which stains are usual.
            doubtful |= kind == "spot" or reference.mask[place]
        box = window(*spots.boxes[k])
        found.append(Finding(kind, box, bool(foreign or not doubtful), contrast=peak))
    return found
