"""Reading and writing a program in whichever format a file's name says."""

from pathlib import Path
from typing import Any, Literal, TypeAlias

from semdsl.dsl import limits
from semdsl.dsl.nodes import Program
from semdsl.dsl.parser import read_program, read_text
from semdsl.runtime.errors import LimitError, UsageError
from semdsl.runtime.files import display_name, write

Format: TypeAlias = Literal["semdsl", "json", "svg", "gds", "oas"]

FORMATS: dict[str, Format] = {
    ".semdsl": "semdsl",
    ".json": "json",
    ".svg": "svg",
    ".gds": "gds",
    ".gds2": "gds",
    ".gdsii": "gds",
    ".oas": "oas",
    ".oasis": "oas",
}
LAYOUTS = ("gds", "oas")


def input_format(path: Path) -> Format:
    """The format of a file to read. A program's name may end in anything, and a layout's in .gz."""
    kind = FORMATS.get(Path(path.name.lower().removesuffix(".gz")).suffix, "semdsl")
    if kind == "svg":
        raise UsageError(f"{path}: SVG can be written but not read")
    return kind


def output_format(path: Path) -> Format:
    """The format of a file to write."""
    if path.suffix.lower() not in FORMATS:
        raise UsageError(
            f"{path}: the name must end in .semdsl, .gds, .oas, .svg or .json, or --to must name "
            "the format (semdsl render draws PNG and TIFF)"
        )
    return FORMATS[path.suffix.lower()]


def load(
    path: Path | str, kind: Format | None = None, **layout: Any
) -> tuple[Program, tuple[str, ...]]:
    """A file's program, and notes on what did not carry over. `layout` is for `import_layout`."""
    path = Path(path)
    kind = kind or input_format(path)
    if kind in LAYOUTS:
        from semdsl.compiler.formats.importer import import_layout

        imported = import_layout(path, **layout)
        return imported.program, imported.notes
    _refuse_options(layout)
    if kind == "json":
        from semdsl.compiler.formats.tree import from_json

        return from_json(read_text(path).removeprefix("\ufeff"), display_name(path)), ()
    return read_program(path), ()


def save(program: Program, path: Path | str, kind: Format | None = None, **layout: Any) -> None:
    """Write a program, whole or not at all. `layout` is for `export_layout`."""
    path = Path(path)
    kind = kind or output_format(path)
    if kind == "gds" or kind == "oas":
        from semdsl.compiler.formats.exporter import export_layout

        return write(path, export_layout(program, kind, **layout))
    _refuse_options(layout)
    if kind == "svg":
        from semdsl.compiler.formats.svg import svg_text

        return write(path, svg_text(program))
    from semdsl.compiler.formats.tree import json_text

    content = (json_text(program) if kind == "json" else str(program)).encode()
    if len(content) > limits.FILE_BYTES:
        raise LimitError(
            f"{path} would be over the limit of {limits.FILE_BYTES // 2**20} MB, so it could not "
            "be read back: take a part of the layout"
        )
    return write(path, content)


def _refuse_options(layout: dict[str, Any]) -> None:
    if layout:
        raise UsageError(f"{', '.join(layout)}: only GDSII and OASIS files take this")
