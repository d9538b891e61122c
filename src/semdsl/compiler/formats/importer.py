"""A layer of a GDSII or OASIS layout as a program."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

from semdsl.compiler.crop import cut
from semdsl.compiler.formats.decimals import AreaScaling
from semdsl.compiler.formats.elements import Tracer
from semdsl.compiler.formats.flatten import Flattening
from semdsl.compiler.formats.hierarchy import Hierarchy, Matrix
from semdsl.compiler.formats.library import read_library
from semdsl.compiler.formats.options import Layer, LayerName, Length, NoLayer, layer_of, nanometres
from semdsl.compiler.formats.outlines import fused
from semdsl.compiler.formats.stamp import Stamp
from semdsl.compiler.origin import with_origin
from semdsl.compiler.transform import (
    Bounds,
    check_size,
    moved,
    size_of,
    within_limits,
)
from semdsl.dsl.nodes import Program, exact
from semdsl.runtime.errors import LimitError, SemdslError
from semdsl.runtime.files import display_name

NOTES = {
    "squares": "square vias became the discs that fit in them",
    "not vias": "shapes on the via layer that are neither square nor round were kept as wires",
    "approximated": "shapes that are not Manhattan were covered with steps",
    "no area": "shapes with no area were left out",
}


@dataclass(frozen=True)
class Imported:
    """A program, and a sentence on each thing that did not carry over exactly."""

    program: Program
    notes: tuple[str, ...]


def list_layers(path: Path | str, cell: str | None = None) -> dict[Layer, int]:
    """The number of shapes on each layer of a cell, flattened."""
    library = read_library(Path(path), [])
    with _naming(Path(path)):
        return _layers(Hierarchy(library, cell))


def import_layout(
    path: Path | str,
    layer: LayerName | None = None,
    *,
    via_layer: LayerName | None = None,
    pixel_size: Length | None = None,
    cell: str | None = None,
    window: tuple[Length, Length, Length, Length] | None = None,
    approximate: Length | None = None,
) -> Imported:
    """Read a layer, such as "68/20", as wires, and another as vias.

    Lengths are in nanometres. `window` is the left, bottom, width and height of a part of the
    layout. Shapes that are not Manhattan are refused, unless `approximate` gives the height of
    the steps to cover them with. Files that `export_layout` wrote need no options.
    """
    path = Path(path)
    size = None if pixel_size is None else nanometres(pixel_size, "the pixel size")
    step = None if approximate is None else nanometres(approximate, "the step")
    named = [None if name is None else layer_of(name) for name in (layer, via_layer)]
    library = read_library(path, layers := [name for name in named if name])
    stamp = library.stamp
    if stamp and not layers:
        named[:] = layers = [stamp.layer, stamp.via_layer]
    with _naming(path):
        hierarchy = Hierarchy(library, cell)
        present = _layers(hierarchy)
        if not layers:
            raise NoLayer("choose a layer, as in --layer 1/0", present)
        if absent := [name for name in layers if name not in present and name not in _own(stamp)]:
            have = ", ".join(map(str, present)) or "none"
            raise SemdslError(f"cell {hierarchy.top!r} has no layer {absent[0]}; it has {have}")
        grid = library.unit / 2
        wires, vias = (layers.index(name) if name else None for name in named)
        rise = None if step is None else 2 * math.ceil(step / library.unit)
        tracer = Tracer(wires, vias, rise, merge=stamp is None)
        scale = size or (stamp.pixel_size if stamp else Decimal(1))
        frame = _frame(hierarchy, grid, scale, window, None if cell else stamp)
        program, rounded = _program(Flattening(hierarchy, tracer, layers, grid), frame, window)
    notes = [f"{text} ({n:,} distinct)" for key, text in NOTES.items() if (n := tracer.notes[key])]
    if rounded:
        notes.append(
            f"at {scale} nm a pixel some edges need more than three decimals; "
            "they were moved outwards, by under 0.002 px"
        )
    if stamp and stamp.via_layer in present and stamp.via_layer not in layers:
        notes.append(f"the vias were not read: add --via-layer {stamp.via_layer}")
    if not program.statements:
        notes.append("the program is empty")
    if stamp and not stamp.has_scale and size is None:
        program = replace(program, scale=None)
    return Imported(program, tuple(notes))


def _own(stamp: Stamp | None) -> tuple[Layer, ...]:
    return (stamp.layer, stamp.via_layer) if stamp else ()


def _layers(hierarchy: Hierarchy) -> dict[Layer, int]:
    return dict(sorted(hierarchy.counts[hierarchy.top].items()))


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except SemdslError as error:
        hint = ". Read a part with --window, or use a larger --pixel-size"
        too_big = isinstance(error, LimitError) and "would" in str(error)
        error.args = (f"{display_name(path)}: {error}{hint * too_big}",)
        raise


@dataclass(frozen=True)
class _Frame:
    """A canvas in a layout: its bottom-left corner in nm, its size in pixels, and their size."""

    left: Decimal
    bottom: Decimal
    width: int
    height: int
    scale: Decimal


def _frame(
    hierarchy: Hierarchy,
    grid: Decimal,
    scale: Decimal,
    window: tuple[Length, Length, Length, Length] | None,
    stamp: Stamp | None,
) -> _Frame:
    """The window; else the canvas the file came from; else whole pixels round all the layers."""
    x0, y0, x1, y1 = hierarchy.extent(hierarchy.top, Matrix()) or Bounds(0, 0, 0, 0)
    extent = Bounds(x0 * grid, -y1 * grid, x1 * grid, -y0 * grid)
    if window is not None:
        left, bottom = (nanometres(value, "the window", signed=True) for value in window[:2])
        wide, high = (nanometres(value, "the window's size") for value in window[2:])
        if not extent.meets(Bounds(left, bottom, left + wide, bottom + high)):
            x_from, y_from, x_to, y_to = (f"{Decimal(edge).normalize():f}" for edge in extent)
            raise SemdslError(
                "the window misses the layout, which spans "
                f"x {x_from} to {x_to} and y {y_from} to {y_to} nm"
            )
    elif stamp is not None:
        left, bottom = map(Decimal, stamp.origin)
        wide, high = stamp.width * stamp.pixel_size, stamp.height * stamp.pixel_size
    else:
        left, bottom = (math.floor(edge / scale) * scale for edge in extent[:2])
        wide, high = extent.x1 - left, extent.y1 - bottom
    width, height = (max(math.ceil(side / scale), 1) for side in (wide, high))
    return _Frame(left, bottom, width, height, scale)


def _program(flattening: Flattening, frame: _Frame, window: object) -> tuple[Program, bool]:
    scale, grid = frame.scale, flattening.grid
    canvas = Program(frame.width, frame.height, scale=int(scale) if scale == int(scale) else scale)
    within_limits(canvas)
    top = frame.bottom + frame.height * scale
    x0, y0 = frame.left / grid, -top / grid
    x1, y1 = (frame.left + frame.width * scale) / grid, -frame.bottom / grid
    view = Bounds(math.floor(x0), math.floor(y0), math.ceil(x1), math.ceil(y1)) if window else None
    if view:
        flattening.check(view)
    statements = flattening.cell(flattening.hierarchy.top, Matrix(), view)
    statements = cut(statements, view) if view else statements
    if flattening.tracer.merge:
        statements = list(dict.fromkeys(fused(statements)))
    check_size(size_of(statements))
    scaling = AreaScaling(Fraction(grid) / Fraction(scale))
    # Shifting by whole pixels last keeps both steps exact, wherever the grids allow it.
    whole_x, whole_y = math.floor(frame.left / scale), math.floor(-top / scale)
    rest_x, rest_y = exact(x0 - whole_x * scale / grid), exact(y0 - whole_y * scale / grid)
    if rest_x or rest_y:
        statements = [moved(statement, -rest_x, -rest_y) for statement in statements]
    placed = tuple(moved(statement, -whole_x, -whole_y) for statement in scaling(statements))
    program = within_limits(replace(canvas, statements=placed))
    if frame.left or frame.bottom:
        program = with_origin(program, (frame.left, frame.bottom))
    return program, scaling.rounded
