"""A program's wires as straight pieces, and the edges that an image shows along them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from semdsl.compiler.geometry import Integers
from semdsl.compiler.raster import Pixels
from semdsl.dsl.nodes import Wire
from semdsl.fit.edges import Flags, Floats, Probes, Relief, find_exposed_edges, reach_for

BODY, START_CAP, END_CAP = range(3)

#: A corner rounds an edge for up to half a line width, and blur carries it this many pixels on.
CORNER_BLUR = 2
#: A line end is round, so its place is read on this share of its width, in the middle.
TIP_SHARE = 1 / 3


@dataclass(frozen=True, eq=False)
class Straights:
    """Stretches of centre line with one direction and one width, in order along each wire.

    A wire's coordinates are numbered: its x, its y, then the one that each move arrives at.
    """

    wire: Integers
    part: Integers  #: BODY, START_CAP or END_CAP
    coordinate: Integers  #: the number of the coordinate that is its lane, over all wires
    upright: Flags
    lane: Floats
    width: Floats
    begin: Floats  #: along the lane, in the wire's direction
    end: Floats


class Samples(NamedTuple):
    """The two edges of straights, at intervals along them. NaN where one does not show."""

    straight: Integers
    start: Integers  #: the first pixel along the lane that was averaged
    stop: Integers
    low: Floats
    high: Floats


def straights(wires: Sequence[Wire]) -> Straights:
    """Cut wires at their turns and at the shoulders of their caps."""
    rows = []
    count = 0
    for number, wire in enumerate(wires):
        point, coordinates = [float(wire.x), float(wire.y)], [count, count + 1]
        count += 2
        total = sum(abs(float(move.length)) for move in wire.moves)
        head, tail = (
            float(cap.length) if cap.width > wire.width else 0.0
            for cap in (wire.start_cap, wire.end_cap)
        )
        if wire.start_cap.width >= wire.end_cap.width:  # Where caps overlap, the wider shows.
            tail = min(tail, total - head)
        else:
            head = min(head, total - tail)
        parts = (
            (START_CAP, wire.start_cap.width, 0.0, head),
            (BODY, wire.width, head, total - tail),
            (END_CAP, wire.end_cap.width, total - tail, total),
        )
        walked = 0.0
        for axis, length in wire.moves:
            if not length:
                continue
            along, size, sign = int(axis == "V"), abs(float(length)), 1 if length > 0 else -1
            for part, width, first, last in parts:
                near, far = max(first - walked, 0), min(last - walked, size)
                if near < far:
                    lane = coordinates[1 - along], along, point[1 - along], float(width)
                    ends = point[along] + sign * near, point[along] + sign * far
                    rows.append((number, part, *lane, *ends))
            point[along] += sign * size
            coordinates[along], count, walked = count, count + 1, walked + size
    table = np.array(rows, np.float64).reshape(-1, 8).T.copy()
    wire_numbers, kinds, lanes = table[:3].astype(np.int64)
    return Straights(wire_numbers, kinds, lanes, table[3] > 0, *table[4:])


def corner_margin(width: Floats) -> Floats:
    """How far along an edge a corner disturbs it."""
    return width / 2 + CORNER_BLUR


def sample_sides(
    pieces: Straights, relief: Relief, drawn: Pixels, sampling: int, margin: Floats
) -> Samples:
    """Both edges of every straight, each `sampling` pixels, staying `margin` from any corner.

    Samples lie on one grid for the whole image, so those of neighbouring lines face each other.
    """
    extent = np.where(pieces.upright, *relief.shape)
    first = np.ceil(np.minimum(pieces.begin, pieces.end) + margin - 0.5).clip(0, extent)
    last = np.ceil(np.maximum(pieces.begin, pieces.end) - margin - 0.5).clip(0, extent)
    begin, end = first.astype(np.int64), last.astype(np.int64)
    counts = np.where(begin < end, (end - 1) // sampling - begin // sampling + 1, 0)
    piece = np.repeat(np.arange(len(counts)), counts)
    cell = np.arange(len(piece)) + (begin // sampling - np.cumsum(counts) + counts)[piece]
    start = np.maximum(cell * sampling, begin[piece])
    stop = np.minimum((cell + 1) * sampling, end[piece])
    upright, lane, width = pieces.upright[piece], pieces.lane[piece], pieces.width[piece]
    reach, around = reach_for(width), margin[piece].astype(np.int64)
    low, high = (
        find_exposed_edges(
            relief,
            drawn,
            Probes(upright, start, stop, lane + side * width / 2, np.full_like(start, side), reach),
            around,
        )
        for side in (-1, 1)
    )
    return Samples(piece, start, stop, low, high)


def end_pieces(pieces: Straights) -> tuple[Integers, Integers]:
    """The first straight of each wire that has any, and the last."""
    changes = np.flatnonzero(np.diff(pieces.wire, prepend=-1, append=-1))
    return changes[:-1], changes[1:] - 1


def across_probes(
    pieces: Straights, rows: Integers, offset: Floats, span: Floats, *, at_end: bool
) -> Probes:
    """Probes for an edge across the beginning or end of straights, `offset` from the lane."""
    begin, end = pieces.begin[rows], pieces.end[rows]
    forward = np.where(end > begin, 1, -1)
    middle, half = pieces.lane[rows] + offset, np.maximum(span, 1) / 2
    start, stop = (np.ceil(middle + side * half - 0.5).astype(np.int64) for side in (-1, 1))
    position, outward = (end, forward) if at_end else (begin, -forward)
    return Probes(
        ~pieces.upright[rows], start, stop, position, outward, reach_for(pieces.width[rows])
    )


def tip_probes(pieces: Straights) -> tuple[Integers, Probes]:
    """Probes for the starts of wires and then for their ends, after the straight of each."""
    ends = end_pieces(pieces)
    both = [
        across_probes(
            pieces, rows, np.zeros(len(rows)), TIP_SHARE * pieces.width[rows], at_end=at_end
        )
        for rows, at_end in zip(ends, (False, True), strict=True)
    ]
    return np.concatenate(ends), Probes(*map(np.concatenate, zip(*both, strict=True)))
