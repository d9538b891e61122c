"""Width, space, pitch and roughness, from the edges along a program's straights."""

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.geometry import Integers
from semdsl.compiler.raster import Pixels
from semdsl.eval.metrology.results import Table
from semdsl.fit.edges import Floats, Probes, clearance
from semdsl.fit.straights import BODY, Samples, Straights

#: Roughness is taken on stretches of at least this many readings.
LEAST_READINGS = 8
#: A line this many times as far off as the nearest is no neighbour: a track is empty between.
NEIGHBOURLY = 1.5


def group_means(
    groups: Integers,
    values: NDArray[np.number],
    count: int,
    weights: NDArray[np.number] | None = None,
) -> Floats:
    """The mean of each group's values, NaN apart. NaN for a group that has none."""
    known = np.isfinite(values)
    weights = known * (1.0 if weights is None else weights)
    totals = np.bincount(groups, np.where(known, values, 0) * weights, count)
    with np.errstate(invalid="ignore"):
        return totals / np.bincount(groups, weights, count)


def widths(pieces: Straights, samples: Samples, wires: int) -> Table:
    """Each wire's width, caps apart, and the length of line that it was read on."""
    wire, lengths = pieces.wire[samples.straight], samples.stop - samples.start
    width = np.where(pieces.part[samples.straight] == BODY, samples.high - samples.low, np.nan)
    return {
        "length": np.bincount(wire, lengths * np.isfinite(width), wires).astype(np.float64),
        "width": group_means(wire, width, wires, lengths),
    }


def roughness(pieces: Straights, samples: Samples, wires: int, sampling: int) -> Table:
    """Three sigmas of each edge about its own straight line, and of the width about its mean."""
    count = len(pieces.wire)
    whole = np.isfinite(samples.high - samples.low) & (samples.stop - samples.start == sampling)
    readings = np.bincount(samples.straight, whole, count)
    readings *= (readings >= LEAST_READINGS) & (pieces.part == BODY)
    used = whole & (readings > 0)[samples.straight]
    piece = samples.straight[used]

    def centred(values: NDArray[np.number]) -> Floats:
        chosen = values[used].astype(np.float64)
        return np.asarray(chosen - group_means(piece, chosen, count)[piece])

    def three_sigma(squares: Floats, fitted: int) -> Floats:
        freedom = np.bincount(pieces.wire, np.maximum(readings - fitted, 0), wires)
        with np.errstate(invalid="ignore"):
            return 3 * np.sqrt(np.bincount(pieces.wire[piece], squares, wires) / freedom)

    along, low, high = centred(samples.start), centred(samples.low), centred(samples.high)
    squares = np.zeros(len(piece))
    for edge in low, high:
        slope = group_means(piece, edge * along, count) / group_means(piece, along**2, count)
        squares += (edge - slope[piece] * along) ** 2 / 2
    return {
        "ler": three_sigma(squares, 2),
        "lwr": three_sigma((high - low) ** 2, 1),
        "roughness_length": group_means(pieces.wire, readings * sampling, wires, readings),
    }


def spacing(pieces: Straights, samples: Samples, wires: int, sampling: int, drawn: Pixels) -> Table:
    """Each wire's space and pitch to the parallel lines next to it."""
    before, after = _facing(pieces, samples, sampling, drawn)
    middle = (samples.low + samples.high) / 2
    space, pitch = samples.low[after] - samples.high[before], middle[after] - middle[before]
    # Each pair counts for both of its lines.
    piece = samples.straight[np.concatenate([before, after])]
    apart = np.tile(pieces.lane[samples.straight[after]] - pieces.lane[samples.straight[before]], 2)
    least = np.full(len(pieces.wire), np.inf)
    np.minimum.at(least, piece, apart)
    near = apart <= NEIGHBOURLY * least[piece]
    return {
        "space": group_means(pieces.wire[piece], np.tile(space, 2), wires, near * 1.0),
        "pitch": group_means(pieces.wire[piece], np.tile(pitch, 2), wires, near * 1.0),
    }


def _facing(
    pieces: Straights, samples: Samples, sampling: int, drawn: Pixels
) -> tuple[Integers, Integers]:
    """The pairs of samples of lines, not caps, with nothing but ground between them."""
    piece = samples.straight
    upright, lane, half = pieces.upright[piece], pieces.lane[piece], pieces.width[piece] / 2
    row = 2 * (samples.start // sampling) + upright
    order = np.lexsort((lane, row))
    before, after = order[:-1], order[1:]
    body = pieces.part[piece] == BODY
    paired = (row[before] == row[after]) & body[before] & body[after]
    paired &= np.isfinite(samples.low[after] - samples.high[before])
    before, after = before[paired], after[paired]
    edge = (lane + half)[before]
    gap = (lane - half)[after] - edge
    ahead = np.ones_like(before)
    probes = Probes(upright[before], samples.start[before], samples.stop[before], edge, ahead, gap)
    clear = (gap > 0) & (clearance(drawn, probes, 0 * ahead, gap) > gap - 1)
    return before[clear], after[clear]
