"""Lowering: a program as flat integer arrays, the one form that every back end reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from semdsl.dsl import limits
from semdsl.dsl.nodes import Number, Program, Repeat, Shape, Statement, Wire, shapes
from semdsl.runtime.errors import LimitError
from semdsl.runtime.kernels import kernel

Integers: TypeAlias = NDArray[np.int64]

#: Units per pixel. Numbers have three decimals and widths are halved, so every edge is whole.
UNIT = 2000

#: The columns of the wire table that `stroke` reads. Its moves follow those of the wire before.
WIRE_COLUMNS = X, Y, WIDTH, START_LENGTH, START_WIDTH, END_LENGTH, END_WIDTH, MOVE_COUNT = range(8)


@dataclass(frozen=True, eq=False)
class Geometry:
    """Everything a program draws, with REPEAT expanded and nothing clipped, in `UNIT`s.

    The canvas `width` and `height` are in pixels. A box or disc's owner is the index in
    `shapes` of the statement that drew it.
    """

    width: int
    height: int
    boxes: Integers  #: rows of x0, y0, x1, y1
    discs: Integers  #: rows of x, y, radius
    box_owners: Integers
    disc_owners: Integers
    shapes: tuple[Shape, ...] = ()
    scale: Number | None = None


def lower(program: Program | Geometry) -> Geometry:
    """The geometry of a program. Geometry passes through, so callers may take either."""
    if isinstance(program, Geometry):
        return program
    drawn: list[Shape] = []
    wires: list[Number] = []
    steps: list[Number] = []
    vias: list[Number] = []
    move_counts, wire_owners, via_owners = [], [], []
    size, repeated = 0, False
    for owner, (shape, copies) in enumerate(shapes(program.statements)):
        drawn.append(shape)
        repeated |= copies > 1
        if isinstance(shape, Wire):
            wires += shape.x, shape.y, shape.width, *shape.start_cap, *shape.end_cap, 0
            for axis, length in shape.moves:
                steps += (length, 0) if axis == "H" else (0, length)
            move_counts.append(len(shape.moves))
            wire_owners.append(owner)
            size += copies * len(shape.moves)
        else:
            vias += shape.x, shape.y, shape.radius
            via_owners.append(owner)
            size += copies
    if size > limits.MOVES_AND_VIAS:
        raise LimitError(
            f"the program expands to {size:,} moves and vias; "
            f"the limit is {limits.MOVES_AND_VIAS:,}"
        )
    table = to_units(wires).reshape(-1, len(WIRE_COLUMNS))
    table[:, MOVE_COUNT] = move_counts
    boxes, rows = stroke(table, to_units(steps).reshape(-1, 2))
    box_owners = np.array(wire_owners, np.int64)[rows]
    discs, disc_owners = to_units(vias).reshape(-1, 3), np.array(via_owners, np.int64)
    if repeated:
        runs = list(_runs(program.statements, np.zeros((1, 2), np.int64)))
        boxes, box_owners = _copy(boxes, box_owners, runs, [[1, 0, 1, 0], [0, 1, 0, 1]])
        discs, disc_owners = _copy(discs, disc_owners, runs, [[1, 0, 0], [0, 1, 0]])
    return Geometry(
        program.width,
        program.height,
        boxes,
        discs,
        box_owners,
        disc_owners,
        tuple(drawn),
        program.scale,
    )


def to_units(numbers: Sequence[Number | float]) -> Integers:
    """Numbers of the language in `UNIT`s. Exact: a double holds their 11 digits with room over."""
    thousandths = np.rint(np.array(numbers, np.float64) * 1000)
    return thousandths.astype(np.int64) * (UNIT // 1000)


def _runs(statements: Sequence[Statement], offsets: Integers) -> Iterator[tuple[int, Integers]]:
    """For each run of shapes with no REPEAT among them: its length, and where it is drawn."""
    length = 0
    for statement in statements:
        if isinstance(statement, Repeat):
            yield length, offsets
            length = 0
            steps = np.arange(statement.count)[:, None] * to_units([statement.dx, statement.dy])
            yield from _runs(statement.body, (offsets[:, None] + steps).reshape(-1, 2))
        else:
            length += 1
    yield length, offsets


def _copy(
    rows: Integers, owners: Integers, runs: list[tuple[int, Integers]], columns: list[list[int]]
) -> tuple[Integers, Integers]:
    """Draw each run's rows at each of its offsets. `columns` says where x and y offsets go."""
    ends = np.searchsorted(owners, np.cumsum([length for length, _ in runs]))
    copied, copied_owners = [rows[:0]], [owners[:0]]
    for (_, offsets), start, end in zip(runs, [0, *ends], ends, strict=False):
        if start < end:
            shifts = offsets @ np.array(columns)
            copied.append((shifts[:, None] + rows[start:end]).reshape(-1, rows.shape[1]))
            copied_owners.append(np.tile(owners[start:end], len(offsets)))
    return np.concatenate(copied), np.concatenate(copied_owners)


@kernel
def stroke(wires: Integers, steps: Integers) -> tuple[Integers, Integers]:
    """The boxes of a table of wires whose moves are the (dx, dy) `steps`, and each box's wire."""
    room = 0
    for wire in wires:
        strokes = 1 + (wire[START_WIDTH] > wire[WIDTH]) + (wire[END_WIDTH] > wire[WIDTH])
        room += strokes * max(2 * wire[MOVE_COUNT] - 1, 0)
    boxes = np.empty((room, 4), np.int64)
    rows = np.empty(room, np.int64)
    count = first = 0
    for row in range(len(wires)):
        wire = wires[row]
        moves = steps[first : first + wire[MOVE_COUNT]]
        first += len(moves)
        length = 0
        for move in moves:
            length += abs(move[0]) + abs(move[1])
        before = count
        for part in range(3):
            width = wire[(WIDTH, START_WIDTH, END_WIDTH)[part]]
            if part == 0 or width > wire[WIDTH]:
                start = length - wire[END_LENGTH] if part == 2 else 0
                end = wire[START_LENGTH] if part == 1 else length
                count = _stroke_stretch(wire[X], wire[Y], moves, start, end, width, boxes, count)
        rows[before:count] = row
    return boxes[:count], rows[:count]


@kernel
def _stroke_stretch(
    x: int, y: int, moves: Integers, start: int, end: int, width: int, boxes: Integers, count: int
) -> int:
    """Append the boxes of the centre line between two distances along it."""
    half = width // 2
    walked = 0
    was_horizontal = False
    for move in moves:
        dx, dy = move[0], move[1]
        length = abs(dx) + abs(dy)
        if length == 0:
            continue
        horizontal = dx != 0
        if max(start, 0) < walked < end and horizontal != was_horizontal:
            set_box(boxes[count], x - half, y - half, x + half, y + half)
            count += 1
        near, far = max(start - walked, 0), min(end - walked, length)
        if near < far:
            low, high = (near, far) if dx + dy > 0 else (-far, -near)
            if horizontal:
                set_box(boxes[count], x + low, y - half, x + high, y + half)
            else:
                set_box(boxes[count], x - half, y + low, x + half, y + high)
            count += 1
        x, y, walked, was_horizontal = x + dx, y + dy, walked + length, horizontal
    return count


@kernel
def set_box(box: Integers, x0: int, y0: int, x1: int, y1: int) -> None:
    """Fill in a row of a box table. Assigning a tuple compiles several times as slowly."""
    box[0], box[1], box[2], box[3] = x0, y0, x1, y1
