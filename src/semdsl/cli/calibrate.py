"""`semdsl calibrate`: fit a look to real images."""

from pathlib import Path
from typing import Annotated

from typer import Option

from semdsl.cli import options
from semdsl.runtime.files import STREAM, collect, guard_outputs, write


def command(
    images: options.Images,
    out: Annotated[Path, Option("--out", "-o", help="The look file, or - for stdout.")] = STREAM,
    invert: options.Invert = False,
    crop: options.Crop = None,
    pixel_size: options.PixelSize = None,
    threshold: options.Threshold = None,
    page: options.Page = 1,
) -> None:
    """Fit the simulator's look to real images, all taken with the same settings."""
    from semdsl.augment.calibrate import calibrate
    from semdsl.imaging.load import SUFFIXES

    reading = options.reading(invert, crop, pixel_size, threshold, page)
    inputs = collect(images, SUFFIXES)
    guard_outputs(inputs, [(inputs[0], out)])
    write(out, calibrate(inputs, reading).to_toml())
