"""Missing and extra material: where an outline strays further than it may."""

import numpy as np

from semdsl.eval.inspection.findings import Finding, Kind, window
from semdsl.eval.inspection.pair import Pair
from semdsl.fit.resampling import smooth
from semdsl.imaging.blobs import Blobs
from semdsl.imaging.filters import Field, Mask

#: Material that strays by more than this many line widths is a feature, and no flaw of an edge.
GROSS = 2.5
#: A feature on its own counts from this area, in squares of the line width.
SMALLEST_FEATURE = 0.25
#: Corners round off as if blurred by this many line widths.
ROUNDING = 0.3


def outline_changes(pair: Pair) -> list[Finding]:
    """Extra material, then missing material."""
    ours, theirs = pair.scan.mask, pair.reference.mask
    rounded = smooth(theirs.astype(np.float32), ROUNDING * pair.width) > 0.5
    return [
        *_strays("extra", ours, theirs, pair.departure, max(pair.bias, 0), ~rounded, pair),
        *_strays("missing", theirs, ours, -pair.departure, max(-pair.bias, 0), rounded, pair),
    ]


def _strays(
    kind: Kind, more: Mask, less: Mask, departure: Field, bias: float, firm: Mask, pair: Pair
) -> list[Finding]:
    """What `more` has and `less` lacks. Outside `firm`, rounding may be the cause."""
    features = Blobs(more)
    every = np.ones(features.count, np.bool_)
    alone = features.highest(less & pair.inside, every) <= 0
    # A feature that only peeps into the common part may lie just outside it on the other side.
    pixels, owners = features.pixels(alone)
    seen = np.bincount(owners, pair.inside.ravel()[pixels], features.count)
    whole = alone & (seen >= np.maximum(SMALLEST_FEATURE * pair.width**2, features.area / 2))
    found = [Finding(kind, window(*box)) for box in features.boxes[whole]]

    straying = departure > bias + pair.tolerance / 2
    features.paint(straying, whole, False)
    parts = Blobs(straying)
    every = np.ones(parts.count, np.bool_)
    depths = parts.highest(departure, every)
    gross = depths > bias + max(GROSS * pair.width, pair.tolerance)
    beyond = gross | (parts.highest(departure * firm, every) > bias + pair.tolerance)
    for k in np.flatnonzero(beyond):
        found.append(Finding(kind, window(*parts.boxes[k]), bool(gross[k]), float(depths[k])))
    return found
