"""From an image to a program: read, segment, straighten, fit and refine."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.raster import Pixels
from semdsl.dsl.nodes import Comments, Program
from semdsl.fit.fitter import fit_mask
from semdsl.fit.placement import Placement
from semdsl.fit.rotation import find_angle, straighten_mask
from semdsl.imaging.load import load
from semdsl.imaging.micrograph import ImageSource, Micrograph, Reading
from semdsl.imaging.segment import segment
from semdsl.imaging.segmentation import Segmentation

_DEFAULTS = Reading()


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A program, and the image that it was fitted to."""

    program: Program
    micrograph: Micrograph
    segmentation: Segmentation
    placement: Placement

    @property
    def angle(self) -> float:
        """The rotation that was undone, in degrees clockwise."""
        return self.placement.angle

    @cached_property
    def rendered(self) -> Pixels:
        """The program as it lies in the scan."""
        return self.placement.render(self.program)

    @cached_property
    def relief(self) -> NDArray[np.float32]:
        """The scan on the canvas: ground at 0, wire at 1, and NaN where the scan does not reach."""
        from semdsl.fit.plateaus import sharp_relief

        return self.placement.interpolate(sharp_relief(self.micrograph.grey, self.segmentation))


def fit_image(
    image: ImageSource,
    reading: Reading = _DEFAULTS,
    *,
    detail: float = 1.0,
    subpixel: bool = False,
    straighten: bool = True,
) -> Fit:
    """Fit a program to an image. `semdsl.reconstruct` describes the options."""
    micrograph = load(image, reading)
    segmentation = segment(micrograph, reading)
    mask, vias = segmentation.mask, segmentation.vias
    placement = Placement(micrograph.crop, find_angle(mask) if straighten else 0.0)
    unseen = None
    if placement.angle:
        unseen = ~placement.straighten(np.ones_like(mask))
        mask = straighten_mask(mask, placement)
        centres = placement.to_canvas(vias[:, :2] + micrograph.crop[:2]) + placement.margin
        vias = np.column_stack([centres, vias[:, 2]])
    # Without grey levels, only shape can tell a via.
    known = None if segmentation.relief is None else vias
    found = fit_mask(mask, known, detail=detail, origin=placement.margin, unseen=unseen)
    moved = placement.angle or micrograph.grey.shape != micrograph.frame.shape
    program = Program(
        micrograph.crop.width,
        micrograph.crop.height,
        found.statements,
        micrograph.pixel_size,
        comments=Comments((placement.comment,) if moved else ()),
    )
    fit = Fit(program, micrograph, segmentation, placement)
    if subpixel:
        from semdsl.fit.subpixel import refine

        return replace(fit, program=refine(program, fit.relief))
    return fit
