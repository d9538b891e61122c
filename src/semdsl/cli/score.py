"""`semdsl score`: predictions against references."""

import json
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from semdsl.cli import options
from semdsl.cli.batch import batch
from semdsl.dsl.diagnostics import printable
from semdsl.runtime.errors import UsageError
from semdsl.runtime.files import STREAM, guard_outputs, write
from semdsl.runtime.tables import csv_text

if TYPE_CHECKING:
    from semdsl.eval.summary import Row

#: What the table for a folder shows. JSON and CSV have everything.
_COLUMNS = (
    *("iou", "dice", "bf1", "skf1", "assd", "error_rate", "via_f1"),
    *("moves_per_net", "vias_per_net", "all_white_dice"),
)


def command(
    predicted: Annotated[Path, Argument(help="A program, an image, a folder of them, or -.")],
    truth: Annotated[Path, Argument(help="The reference, likewise. Folders pair by file name.")],
    truth_vias: Annotated[
        Path | None, Option(help="A mask of the reference's vias, or a folder of such masks.")
    ] = None,
    as_json: options.Json = False,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Write a row for each pair; - for stdout.")
    ] = None,
    jobs: options.Jobs = 1,
    invert: options.Invert = False,
    crop: options.Crop = None,
    pixel_size: options.PixelSize = None,
    threshold: options.Threshold = None,
    page: options.Page = 1,
) -> None:
    """Score programs, masks or images against a reference. Grey images are binarized first."""
    from semdsl.eval.summary import pair_files, score_pair, summarize

    if [predicted, truth, truth_vias].count(STREAM) > 1:
        raise UsageError("only one input can come from standard input")
    if as_json and csv == STREAM:
        raise UsageError("--json and --csv - would both write to standard output: choose one")
    reading = options.reading(invert, crop, pixel_size, threshold, page)
    pairs = pair_files(predicted, truth, truth_vias)
    if csv:
        guard_outputs((path for pair in pairs for path in pair[1:] if path), [(predicted, csv)])
    in_set = predicted.is_dir() and truth.is_dir()
    work = partial(score_pair, reading=reading, in_set=in_set)
    rows = []
    with batch(work, pairs, label="score", jobs=jobs) as done:
        for _, row in done:
            rows.append(row)
            if row.fault:
                print(f"{row.fault}\n  it counts as an empty prediction", file=sys.stderr)
        if not rows:
            return
        flat = [row.as_dict() for row in rows]
        if csv:
            write(csv, csv_text(flat))
        if as_json:
            report = {"pairs": flat, "summary": summarize(rows)} if in_set else flat[0]
            print(json.dumps(report, indent=2))
        elif csv != STREAM:
            print(_table(rows, summarize(rows)) if in_set else _listing(rows[0]))
    if any(row.fault for row in rows):
        raise typer.Exit(1)


def _listing(row: "Row") -> str:
    lines = {**row.scores, "prediction": row.prediction, "reference": row.reference}
    return "\n".join(f"{key:<16}{_cell(value)}" for key, value in lines.items())


def _table(rows: Sequence["Row"], summary: dict[str, Any]) -> str:
    lines = [(printable(row.name), row.scores) for row in rows]
    lines.append((f"all {len(rows)}", summary))
    if summary["executable"] < len(rows):
        lines.append((f"executable {summary['executable']}", summary["executable_only"]))
    keys = [key for key in _COLUMNS if key in summary]
    cells = [["name", *keys]]
    cells += [[name, *(_cell(scores.get(key, "-")) for key in keys)] for name, scores in lines]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    table = ["  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in cells]
    errors = ", ".join(
        f"{summary[key]} {key}" for key in ("shorts", "opens", "missing", "spurious")
    )
    footer = f"{errors} in {summary['true_nets']} true nets; reference: {summary['reference']}"
    return "\n".join([*table, footer])


def _cell(value: object) -> str:
    return f"{value:.4f}" if isinstance(value, float) else str(value)
