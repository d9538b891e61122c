"""A GDSII or OASIS file as plain data, in its own database units.

gdstk trusts its input: a damaged file can crash it, or make it print. So it runs in a process
of its own (this module, as a script), and what it read comes back as JSON.
"""

import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
import warnings
import zlib
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from semdsl.compiler.formats.options import Layer
from semdsl.compiler.formats.stamp import Stamp, read_stamp
from semdsl.runtime.errors import SemdslError
from semdsl.runtime.files import STREAM, display_name, read_bytes

GDS_MAGIC = b"\x00\x06\x00\x02"
OASIS_MAGIC = b"%SEMI-OASIS\r\n"
GZIP_MAGIC = b"\x1f\x8b"

#: The OASIS property that holds what a GDSII file says in its library name.
NAME_PROPERTY = "SEMDSL"

#: Curves (OASIS circles) are traced to this many database units.
TOLERANCE = 0.1

#: A damaged length can send gdstk on for ever. Sound files are read 100 times as fast as this.
PATIENCE_SECONDS, PATIENCE_BYTES_PER_SECOND = 20, 10_000

Vector: TypeAlias = tuple[float, float]

#: How something repeats: None, a lattice {"axes": [[count, dx, dy], ...]}, or {"offsets": [...]}.
Repetition: TypeAlias = dict[str, list[list[float]]] | None


class Element(NamedTuple):
    """A polygon, or a path if it has a width: a negative one is not magnified with its cell.

    `ends` is "round", or how far each end extends.
    """

    layer: int  #: an index into the layers that were asked for
    points: list[Vector]
    repetition: Repetition
    width: float | None = None
    ends: str | Vector = (0, 0)


class Placement(NamedTuple):
    """One cell drawn in another: mirrored in y or not, magnified, turned, then moved."""

    cell: str
    origin: Vector
    radians: float
    magnification: float
    mirrored: bool
    repetition: Repetition


class Cell(NamedTuple):
    """A cell. `bounds` and `counts` cover all its own layers, but not the cells it places."""

    elements: list[Element]
    placements: list[Placement]
    bounds: tuple[Vector, Vector] | None
    counts: dict[Layer, int]


@dataclass(frozen=True)
class Library:
    """The cells of a file. `unit` is its database unit in nanometres."""

    stamp: Stamp | None
    unit: Decimal
    cells: dict[str, Cell]


def read_library(path: Path, layers: list[Layer]) -> Library:
    """Read a layout, keeping the elements of the given layers, or else of those in its stamp."""
    with tempfile.TemporaryDirectory() as folder:
        file = _plain_file(path, Path(folder) / "layout")
        kind = "OASIS" if read_bytes(file, len(OASIS_MAGIC)) == OASIS_MAGIC else "GDSII"
        if kind == "GDSII" and read_bytes(file, len(GDS_MAGIC)) != GDS_MAGIC:
            cause = "not a GDSII or OASIS file" if file.stat().st_size else "the file is empty"
            raise SemdslError(f"{display_name(path)}: {cause}")
        answer = Path(folder) / "answer.json"
        if (fault := _run_gdstk(kind, file, layers, answer)) is not None:
            raise SemdslError(f"{display_name(path)}: {fault}")
        name, unit, cells = json.loads(answer.read_bytes())
    return Library(
        read_stamp(name),
        Decimal(f"{unit * 1e9:.14g}"),
        {
            cell: Cell(
                [Element(*element) for element in elements],
                [Placement(*placement) for placement in placements],
                bounds,
                {Layer(number, datatype): count for number, datatype, count in counts},
            )
            for cell, (elements, placements, bounds, counts) in cells.items()
        },
    )


def _run_gdstk(kind: str, file: Path, layers: list[Layer], answer: Path) -> str | None:
    """Have another process write `answer`. Returns what went wrong, if anything did."""
    damaged = f"a damaged or cut-off {kind} file"
    arguments = kind, str(file.resolve()), json.dumps(layers), str(answer)
    packages = os.pathsep.join(map(os.path.abspath, sys.path))
    try:
        done = subprocess.run(
            [sys.executable, "-m", __name__, *arguments],
            cwd=answer.parent,
            env=os.environ | {"PYTHONPATH": packages, "OPENBLAS_NUM_THREADS": "1"},
            capture_output=True,
            timeout=PATIENCE_SECONDS + file.stat().st_size / PATIENCE_BYTES_PER_SECOND,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return damaged
    if done.returncode == 0:
        return None
    said = done.stderr.decode("ascii", errors="replace")
    if not_the_file := re.search(r"^(Import|ModuleNotFound|Memory)Error.*", said, re.MULTILINE):
        return f"could not be read: {not_the_file[0]}"
    cause = re.search(r"\[GDSTK\] ([ -~]*[^.\s])", said)
    return f"{damaged} ({cause[1]})" if cause else damaged


def _plain_file(path: Path, spare: Path) -> Path:
    """gdstk reads only files that it can open by name, uncompressed."""
    if path.is_file() and path != STREAM and read_bytes(path, len(GZIP_MAGIC)) != GZIP_MAGIC:
        return path
    data = read_bytes(path)
    try:
        spare.write_bytes(gzip.decompress(data) if data.startswith(GZIP_MAGIC) else data)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise SemdslError(f"{display_name(path)}: a damaged or cut-off gzip file") from None
    return spare


def _dump(kind: str, file: str, layers: list[Layer]) -> list[Any]:
    import gdstk

    # gdstk warns where it gives up on a record. A missing cell matters only if it is placed in
    # the one that is read, and GDSII's unsupported records carry no geometry.
    warnings.simplefilter("error")
    warnings.filterwarnings("ignore", "Missing reference")
    if kind == "OASIS":
        if gdstk.oas_validate(file)[0] is False:
            sys.exit("[GDSTK] its checksum is wrong")
        unit = gdstk.oas_precision(file)
        library = gdstk.read_oas(file, unit=unit, tolerance=TOLERANCE)
        name = b"".join(library.get_property(NAME_PROPERTY) or []).decode()  # type: ignore[arg-type]
    else:
        warnings.filterwarnings("ignore", "Unsupported record")
        unit = gdstk.gds_units(file)[1]
        library = gdstk.read_gds(file, unit=unit, tolerance=TOLERANCE)
        name = library.name
    if not 1e-24 < unit < 1:
        sys.exit("[GDSTK] its database unit is not a length")
    if not layers and (stamp := read_stamp(name)):
        layers = [stamp.layer, stamp.via_layer]
    cells = {cell.name: _dump_cell(cell, layers) for cell in library.cells}
    if len(cells) < len(library.cells):
        sys.exit("[GDSTK] two cells have the same name")
    return [name, unit, cells]


def _dump_cell(cell: Any, layers: list[Layer]) -> list[Any]:
    import gdstk

    wanted = {layer: layers.index(layer) for layer in layers}
    counts: dict[tuple[int, int], int] = {}
    elements = []
    polygons, paths = cell.polygons, cell.paths
    for shape in polygons + paths:
        is_path = not isinstance(shape, gdstk.Polygon)
        layer = (shape.layers[0], shape.datatypes[0]) if is_path else (shape.layer, shape.datatype)
        repetition = shape.repetition
        counts[layer] = counts.get(layer, 0) + (repetition.size or 1)
        if layer in wanted and is_path:
            width = float(shape.widths()[0, 0])
            ends = shape.ends[0]
            ends = {"flush": (0, 0), "extended": (width / 2, width / 2)}.get(ends, ends)
            points, width = shape.spine().tolist(), width if shape.scale_width else -width
            elements.append(Element(wanted[layer], points, _dump_copies(repetition), width, ends))
        elif layer in wanted:
            elements.append(Element(wanted[layer], shape.points.tolist(), _dump_copies(repetition)))
    placements = [
        Placement(
            reference.cell_name,
            reference.origin,
            reference.rotation,
            reference.magnification,
            reference.x_reflection,
            _dump_copies(reference.repetition),
        )
        for reference in cell.references
    ]
    bounds = gdstk.Cell("own").add(*polygons, *paths).bounding_box()
    return [elements, placements, bounds, [(*layer, count) for layer, count in counts.items()]]


def _dump_copies(repetition: Any) -> Repetition:
    if repetition.size < 2:
        return None
    if repetition.columns is None:
        return {"offsets": repetition.get_offsets().tolist()}
    if repetition.spacing is None:
        across, up = repetition.v1, repetition.v2
    else:
        across, up = (repetition.spacing[0], 0), (0, repetition.spacing[1])
    axes = [[repetition.rows, *up], [repetition.columns, *across]]
    for axis in axes:
        if axis[0] >= 2**63:  # A GDSII count past 32,767, which gdstk took for a negative one.
            count = axis[0] % 2**16
            axis[:] = count, axis[1] * axis[0] / count, axis[2] * axis[0] / count
    return {"axes": [axis for axis in axes if axis[0] > 1]}


if __name__ == "__main__":
    _kind, _file, _layers, _answer = sys.argv[1:]
    _found = _dump(_kind, _file, [Layer(*layer) for layer in json.loads(_layers)])
    Path(_answer).write_text(json.dumps(_found, allow_nan=False))
