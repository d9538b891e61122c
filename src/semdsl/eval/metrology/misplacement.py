"""Edge placement error: how far each measured edge lies outside the reference's."""

from dataclasses import dataclass

import numpy as np

from semdsl.compiler.geometry import Integers
from semdsl.compiler.spatial import index, touching
from semdsl.eval.align import Alignment
from semdsl.eval.metrology.lines import group_means
from semdsl.eval.metrology.results import Table
from semdsl.eval.metrology.tips import Tips
from semdsl.eval.scene import Scene
from semdsl.fit.edges import Floats, Probes, find_circles, find_edges, points, reach_for
from semdsl.fit.placement import Placement
from semdsl.fit.straights import Samples, Straights


@dataclass(frozen=True, eq=False)
class Comparison:
    """A reference, and the way to it from a program's canvas."""

    reference: Scene
    alignment: Alignment
    placement: Placement

    def _carried(self, places: Floats) -> Floats:
        in_scan = self.placement.to_frame(places) - self.placement.crop[:2]
        return self.alignment.to_reference(in_scan)

    def _errors(self, edges: Probes) -> Floats:
        """For edges measured on the canvas, the distance out from the reference's."""
        known = np.isfinite(edges.position)
        upright, start, stop, position, outward, reach = edges.only(known)
        carried = self._carried(points(upright, position, (start + stop) / 2))
        across, along = points(upright, *carried.T).T.copy()
        first = np.rint(along - (stop - start) / 2).astype(np.int64)
        probes = Probes(upright, first, first + stop - start, across, outward, reach)
        errors = np.full(len(known), np.nan)
        errors[known] = (across - find_edges(self.reference.relief, probes)) * outward
        return errors

    def of_wires(self, pieces: Straights, samples: Samples, tips: Tips, wires: int) -> Table:
        """The mean over each wire's sides, the side that is furthest out or in, and its ends."""
        piece, start, stop = samples[:3]
        upright, reach = pieces.upright[piece], reach_for(pieces.width[piece])
        sides = [
            self._errors(Probes(upright, start, stop, edge, np.full_like(start, side), reach))
            for side, edge in ((-1, samples.low), (1, samples.high))
        ]
        worst = np.full(wires, np.nan)
        for errors in sides:
            means = group_means(piece, errors, len(pieces.wire), stop - start)
            np.fmax.at(worst, pieces.wire, abs(means))
        wire, lengths = np.tile(pieces.wire[piece], 2), np.tile(stop - start, 2)
        ends = self._errors(tips.probes._replace(position=tips.found))
        return {
            "epe": group_means(wire, np.concatenate(sides), wires, lengths),
            "epe_worst": worst,
            "epe_tip": group_means(pieces.wire[tips.straight], ends, wires),
        }

    def of_vias(self, circles: Floats, floors: Floats) -> Table:
        """How far each via's edge lies outside the reference's, and its centre from that one's."""
        known = np.isfinite(circles[:, 2])
        ours = np.column_stack([self._carried(circles[known, :2]), circles[known, 2]])
        theirs = find_circles(self.reference.relief, ours, floors[known])
        if self.reference.grey is None:  # A drawing shows no via on a wire, but it may list them.
            listed = self.reference.vias
            rows, matches = touching(
                _box(ours[:, :2], 0), index(_box(listed[:, :2], listed[:, 2:]))
            )
            theirs[rows] = listed[matches]
        errors = np.full_like(circles, np.nan)
        errors[known] = ours - theirs
        return {"epe": errors[:, 2], "offset": np.hypot(errors[:, 0], errors[:, 1])}


def _box(centres: Floats, radii: Floats | float) -> Integers:
    return np.rint(np.hstack([centres - radii, centres + radii])).astype(np.int64)
