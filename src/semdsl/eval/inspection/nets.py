"""Bridges and breaks: places where one side joins nets that the other keeps apart."""

import numpy as np
from numpy.typing import NDArray

from semdsl.eval.inspection.findings import Finding, Kind, window
from semdsl.eval.inspection.pair import Pair
from semdsl.imaging.blobs import Blobs
from semdsl.imaging.components import label
from semdsl.imaging.filters import Mask
from semdsl.runtime.kernels import kernel

#: Where two nets meet, a pixel on either side is marked.
SEAM = 2


def net_changes(pair: Pair) -> list[Finding]:
    """The scan's bridges, then its breaks."""
    scan, reference = pair.scan, pair.reference
    return [
        *_joins("bridge", scan.mask, reference.mask, pair),
        *_joins("break", reference.mask, scan.mask, pair),
    ]


def _joins(kind: Kind, joined: Mask, parted: Mask, pair: Pair) -> list[Finding]:
    """Grow the nets of `parted` through `joined`, and report where two of them meet."""
    added = joined & ~parted & pair.inside
    nets, _ = label(parted)
    nets *= joined & pair.inside
    meeting = np.zeros(joined.shape, np.bool_)
    depth = np.zeros(joined.shape, np.int32)
    _grow(nets, added, np.flatnonzero(added), depth, meeting)
    seams = Blobs(meeting)
    if not seams.count:
        return []
    every = np.ones(seams.count, np.bool_)
    # A seam runs midway across the gap, so the gap reaches as far again on either side of it.
    reach = seams.highest(depth, every)
    found = []
    for (left, top, right, bottom), steps in zip(seams.boxes, reach, strict=True):
        normal = np.maximum(np.array([bottom - top, right - left]) - SEAM, 0.01)
        across = steps * normal / normal.max()
        low = np.maximum((left, top) - across, 0).round()
        high = np.minimum(np.add((right, bottom), across), joined.shape[::-1]).round()
        found.append(Finding(kind, window(*low, *high)))
    return found


@kernel
def _grow(
    nets: NDArray[np.int32],
    added: Mask,
    pixels: NDArray[np.int64],
    depth: NDArray[np.int32],
    meeting: Mask,
) -> None:
    """Breadth first from the nets into the added pixels, none of which is on the frame."""
    width = nets.shape[1]
    queue, queued = np.empty(len(pixels), np.int64), 0
    for pixel in pixels:
        j, i = pixel // width, pixel % width
        for v in range(j - 1, j + 2):
            for u in range(i - 1, i + 2):
                if nets[v, u] and not added[v, u] and not nets[j, i]:
                    nets[j, i], depth[j, i] = nets[v, u], 1
                    queue[queued], queued = pixel, queued + 1
    done = 0
    while done < queued:
        j, i = queue[done] // width, queue[done] % width
        done += 1
        for v in range(j - 1, j + 2):
            for u in range(i - 1, i + 2):
                if nets[v, u] and nets[v, u] != nets[j, i]:
                    meeting[j, i] = True
                elif added[v, u] and not nets[v, u]:
                    nets[v, u], depth[v, u] = nets[j, i], depth[j, i] + 1
                    queue[queued], queued = v * width + u, queued + 1
