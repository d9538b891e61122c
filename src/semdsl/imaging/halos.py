"""Where to cut the relief: at half height, unless glaring vias show that the beam scatters."""

import numpy as np

from semdsl.imaging.filters import Field, blur

HALF = 0.5
#: What stands higher than this, in wire heights, throws a halo.
GLARING = 1.6
#: The halo spreads by this sigma, in line widths, and holds this share of the light above that.
HALO_WIDTH, HALO_SHARE = 0.6, 0.7
#: The cut stays below this height, so that a wire is not parted from its own via.
HIGHEST_CUT = 0.85
#: Lines have no flat top if this share of their area, or more, is below three quarters height.
SOFT = (0.21, 0.25)
#: Beside glaring vias, such lines are narrow metal in a wide glow: they never reach the level of
#: wide metal, and people who trace them put the edge at this share of the height they do reach.
#: It is calibrated on the labels of Rothaug et al., the one constant here that is.
SOFT_CUT = 0.62


def cut_level(relief: Field, width: float) -> Field | None:
    """The height above which each pixel is conductor; None where that is `HALF` throughout."""
    if np.count_nonzero(relief > GLARING + 0.4) < (width / 3) ** 2:
        return None
    above = np.count_nonzero(relief > HALF)
    flanks, lines = (int(above - np.count_nonzero(relief > top)) for top in (0.75, 1.3))
    cut = blur(np.maximum(relief - np.float32(GLARING), np.float32(0)), HALO_WIDTH * width)
    cut *= HALO_SHARE
    cut += float(np.interp(flanks / max(lines, 1), SOFT, (HALF, SOFT_CUT)))
    return np.minimum(cut, HIGHEST_CUT, out=cut)
