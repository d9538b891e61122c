"""`semdsl convert`: programs to and from GDSII, OASIS, SVG and JSON."""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from semdsl.cli.batch import batch
from semdsl.cli.options import Jobs
from semdsl.runtime.errors import SemdslError, UsageError
from semdsl.runtime.files import STREAM, collect, display_name, guard_outputs, name_outputs

_LAYOUTS = "GDSII and OASIS"


def _layout(flag: str, metavar: str, text: str) -> Any:
    return Option(flag, metavar=metavar, help=text, rich_help_panel=_LAYOUTS)


def command(
    source: Annotated[
        Path, Argument(metavar="IN", help="A .semdsl, .json, .gds or .oas file, a folder, or -.")
    ],
    target: Annotated[
        Path | None,
        Argument(
            metavar="[OUT]",
            help="A .semdsl, .json, .gds, .oas or .svg file, a folder, or -. "
            "Without it, a layout's layers are listed.",
        ),
    ] = None,
    read_as: Annotated[
        Literal["semdsl", "json", "gds", "oas"] | None,
        Option("--from", help="The input's format, where its name does not say."),
    ] = None,
    write_as: Annotated[
        Literal["semdsl", "json", "gds", "oas", "svg"] | None,
        Option("--to", help="The output's format, where its name does not say."),
    ] = None,
    layer: Annotated[
        str | None, _layout("--layer", "L/D", "The wires' layer, as in 68/20. Out: 1/0.")
    ] = None,
    via_layer: Annotated[
        str | None, _layout("--via-layer", "L/D", "The vias' layer. Out: 2/0.")
    ] = None,
    pixel_size: Annotated[
        str | None, _layout("--pixel-size", "NM", "Nanometres per pixel: SCALE, or else 1.")
    ] = None,
    cell: Annotated[
        str | None, _layout("--cell", "NAME", "The cell to read, or the name of the one written.")
    ] = None,
    window: Annotated[
        str | None,
        _layout(
            "--window",
            "X,Y,W,H",
            "Read this part: left, bottom, width and height in nm, or as in 10,20,5,5um.",
        ),
    ] = None,
    approximate: Annotated[
        str | None,
        _layout("--approximate", "NM", "Cover slanted and round shapes with steps this high."),
    ] = None,
    grid: Annotated[
        str | None, _layout("--grid", "NM", "Round what is written to this database unit.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="List the layers as JSON.")] = False,
    jobs: Jobs = 1,
) -> None:
    """Convert between programs and GDSII, OASIS, SVG or JSON, going by the files' names."""
    from semdsl.compiler.formats.convert import FORMATS, LAYOUTS, input_format, output_format

    readable = {suffix for suffix, kind in FORMATS.items() if kind == (read_as or kind) != "svg"}
    inputs = collect([source], readable)
    kinds = {read_as or input_format(path) for path in inputs}
    if target is None:
        if inputs != [source] or not kinds <= set(LAYOUTS) or layer or via_layer:
            raise UsageError("name an output, as in: semdsl convert IN OUT.gds")
        from semdsl.compiler.formats.importer import list_layers

        print(_layer_list(list_layers(source, cell), as_json))
        return
    kind = write_as or ("semdsl" if target == STREAM else None)
    if inputs != [source] or target.is_dir():
        if kind is None:
            raise UsageError("a folder of results needs --to, as in --to gds")
        outputs = name_outputs([source], inputs, target, f".{kind}")
    else:
        outputs = [target]
        guard_outputs(inputs, [(source, target)])
    shared = _given(layer=layer, via_layer=via_layer, pixel_size=pixel_size, cell=cell)
    reading = _given(window=_window(window), approximate=approximate)
    job = _Conversion(read_as, kind or output_format(target), shared, reading, _given(grid=grid))
    reads, writes = bool(kinds & set(LAYOUTS)), job.write_as in LAYOUTS
    for options, used, verb in (
        (shared, reads or writes, "reading or writing"),
        (reading, reads, "reading"),
        (job.writing, writes, "writing"),
    ):
        if options and not used:
            raise UsageError(f"--{next(iter(options)).replace('_', '-')} is for {verb} {_LAYOUTS}")
    pairs = list(zip(inputs, outputs, strict=True))
    with batch(job, pairs, label="Converting", jobs=jobs) as results:
        for (path, _), notes in results:
            for note in notes:
                print(f"{display_name(path)}: {note}", file=sys.stderr)


@dataclass(frozen=True)
class _Conversion:
    read_as: Any
    write_as: Any
    shared: dict[str, Any]
    reading: dict[str, Any]
    writing: dict[str, Any]

    def __call__(self, paths: tuple[Path, Path]) -> tuple[str, ...]:
        from semdsl.compiler.formats.convert import LAYOUTS, input_format, load, save
        from semdsl.compiler.formats.options import NoLayer

        source, target = paths
        kind = self.read_as or input_format(source)
        try:
            options = self.shared | self.reading if kind in LAYOUTS else {}
            program, notes = load(source, kind, **options)
        except NoLayer as error:
            print(_layer_list(error.layers, False), file=sys.stderr if target == STREAM else None)
            raise
        options = self.shared | self.writing if self.write_as in LAYOUTS else {}
        if self.write_as in LAYOUTS and program.scale is None and "pixel_size" not in options:
            notes += ("no SCALE or --pixel-size, so a pixel was written as 1 nm",)
        try:
            save(program, target, self.write_as, **options)
        except SemdslError as error:
            if not isinstance(error, UsageError):
                error.args = (f"{display_name(source)}: {error}",)
            raise
        return notes


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _window(text: str | None) -> list[str] | None:
    """The four lengths. A unit after the last goes for all that have none."""
    if text is None:
        return None
    lengths = re.findall(r"([-+]?[0-9.]+)\s*([^\W\d]*)", text)
    if len(lengths) != 4:
        raise UsageError(
            f"--window takes LEFT,BOTTOM,WIDTH,HEIGHT, as in 0,0,500,500 or 0,0,5,5um; got {text!r}"
        )
    return [number + (unit or lengths[-1][1]) for number, unit in lengths]


def _layer_list(layers: dict[Any, int], as_json: bool) -> str:
    if as_json:
        return json.dumps({str(layer): count for layer, count in layers.items()})
    rows = [("layer", "shapes"), *((str(layer), f"{count:,}") for layer, count in layers.items())]
    return "\n".join(f"{layer:<10}{count:>12}" for layer, count in rows)
