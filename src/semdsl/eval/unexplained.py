"""What an image shows and its program does not, beyond the roughness of edges."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.geometry import UNIT, lower
from semdsl.compiler.nets import group_bounds
from semdsl.compiler.raster import Window
from semdsl.compiler.spatial import grown
from semdsl.fit.fitter import DIRT, MAX_DIRT, MAX_WIDTH
from semdsl.fit.pipeline import Fit
from semdsl.fit.survey import survey, typical_width
from semdsl.imaging.components import label, runs

#: Conductor this near to a drawn edge, in line widths or at least in pixels, is roughness.
REACH, MIN_REACH = 0.2, 2


@dataclass(frozen=True, eq=False)
class Unexplained:
    """Patches of conductor or foreign matter that no statement draws."""

    mask: NDArray[np.bool_]  #: of the scan's shape
    area: int  #: in pixels
    places: tuple[Window, ...]  #: each patch's box in the original image, the largest first


def find_unexplained(fit: Fit) -> Unexplained:
    """Compare a fit's program with its segmentation."""
    seen = fit.segmentation
    width = typical_width(survey(seen.mask)[1])
    reach = max(round(REACH * min(width, MAX_WIDTH)), MIN_REACH) * UNIT
    least_area = min(DIRT * width**2, MAX_DIRT)
    drawn = lower(fit.program)
    swollen = replace(
        drawn,
        boxes=grown(drawn.boxes, reach),
        discs=drawn.discs + np.array([0, 0, reach]),
    )
    mask = seen.mask & (fit.placement.render(swollen) == 0)
    # The tips of rounded ends and corners reach further, but are small.
    tips, _ = label(mask)
    mask &= (np.bincount(tips[mask], minlength=1) >= least_area)[tips]
    if seen.foreign is not None:
        mask |= seen.foreign
    found = runs(mask)
    rows, (starts, ends) = found.rows, found.spans.T
    patches = found.labels.astype(np.int64) - 1
    boxes = group_bounds(np.column_stack([starts, rows, ends, rows + 1]), patches, found.count)
    areas = np.bincount(patches, ends - starts, found.count)
    left, top = fit.placement.crop[:2]
    places = tuple(
        Window(left + x0, top + y0, x1 - x0, y1 - y0)
        for x0, y0, x1, y1 in boxes[np.argsort(-areas, kind="stable")].tolist()
    )
    return Unexplained(mask, int(areas.sum()), places)
