"""Thinning a mask to its centre lines, in time proportional to its area however thick it is."""

import numpy as np
from numpy.typing import NDArray

from semdsl.runtime.kernels import kernel

_COMPASS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
_FIRST, _SECOND = 1, 2

#: Scores are defined on scikit-image's skeletons, which depart from Zhang and Suen's rule (1984)
#: at corners and line ends. For each such set of neighbours: the passes that remove the pixel.
_DEPARTURES = {
    0: "SE S, W NW",
    _FIRST: "N NE, NE E, N NE E, N NW, N W NW, N NE W, N SW W, N NE SW W, S W NW, N E NW",
    _SECOND: "E SE, E SE S, S SW, SW W, S SW W, N E SE, E S SW, NE E S SW, SE S W",
    _FIRST | _SECOND: "N E, E S, S W, N W",
}


def _removal_table() -> NDArray[np.uint8]:
    table = np.zeros(256, np.uint8)
    for code in range(256):
        ring = [code >> k & 1 for k in range(8)]
        north, east, south, west = ring[::2]
        if 2 <= sum(ring) <= 6 and sum(ring[k - 1] < ring[k] for k in range(8)) == 1:
            table[code] |= 0 if east and south and (north or west) else _FIRST
            table[code] |= 0 if north and west and (east or south) else _SECOND
    for passes, neighbourhoods in _DEPARTURES.items():
        for names in neighbourhoods.split(","):
            table[sum(1 << _COMPASS.index(name) for name in names.split())] = passes
    return table


_REMOVAL = _removal_table()

# A set pixel's state is odd. It is queued until both passes have seen its present neighbours.
_IDLE, _SEEN_ONCE, _FRESH = 1, 3, 5


def skeleton(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The same pixels as `skimage.morphology.skeletonize` gives."""
    height, width = mask.shape
    padded = np.zeros((height + 2, width + 2), np.bool_)
    padded[1:-1, 1:-1] = mask
    flat, step = padded.reshape(-1), width + 2
    inner = flat[: -2 * step] & flat[2 * step :] & flat[step - 1 : -step - 1]
    inner &= flat[step + 1 : -step + 1]
    outline = np.flatnonzero(flat[step:-step] > inner) + step
    queue = np.empty(np.count_nonzero(flat) + 1, np.uint32)
    queue[: len(outline)] = outline
    states = flat.view(np.uint8)
    states[outline] = _FRESH
    _thin(states, step, queue, len(outline), np.empty_like(queue))
    return padded[1:-1, 1:-1].copy()


@kernel
def _thin(
    states: NDArray[np.uint8],
    step: int,
    queue: NDArray[np.uint32],
    queued: int,
    doomed: NDArray[np.uint32],
) -> None:
    """Peel the outline, looking only at pixels next to those that were last removed."""
    around = (-step, 1 - step, 1, step + 1, step, step - 1, -1, -step - 1)
    turn = _FIRST
    while queued:
        kept = removed = 0
        # Every store is made and only the counts are conditional: the branches would be random.
        for index in range(queued):
            pixel = queue[index]
            code = 0
            for k in range(8):
                code |= (states[np.uint64(pixel + around[k])] & 1) << k
            remove = (_REMOVAL[np.uint64(code)] & turn) != 0
            states[pixel] -= _FRESH - _SEEN_ONCE
            doomed[np.uint64(removed)] = queue[np.uint64(kept)] = pixel
            removed += remove
            kept += (not remove) & (states[pixel] == _SEEN_ONCE)
        for index in range(removed):
            states[doomed[index]] = 0
        for index in range(removed):
            for k in range(8):
                neighbour = np.uint64(doomed[index] + around[k])
                state = states[neighbour]
                queue[np.uint64(kept)] = neighbour
                kept += state == _IDLE
                states[neighbour] = (state & 1) * _FRESH
        queued, turn = kept, _FIRST + _SECOND - turn
