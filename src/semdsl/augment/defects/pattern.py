"""Wiring of any shape as defects see it: points on its edges, and what lies on either side."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semdsl.imaging.components import label
from semdsl.runtime.kernels import kernel

#: Edge points probed in an image. Enough that a rare narrow space is usually among them.
PROBES = 600

#: An edge's direction is averaged over this many pixels either way, to see through its stairs.
NORMAL_RADIUS = 3

#: A point whose direction is less clear than this share of the usual is at a corner. A chord from
#: there is neither a width nor a space.
STRAIGHT = 0.93

#: Gaps and necks of fewer pixels than this might read as closed or cut after any resampling.
LEAST_PIXELS = 3.0

#: A gap this many beam sigmas wide keeps three quarters of its contrast.
RESOLVED_SIGMAS = 2.3


def least_gap(blur: float) -> float:
    """The narrowest gap or neck that shows clearly under a beam of this sigma, in pixels."""
    return max(LEAST_PIXELS, RESOLVED_SIGMAS * blur)


@dataclass(frozen=True, eq=False)
class Pattern:
    """The conductor in an image."""

    mask: NDArray[np.bool_]
    #: Rows of x, y, radius. Defects of other kinds keep away from vias.
    vias: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 3)))
    #: The conductor without its vias, if there are any.
    bare: NDArray[np.bool_] | None = None
    #: Whether the image has two levels only, so that all it can show is a change of outline.
    binary: bool = False
    #: The `least_gap` of the image.
    least: float = LEAST_PIXELS
    #: Pixels to keep away from, such as real particles.
    avoid: NDArray[np.bool_] | None = None


class Site(NamedTuple):
    """A point on an edge. Distances are in pixels, and infinite where they leave the frame."""

    x: float
    y: float
    dx: float  #: with dy, the unit vector out of the conductor
    dy: float
    width: float  #: of the conductor behind
    space: float  #: to the conductor ahead
    net: float
    facing: float  #: the net ahead, or 0


@dataclass(frozen=True, eq=False)
class Survey:
    """A pattern's nets, a random sample of its edge points, and its usual line width."""

    labels: NDArray[np.int32]
    sites: NDArray[np.float64]  #: each row a `Site`
    line_width: float


def survey(mask: NDArray[np.bool_], rng: np.random.Generator) -> Survey:
    """Probe a mask at random points of its edges."""
    labels, _ = label(mask)
    inner = mask[1:-1, 1:-1]
    edge = inner & ~(mask[:-2, 1:-1] & mask[2:, 1:-1] & mask[1:-1, :-2] & mask[1:-1, 2:])
    points = np.flatnonzero(edge)
    points = rng.choice(points, min(PROBES, len(points)), replace=False)
    rows, columns = np.divmod(points, max(inner.shape[1], 1))
    sites = np.zeros((len(points), len(Site._fields)))
    clarity = np.zeros(len(points))
    _probe(labels, rows + 1, columns + 1, sites, clarity)
    sites = sites[clarity > (STRAIGHT * np.median(clarity) if len(points) else 0)]
    widths = sites[:, 4][np.isfinite(sites[:, 4])]
    # In a close-up of pads or planes, no chord is a line's; a defect must still fit the frame.
    widest = min(mask.shape) / 5
    return Survey(labels, sites, min(float(np.median(widths)), widest) if len(widths) else widest)


@kernel
def _probe(
    labels: NDArray[np.int32],
    rows: NDArray[np.int64],
    columns: NDArray[np.int64],
    sites: NDArray[np.float64],
    clarity: NDArray[np.float64],
) -> None:
    """Fill in a `Site` for each edge pixel, and how clear its direction is: less at a corner."""
    height, width = labels.shape
    for k in range(len(rows)):
        j, i = rows[k], columns[k]
        net = labels[j, i]
        dx = dy = 0.0
        for v in range(-NORMAL_RADIUS, NORMAL_RADIUS + 1):
            for u in range(-NORMAL_RADIUS, NORMAL_RADIUS + 1):
                if labels[min(max(j + v, 0), height - 1), min(max(i + u, 0), width - 1)] == net:
                    weight = math.exp(-2 * (u * u + v * v) / NORMAL_RADIUS**2)
                    dx -= weight * u
                    dy -= weight * v
        norm = math.hypot(dx, dy)
        if norm < 0.5:
            continue
        dx, dy, clarity[k] = dx / norm, dy / norm, norm
        x, y = i + 0.5 + dx / 2, j + 0.5 + dy / 2
        site = sites[k]
        site[0], site[1], site[2], site[3], site[6] = x, y, dx, dy, net
        site[4] = _march(labels, x, y, -dx, -dy, net)[0]
        site[5], site[7] = _march(labels, x, y, dx, dy, np.int32(0))


@kernel
def _march(
    labels: NDArray[np.int32], x: float, y: float, dx: float, dy: float, within: np.int32
) -> tuple[float, float]:
    """How far a ray stays on one label, and the label that it then meets."""
    distance = 0.75
    while True:
        i, j = math.floor(x + distance * dx), math.floor(y + distance * dy)
        if not (0 <= j < labels.shape[0] and 0 <= i < labels.shape[1]):
            return math.inf, 0.0
        if labels[j, i] != within:
            return distance - 0.25, float(labels[j, i])
        distance += 0.5
