"""`semdsl render`: programs to images."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from semdsl.augment.look import DEFAULT, PRESETS, Look, load_look
from semdsl.cli.batch import batch
from semdsl.cli.options import Jobs, Out, Programs, rectangle
from semdsl.runtime.errors import LimitError, UsageError
from semdsl.runtime.files import collect, display_name, guard_outputs, name_outputs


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
    sem: Annotated[bool, Option("--sem", help="Simulate an SEM image.")] = False,
    look: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help=f"Simulate with this look: {', '.join(PRESETS)}, or a file from calibrate.",
            show_default=DEFAULT,
        ),
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, help="Of the simulation's noise.", show_default="0")
    ] = None,
    jobs: Jobs = 1,
) -> None:
    """Draw programs as images, white on black: PNG, or TIFF, BMP or JPEG by the output's name."""
    from semdsl.dsl.parser import SUFFIXES
    from semdsl.imaging.save import image_suffix

    if not 0 < scale < float("inf"):
        raise UsageError(f"--scale takes a positive number, not {scale}")
    simulated = load_look(look or DEFAULT) if sem or look else None
    if simulated and layer != "all":
        raise UsageError("a simulated image shows all layers: leave out --layer, or --sem")
    if seed is not None and not simulated:
        raise UsageError("--seed is for simulated images: add --sem")
    view = rectangle(window, "--window")
    draw = partial(_draw, scale=scale, window=view, layer=layer, look=simulated)
    inputs = collect(programs, SUFFIXES)
    outputs = name_outputs(programs, inputs, out, ".png")
    image_suffix(outputs[0])
    if look and look not in PRESETS:
        guard_outputs([Path(look)], zip(inputs, outputs, strict=True))
    # Each image of a batch gets noise of its own.
    tasks = [(path, outputs[k], (seed or 0, k)) for k, path in enumerate(inputs)]
    with batch(draw, tasks, label="render", jobs=jobs) as done:
        for _ in done:
            pass


def _draw(
    task: tuple[Path, Path, tuple[int, int]],
    scale: float,
    window: tuple[int, int, int, int] | None,
    layer: Literal["all", "wires", "vias"],
    look: Look | None,
) -> None:
    from semdsl.compiler.raster import render
    from semdsl.dsl.parser import read_program
    from semdsl.imaging.save import save_image

    source, target, seed = task
    program = read_program(source)
    try:
        if look:
            from semdsl.augment.sem import simulate

            image = simulate(program, look, seed, scale=scale, window=window)
        else:
            image = render(program, scale=scale, window=window, layer=layer)
    except (LimitError, UsageError) as error:
        raise type(error)(f"{display_name(source)}: {error}") from None
    save_image(target, image)
