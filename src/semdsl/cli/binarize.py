"""`semdsl binarize`: SEM images to masks."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from semdsl.cli import options
from semdsl.cli.batch import batch
from semdsl.runtime.files import collect, name_outputs

if TYPE_CHECKING:
    from semdsl.compiler.raster import Layer
    from semdsl.imaging.micrograph import Reading


def command(
    images: options.Images,
    out: options.Out,
    layer: Annotated[
        Literal["all", "wires", "vias"], Option(help="Write the wires or the vias alone.")
    ] = "all",
    invert: options.Invert = False,
    crop: options.Crop = None,
    pixel_size: options.PixelSize = None,
    threshold: options.Threshold = None,
    page: options.Page = 1,
    jobs: options.Jobs = 1,
) -> None:
    """Write each image's conductor as a mask, white on black, without the data bar."""
    from semdsl.imaging.load import SUFFIXES
    from semdsl.imaging.save import image_suffix

    reading = options.reading(invert, crop, pixel_size, threshold, page)
    inputs = collect(images, SUFFIXES)
    outputs = name_outputs(images, inputs, out, ".png")
    image_suffix(outputs[0])
    work = partial(_binarize, reading=reading, layer=layer)
    with batch(work, list(zip(inputs, outputs, strict=True)), label="binarize", jobs=jobs) as done:
        for _ in done:
            pass


def _binarize(task: tuple[Path, Path], reading: "Reading", layer: "Layer") -> None:
    from semdsl.imaging.load import load
    from semdsl.imaging.save import save_image
    from semdsl.imaging.segment import layer_of, segment

    source, target = task
    save_image(target, layer_of(segment(load(source, reading), reading), layer))
