"""`semdsl inspect`: images against a reference, and the defects that they have."""

import json
import sys
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from semdsl.cli import options
from semdsl.cli.batch import batch
from semdsl.runtime.errors import UsageError
from semdsl.runtime.files import STREAM, collect, guard_outputs, name_outputs

if TYPE_CHECKING:
    from semdsl.eval.scene import Reference
    from semdsl.imaging.micrograph import Reading


def command(
    images: options.Images,
    reference: Annotated[
        Path,
        Option(
            "--reference", "-r", help="What should be there: a program, a mask or a good image."
        ),
    ],
    out: Annotated[
        Path | None,
        Option(
            "--out", "-o", help="Draw the findings: a file for one input, a folder for several."
        ),
    ] = None,
    tolerance: Annotated[
        float | None,
        Option(metavar="PX", help="How far an edge may stray.", show_default="measured"),
    ] = None,
    strict: Annotated[
        bool, Option("--strict", help="Count spurs, necks and other warnings as defects.")
    ] = False,
    invert: options.Invert = False,
    crop: options.Crop = None,
    pixel_size: options.PixelSize = None,
    threshold: options.Threshold = None,
    page: options.Page = 1,
    as_json: options.Json = False,
    jobs: options.Jobs = 1,
) -> None:
    """List bridges, breaks, missing and extra material and particles. Exits with 1 on a defect."""
    from semdsl.eval.scene import open_reference
    from semdsl.imaging.load import SUFFIXES
    from semdsl.imaging.save import image_suffix

    reading = options.reading(invert, crop, pixel_size, threshold, page)
    inputs = collect(images, SUFFIXES)
    if out == STREAM and as_json:
        raise UsageError("--json takes standard output: give -o a file for the picture")
    pictures = name_outputs(images, inputs, out, ".png") if out else []
    guard_outputs([reference], zip(inputs, pictures, strict=False))
    for picture in pictures:
        image_suffix(picture)
    work = partial(
        _inspect,
        reference=open_reference(reference, reading),
        reading=reading,
        tolerance=tolerance,
        strict=strict,
    )
    tasks = list(zip_longest(inputs, pictures))
    reports = []
    with batch(work, tasks, label="inspect", jobs=jobs) as done:
        for _, report in done:
            reports.append(report)
            if not as_json:
                print(_text(report), file=sys.stderr if out == STREAM else sys.stdout)
        if as_json and (reports or inputs != images):
            print(json.dumps(reports[0] if images == inputs[:1] else reports, indent=2))
    if any(report["defects"] for report in reports):
        raise Exit(1)


def _inspect(
    task: tuple[Path, Path | None], reference: "Reference", reading: "Reading", **settings: Any
) -> dict[str, Any]:
    from semdsl.eval.inspection import inspect

    source, picture = task
    inspection = inspect(source, reference, reading, **settings)
    if picture:
        from semdsl.imaging.save import save_image
        from semdsl.report.findings import draw_findings

        save_image(picture, draw_findings(inspection))
    return inspection.as_dict()


def _text(report: dict[str, Any]) -> str:
    counts = [
        f"{len(report[name]) or 'no'} {name[:-1] if len(report[name]) == 1 else name}"
        for name in ("defects", "warnings")
    ]
    place = "shift {shift_x:.1f},{shift_y:.1f} px, angle {angle:.2f}, {overlap:.0%} compared"
    lines = [f"{report['image']}: {', '.join(counts)} ({place.format(**report['alignment'])})"]
    for name in "defects", "warnings":
        for found in report[name]:
            line = (
                f"  {name[:-1]:<8} {found['kind']:<11} at {found['x']:.0f},{found['y']:.0f}, "
                f"box {','.join(map(str, found['bbox']))}"
            )
            if "depth" in found:
                line += f", {found['depth']:g} px deep"
            if "contrast" in found:
                line += f", {found['contrast']:+.0f} grey levels"
            lines.append(line)
    return "\n".join(lines)
