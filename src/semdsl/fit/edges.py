"""Sub-pixel edges: where a relief (ground 0, wire 1) falls through half height.

A program says where to look. Refinement moves it to what is found, and metrology reports it.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.geometry import Integers
from semdsl.compiler.raster import Pixels
from semdsl.runtime.kernels import kernel

Relief: TypeAlias = NDArray[np.float32]
Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]

HALF_HEIGHT = 0.5
#: A fall this large between two pixels is an edge sharper than the pixels that sample it.
SHARP_FALL = 0.5
#: Such an edge goes on by at least this much beyond either pixel.
SHOULDER = 0.1
#: Rays cast from the middle of a via, and the step along them in pixels.
RAYS, RAY_STEP = 24, 0.5
_ANGLES = (np.arange(RAYS) + 0.5) * 2 * np.pi / RAYS
_RAY_X, _RAY_Y = np.cos(_ANGLES), np.sin(_ANGLES)


class Probes(NamedTuple):
    """Places to look for an edge, one per row. The pixels along each are averaged."""

    upright: Flags  #: the edge runs along y, so its position is an x
    start: Integers  #: the first pixel along the edge
    stop: Integers  #: the pixel after the last
    position: Floats  #: where the edge is expected
    outward: Integers  #: +1 if the ground lies at higher positions, else -1
    reach: Floats  #: how far to look either way

    def only(self, chosen: Flags) -> "Probes":
        """Some of the rows."""
        return Probes._make(column[chosen] for column in self)


def points(upright: Flags, across: Floats, along: Floats) -> Floats:
    """Rows of x, y for places given across and along lines."""
    return np.column_stack([np.where(upright, across, along), np.where(upright, along, across)])


def reach_for(width: Floats) -> Floats:
    """How far a feature's edge may lie from where it was drawn: never past the middle."""
    return np.minimum(width / 2, 3 + width / 8)


def find_edges(relief: Relief, probes: Probes, outside: Floats | None = None) -> Floats:
    """The position of each probe's edge, or NaN. `outside` shortens the reach over the ground."""
    found = np.empty(len(probes.start))
    outside = probes.reach if outside is None else np.minimum(outside, probes.reach)
    _find_edges(np.ascontiguousarray(relief, np.float32), *probes, outside, found)
    return found


def clearance(drawn: Pixels, probes: Probes, margin: Integers, limit: Floats) -> Floats:
    """The pixels of bare ground in front of each probe, widened by `margin`, up to `limit`."""
    clear = np.empty(len(probes.start))
    upright, start, stop, position, outward, _ = probes
    _clearance(drawn, upright, start - margin, stop + margin, position, outward, limit, clear)
    return clear


def find_exposed_edges(relief: Relief, drawn: Pixels, probes: Probes, margin: Integers) -> Floats:
    """The edges of a drawn program. NaN where another shape is against one, within `margin`."""
    clear = clearance(drawn, probes, margin, 2 * probes.reach + 1)
    return np.where(clear > 0, find_edges(relief, probes, clear / 2), np.nan)


def find_circles(relief: Relief, discs: Floats, floor: Floats | None = None) -> Floats:
    """The x, y and radius of the edge near each disc. NaN where under half of it shows.

    With `floor`, the edge is at half the disc's own height above that level.
    """
    circles = np.full((len(discs), 3), np.nan)
    relief = np.ascontiguousarray(relief, np.float32)
    floors = np.full(len(discs), np.nan) if floor is None else floor
    radii = np.empty((len(discs), RAYS))
    _find_rims(relief, np.ascontiguousarray(discs), reach_for(2 * discs[:, 2]), floors, radii)
    seen = np.isfinite(radii)
    enough = 2 * seen.sum(axis=1) > RAYS
    radii, seen = np.nan_to_num(radii[enough]), seen[enough]
    # A circle is linear in its centre and in r^2 - |centre|^2.
    terms = np.stack([2 * radii * _RAY_X, 2 * radii * _RAY_Y, seen], axis=1)
    solved = np.linalg.solve(terms @ terms.mT, terms @ radii[..., None] ** 2)[..., 0]
    circles[enough, :2] = discs[enough, :2] + solved[:, :2]
    circles[enough, 2] = np.sqrt(solved[:, 2] + (solved[:, :2] ** 2).sum(axis=1))
    return circles


@kernel
def _fall(profile: Floats, count: int) -> float:
    """Where the first `count` values fall through half height, as an index, or NaN.

    Noise makes several such places. The one that leaves most wire before it and most ground
    after it is taken: unlike the first or the nearest, it leans neither way.
    """
    best, most, excess = -1, -np.inf, 0.0
    for k in range(count - 1):
        if math.isfinite(profile[k]):
            excess += min(max(profile[k], 0.0), 1.0) - HALF_HEIGHT
        if profile[k] >= HALF_HEIGHT > profile[k + 1] and excess > most:
            best, most = k, excess
    if best < 0:
        return np.nan
    high, low = profile[best], profile[best + 1]
    if high - low >= SHARP_FALL and ((high == 1 and low >= 0) or (low == 0 and high <= 1)):
        return float(best + high + low - HALF_HEIGHT)  # An unblurred drawing: greys are areas.
    if high - low < SHARP_FALL:
        return float(best + (high - HALF_HEIGHT) / (high - low))
    # So steep an edge is far from straight between two pixels. It is an S, up to any rim's crest.
    top = max(1.0, high + SHOULDER, profile[max(best - 1, 0)])
    foot = min(0.0, low - SHOULDER, profile[min(best + 2, count - 1)])
    before, after = (high - foot) / (top - high), (low - foot) / (top - low)
    half = (HALF_HEIGHT - foot) / (top - HALF_HEIGHT)
    return best + math.log(before / half) / math.log(before / after)


@kernel
def _find_edges(
    relief: Relief,
    upright: Flags,
    start: Integers,
    stop: Integers,
    position: Floats,
    outward: Integers,
    inside: Floats,
    outside: Floats,
    found: Floats,
) -> None:
    profile = np.empty(max(relief.shape[0], relief.shape[1]))
    for n in range(len(found)):
        along, across = relief.shape if upright[n] else relief.shape[::-1]
        sign = outward[n]
        below, above = (inside[n], outside[n]) if sign > 0 else (outside[n], inside[n])
        low = max(math.floor(position[n] - below - 0.25), 0)
        high = min(math.ceil(position[n] + above + 0.25), across)
        first = low if sign > 0 else high - 1
        begin, end = max(start[n], 0), min(stop[n], along)
        count = high - low if begin < end else 0
        for k in range(count):
            total, at = 0.0, first + sign * k
            for t in range(begin, end):
                total += relief[t, at] if upright[n] else relief[at, t]
            profile[k] = total / (end - begin)
        found[n] = first + 0.5 + sign * _fall(profile, count)


@kernel
def _clearance(
    drawn: Pixels,
    upright: Flags,
    start: Integers,
    stop: Integers,
    position: Floats,
    outward: Integers,
    limit: Floats,
    clear: Floats,
) -> None:
    for n in range(len(clear)):
        along, across = drawn.shape if upright[n] else drawn.shape[::-1]
        at = math.ceil(position[n] - 0.5) - (outward[n] < 0)
        clear[n] = limit[n]
        steps = 0
        while steps < clear[n] and 0 <= at < across:
            for t in range(max(start[n], 0), min(stop[n], along)):
                if drawn[t, at] if upright[n] else drawn[at, t]:
                    clear[n] = steps
            steps, at = steps + 1, at + outward[n]


@kernel
def level_at(relief: Relief, x: float, y: float) -> float:
    """The value between pixel centres, interpolated linearly. NaN beyond the outermost."""
    x, y = x - 0.5, y - 0.5
    height, width = relief.shape
    if not (0 <= x <= width - 1 and 0 <= y <= height - 1):
        return np.nan
    i, j = int(x), int(y)
    right, down = min(i + 1, width - 1), min(j + 1, height - 1)
    top = relief[j, i] + (x - i) * (relief[j, right] - relief[j, i])
    bottom = relief[down, i] + (x - i) * (relief[down, right] - relief[down, i])
    return float(top + (y - j) * (bottom - top))


@kernel
def _find_rims(relief: Relief, discs: Floats, reach: Floats, floor: Floats, radii: Floats) -> None:
    for n in range(len(discs)):
        x, y, radius = discs[n, 0], discs[n, 1], discs[n, 2]
        count = int((radius + reach[n] + 1) / RAY_STEP) + 1
        profiles = np.empty((RAYS, count))
        inner = inner_count = peak = 0.0
        for k in range(count):
            total, seen, step = 0.0, 0, k * RAY_STEP
            for ray in range(RAYS):
                level = level_at(relief, x + step * _RAY_X[ray], y + step * _RAY_Y[ray])
                profiles[ray, k] = level
                if math.isfinite(level):
                    total, seen = total + level, seen + 1
            if step <= radius / 2:
                inner, inner_count = inner + (k + 1) * total, inner_count + (k + 1) * seen
            elif seen:
                peak = max(peak, total / seen)
        base, top = 0.0, 1.0
        if math.isfinite(floor[n]):
            # On bare ground a rim is glow, as on a wire. On a wire it may be all that shows.
            base, top = floor[n], max(inner / inner_count, peak if floor[n] > 0 else 1.0)
        skipped = int((radius - reach[n]) / RAY_STEP)
        for ray in range(RAYS):
            for k in range(skipped, count):
                profiles[ray, k - skipped] = (profiles[ray, k] - base) / (top - base)
            fall = _fall(profiles[ray], count - skipped if top > base else 0)
            radii[n, ray] = (skipped + fall) * RAY_STEP
