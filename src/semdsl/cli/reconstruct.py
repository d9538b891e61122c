"""`semdsl reconstruct`: images to programs."""

import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from semdsl.cli import method_options as how
from semdsl.cli import model_options, options
from semdsl.cli.batch import batch
from semdsl.dsl.diagnostics import printable
from semdsl.runtime.errors import UsageError
from semdsl.runtime.files import STREAM, collect, guard_outputs, name_outputs, write

if TYPE_CHECKING:
    from semdsl.eval.reconstruction import Reconstruction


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
    method: how.Method = "fit",
    detail: how.Detail = 1.0,
    subpixel: Annotated[
        bool, Option("--subpixel", help="Refine edges on the grey levels, to two decimals.")
    ] = False,
    straighten: Annotated[
        bool, Option(help="Undo a rotation of up to 5 degrees, where that matters.")
    ] = True,
    model: model_options.Model = None,
    endpoint: model_options.Endpoint = None,
    rounds: how.Rounds = None,
    samples: how.Samples = 1,
    seed: how.Seed = 0,
    unconstrained: how.Unconstrained = False,
    raw: how.Raw = False,
    form: model_options.ModelForm = None,
    max_tokens: model_options.MaxTokens = None,
    timeout: model_options.Timeout = how.TIMEOUT,
    trust_remote_code: model_options.TrustRemoteCode = False,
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
    from semdsl.model.reconstruction import Method

    asking = model, endpoint, rounds, samples, seed, unconstrained, raw
    loading = form, max_tokens, timeout, trust_remote_code
    chosen = Method(method, detail, subpixel, straighten, *asking, *loading)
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
    guard_outputs(inputs, [(a, b) for a, b in zip(inputs, pictures, strict=True) if b])

    find = partial(chosen, reading=reading)
    if method == "vlm":
        # One model, loaded before anything is written, reads several images at a time.
        _, jobs = chosen.loop, 1
        find = partial(_next, chosen.each(inputs, reading))
    tasks = list(zip(inputs, outputs, pictures, strict=True))
    with batch(partial(_reconstruct, find, as_json), tasks, label="reconstruct", jobs=jobs) as done:
        if as_json:
            print(json.dumps([summary for _, summary in done], indent=2))
            return
        for (_, target, _), summary in done:
            print(_line(summary, invert), file=sys.stderr if target == STREAM else sys.stdout)


def _next(results: Iterator["Reconstruction | Exception"], _: Path) -> "Reconstruction":
    if isinstance(result := next(results), Exception):
        raise result
    return result


def _reconstruct(
    find: Callable[[Path], "Reconstruction"], full: bool, task: tuple[Path, Path, Path | None]
) -> dict[str, Any]:
    source, target, picture = task
    result = find(source)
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
        **(result.account.as_dict() if result.account else {}),
    }


def _line(summary: dict[str, Any], inverted: bool) -> str:
    nets = max(summary["predicted_nets"], 1)
    parts = [
        f"{summary['file']}: {_counted(summary['predicted_nets'], 'net')}",
        f"{_counted(summary['moves'], 'move')} and {_counted(summary['vias'], 'via')} "
        f"({summary['moves'] / nets:.1f} and {summary['vias'] / nets:.1f} a net)",
        f"Dice {summary['dice']:.3f} against its binarization "
        f"(all white: {summary['all_white_dice']:.2f})",
        _counted(summary["errors"], "electrical error"),
    ]
    if summary["angle"]:
        parts.append(f"straightened by {summary['angle']:g} degrees")
    if summary["unexplained"]:
        x, y, width, height = summary["unexplained"][0]
        place = f"{x + width // 2},{y + height // 2}"
        parts.append(f"{summary['unexplained_area']} px unexplained, most at {place}")
    if summary["suggests_inverting"]:
        parts.append(f"a simpler fit is to be had {'without' if inverted else 'with'} --invert")
    return ", ".join(parts) + (f"\n  {_account(summary)}" if "model" in summary else "")


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _account(summary: dict[str, Any]) -> str:
    first, *later = summary["rounds"]
    wrote = _counted(first["statements"], "statement")
    parts = [f"{summary['model']} wrote {wrote}, Dice {first['dice']:.3f}"]
    if summary["truncated"]:
        parts.append(f"was cut off in {summary['truncated']} of its answers")
    if faults := summary["faults"]:
        parts.append(f"made {_counted(len(faults), 'syntax error')} ({printable(faults[0])})")
    if not later:
        return "; ".join(parts)
    more = sum(each["statements"] for each in later)
    parts.append(
        f"after round {len(later)} and {_counted(more, 'more statement')}: "
        f"{summary['as_written']} as written, {summary['refined']} refined"
    )
    return "; ".join(parts)
