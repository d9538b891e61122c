"""Missing and extra material: where an outline strays further than it may."""

import numpy as np

from semdsl.eval.inspection.findings import Finding, Kind, window
from semdsl.eval.inspection.pair import Pair
from semdsl.eval.scene import Scene
from semdsl.fit.resampling import smooth
from semdsl.imaging.blobs import Blobs
from semdsl.imaging.filters import Mask
from semdsl.imaging.vias import discs

#: Material that strays by more than this many line widths is a feature, and no flaw of an edge.
GROSS = 2.5
#: In line widths: anything thinner is no feature.
SLIVER = 0.3
#: A feature on its own counts from this area, in squares of the line width.
SMALLEST_FEATURE = 0.25
#: A feature that reaches this share of the contrast on the other side is faint there, not absent.
TRACE = 0.35
#: Corners round off as if blurred by this many line widths.
ROUNDING = 0.3


def outline_changes(pair: Pair) -> list[Finding]:
    """Extra material, then missing material."""
    rounded = smooth(pair.reference.mask.astype(np.float32), ROUNDING * pair.width) > 0.5
    return [
        *_strays("extra", pair.scan, pair.reference, ~rounded, pair),
        *_strays("missing", pair.reference, pair.scan, rounded, pair),
    ]


def _strays(kind: Kind, more: Scene, less: Scene, firm: Mask, pair: Pair) -> list[Finding]:
    """What `more` has and `less` lacks. Outside `firm`, rounding may be the cause."""
    sign = 1 if kind == "extra" else -1
    departure, bias = sign * pair.departure, max(sign * pair.bias, 0)
    features = Blobs(more.mask)
    pixels, owners = features.pixels(np.ones(features.count, np.bool_))
    inside = pair.inside.take(pixels)
    alone = np.bincount(owners[less.mask.take(pixels)], minlength=features.count) == 0
    # A feature that only peeps into the common part may lie just outside it on the other side.
    seen = np.bincount(owners[inside], minlength=features.count)
    whole = alone & (seen >= np.maximum(SMALLEST_FEATURE * pair.width**2, features.area / 2))
    absent = features.highest(less.relief, whole) < TRACE
    in_vias = np.bincount(owners, discs(more.vias, firm.shape).take(pixels), features.count)
    lost_via = (in_vias > features.area / 2) & (kind == "missing")
    found = [
        Finding("missing_via" if lost_via[k] else kind, window(*features.boxes[k]), bool(absent[k]))
        for k in np.flatnonzero(whole)
    ]

    straying = departure > bias + pair.tolerance / 2
    features.paint(straying, whole, False)
    parts = Blobs(straying)
    every = np.ones(parts.count, np.bool_)
    depths = parts.highest(departure, every)
    gross = depths > bias + max(GROSS * pair.width, pair.tolerance)
    beyond = gross | (parts.highest(departure * firm, every) > bias + pair.tolerance)
    # A sliver far from any other conductor is the edge of a wire that runs along the frame.
    beyond &= ~gross | (parts.sizes.min(axis=1) > SLIVER * pair.width)
    for k in np.flatnonzero(beyond):
        found.append(Finding(kind, window(*parts.boxes[k]), bool(gross[k]), float(depths[k])))
    return found
