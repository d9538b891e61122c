"""A scan, and a reference to hold it against, in one form and at one pixel size."""

from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from semdsl.compiler.geometry import UNIT, lower
from semdsl.compiler.raster import coverage, render
from semdsl.dsl.nodes import Number, Program
from semdsl.eval.sides import read_side
from semdsl.fit.edges import Floats
from semdsl.fit.placement import Placement
from semdsl.fit.resampling import smooth, warp
from semdsl.imaging.filters import Field, Mask
from semdsl.imaging.load import load
from semdsl.imaging.micrograph import ImageSource, Micrograph, Reading
from semdsl.imaging.segment import segment
from semdsl.imaging.segmentation import Segmentation
from semdsl.runtime.errors import LimitError, UsageError

Reference: TypeAlias = ImageSource | Program

#: Comparing holds some 60 bytes a pixel, so this many pixels take 4 GB.
COMPARED_PIXELS = 2**26
#: Pixel sizes closer than this share are one size, stated with different rounding.
SAME_SIZE = 1e-3


@dataclass(frozen=True, eq=False)
class Scene:
    """What an image or a program shows."""

    name: str
    mask: Mask
    relief: Field  #: ground at 0 and wire at 1
    vias: Floats  #: rows of x, y, radius
    grey: Field | None = None  #: None for a drawing: a program, or an image of two values
    foreign: Mask | None = None
    #: For a reference: where the scan's corner would lie if the stage had made no error.
    corner: Floats = field(default_factory=lambda: np.zeros(2))


def check_size(name: str, width: float, height: float) -> None:
    """Refuse what is too large to compare."""
    if width * height > COMPARED_PIXELS:
        raise LimitError(
            f"{name}: {width:,.0f} x {height:,.0f} pixels is over the limit of "
            f"{COMPARED_PIXELS:,} for a comparison: crop it to the part of interest"
        )


def scene_of(micrograph: Micrograph, found: Segmentation) -> Scene:
    """A segmented scan."""
    relief = found.mask.astype(np.float32) if found.relief is None else found.relief
    drawn = found.relief is None and _has_two_values(micrograph)
    grey = None if drawn else micrograph.grey.astype(np.float32)
    return Scene(micrograph.name, found.mask, relief, found.vias, grey, found.foreign)


def open_reference(reference: Reference, reading: Reading) -> Program | Micrograph:
    """Read a reference once, to hold many images against it."""
    content = read_side(reference, reading)
    if isinstance(content, Segmentation):
        raise UsageError("the reference is a program or an image, not a segmentation")
    return content


def read_reference(reference: Reference, scan: Micrograph, reading: Reading) -> Scene:
    """A program or an image, at the scan's pixel size where both sizes are known."""
    content = open_reference(reference, reading)
    if isinstance(content, Program):
        return _drawn(content, content.source.name if content.source else "<program>", scan)
    same_frame = content.frame.shape == scan.frame.shape
    image = load(content, replace(reading, crop=reading.crop if same_frame else None))
    if _has_two_values(image) and not _has_two_values(scan):
        reading = Reading()  # Beside a grey scan a mask is a label, white on black.
    zoom = _zoom(image.pixel_size, scan)
    check_size(image.name, image.crop.width * zoom, image.crop.height * zoom)
    corner = np.subtract(scan.crop[:2], image.crop[:2])
    if zoom != 1:
        image = replace(load(_zoomed(image, zoom)), name=image.name)
    return replace(scene_of(image, segment(image, reading)), corner=corner)


def _drawn(program: Program, name: str, scan: Micrograph) -> Scene:
    zoom = _zoom(program.scale, scan)
    check_size(name, program.width * zoom, program.height * zoom)
    geometry = lower(program)
    relief = np.divide(coverage(geometry, scale=zoom), 255, dtype=np.float32)
    mask = render(geometry) > 0 if zoom == 1 else relief >= 0.5
    corner = np.array(scan.crop[:2], np.float64)
    if placement := Placement.of(program):
        corner -= placement.crop[:2]
    elif mask.shape == scan.grey.shape:
        corner[:] = 0
    return Scene(
        name, mask, relief, geometry.discs.astype(np.float64) * (zoom / UNIT), corner=corner
    )


def _zoom(pixel_size: Number | None, scan: Micrograph) -> float:
    if pixel_size is None or scan.pixel_size is None:
        return 1
    zoom = float(pixel_size) / float(scan.pixel_size)
    return 1 if abs(zoom - 1) < SAME_SIZE else zoom


def _zoomed(image: Micrograph, zoom: float) -> Field | Mask:
    grey = image.grey.astype(np.float32)
    shape = max(int((grey.shape[0] - 1) * zoom), 2), max(int((grey.shape[1] - 1) * zoom), 2)
    zoomed = warp(smooth(grey, 0.4 / zoom) if zoom < 1 else grey, np.eye(2, 3) / zoom, shape)
    return zoomed > (grey.min() + grey.max()) / 2 if _has_two_values(image) else zoomed


def _has_two_values(image: Micrograph) -> bool:
    grey = image.grey
    return not ((grey > grey.min()) & (grey < grey.max())).any()
