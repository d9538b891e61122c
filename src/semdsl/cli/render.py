"""`semdsl render`: programs to images."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from semdsl.cli.batch import batch
from semdsl.cli.options import Jobs, Out, Programs, rectangle
from semdsl.runtime.errors import LimitError, UsageError
from semdsl.runtime.files import collect, display_name, name_outputs


def command(
    programs: Programs,
    out: Out,
    scale: Annotated[
        float, Option(metavar="FACTOR", help="Enlarge or reduce, with anti-aliased edges.")
    ] = 1,
    window: Annotated[
        str | None, Option(metavar="X,Y,W,H", help="Draw only this part of the canvas.")
    ] = None,
    layer: Annotated[
        Literal["all", "wires", "vias"], Option(help="Draw the wires or the vias alone.")
    ] = "all",
    jobs: Jobs = 1,
) -> None:
    """Draw programs as images, white on black: PNG, or TIFF, BMP or JPEG by the output's name."""
    from semdsl.dsl.parser import SUFFIXES
    from semdsl.imaging.save import image_suffix

    if not 0 < scale < float("inf"):
        raise UsageError(f"--scale takes a positive number, not {scale}")
    draw = partial(_draw, scale=scale, window=rectangle(window, "--window"), layer=layer)
    inputs = collect(programs, SUFFIXES)
    outputs = name_outputs(programs, inputs, out, ".png")
    image_suffix(outputs[0])
    with batch(draw, list(zip(inputs, outputs, strict=True)), label="render", jobs=jobs) as done:
        for _ in done:
            pass


def _draw(
    paths: tuple[Path, Path],
    scale: float,
    window: tuple[int, int, int, int] | None,
    layer: Literal["all", "wires", "vias"],
) -> None:
    from semdsl.compiler.raster import render
    from semdsl.dsl.parser import read_program
    from semdsl.imaging.save import save_image

    source, target = paths
    program = read_program(source)
    try:
        image = render(program, scale=scale, window=window, layer=layer)
    except (LimitError, UsageError) as error:
        raise type(error)(f"{display_name(source)}: {error}") from None
    save_image(target, image)
