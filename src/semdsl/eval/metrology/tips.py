"""Line ends, and the gaps between those that face each other."""

from typing import NamedTuple

import numpy as np

from semdsl.compiler.geometry import Integers
from semdsl.compiler.raster import Pixels
from semdsl.compiler.spatial import index, touching
from semdsl.fit.edges import Floats, Probes, Relief, clearance, find_exposed_edges, points
from semdsl.fit.straights import Straights, tip_probes

#: Ends further apart than this many line widths do not make a gap worth a name.
LONGEST_GAP = 8


class Tips(NamedTuple):
    """The wire ends that show in an image."""

    straight: Integers
    probes: Probes
    found: Floats


def find_tips(pieces: Straights, relief: Relief, drawn: Pixels) -> Tips:
    """Ends that are buried in another shape, or lie off the canvas, are left out."""
    rows, probes = tip_probes(pieces)
    found = find_exposed_edges(relief, drawn, probes, np.zeros_like(rows))
    seen = np.isfinite(found)
    return Tips(rows[seen], probes.only(seen), found[seen])


def tip_gaps(pieces: Straights, tips: Tips, drawn: Pixels) -> tuple[Floats, Floats]:
    """The middle of each gap on the canvas, and its length."""
    upright, start, stop, position, outward, _ = tips.probes
    limit = LONGEST_GAP * pieces.width[tips.straight]
    clear = clearance(drawn, tips.probes, np.zeros_like(start), limit)
    # Another end faces this one if it is the first thing in the way.
    blocked = np.rint(position + outward * clear).astype(np.int64)
    here = np.rint(position).astype(np.int64)
    first, second = touching(
        np.column_stack([start, blocked - 1, stop, blocked + 1]),
        index(np.column_stack([start, here, stop, here])),
    )
    facing = (upright[first] == upright[second]) & (outward[first] > outward[second])
    facing &= position[first] < position[second]
    first, second = first[facing], second[facing]
    lane = pieces.lane[tips.straight]
    middles = (tips.found[first] + tips.found[second]) / 2, (lane[first] + lane[second]) / 2
    return points(upright[first], *middles), tips.found[second] - tips.found[first]
