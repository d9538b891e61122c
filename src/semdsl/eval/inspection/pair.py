"""A scan and its reference on the same pixels, and how far their outlines lie apart."""

from dataclasses import dataclass

import numpy as np

from semdsl.eval.align import Alignment
from semdsl.eval.distances import boundary, nearest
from semdsl.eval.scene import Scene
from semdsl.fit.plateaus import line_width
from semdsl.fit.resampling import covered, warp
from semdsl.imaging.filters import Field, Mask
from semdsl.runtime.errors import SemdslError

#: Pixels next to either frame where blur and segmentation see only half of what is there.
MARGIN = 3
#: An edge may stray by this many pixels, line widths or sigmas of its roughness: the largest.
LEAST_TOLERANCE, TOLERANCE_WIDTHS, TOLERANCE_SIGMAS = 2.0, 0.25, 5.0
#: Of a normal distribution, the sigma over the mean distance from the middle.
SIGMA_PER_DEVIATION = 1.25


@dataclass(frozen=True, eq=False)
class Pair:
    """Everything has the scan's shape."""

    scan: Scene
    reference: Scene
    inside: Mask  #: where both are known
    width: float  #: of a usual line
    #: Pixels from the reference's conductor where the scan has more; negative, pixels from the
    #: scan's conductor where it has less.
    departure: Field
    bias: float
    tolerance: float


def pair(scan: Scene, reference: Scene, alignment: Alignment, tolerance: float | None) -> Pair:
    """Bring the reference onto the scan's pixels. The tolerance is measured unless given."""
    shape, matrix = scan.mask.shape, alignment.matrix
    inside = covered(reference.mask.shape, matrix, shape, MARGIN)
    if not inside.any():
        raise SemdslError(f"{scan.name} and {reference.name} have too little in common to compare")
    vias = reference.vias.copy()
    vias[:, :2] = (vias[:, :2] - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T
    moved = Scene(
        reference.name,
        warp(reference.mask.astype(np.float32), matrix, shape) >= 0.5,
        warp(reference.relief, matrix, shape),
        vias,
        None if reference.grey is None else warp(reference.grey, matrix, shape),
    )
    width = line_width(reference.mask)
    departure = np.zeros(shape, np.float32)
    for sign, more, less in (1, scan.mask, moved.mask), (-1, moved.mask, scan.mask):
        differing = more & ~less & inside
        departure[differing] = sign * np.minimum(nearest(differing, less), max(shape))
    edge = boundary(scan.mask) & inside
    offsets = nearest(edge, boundary(moved.mask)) * np.where(moved.mask[edge], -1, 1)
    offsets = offsets[abs(offsets) < width / 2]  # Anything further off is a defect.
    bias = float(offsets.mean()) if len(offsets) else 0.0
    if tolerance is None:
        roughness = SIGMA_PER_DEVIATION * abs(offsets - bias).sum() / max(len(offsets), 1)
        tolerance = max(LEAST_TOLERANCE, TOLERANCE_WIDTHS * width, TOLERANCE_SIGMAS * roughness)
    return Pair(scan, moved, inside, width, departure, bias, float(tolerance))
