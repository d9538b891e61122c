"""Shorts, opens, and missing and spurious nets between two masks."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semdsl.imaging.components import Runs, runs

#: Pixels. What lies this near the frame is cut off by it, so it is not scored.
MARGIN = 8


class NetErrors(NamedTuple):
    """Counts over the nets that reach in past the margin."""

    shorts: int
    opens: int
    missing: int
    spurious: int
    true_nets: int


def net_errors(predicted: NDArray[np.bool_], truth: NDArray[np.bool_]) -> NetErrors:
    """Compare the 8-connected components of two masks of one size."""
    ours, theirs, shared = runs(predicted), runs(truth), runs(predicted & truth)
    our_scored, their_scored = _past_margin(ours), _past_margin(theirs)
    starts = _starts(shared)
    our_nets, their_nets = _nets_at(ours, starts), _nets_at(theirs, starts)
    scored = our_scored[our_nets] & their_scored[their_nets]
    pairs = np.unique(our_nets[scored] * len(their_scored) + their_nets[scored])
    ours_met, theirs_met = (len(np.unique(nets)) for nets in np.divmod(pairs, len(their_scored)))
    true_nets = int(their_scored.sum())
    return NetErrors(
        shorts=len(pairs) - ours_met,
        opens=len(pairs) - theirs_met,
        missing=true_nets - theirs_met,
        spurious=int(our_scored.sum()) - ours_met,
        true_nets=true_nets,
    )


def _past_margin(nets: Runs) -> NDArray[np.bool_]:
    """For each label, whether its net has a pixel inside the margin."""
    height, width = nets.shape
    rows = nets.rows
    inside = np.maximum(nets.spans[:, 0], MARGIN) < np.minimum(nets.spans[:, 1], width - MARGIN)
    inside &= (rows >= MARGIN) & (rows < height - MARGIN)
    scored = np.zeros(nets.count + 1, np.bool_)
    scored[nets.labels[inside]] = True
    return scored


def _starts(nets: Runs) -> NDArray[np.int64]:
    return nets.rows * nets.shape[1] + nets.spans[:, 0]


def _nets_at(nets: Runs, pixels: NDArray[np.int64]) -> NDArray[np.int64]:
    return nets.labels[np.searchsorted(_starts(nets), pixels, side="right") - 1].astype(np.int64)
