"""`semdsl measure`: widths, spaces, pitches, roughness and placement errors of images."""

import json
import sys
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from semdsl.cli import options
from semdsl.cli.batch import batch
from semdsl.runtime.errors import UsageError
from semdsl.runtime.files import STREAM, collect, guard_outputs, name_outputs, write

if TYPE_CHECKING:
    from semdsl.eval.metrology import Measurement
    from semdsl.imaging.micrograph import Reading

PLOT_SUFFIXES = ".png", ".svg", ".pdf"


def command(
    images: options.Images,
    reference: Annotated[
        Path | None,
        Option("--reference", "-r", help="A program or an image, for edge placement errors."),
    ] = None,
    csv: Annotated[
        Path | None,
        Option("--csv", help="Write a row for every wire, via and gap, to a file or - for stdout."),
    ] = None,
    plot: Annotated[
        Path | None,
        Option("--plot", help="A .png, .svg or .pdf file for one input, a folder for several."),
    ] = None,
    sampling: Annotated[
        int, Option(metavar="PX", help="Pixels along a line to average for each reading.")
    ] = 4,
    invert: options.Invert = False,
    crop: options.Crop = None,
    pixel_size: options.PixelSize = None,
    threshold: options.Threshold = None,
    page: options.Page = 1,
    as_json: options.Json = False,
    jobs: options.Jobs = 1,
) -> None:
    """Measure line width, space, pitch, roughness, vias and tip-to-tip gaps, to sub-pixel."""
    from semdsl.eval.scene import open_reference
    from semdsl.imaging.load import SUFFIXES
    from semdsl.runtime.tables import csv_text

    reading = options.reading(invert, crop, pixel_size, threshold, page)
    inputs = collect(images, SUFFIXES)
    if as_json + (csv == STREAM) + (plot == STREAM) > 1:
        raise UsageError("only one of --json, --csv - and --plot - can have standard output")
    plots = name_outputs(images, inputs, plot, ".png") if plot else []
    if any(path != STREAM and path.suffix.lower() not in PLOT_SUFFIXES for path in plots):
        raise UsageError(f"{plot}: a plot's name must end in {', '.join(PLOT_SUFFIXES)}")
    writes = [*zip(inputs, plots, strict=False), *([(Path("--csv"), csv)] if csv else [])]
    guard_outputs([*inputs, *([reference] if reference else [])], writes)
    work = partial(
        _measure,
        reading=reading,
        reference=reference and open_reference(reference, reading),
        sampling=sampling,
        as_json=as_json,
        as_rows=bool(csv),
    )
    tasks = list(zip_longest(inputs, plots))
    reports, rows = [], []
    with batch(work, tasks, label="measure", jobs=jobs) as done:
        for _, (report, more_rows) in done:
            reports.append(report)
            rows += more_rows
            if not as_json:
                print(report, file=sys.stderr if STREAM in (csv, plot) else sys.stdout)
        if csv and reports:
            write(csv, csv_text(rows, None if rows else ["image", "feature", "number", "x", "y"]))
        if as_json and (reports or inputs != images):
            print(json.dumps(reports[0] if images == inputs[:1] else reports, indent=2))


def _measure(
    task: tuple[Path, Path | None],
    reading: "Reading",
    as_json: bool,
    as_rows: bool,
    **settings: Any,
) -> tuple[dict[str, Any] | str, list[dict[str, Any]]]:
    from semdsl.eval.metrology import measure

    source, picture = task
    measurement = measure(source, reading, **settings)
    if picture:
        from semdsl.report.measures import plot

        write(picture, plot(measurement, picture.suffix.lower() or ".png"))
    rows = list(measurement.rows()) if as_rows else []
    return measurement.as_dict() if as_json else _text(measurement), rows


def _text(measurement: "Measurement") -> str:
    from semdsl.eval.metrology.results import QUANTITIES

    unit, size = ("nm", measurement.pixel_size) if measurement.pixel_size else ("px", 1.0)
    name, summary = measurement.fit.micrograph.name, measurement.summary
    if not summary:
        return f"{name}: nothing to measure"
    scale = f"in nm, at {size:g} nm a pixel" if measurement.pixel_size else "in pixels"
    lines = [f"{name}: {scale}"]
    heads = "mean", "sigma", "median", "min", "max"
    lines.append(f"  {'':<27}{'n':>6}" + "".join(f" {head:>9}" for head in heads))
    for quantity, statistic in summary.items():
        figures = "".join(f" {value:9.2f}" for value in statistic.scaled(size)[1:])
        lines.append(f"  {QUANTITIES[quantity][2]:<27}{statistic.n:>6}{figures}")
    if length := measurement.roughness_length:
        lines.append(
            f"  Roughness is over lengths of {length * size:.0f} {unit}, sampled every "
            f"{measurement.sampling * size:.3g} {unit}, and includes the image's noise."
        )
    if aligned := measurement.alignment:
        lines.append(
            f"  Placement errors are against {measurement.reference}, after a shift of "
            f"{aligned.shift[0]:.2f},{aligned.shift[1]:.2f} px and a turn of "
            f"{aligned.angle:.2f} degrees."
        )
    return "\n".join(lines)
