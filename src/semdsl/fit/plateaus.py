"""Relief fit to measure on: the scan unsmoothed, between the levels of its plateaus.

Segmentation smooths and clips to find shapes. That hides roughness and the height of vias, and
takes some of a bright rim for the wire's level. Here levels are read far from any edge.
"""

import math

import numpy as np
from numpy.typing import NDArray

from semdsl.fit.edges import HALF_HEIGHT, Floats
from semdsl.fit.resampling import smooth
from semdsl.imaging.components import runs
from semdsl.imaging.filters import Field, Mask, enlarge, stride
from semdsl.imaging.micrograph import Grey
from semdsl.imaging.segmentation import Segmentation
from semdsl.imaging.vias import discs
from semdsl.runtime.kernels import kernel

#: Levels are kept on cells of this many line widths, and averaged over this many cells.
CELL_WIDTHS, CELL_BLUR = 2, 1.5
#: Levels are read on about this many pixels, plateau or not.
SAMPLES = 400_000
#: A via's light reaches this many radii. Plateaus there count this little, unless none is left.
HALO, HALO_WEIGHT = 2.0, 1e-3
#: Where a cell has less than this share of the usual weight, the image's own level takes over.
PRIOR = 0.02
#: A value further than this many median deviations from its level counts as that far.
OUTLIER = 4
#: Lines this many sigmas of the blur wide reach their level, and so do spaces half as wide, nearly.
RESOLVED = 8
#: Below this many, too little of the level shows to say what it is.
BARELY_RESOLVED = 3.5
#: Nowhere is the contrast taken for less than this share of the image's.
LEAST_CONTRAST = 0.2
#: Depths are kept in bytes.
DEEPEST = 255


def line_width(mask: Mask) -> float:
    """The usual width of a line, or twice the usual space where that is less."""
    step = max(min(mask.shape) // 64, 1)
    medians = []
    for value in True, False:
        lengths = []
        for lines in mask, mask.T:
            found = runs(lines[1:-1:step] == value)
            rows, (first, last) = 1 + step * found.rows, found.spans.T
            middle = (first + last) // 2
            # Far more runs cross a line than follow it, less those that graze a rough edge.
            crossing = (lines[rows - 1, middle] == value) & (lines[rows + 1, middle] == value)
            lengths += (last - first)[crossing & (first > 0) & (last < lines.shape[1])].tolist()
        medians.append(float(np.median(lengths)) if lengths else min(mask.shape) / 4)
    return max(min(medians[0], 2 * medians[1]), 1)


def sharp_relief(grey: Grey, found: Segmentation) -> Field:
    """The scan with ground at 0 and wire at 1, whichever is the brighter."""
    if found.relief is None:
        return found.mask.astype(np.float32)
    mask, width = found.mask, line_width(found.mask)
    depth = np.zeros(mask.shape, np.uint8)
    _plateau_depths(mask, min(math.ceil(width), DEEPEST), depth)
    step = stride(mask, SAMPLES)
    places = np.flatnonzero(depth)
    rows, columns = np.divmod(places, mask.shape[1])
    chosen = (rows + columns) % step == 0  # Diagonals cross a line wherever it lies.
    rows, columns = rows[chosen], columns[chosen]
    on, values = mask[rows, columns], grey[rows, columns].astype(np.float64)
    if on.all() or not on.any():
        return found.relief
    disturbed = discs(found.vias * (1, 1, HALO), mask.shape)
    if found.foreign is not None:
        disturbed |= found.foreign
    weights = np.where(disturbed[rows, columns], HALO_WEIGHT, 1.0) * depth[rows, columns]
    height = _difference(values, weights, on)
    if not height:
        return found.relief
    cell = math.ceil(CELL_WIDTHS * width)
    shape = -(-mask.shape[0] // cell), -(-mask.shape[1] // cell)
    cells = rows // cell * shape[1] + columns // cell

    def levelled(values: Floats) -> Field:
        ground, wire = (_level(values[s], weights[s], cells[s], shape) for s in (~on, on))
        contrast = np.maximum((wire - ground) / height, LEAST_CONTRAST) * height
        relief = grey - enlarge(ground, cell, mask.shape)
        relief *= enlarge((1 / contrast).astype(np.float32), cell, mask.shape)
        return relief

    # Blur keeps narrow lines and spaces from reaching their levels. Add back what it took.
    relief, slope, full = levelled(values), _edge_slope(grey, mask), height
    for _ in range(2):
        sigma = min(_blur_for(slope / full), width / BARELY_RESOLVED)
        if RESOLVED * sigma < width:
            break
        cover = (smooth(relief, sigma / 2) > HALF_HEIGHT).astype(np.float32)
        for _ in range(2):  # One pass would cut off the tails, which are what matters here.
            cover = smooth(cover, sigma / math.sqrt(2))
        shortfall = on - cover[rows, columns]
        full = height / max(1 - _difference(shortfall, weights, on), LEAST_CONTRAST)
        relief = levelled(values + shortfall * full)
    return relief


def _difference(values: Floats, weights: Floats, on: Mask) -> float:
    """The mean on the wire less the mean on the ground."""
    wire, ground = (np.average(values[side], weights=weights[side]) for side in (on, ~on))
    return float(wire - ground)


def _blur_for(slope: float) -> float:
    """The sigma that gives an edge this slope between two pixels, which themselves add 1/6."""
    return math.sqrt(max(1 / (2 * math.pi * max(slope, 0.01) ** 2) - 1 / 6, 0))


def _level(
    values: Floats, weights: Floats, cells: NDArray[np.int64], shape: tuple[int, int]
) -> Field:
    """The local mean of one plateau, on cells."""

    def sums(amounts: Floats) -> Field:
        return np.bincount(cells, amounts, shape[0] * shape[1]).reshape(shape).astype(np.float32)

    counts, tamed = sums(weights), values
    support = smooth(counts, CELL_BLUR) + PRIOR * counts.mean()
    # A plane comes off first. At the frame, a local mean would lag behind a slope.
    terms = np.dstack([np.ones(shape), *np.indices(shape)]).reshape(-1, 3)
    terms[:, 1:] -= np.average(terms[:, 1:], 0, counts.ravel())
    normal = terms.T * counts.ravel() @ terms + np.diag([0, PRIOR, PRIOR]) * counts.sum()
    for _ in range(2):
        totals = sums(weights * tamed)
        plane = (terms @ np.linalg.solve(normal, totals.ravel() @ terms)).reshape(shape)
        level = plane + smooth(totals - counts * plane, CELL_BLUR) / support
        local = level.take(cells)
        limit = OUTLIER * np.median(abs(values - local))
        tamed = values.clip(local - limit, local + limit)
    return np.asarray(level, np.float32)


def _edge_slope(grey: Grey, mask: Mask) -> float:
    """The mean step in grey from the last pixel of ground to the first of wire."""
    step, rises = 3 * stride(mask, SAMPLES), []
    for values, set_ in (grey, mask), (grey.T, mask.T):
        lines = [set_[k : len(set_) - 2 + k : step].view(np.int8) for k in range(3)]
        above, here, below = (np.diff(line, axis=1) for line in lines)
        # Only where the edge runs straight across the row.
        rows, columns = np.nonzero((here != 0) & (here == above) & (here == below))
        pair = values[1 + step * rows[:, None], columns[:, None] + (0, 1)].astype(np.float32)
        rises.append((pair[:, 1] - pair[:, 0]) * here[rows, columns])
    every = np.concatenate(rises)
    return float(every.mean()) if len(every) else math.inf


@kernel
def _plateau_depths(mask: Mask, deep: int, plateaus: NDArray[np.uint8]) -> None:
    """The city-block distance from the outline, where that is `deep` or as deep as it gets."""
    height, width = mask.shape
    depth = np.full((height, width), deep, np.uint8)
    for way in (1, -1):
        for row in range(height):
            j = row if way > 0 else height - 1 - row
            here, set_ = depth[j], mask[j]
            if row:
                before, was = depth[j - way], mask[j - way]
                for i in range(width):
                    here[i] = min(here[i], before[i] + 1) if set_[i] == was[i] else 1
            for column in range(1, width):
                i = column if way > 0 else width - 1 - column
                here[i] = min(here[i], here[i - way] + 1) if set_[i] == set_[i - way] else 1
    for j in range(1, height - 1):
        above, here, below, out = depth[j - 1], depth[j], depth[j + 1], plateaus[j]
        for i in range(width - 2):
            most = max(above[i], above[i + 1], above[i + 2], here[i], here[i + 2])
            most = max(most, below[i], below[i + 1], below[i + 2])
            out[i + 1] = here[i + 1] if here[i + 1] >= most else 0
