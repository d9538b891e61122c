"""From an image to a program: read, segment, straighten, fit and refine."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.raster import Pixels
from semdsl.dsl.nodes import Comments, Program, Statement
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


@dataclass(frozen=True, eq=False, repr=False)
class Target:
    """What a program is to explain: a segmented scan, upright on the canvas and its margin."""

    micrograph: Micrograph
    segmentation: Segmentation
    placement: Placement
    mask: NDArray[np.bool_]
    vias: NDArray[np.float64] | None  #: None without grey levels, where only shape tells a via
    unseen: NDArray[np.bool_] | None  #: the corners that straightening brought into view

    def fitted(self, detail: float = 1.0) -> tuple[Statement, ...]:
        """The geometric fitter's statements, on the canvas."""
        origin = self.placement.margin
        found = fit_mask(self.mask, self.vias, detail=detail, origin=origin, unseen=self.unseen)
        return found.statements

    def fit(self, statements: tuple[Statement, ...], *, subpixel: bool = False) -> Fit:
        """Statements on the canvas as a whole program, with its scale and its place in the scan."""
        micrograph, placement = self.micrograph, self.placement
        moved = placement.angle or micrograph.grey.shape != micrograph.frame.shape
        program = Program(
            micrograph.crop.width,
            micrograph.crop.height,
            statements,
            micrograph.pixel_size,
            comments=Comments((placement.comment,) if moved else ()),
        )
        fit = Fit(program, micrograph, self.segmentation, placement)
        if subpixel:
            from semdsl.fit.subpixel import refine

            return replace(fit, program=refine(program, fit.relief))
        return fit


def target_of(
    image: ImageSource, reading: Reading = _DEFAULTS, *, straighten: bool = True
) -> Target:
    """Read, segment and straighten an image."""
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
    known = None if segmentation.relief is None else vias
    return Target(micrograph, segmentation, placement, mask, known, unseen)


def fit_image(
    image: ImageSource,
    reading: Reading = _DEFAULTS,
    *,
    detail: float = 1.0,
    subpixel: bool = False,
    straighten: bool = True,
) -> Fit:
    """Fit a program to an image. `semdsl.reconstruct` describes the options."""
    target = target_of(image, reading, straighten=straighten)
    return target.fit(target.fitted(detail), subpixel=subpixel)
