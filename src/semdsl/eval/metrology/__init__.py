"""Metrology: a fitted program says where the lines are, and the grey levels say how wide."""

from dataclasses import replace
from numbers import Integral

import numpy as np

from semdsl.compiler.geometry import UNIT, lower
from semdsl.compiler.raster import render
from semdsl.dsl.nodes import Wire
from semdsl.eval.align import align
from semdsl.eval.metrology import lines
from semdsl.eval.metrology.misplacement import Comparison
from semdsl.eval.metrology.results import Measurement, Statistic
from semdsl.eval.metrology.tips import find_tips, tip_gaps
from semdsl.eval.scene import Reference, check_size, read_reference, scene_of
from semdsl.fit.edges import Floats, find_circles, points
from semdsl.fit.pipeline import fit_image
from semdsl.fit.plateaus import sharp_relief
from semdsl.fit.resampling import levels_at
from semdsl.fit.straights import Straights, corner_margin, sample_sides, straights
from semdsl.fit.subpixel import SAMPLING
from semdsl.imaging.load import load
from semdsl.imaging.micrograph import ImageSource, Reading
from semdsl.imaging.segmentation import Segmentation
from semdsl.runtime.errors import UsageError

__all__ = ["Measurement", "Statistic", "measure"]

#: In pixels: longer than any line that one reading could stand for.
LONGEST_SAMPLING = 10_000

_DEFAULTS = Reading()


def measure(
    image: ImageSource,
    reading: Reading = _DEFAULTS,
    *,
    reference: Reference | None = None,
    sampling: int = SAMPLING,
) -> Measurement:
    """Measure every wire, via and tip-to-tip gap of an image.

    `sampling` pixels along a line are averaged for each reading of its edges. With a `reference`,
    a program or an image, edge placement errors are measured too.
    """
    if not isinstance(sampling, Integral) or not 1 <= sampling <= LONGEST_SAMPLING:
        raise UsageError(
            f"the sampling is a whole number of pixels from 1 to {LONGEST_SAMPLING:,}, "
            f"not {sampling}"
        )
    micrograph, expected = load(image, reading), None
    if reference is not None:
        check_size(micrograph.name, *micrograph.crop[2:])
        expected = read_reference(reference, micrograph, reading)
    fit = fit_image(micrograph, reading)
    geometry = lower(fit.program)
    drawn, relief = render(geometry), fit.relief

    def placed(places: Floats) -> dict[str, Floats]:
        return dict(zip("xy", fit.placement.to_frame(places).T, strict=True))

    statements = [shape for shape in geometry.shapes if isinstance(shape, Wire)]
    pieces, count = straights(statements), len(statements)
    samples = sample_sides(pieces, relief, drawn, sampling, corner_margin(pieces.width))
    wires = {
        **placed(_middles(pieces, count)),
        **lines.widths(pieces, samples, count),
        **lines.spacing(pieces, samples, count, sampling, drawn),
        **lines.roughness(pieces, samples, count, sampling),
    }
    discs = geometry.discs / UNIT
    floors = levels_at(render(geometry, layer="wires") / np.float32(255), discs[:, :2]).round()
    circles = find_circles(relief, discs, floors)
    centres = np.where(np.isfinite(circles), circles, discs)[:, :2]
    vias = {**placed(centres), "diameter": 2 * circles[:, 2]}
    tips = find_tips(pieces, relief, drawn)
    middles, lengths = tip_gaps(pieces, tips, drawn)
    gaps = {**placed(middles), "gap": lengths}
    if expected is None:
        return Measurement(fit, wires, vias, gaps, sampling)
    alignment = align(scene_of(micrograph, fit.segmentation), expected)
    if expected.grey is not None and reading.threshold is None:
        found = Segmentation(expected.mask, expected.vias, expected.foreign, expected.relief)
        expected = replace(expected, relief=sharp_relief(expected.grey, found))
    comparison = Comparison(expected, alignment, fit.placement)
    wires |= comparison.of_wires(pieces, samples, tips, count)
    vias |= comparison.of_vias(circles, floors)
    return Measurement(fit, wires, vias, gaps, sampling, expected.name, alignment)


def _middles(pieces: Straights, wires: int) -> Floats:
    """A point on each wire: the middle of its longest straight."""
    order = np.argsort(abs(pieces.end - pieces.begin))
    middles = np.zeros((wires, 2))
    along = (pieces.begin + pieces.end) / 2
    middles[pieces.wire[order]] = points(pieces.upright, pieces.lane, along)[order]
    return middles
