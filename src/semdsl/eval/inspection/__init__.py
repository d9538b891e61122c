"""Inspection: an image against a program or against another image of the same pattern."""

import math
from dataclasses import replace

import numpy as np

from semdsl.compiler.raster import Window
from semdsl.compiler.spatial import index, touching
from semdsl.eval.align import align
from semdsl.eval.inspection.findings import Finding, Inspection
from semdsl.eval.inspection.greys import grey_changes
from semdsl.eval.inspection.nets import net_changes
from semdsl.eval.inspection.outline import outline_changes
from semdsl.eval.inspection.pair import pair
from semdsl.eval.scene import Reference, check_size, read_reference, scene_of
from semdsl.imaging.load import load
from semdsl.imaging.micrograph import ImageSource, Reading
from semdsl.imaging.segment import segment
from semdsl.runtime.errors import UsageError

__all__ = ["Finding", "Inspection", "inspect"]

#: Kinds in order of precedence, each with those that are only its effects where the two meet.
EXPLAINS = {
    "bridge": {"bridge", "extra", "particle", "spot"},
    "break": {"break", "missing", "particle", "spot"},
    "particle": {"particle", "extra", "missing", "spot"},
    "missing_via": {"missing_via", "missing", "spot"},
    "extra": {"spot"},
    "missing": {"spot"},
    "spot": {"spot"},
}
#: No effect is more than this many times as long as its cause.
EFFECT_SIZE = 4

_DEFAULTS = Reading()


def inspect(
    image: ImageSource,
    reference: Reference,
    reading: Reading = _DEFAULTS,
    *,
    tolerance: float | None = None,
    strict: bool = False,
) -> Inspection:
    """Align an image to its reference, and list where they differ.

    `tolerance` is how many pixels an edge may stray; by default that is measured. With `strict`,
    what would be a warning is a defect.
    """
    if tolerance is not None and not 0 < tolerance < math.inf:
        raise UsageError(f"the tolerance is a positive number of pixels, not {tolerance}")
    micrograph = load(image, reading)
    check_size(micrograph.name, *micrograph.crop[2:])
    expected = read_reference(reference, micrograph, reading)
    scan = scene_of(micrograph, segment(micrograph, reading))
    alignment = align(scan, expected, stretch=True)
    both = pair(scan, expected, alignment, tolerance)
    left, top = micrograph.crop[:2]
    findings = [
        replace(
            finding,
            box=Window(finding.box.x + left, finding.box.y + top, *finding.box[2:]),
            is_defect=finding.is_defect or strict,
        )
        for finding in _distinct([*net_changes(both), *outline_changes(both), *grey_changes(both)])
    ]
    findings.sort(key=lambda finding: (not finding.is_defect, finding.box.y, finding.box.x))
    return Inspection(
        micrograph, expected.name, alignment, both.tolerance, both.bias, tuple(findings)
    )


def _distinct(findings: list[Finding]) -> list[Finding]:
    """One finding for each cause."""
    ranked = sorted(
        findings,
        key=lambda f: (not f.is_defect, [*EXPLAINS].index(f.kind), -f.box.width * f.box.height),
    )
    boxes = np.array([finding.box for finding in ranked], np.int64).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    dropped: set[int] = set()
    for k, other in zip(*touching(boxes, index(boxes)), strict=True):
        effect, cause = ranked[k], ranked[other]
        small = max(effect.box[2:]) <= EFFECT_SIZE * max(cause.box[2:])
        if other < k and other not in dropped and small and effect.kind in EXPLAINS[cause.kind]:
            dropped.add(k)
    return [finding for k, finding in enumerate(ranked) if k not in dropped]
