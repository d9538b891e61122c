"""How far a scan is rotated, and its mask with that undone."""

import math

import numpy as np
from numpy.typing import NDArray

from semdsl.fit.placement import Placement
from semdsl.imaging.components import label, runs
from semdsl.runtime.kernels import kernel

#: A little over the 5 degrees that are promised. More is taken for slanted wiring.
MAX_ANGLE = 5.5
#: Wires are followed across lines this many pixels apart, for at least `MIN_STEPS` of them and
#: `MIN_ASPECT` times their width.
STRIDE, MIN_STEPS, MIN_ASPECT = 8, 3, 2
#: From one line to the next an edge of the same wire moves by at most this many pixels.
JUMP = 2
#: Straightening must bring the average centre line this much nearer, in pixels. Below that,
#: it is worth more that the program lies on the image's own pixels.
WORTHWHILE = 0.6


def find_angle(mask: NDArray[np.bool_]) -> float:
    """The angle of the wiring as `Placement` counts it, or 0 if it does not matter."""
    tracks = []
    for sign, lines in ((1, mask.T[::STRIDE]), (-1, mask[::STRIDE])):
        found = runs(np.ascontiguousarray(lines))
        tracks.append(_follow(found.firsts, found.spans, lines.shape[1]) * (sign, 1))
    slopes, lengths = np.concatenate(tracks).T
    if not slopes.any():
        return 0.0
    order = np.argsort(slopes)
    weights = np.cumsum(lengths[order] ** 3)  # The variance of a slope falls with length cubed.
    slope = slopes[order[np.searchsorted(weights, weights[-1] / 2)]]
    # A level line through a sloping one is off by a quarter of its whole rise, on average.
    nearer = (np.abs(slopes) - np.abs(slopes - slope)) * lengths / 4
    angle = round(math.degrees(math.atan(slope)), 3)
    matters = np.average(nearer, weights=lengths) > WORTHWHILE and abs(angle) <= MAX_ANGLE
    return angle if matters else 0.0


def straighten_mask(mask: NDArray[np.bool_], placement: Placement) -> NDArray[np.bool_]:
    """The mask on the canvas and its margin. Resampling closes no gap between two nets."""
    nets = placement.straighten(label(mask)[0])
    _part_nets(nets)
    return np.asarray(nets > 0)


@kernel
def _part_nets(nets: NDArray[np.int32]) -> None:
    for j in range(nets.shape[0]):
        for i in range(nets.shape[1]):
            for dx, dy in ((-1, 0), (-1, -1), (0, -1), (1, -1)):
                if nets[j, i] and j + dy >= 0 and 0 <= i + dx < nets.shape[1]:
                    other = nets[j + dy, i + dx]
                    if other and other != nets[j, i]:
                        nets[j, i] = 0


@kernel
def _follow(firsts: NDArray[np.int64], spans: NDArray[np.int32], size: int) -> NDArray[np.float64]:
    """The slope and length of each straight stretch of wire that crosses the lines."""
    steps = np.zeros(len(spans), np.int64)
    sums = np.zeros((len(spans), 2))  # Of the stretch's middles, plain and times their step.
    for line in range(len(firsts) - 1):
        before = firsts[max(line - 1, 0)]
        for run in range(firsts[line], firsts[line + 1]):
            low, high = spans[run, 0], spans[run, 1]
            if low == 0 or high == size:
                continue
            while before < firsts[line] and spans[before, 0] < low - JUMP:
                before += 1
            if before < firsts[line] and (
                abs(spans[before, 0] - low) <= JUMP and abs(spans[before, 1] - high) <= JUMP
            ):
                steps[run], steps[before] = steps[before], 0
                sums[run, 0], sums[run, 1] = sums[before, 0], sums[before, 1]
                before += 1
            sums[run, 0] += (low + high) / 2
            sums[run, 1] += (low + high) / 2 * steps[run]
            steps[run] += 1
    tracks = np.empty((len(spans), 2))
    count = 0
    for run in range(len(spans)):
        n = steps[run]
        if n >= MIN_STEPS and n * STRIDE >= MIN_ASPECT * (spans[run, 1] - spans[run, 0]):
            slope = (sums[run, 1] - sums[run, 0] * (n - 1) / 2) * 12 / (n * (n * n - 1))
            tracks[count, 0], tracks[count, 1] = slope / STRIDE, n * STRIDE
            count += 1
    return tracks[:count]
