"""Vias as rows of x, y, radius: reading them off a label mask, and pairing two sets."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from semdsl.eval.electrical import MARGIN
from semdsl.imaging.components import label

Discs: TypeAlias = NDArray[np.float64]

#: In a blob of discs that touch, a peak of depth is a disc of its own if it is at least this share
#: of the deepest, and lies this share of a radius away from each deeper one.
_SMALLEST_PEAK, _NEAREST_PEAK = 0.5, 0.8


class ViaPairs(NamedTuple):
    """How many vias were paired, of how many on each side."""

    paired: int
    predicted: int
    true: int

    @property
    def f1(self) -> float:
        """1 where neither side has any."""
        total = self.predicted + self.true
        return 2 * self.paired / total if total else 1.0


def pair_vias(predicted: Discs, truth: Discs, shape: tuple[int, ...]) -> ViaPairs:
    """The largest one-to-one pairing of predicted centres with true discs that hold them."""
    predicted, truth = _past_margin(predicted, shape), _past_margin(truth, shape)
    if not (len(predicted) and len(truth)):
        return ViaPairs(0, len(predicted), len(truth))
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching
    from scipy.spatial import KDTree

    # The rim counts as inside, whichever way its decimals were rounded.
    inside = KDTree(predicted[:, :2]).query_ball_point(truth[:, :2], truth[:, 2] + 1e-9)
    firsts = np.cumsum([0, *map(len, inside)], dtype=np.int32)
    links = np.concatenate(inside).astype(np.int32)
    graph = csr_array((np.ones(len(links)), links, firsts), shape=(len(truth), len(predicted)))
    return ViaPairs(int((maximum_bipartite_matching(graph) >= 0).sum()), len(predicted), len(truth))


def discs_in(mask: NDArray[np.bool_]) -> Discs:
    """The vias that a mask shows as filled discs, which may overlap or be cut by the frame."""
    from scipy import ndimage

    labels, _ = label(mask)
    found: list[tuple[float, float, float]] = []
    for number, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        top, left = max(rows.start - 1, 0), max(columns.start - 1, 0)
        blob = labels[top : rows.stop + 1, left : columns.stop + 1] == number
        discs = _peaks(blob)
        whole = not (blob[0].any() or blob[-1].any() or blob[:, 0].any() or blob[:, -1].any())
        if len(discs) == 1 and whole:
            y, x = np.nonzero(blob)
            discs = [(float(x.mean()), float(y.mean()), math.sqrt(len(x) / math.pi))]
        found += [(left + x + 0.5, top + y + 0.5, radius) for x, y, radius in discs]
    return np.array(found, np.float64).reshape(-1, 3)


def _peaks(blob: NDArray[np.bool_]) -> list[tuple[float, float, float]]:
    from scipy import ndimage

    depth = ndimage.distance_transform_edt(blob)
    peaks = (depth == ndimage.maximum_filter(depth, 3)) & (depth >= _SMALLEST_PEAK * depth.max())
    rows, columns = np.nonzero(peaks)
    discs: list[tuple[float, float, float]] = []
    for k in np.argsort(-depth[peaks], kind="stable"):
        x, y = int(columns[k]), int(rows[k])
        if all(math.hypot(x - u, y - v) > max(_NEAREST_PEAK * r, 1.5) for u, v, r in discs):
            discs.append((x, y, float(depth[y, x])))
    return discs


def _past_margin(discs: Discs, shape: tuple[int, ...]) -> Discs:
    x, y = discs[:, 0], discs[:, 1]
    return discs[
        (x >= MARGIN) & (x <= shape[1] - MARGIN) & (y >= MARGIN) & (y <= shape[0] - MARGIN)
    ]
