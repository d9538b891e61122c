"""Relief: a scan with its local ground brought to 0 and its local wire to 1."""

import math

import numpy as np

from semdsl.imaging.filters import Field, blur, enlarge, noise_of
from semdsl.imaging.survey import VIEW_BLUR, Pyramid, Survey

#: Levels are kept on cells this many line widths across, each read at this many points a side.
CELL_WIDTHS, CELL_POINTS = 3, 8
#: A plateau further than this from its level, as a share of the contrast, is something else:
#: a via, a rim, or the other level.
STRAY = 0.5
#: Rounds of sorting plateaus into ground and wire. Each can follow shading a little further.
ROUNDS = 3
#: Smoothing aims at this ratio of contrast to noise, which keeps lines whole, but its sigma stays
#: below this many line widths.
WHOLE = (12, 1 / 3.5)
#: The same for smooth outlines. Noise moves an edge by its length over the ratio, so sharp edges
#: need only enough to hold that to `JITTER` pixels.
SMOOTH, JITTER = (40, 1 / 8), 1 / 8
#: Relief is held to within this of ground and wire, or to within what noise alone would do.
OVERSHOOT = 0.15


class Levels:
    """The ground's grey level, and the wire's height above it, as they vary over a scan."""

    def __init__(self, found: Survey) -> None:
        view = found.view
        step = max(round(CELL_WIDTHS * found.fineness / view.shrink / CELL_POINTS), 1)
        step = min(step, *view.image.shape)
        points = np.s_[step // 2 :: step, step // 2 :: step]
        smooth, plateau = view.image[points].copy(), view.plateau[points].copy()
        # Smoothed values say which level a point is on. The level is read without the smoothing,
        # which wears down the crests of narrow lines.
        worn = view.unsmoothed[points] - view.shading[points] - smooth
        cells = [-(-size // CELL_POINTS) for size in smooth.shape]
        ground = np.full(cells, found.ground, np.float32)
        height = np.full(cells, found.wire - found.ground, np.float32)
        for _ in range(ROUNDS):
            scale = 1 / enlarge(height, CELL_POINTS, smooth.shape)
            relief = (smooth - enlarge(ground, CELL_POINTS, smooth.shape)) * scale
            sums = []
            for miss in (relief, relief - 1):
                weight = np.maximum(1 - (miss / STRAY) ** 2, 0) ** 2 * plateau
                sums += [_cell_sums(weight * (miss + worn * scale)), _cell_sums(weight)]
            low, lows, high, highs = sums
            # Shading lifts both levels alike, so either can show it. Contrast changes more slowly.
            stretch = _around(high, highs, 2) - _around(low, lows, 2)
            ground += _around(low + high - stretch * highs, lows + highs, 0.8) * height
            height *= 1 + np.clip(stretch, -STRAY, STRAY)
        cell = CELL_POINTS * step
        self._shrink, self._cell = view.shrink, cell * view.shrink
        self._ground = view.shading + enlarge(ground, cell, view.shading.shape)
        self._scale = np.reciprocal(height)

    def flatten(self, image: Field, shrink: int) -> Field:
        """Turn the scan, shrunk by this factor, into its relief."""
        relief = image - enlarge(self._ground, self._shrink / shrink, image.shape)
        relief *= enlarge(self._scale, self._cell / shrink, image.shape)
        return relief


def _cell_sums(points: Field) -> Field:
    rows = np.add.reduceat(points, np.arange(0, points.shape[0], CELL_POINTS), axis=0)
    return np.add.reduceat(rows, np.arange(0, points.shape[1], CELL_POINTS), axis=1)


def _around(total: Field, weight: Field, sigma: float) -> Field:
    """A local weighted mean, which falls to 0 where there is next to no weight."""
    return blur(total, sigma) / (blur(weight, sigma) + np.float32(0.3 / sigma**2))


def smoothing(found: Survey) -> float:
    """The sigma that brings noise down far enough, but spares the lines."""
    noise = found.view.noise / (found.wire - found.ground)
    per_ratio = VIEW_BLUR * found.view.shrink * noise  # Noise falls as the sigma grows.
    aims = WHOLE, (min(SMOOTH[0], found.edge / JITTER), SMOOTH[1])
    return max(min(ratio * per_ratio, share * found.fineness) for ratio, share in aims)


def relief_of(pyramid: Pyramid, levels: Levels, sigma: float) -> Field:
    """The scan's relief, smoothed by this sigma. Wide smoothing is done on a shrunk scan."""
    halvings = int(math.log2(max(sigma / 1.3, 1)))
    shrink = 1 << halvings
    relief = levels.flatten(pyramid[halvings], shrink)
    # Smoothing would spread a rim's or a via's light across the edge and move it.
    slack = max(OVERSHOOT, 1.5 * noise_of(relief, 2))
    np.clip(relief, -slack, 1 + slack, out=relief)
    return enlarge(blur(relief, sigma / shrink), shrink, pyramid[0].shape)
