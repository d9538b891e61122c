"""Relief fit to measure on: the scan unsmoothed, between the levels of its plateaus.

Segmentation smooths and clips to find shapes. That hides roughness and the height of vias, and
takes some of a bright rim for the wire's level. Here levels are read far from any edge.
"""

import math

import numpy as np
from numpy.typing import NDArray

from semdsl.fit.edges import Floats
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
#: Lines narrower than this many sigmas of the blur fall short of their level, by over 0.3%.
RESOLVED = 6
DEEPEST = 255


def line_width(mask: Mask) -> float:
    """The usual width of a line, or twice the usual space where that is less."""
    step = max(min(mask.shape) // 64, 1)
    medians = []
    for pixels in (mask[::step], mask.T[::step]), (~mask[::step], ~mask.T[::step]):
        spans = [(runs(rows).spans, rows.shape[1]) for rows in pixels]
        # Far more runs cross a line than follow it. Those that the frame cuts tell nothing.
        lengths = np.concatenate([np.diff(s[(s[:, 0] > 0) & (s[:, 1] < end)]) for s, end in spans])
        medians.append(float(np.median(lengths)) if len(lengths) else min(mask.shape) / 4)
    return max(min(medians[0], 2 * medians[1]), 1)


def sharp_relief(grey: Grey, found: Segmentation) -> Field:
    """The scan with ground at 0 and wire at 1, whichever is the brighter."""
    if found.relief is None:
        return found.mask.astype(np.float32)
    mask, width = found.mask, line_width(found.mask)
    depth = np.zeros(mask.shape, np.uint8)
    _plateau_depths(mask, min(math.ceil(width), DEEPEST), depth)
    step = stride(mask, SAMPLES)
    # Every step-th pixel along diagonals, which crosses any line wherever that lies.
    places = np.flatnonzero(depth)
    rows, columns = np.divmod(places, mask.shape[1])
    chosen = (rows + columns) % step == 0
    rows, columns = rows[chosen], columns[chosen]
    on, values = mask[rows, columns], grey[rows, columns].astype(np.float64)
    if on.all() or not on.any():
        return found.relief
    disturbed = discs(found.vias * (1, 1, HALO), mask.shape)
    if found.foreign is not None:
        disturbed |= found.foreign
    weights = np.where(disturbed[rows, columns], HALO_WEIGHT, 1.0) * depth[rows, columns]
    height = np.average(values[on], weights=weights[on]) - np.average(
        values[~on], weights=weights[~on]
    )
    if not height:
        return found.relief
    # Blur keeps narrow lines and spaces from reaching their levels. Add back what it took.
    slope, lost = _edge_slope(grey, mask) / height, 0.0
    shortfall = np.zeros(len(on))
    for _ in range(2):
        sigma = math.sqrt(max(1 / (2 * math.pi * max(slope * (1 - lost), 0.01) ** 2) - 1 / 6, 0))
        if RESOLVED * sigma > width:
            cover = smooth((found.relief > 0.5).astype(np.float32), min(sigma, width / 3.5))
            shortfall = on - cover[rows, columns]
            lost = sum(
                abs(np.average(shortfall[side], weights=weights[side])) for side in (on, ~on)
            )
    values += shortfall * height / max(1 - lost, 0.5)

    cell = math.ceil(CELL_WIDTHS * width)
    shape = -(-mask.shape[0] // cell), -(-mask.shape[1] // cell)
    cells = rows // cell * shape[1] + columns // cell
    ground, wire = (_level(values[side], weights[side], cells[side], shape) for side in (~on, on))
    contrast = np.maximum((wire - ground) / height, 0.2) * height  # Never near zero.
    relief = grey - enlarge(ground, cell, mask.shape)
    relief *= enlarge((1 / contrast).astype(np.float32), cell, mask.shape)
    return relief


def _level(
    values: Floats, weights: Floats, cells: NDArray[np.int64], shape: tuple[int, int]
) -> Field:
    """The local mean of one plateau, on cells."""

    def around(amounts: Floats) -> Field:
        sums = np.bincount(cells, amounts, shape[0] * shape[1]).reshape(shape)
        return smooth(sums.astype(np.float32), CELL_BLUR)

    support, tamed = around(weights), values
    prior = PRIOR * support.mean()
    for _ in range(2):
        mean = float(np.average(tamed, weights=weights))
        level = around(weights * (tamed - mean)) / (support + prior) + mean
        local = level.ravel()[cells]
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
