"""Files and arrays to micrographs."""

from dataclasses import replace
from decimal import Decimal
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from semdsl.compiler.raster import Window
from semdsl.dsl.nodes import Number
from semdsl.imaging.databar import scan_rows
from semdsl.imaging.decode import check_size, decode
from semdsl.imaging.depth import to_grey
from semdsl.imaging.micrograph import Grey, ImageSource, Micrograph, Reading
from semdsl.imaging.save import SUFFIXES as SUFFIXES
from semdsl.imaging.vendors import Tags
from semdsl.runtime.errors import SemdslError
from semdsl.runtime.files import display_name

#: A single row or column has no shapes in it.
SMALLEST_SIDE = 2

_DEFAULTS = Reading()


def load(source: ImageSource, reading: Reading = _DEFAULTS) -> Micrograph:
    """Read a path (`-` is standard input) or an array. An 8-bit grey array is not copied.

    A `Micrograph` passes through, with the crop and pixel size of `reading` if it has them.
    """
    path = Path(source) if isinstance(source, str | PathLike) else None
    name = display_name(path) if path else getattr(source, "name", "<array>")
    try:
        if isinstance(source, Micrograph):
            if reading.crop is None and reading.pixel_size is None:
                return source
            crop = _window(reading.crop or source.crop, source.frame)
            size = _decimal(reading.pixel_size) or source.pixel_size
            return replace(source, crop=crop, pixel_size=size)
        frame, tags = decode(path, reading.page) if path else (_from_array(source), Tags())
        height, width = frame.shape
        _check_sides(width, height)
        crop = _window(reading.crop or (0, 0, width, tags.scan_rows or scan_rows(frame)), frame)
    except SemdslError as error:
        raise type(error)(f"{name}: {error}") from None
    # Six digits are all that any instrument states; the rest is noise from changing units.
    tagged = tags.pixel_size and float(f"{tags.pixel_size:.6g}")
    return Micrograph(frame, crop, _decimal(reading.pixel_size or tagged), name)


def _from_array(source: Any) -> Grey:
    if getattr(source, "mode", None) in ("P", "PA", "CMYK"):  # A Pillow image, not in grey or RGB.
        source = source.convert("RGBA")
    samples = np.asarray(source)
    shaped = samples.ndim == 2 or (samples.ndim == 3 and 1 <= samples.shape[2] <= 4)
    if not shaped or samples.dtype.kind not in "buif":
        raise SemdslError(
            "an image is an array of numbers, height x width, or height x width x 1 to 4 channels; "
            f"this one is {samples.dtype} of shape {samples.shape}"
        )
    check_size(samples.shape[1], samples.shape[0])
    _check_sides(samples.shape[1], samples.shape[0])
    return to_grey(samples)


def _check_sides(width: int, height: int) -> None:
    if min(width, height) < SMALLEST_SIDE:
        raise SemdslError(
            f"an image of {width} x {height} is too small: "
            f"it needs at least {SMALLEST_SIDE} pixels each way"
        )


def _window(crop: tuple[int, int, int, int], frame: Grey) -> Window:
    x, y, width, height = map(int, crop)
    if x + width > frame.shape[1] or y + height > frame.shape[0]:
        raise SemdslError(
            f"the crop {x},{y},{width},{height} (x, y, width, height) must lie inside "
            f"the {frame.shape[1]} x {frame.shape[0]} image"
        )
    _check_sides(width, height)
    return Window(x, y, width, height)


def _decimal(value: Number | float | None) -> Number | None:
    if value is None:
        return None
    return int(value) if value == int(value) else Decimal(str(value))
