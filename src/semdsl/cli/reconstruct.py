"""`semdsl reconstruct`: images to programs."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from semdsl.cli import options
from semdsl.cli.batch import batch
from semdsl.runtime.errors import UsageError
from semdsl.runtime.files import STREAM, collect, guard_outputs, name_outputs, write

if TYPE_CHECKING:
    from semdsl.imaging.micrograph import Reading


def command(
    images: options.Images,
    out: Annotated[
        Path | None,
        Option(
            "--out",
            "-o",
            help="A file for one input, a folder for several.",
            show_default="standard output",
        ),
    ] = None,
    overlay: Annotated[
        bool,
        Option("--overlay", help="Also write NAME.overlay.png: the fit, beside the residual."),
    ] = False,
    detail: Annotated[
        float, Option(help="Above 1: less residual and a longer program. Below 1: the reverse.")
    ] = 1.0,
    subpixel: Annotated[
        bool, Option("--subpixel", help="Refine edges on the grey levels, to two decimals.")
    ] = False,
    straighten: Annotated[
        bool, Option(help="Undo a rotation of up to 5 degrees, where that matters.")
    ] = True,
    invert: options.Invert = False,
    crop: options.Crop = None,
    pixel_size: options.PixelSize = None,
    threshold: options.Threshold = None,
    page: options.Page = 1,
    as_json: options.Json = False,
    jobs: options.Jobs = 1,
) -> None:
    """Turn SEM images into programs, and score each against its binarized image."""
    from semdsl.imaging.load import SUFFIXES

    if not 0 < detail < float("inf"):
        raise UsageError(f"--detail takes a positive number, not {detail}")
    reading = options.reading(invert, crop, pixel_size, threshold, page)
    inputs = [
        path
        for path in collect(images, SUFFIXES)
        if path in images or not path.name.endswith(".overlay.png")
    ]
    outputs = name_outputs(images, inputs, out or STREAM, ".semdsl")
    if outputs == [STREAM] and (overlay or as_json):
        raise UsageError("--overlay and --json need a file for the program: give -o")
    if outputs and outputs[0].suffix.lower() in SUFFIXES:
        raise UsageError(f"{outputs[0]} is named like an image, but a program ends in .semdsl")
    pictures = [path.with_suffix(".overlay.png") if overlay else None for path in outputs]
    guard_outputs(inputs, [pair for pair in zip(inputs, pictures, strict=True) if pair[1]])

    work = partial(
        _reconstruct, reading=reading, detail=detail, subpixel=subpixel, straighten=straighten
    )
    tasks = list(zip(inputs, outputs, pictures, strict=True))
    with batch(partial(work, full=as_json), tasks, label="reconstruct", jobs=jobs) as done:
        if as_json:
            print(json.dumps([summary for _, summary in done], indent=2))
            return
        for (_, target, _), summary in done:
            print(_line(summary, invert), file=sys.stderr if target == STREAM else sys.stdout)


def _reconstruct(
    task: tuple[Path, Path, Path | None], reading: "Reading", full: bool, **settings: Any
) -> dict[str, Any]:
    from semdsl.eval.reconstruction import reconstruct

    source, target, picture = task
    result = reconstruct(source, **vars(reading), **settings)
    write(target, str(result.program))
    if picture:
        from semdsl.imaging.save import save_image
        from semdsl.report.overlay import overlay

        save_image(picture, overlay(result))
    scores, scale = result.scores, result.program.scale
    brief = ("dice", "all_white_dice", "errors", "predicted_nets", "moves", "vias")
    return {
        "file": result.micrograph.name,
        "program": str(target),
        **(scores.as_dict() if full else {}),
        **{key: getattr(scores, key) for key in brief},
        "crop": result.micrograph.crop,
        "angle": result.angle,
        "pixel_size": None if scale is None else float(scale),
        "unexplained_area": result.unexplained.area,
        "unexplained": result.unexplained.places,
        "suggests_inverting": result.suggests_inverting,
    }


def _line(summary: dict[str, Any], inverted: bool) -> str:
    nets = max(summary["predicted_nets"], 1)
    parts = [
        f"{summary['file']}: {summary['predicted_nets']} nets",
        f"{summary['moves']} moves and {summary['vias']} vias "
        f"({summary['moves'] / nets:.1f} and {summary['vias'] / nets:.1f} a net)",
        f"Dice {summary['dice']:.3f} against its binarization "
        f"(all white: {summary['all_white_dice']:.2f})",
        f"{summary['errors']} electrical errors",
    ]
    if summary["angle"]:
        parts.append(f"straightened by {summary['angle']:g} degrees")
    if summary["unexplained"]:
        x, y, width, height = summary["unexplained"][0]
        place = f"{x + width // 2},{y + height // 2}"
        parts.append(f"{summary['unexplained_area']} px unexplained, most at {place}")
    if summary["suggests_inverting"]:
        parts.append(f"a simpler fit is to be had {'without' if inverted else 'with'} --invert")
    return ", ".join(parts)
