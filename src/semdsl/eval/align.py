"""Finding where a scan lies in its reference.

The spectra give the angle, correlation gives the shift, and least squares refines both. A
repeating pattern fits at many shifts, of which the smallest is taken unless another fits better.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from semdsl.eval.correlation import likely_angle, likely_shifts
from semdsl.eval.scene import Scene
from semdsl.fit.edges import Floats
from semdsl.fit.plateaus import line_width
from semdsl.fit.resampling import covered, levels_at, warp
from semdsl.imaging.blobs import Blobs
from semdsl.imaging.filters import Field, blur, halve
from semdsl.runtime.errors import SemdslError

#: Both sides are halved for as long as lines stay this many pixels wide, and sides this long.
WORKING_WIDTH, SMALLEST_SIDE = 3.5, 48
#: Below this correlation the two show different patterns.
LEAST_MATCH = 0.5
#: A shift whose correlation is this much below the best is out of the running.
RIVALRY = 0.06
#: Places that differ by this share of the contrast are mismatched, and not just rough.
MISMATCH = 0.6
#: A longer shift must leave fewer mismatches, with less than this share of their area.
CONVINCING = 0.8
#: Least squares uses at most this many edge pixels, for at most this many steps.
POINTS, STEPS = 8000, 12
#: The pull back to where it started, which holds it still along parallel lines.
DAMPING = 3e-3
#: It stops when a step moves no corner of the scan by this many pixels.
SETTLED = 0.01

# Motions as 2 x 3 matrices on x, y, 1: a turn and two shifts, then two stretches and a shear.
_AFFINE = np.array(
    [
        [[0, -1, 0], [1, 0, 0]],
        [[0, 0, 1], [0, 0, 0]],
        [[0, 0, 0], [0, 0, 1]],
        [[1, 0, 0], [0, 0, 0]],
        [[0, 0, 0], [0, 1, 0]],
        [[0, 1, 0], [1, 0, 0]],
    ],
    np.float64,
)
_RIGID = _AFFINE[:3]


@dataclass(frozen=True, eq=False)
class Alignment:
    """How a scan lies against its reference."""

    matrix: Floats  #: 2 x 3: the scan's x, y, 1 to the reference's x, y
    shift: tuple[float, float]  #: of the pattern at the scan's centre, from where it was expected
    angle: float  #: of the pattern, in degrees clockwise as displayed
    match: float  #: the correlation of the two: 1 where they are the same
    overlap: float  #: the share of the scan that the reference covers

    def to_reference(self, points: ArrayLike) -> Floats:
        """Points of the scan, with x and y on the last axis, in the reference."""
        return np.asarray(points, np.float64) @ self.matrix[:, :2].T + self.matrix[:, 2]

    def as_dict(self) -> dict[str, float]:
        """The figures, as JSON takes them."""
        figures = (*self.shift, self.angle, self.match, self.overlap)
        names = "shift_x", "shift_y", "angle", "match", "overlap"
        return {name: round(value, 3) + 0.0 for name, value in zip(names, figures, strict=True)}


def align(scan: Scene, reference: Scene, *, stretch: bool = False) -> Alignment:
    """Shift and turn a scan onto its reference; with `stretch`, also scale and shear it.

    Raises `SemdslError` if they show different patterns.
    """
    width, shrink = line_width(reference.mask), 1
    ours, theirs = scan.relief.clip(0, 1), reference.relief.clip(0, 1)
    while (
        width >= 2 * WORKING_WIDTH * shrink and min(ours.shape + theirs.shape) >= 2 * SMALLEST_SIDE
    ):
        ours, theirs, shrink = halve(ours), halve(theirs), 2 * shrink
    matrix = np.column_stack([np.eye(2), reference.corner / shrink])
    match = 0.0
    # A blank has no position: it is compared where it was expected.
    if all(scene.mask.any() and not scene.mask.all() for scene in (scan, reference)):
        ours, theirs = blur(ours, 1), blur(theirs, 1)
        matrix, match = _search(ours, theirs, matrix[:, 2], _AFFINE if stretch else _RIGID)
        if not match >= LEAST_MATCH:
            raise SemdslError(
                f"{scan.name} does not match {reference.name} at any shift (correlation "
                f"{match:.2f}): check the place, the pixel size and --invert"
            )
    overlap = float(covered(theirs.shape, matrix, ours.shape, 0).mean())
    matrix[:, 2] *= shrink
    centre = np.array(scan.mask.shape[::-1]) / 2
    x, y = centre + reference.corner - matrix @ (*centre, 1)
    angle = math.atan2(matrix[0, 1] - matrix[1, 0], matrix[0, 0] + matrix[1, 1])
    return Alignment(matrix, (float(x), float(y)), math.degrees(angle), match, overlap)


def _search(ours: Field, theirs: Field, expected: Floats, motions: Floats) -> tuple[Floats, float]:
    """The best map from our pixels to theirs, and its correlation."""
    centre = np.array(ours.shape[::-1]) / 2
    starts = []
    for angle in dict.fromkeys([0.0, likely_angle(ours, theirs)]):
        turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
        upright = warp(ours, np.column_stack([turn.T, centre - turn.T @ centre]), ours.shape)
        for shift, match in likely_shifts(upright, theirs, expected, RIVALRY):
            matrix = np.column_stack([turn, centre - turn @ centre + shift])
            starts.append((float(np.hypot(*(shift - expected))), match, matrix))
    best = max((match for _, match, _ in starts), default=0)
    refine = _Refiner(ours, motions)
    chosen = None
    for _, match, start in sorted(starts, key=lambda start: start[0]):
        if match >= best - RIVALRY and (chosen is None or chosen.mismatched.any()):
            trial = _Trial(ours, theirs, refine(theirs, start))
            chosen = trial if chosen is None or trial.beats(chosen) else chosen
    return (chosen.matrix, chosen.match) if chosen else (np.eye(2, 3), 0.0)


class _Trial:
    """One way to lay our image on theirs."""

    def __init__(self, ours: Field, theirs: Field, matrix: Floats) -> None:
        self.matrix, self.inside = matrix, covered(theirs.shape, matrix, ours.shape, 1)
        warped = warp(theirs, matrix, ours.shape)
        self.mismatched = self.inside & (abs(warped - ours) > MISMATCH)
        self.match = _correlation(ours[self.inside], warped[self.inside])

    def beats(self, other: "_Trial") -> bool:
        """Judged where both apply, so that pushing a defect out of the frame gains nothing."""
        own, others = Blobs(self.mismatched & other.inside), Blobs(other.mismatched & self.inside)
        return own.count < others.count and own.area.sum() < CONVINCING * others.area.sum()


def _correlation(ours: Field, theirs: Field) -> float:
    if not len(ours):
        return 0
    ours, theirs = ours - ours.mean(), theirs - theirs.mean()
    return float((ours * theirs).mean() / max(ours.std() * theirs.std(), 1e-9))


class _Refiner:
    """Gauss-Newton steps on the steepest pixels of the scan."""

    def __init__(self, ours: Field, motions: Floats) -> None:
        self.ours, self.motions = ours, motions
        down, along = np.array(np.gradient(ours))
        steepness = along**2 + down**2
        steep = np.flatnonzero(steepness >= np.mean(steepness))
        rows, columns = np.divmod(steep[:: len(steep) // POINTS + 1], ours.shape[1])
        self.points = np.column_stack([columns + 0.5, rows + 0.5, np.ones(len(rows))])
        self.levels = ours[rows, columns]
        # In these coordinates the scan's corners are at 1, so every motion is in pixels there.
        size = np.array(ours.shape[::-1]) / 2
        self.centring = np.vstack(
            [np.column_stack([np.eye(2), -size]) / np.hypot(*size), [0, 0, 1]]
        )
        slopes = np.column_stack([along[rows, columns], down[rows, columns]])
        effects = slopes[:, :, None] * (self.points @ self.centring.T)[:, None]
        self.jacobian = effects.reshape(-1, 6) @ motions.reshape(-1, 6).T

    def __call__(self, theirs: Field, start: Floats) -> Floats:
        matrix, moved = start.copy(), np.zeros(len(self.motions))
        for _ in range(STEPS):
            places = self.points @ matrix.T
            inside = ((places > 1) & (places < np.array(theirs.shape[::-1]) - 1)).all(axis=1)
            errors = self.levels - levels_at(theirs, places)
            weighted = self.jacobian.T * (inside * (abs(errors) < MISMATCH))
            normal = weighted @ self.jacobian
            damping = DAMPING * (normal.trace() + 1e-9)
            pull = damping * moved
            pull[0] = 0  # Lines fix the angle, whichever way they run.
            step = np.linalg.solve(normal + damping * np.eye(len(moved)), weighted @ errors - pull)
            moved += step
            matrix += matrix[:, :2] @ np.tensordot(step, self.motions, 1) @ self.centring
            if abs(step).max() < SETTLED:
                break
        return matrix
