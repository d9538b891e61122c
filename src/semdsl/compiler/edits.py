"""Edits: small frozen dataclasses that turn one program into another, exactly.

An edit keeps comments, REPEATs and source positions where it can. Its result is a valid program,
or it raises an error that says why there is none.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import Literal, TypeAlias, get_args

import numpy as np

from semdsl.compiler.crop import Clips
from semdsl.compiler.geometry import UNIT, lower
from semdsl.compiler.nets import bounds
from semdsl.compiler.scaling import Scaling
from semdsl.compiler.selection import Flags, Selection, Value, count_drawn, drawing_order
from semdsl.compiler.transform import (
    Orientation,
    Point,
    copies,
    half,
    length_of,
    moved,
    stretch,
    with_comments_once,
    within_limits,
)
from semdsl.dsl import limits
from semdsl.dsl.nodes import NO_CAP, Cap, Number, Program, Repeat, Shape, Statement, Via, exact
from semdsl.dsl.printer import number_text
from semdsl.runtime.errors import SemdslError, UsageError

Quantity: TypeAlias = Literal["width", "length", "cap-length", "cap-width", "radius"]
Rewrite: TypeAlias = Callable[[Statement], Sequence[Statement]]

QUANTITIES: tuple[Quantity, ...] = get_args(Quantity)


class Edit(ABC):
    """Call an edit on a program to get the edited program."""

    def __call__(self, program: Program, where: Selection | None = None) -> Program:
        """The program with the edit made: everywhere, or to a selection."""
        return edit(program, self, where=where)

    @abstractmethod
    def apply(self, program: Program, chosen: Flags | None) -> Program:
        """Edit the shapes flagged in drawing order, or all. Limits are not yet checked."""


def edit(program: Program, *edits: Edit, where: Selection | None = None) -> Program:
    """Make the edits in turn. The selection is made once, on the program as it is given."""
    if where is not None and any(isinstance(step, Crop) for step in edits[:-1]):
        raise UsageError("with a selection, a crop must be the last edit")
    chosen = None if where is None else where.choose(program)
    for step in edits:
        program = within_limits(step.apply(program, chosen))
    return program


class _ShapeEdit(Edit):
    """An edit of each shape by itself, wherever it lies."""

    @abstractmethod
    def change(self, shape: Shape) -> Shape:
        """One shape, edited."""

    def apply(self, program: Program, chosen: Flags | None) -> Program:
        """Edit the shapes flagged in drawing order, or all."""

        def rewrite(statement: Statement) -> list[Statement]:
            if isinstance(statement, Repeat):
                return [replace(statement, body=tuple(rewrite(s)[0] for s in statement.body))]
            try:
                return [self.change(statement)]
            except _Vanishes as error:
                raise SemdslError(f"{place_of(program, statement)}: {error}") from None

        return _rewritten(program, chosen, rewrite, in_place=True)


class _Vanishes(Exception):
    """An edit would leave nothing of a shape."""


@dataclass(frozen=True)
class _SizeEdit(_ShapeEdit):
    quantity: Quantity
    value: Value

    def __post_init__(self) -> None:
        if self.quantity not in QUANTITIES:
            raise UsageError(f"the size must be one of {', '.join(QUANTITIES)}: {self.quantity!r}")
        _check_numbers(self.value)

    @abstractmethod
    def _new(self, old: Number) -> Number: ...

    def _positive(self, old: Number) -> Number:
        if (new := self._new(old)) <= 0:
            raise _Vanishes(
                f"the {self.quantity} of {number_text(old)} would become {number_text(new)}; "
                "it must stay positive"
            )
        return new

    def _cap(self, cap: Cap) -> Cap:
        if not all(cap):
            return cap
        if self.quantity == "cap-length":
            cap = Cap(self._new(cap.length), cap.width)
        else:
            cap = Cap(cap.length, self._new(cap.width))
        return cap if min(cap) > 0 else NO_CAP

    def change(self, shape: Shape) -> Shape:
        """One shape, resized if it has this size."""
        if isinstance(shape, Via):
            wanted = self.quantity == "radius"
            return replace(shape, radius=self._positive(shape.radius)) if wanted else shape
        match self.quantity:
            case "width":
                return replace(shape, width=self._positive(shape.width))
            case "length" if length := length_of(shape):
                return stretch(shape, 0, self._positive(length))
            case "cap-length" | "cap-width":
                start, end = self._cap(shape.start_cap), self._cap(shape.end_cap)
                return replace(shape, start_cap=start, end_cap=end)
        return shape


@dataclass(frozen=True)
class Set(_SizeEdit):
    """Give a size a value. A wire's length changes at its end; only existing caps change."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.value < 0 or not (exact(self.value) or self.quantity.startswith("cap")):
            raise UsageError(f"the {self.quantity} must be positive, not {self.value}")

    def _new(self, old: Number) -> Number:
        return exact(self.value)


@dataclass(frozen=True)
class Bias(_SizeEdit):
    """Add a value to a size. A cap that shrinks to nothing goes; a wire or via may not."""

    def _new(self, old: Number) -> Number:
        return exact(old + exact(self.value))


@dataclass(frozen=True)
class Extend(_ShapeEdit):
    """Push both ends of wires out by a length, or pull them back by a negative one."""

    by: Value

    def __post_init__(self) -> None:
        _check_numbers(self.by)

    def change(self, shape: Shape) -> Shape:
        """One wire, longer or shorter."""
        if isinstance(shape, Via) or not (length := length_of(shape)):
            return shape
        by = exact(self.by)
        if length + 2 * by <= 0:
            raise _Vanishes(
                f"a wire {number_text(length)} long cannot lose {number_text(-by)} at each end"
            )
        return stretch(shape, -by, length + by)


@dataclass(frozen=True)
class Caps(_ShapeEdit):
    """Give wires caps, in place of those they have. A length or width of 0 takes caps off."""

    length: Value
    width: Value
    ends: Literal["both", "start", "end"] = "both"

    def __post_init__(self) -> None:
        _check_numbers(self.length, self.width)
        if self.length < 0 or self.width < 0:
            raise UsageError("a cap's length and width cannot be negative")
        if self.ends not in ("both", "start", "end"):
            raise UsageError(f"the ends must be both, start or end, not {self.ends!r}")

    def change(self, shape: Shape) -> Shape:
        """One wire, capped."""
        if isinstance(shape, Via):
            return shape
        cap = Cap(exact(self.length), exact(self.width))
        cap = cap if all(cap) else NO_CAP
        start = shape.start_cap if self.ends == "end" else cap
        return replace(
            shape, start_cap=start, end_cap=shape.end_cap if self.ends == "start" else cap
        )


@dataclass(frozen=True)
class Shift(Edit):
    """Move shapes right and down."""

    dx: Value = 0
    dy: Value = 0

    def __post_init__(self) -> None:
        _check_numbers(self.dx, self.dy)

    def apply(self, program: Program, chosen: Flags | None) -> Program:
        """Move the shapes flagged in drawing order, or all."""
        dx, dy = exact(self.dx), exact(self.dy)
        return _rewritten(program, chosen, lambda s: [moved(s, dx, dy)], in_place=True)


@dataclass(frozen=True)
class Flip(Edit):
    """Mirror the canvas, or a selection about its middle. "horizontal" swaps left and right."""

    direction: Literal["horizontal", "vertical"]

    def __post_init__(self) -> None:
        if self.direction not in ("horizontal", "vertical"):
            raise UsageError(f"a flip is horizontal or vertical, not {self.direction!r}")

    def apply(self, program: Program, chosen: Flags | None) -> Program:
        """Mirror the shapes flagged in drawing order, or all."""
        sign = -1 if self.direction == "horizontal" else 1
        return _oriented(program, chosen, Orientation(False, sign, -sign))


@dataclass(frozen=True)
class Turn(Edit):
    """Turn the canvas, or a selection about its middle, clockwise by a multiple of 90 degrees."""

    degrees: int = 90

    def __post_init__(self) -> None:
        if self.degrees % 90:
            raise UsageError(f"a turn is a multiple of 90 degrees, not {self.degrees}")

    def apply(self, program: Program, chosen: Flags | None) -> Program:
        """Turn the shapes flagged in drawing order, or all."""
        quarters = int(self.degrees // 90 % 4)
        signs = ((1, 1), (-1, 1), (-1, -1), (1, -1))[quarters]
        return _oriented(program, chosen, Orientation(quarters % 2 == 1, *signs))


@dataclass(frozen=True)
class Scale(Edit):
    """Magnify the canvas, dividing SCALE to keep real sizes; or a selection about its middle."""

    factor: Value | Fraction

    def __post_init__(self) -> None:
        if not (math.isfinite(self.factor) and 0 < float(self.factor) <= limits.MAGNITUDE):
            raise UsageError(f"the scale factor must be a positive number, not {self.factor}")

    def apply(self, program: Program, chosen: Flags | None) -> Program:
        """Scale the shapes flagged in drawing order, or all."""
        factor = Fraction(str(self.factor))  # Through text, so that 0.1 is a tenth.
        scaling = Scaling(factor)
        if chosen is not None:
            x, y = map(exact, _middle(program, chosen))
            return _rewritten(
                program, chosen, lambda s: [moved(t, x, y) for t in scaling([moved(s, -x, -y)])]
            )
        size = program.scale and Decimal(f"{float(Fraction(program.scale) / factor):.12g}")
        return replace(
            program,
            width=math.ceil(program.width * factor),
            height=math.ceil(program.height * factor),
            statements=tuple(scaling(program.statements)),
            scale=int(size) if size and size == int(size) else size,
        )


@dataclass(frozen=True)
class Crop(Edit):
    """Keep a window as the new canvas, whatever is selected. `Clips` cuts many windows faster."""

    x: int
    y: int
    width: int
    height: int

    def apply(self, program: Program, chosen: Flags | None) -> Program:
        """Cut the window out."""
        return Clips(program).crop(self.x, self.y, self.width, self.height)


def place_of(program: Program, shape: Shape) -> str:
    """How a message names a statement: by its line if it has one."""
    if program.source is not None and shape.span is not None:
        return f"line {program.source.locate(shape.span.start)[0]}"
    kind = "via" if isinstance(shape, Via) else "wire"
    return f"the {kind} at {number_text(shape.x)},{number_text(shape.y)}"


def _check_numbers(*values: Value) -> None:
    for value in values:
        if not (math.isfinite(value) and abs(float(value)) <= 2 * limits.MAGNITUDE):
            raise UsageError(f"{value} is not a number that a program can hold")


def _middle(program: Program, chosen: Flags | None) -> Point:
    if chosen is None:
        return half(program.width), half(program.height)
    geometry = lower(program)
    boxes = bounds(geometry)[chosen[drawing_order(program, geometry)]]
    if not len(boxes):
        return 0, 0
    x, y = (boxes[:, :2].min(axis=0) + boxes[:, 2:].max(axis=0)).tolist()
    return Decimal(x) / (2 * UNIT), Decimal(y) / (2 * UNIT)


def _oriented(program: Program, chosen: Flags | None, orientation: Orientation) -> Program:
    x, y = _middle(program, chosen)
    if chosen is None and orientation.swap:
        program = replace(program, width=program.height, height=program.width)
    new_x, new_y = _middle(program, None) if chosen is None else (x, y)
    x, y = (y, x) if orientation.swap else (x, y)
    dx, dy = exact(new_x - orientation.x_sign * x), exact(new_y - orientation.y_sign * y)
    return _rewritten(program, chosen, lambda s: [moved(orientation(s), dx, dy)])


def _rewritten(
    program: Program, chosen: Flags | None, rewrite: Rewrite, *, in_place: bool = False
) -> Program:
    """Rewrite the chosen statements. A REPEAT chosen in part is split between unlike copies.

    `in_place` says that a rewrite does not depend on where a shape is, so that copies may stay
    in one REPEAT with shapes that are not chosen.
    """

    def walk(statements: Sequence[Statement], flags: Flags) -> Iterator[Statement]:
        start = 0
        for statement in statements:
            own = flags[start : (start := start + count_drawn([statement]))]
            if own.all():
                yield from rewrite(statement)
            elif isinstance(statement, Repeat) and own.any():
                pieces = split(statement, own.reshape(statement.count, -1))
                yield from with_comments_once(statement, pieces)
            else:
                yield statement

    def split(repeat: Repeat, rows: Flags) -> Iterator[Statement]:
        changes = np.flatnonzero((rows[1:] != rows[:-1]).any(axis=1)) + 1
        for first, end in pairwise([0, *changes.tolist(), repeat.count]):
            row, count = rows[first], end - first
            if in_place:
                yield from copies(repeat, first, count, list(walk(repeat.body, row)))
            elif row.all() or not row.any():
                yield from walk(copies(repeat, first, count, repeat.body), rows[first:end].ravel())
            else:
                for k in range(first, end):
                    yield from walk(copies(repeat, k, 1, repeat.body), row)

    if chosen is None:
        return replace(program, statements=tuple(t for s in program.statements for t in rewrite(s)))
    return replace(program, statements=tuple(walk(program.statements, chosen)))
