"""What segmentation finds in a scan."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Arrays have the scan's shape, and positions are in its pixels (centres at i + 0.5)."""

    #: Conductor: wires and vias together. C-contiguous.
    mask: NDArray[np.bool_]
    #: Rows of x, y, radius for the vias that grey levels show, on a wire or alone.
    vias: NDArray[np.float64]
    #: Bright matter that is no part of the pattern (particles, fibres), left out of `mask`.
    foreign: NDArray[np.bool_] | None = None
    #: The scan with shading removed, ground at 0 and wire at 1, so that edges lie at 0.5.
    #: Rims and vias are levelled off just above 1. None for a blank scan, a binary image
    #: or a fixed threshold, as are the fields below.
    relief: NDArray[np.float32] | None = None
    #: The typical width of a line, in pixels.
    line_width: float | None = None
    #: The typical grey levels of ground and wire, as displayed.
    levels: tuple[float, float] | None = None
