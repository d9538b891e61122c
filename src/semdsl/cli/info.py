"""`semdsl info`: a program in figures."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from semdsl.cli.batch import batch
from semdsl.cli.options import Jobs, Json, Programs
from semdsl.runtime.errors import LimitError
from semdsl.runtime.files import collect, display_name

if TYPE_CHECKING:
    from semdsl.compiler.summary import Summary

#: The text names this many of the commonest widths and radii. JSON has them all.
SIZES_SHOWN = 4


def command(programs: Programs, as_json: Json = False, jobs: Jobs = 1) -> None:
    """Print a program's nets, counts, widths, pitch and density."""
    from semdsl.dsl.parser import SUFFIXES

    inputs = collect(programs, SUFFIXES)
    records = []
    with batch(_summarize, inputs, label="info", jobs=jobs) as done:
        for path, summary in done:
            if as_json:
                records.append({"file": display_name(path), **summary.as_json()})
            else:
                print(display_name(path))
                print("\n".join(f"  {label:<12} {text}" for label, text in _rows(summary)))
        if records:
            print(json.dumps(records[0] if inputs == programs[:1] else records, indent=2))


def _summarize(path: Path) -> "Summary":
    from semdsl.compiler.summary import summarize
    from semdsl.dsl.parser import read_program

    program = read_program(path)
    try:
        return summarize(program)
    except LimitError as error:
        raise LimitError(f"{display_name(path)}: {error}") from None


def _rows(summary: "Summary") -> Iterator[tuple[str, str]]:
    def length(*pixels: float) -> str:
        text = " x ".join(f"{value:,.10g}" for value in pixels) + " px"
        if not summary.scale:
            return text
        nanometres = (f"{round(value * summary.scale, 2):,.12g}" for value in pixels)
        return f"{text} ({' x '.join(nanometres)} nm)"

    def tally(sizes: dict[float, int]) -> str:
        common = [f"{count:,} of {length(size)}" for size, count in [*sizes.items()][:SIZES_SHOWN]]
        if len(sizes) > SIZES_SHOWN:
            common.append(f"{len(sizes):,} sizes in all, {min(sizes):g} to {max(sizes):g} px")
        return ", ".join(common)

    yield "canvas", length(summary.width, summary.height)
    if summary.scale:
        yield "scale", f"{summary.scale:.10g} nm/px"
    for name in "nets", "statements", "wires", "moves", "vias":
        yield name, f"{getattr(summary, name):,}"
    if summary.wires:
        yield "wire length", length(summary.wire_length)
        yield "widths", tally(summary.widths)
    if summary.vias:
        yield "via radii", tally(summary.via_radii)
    both_ways = ("pitch_x", "pitch_y") if summary.pitch_x and summary.pitch_y else ()
    for name in "min_width", "min_space", "pitch", *both_ways, "via_pitch":
        if (value := getattr(summary, name)) is not None:
            yield name.replace("_", " "), length(value)
    yield "density", f"{summary.density:.1%}"
