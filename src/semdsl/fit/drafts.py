"""The fitter's working form of a statement: one row of integers that can be nudged one by one.

A wire's centre line is a list of absolute coordinates, alternately along and across its first
move: where it starts, the lane of each straight piece, and where it ends. Changing one moves one
piece and leaves the rest in place, and reversing the list reverses the wire. A via's coordinates
are its centre. All lengths are in `UNIT`s.
"""

import numpy as np

from semdsl.compiler.geometry import (
    MOVE_COUNT,
    START_LENGTH,
    UNIT,
    WIDTH,
    WIRE_COLUMNS,
    Integers,
    X,
    Y,
    set_box,
    stroke,
)
from semdsl.dsl.nodes import NO_CAP, Cap, Move, Number, Shape, Via, Wire, exact
from semdsl.runtime.kernels import kernel

Draft = list[int]

#: A draft's columns. `SIZE` is a width or a radius, and the coordinates start at `PATH`.
KIND, SIZE, HEAD_LENGTH, HEAD_WIDTH, TAIL_LENGTH, TAIL_WIDTH, PATH = range(7)
#: The kinds: a wire, by the axis of its first move, or a via.
HORIZONTAL, VERTICAL, VIA = range(3)
#: What a draft draws is a table of pieces: x0, y0, x1, y1, and this column, which is 0 for a box.
RADIUS = 4

_TABLE_WIDTH = len(WIRE_COLUMNS)


def via_draft(x: int, y: int, radius: int) -> Draft:
    """A via."""
    return [VIA, radius, 0, 0, 0, 0, x, y]


def bar_draft(x0: int, y0: int, x1: int, y1: int, kind: int | None = None) -> Draft:
    """The one-move wire that fills a box, along its longer side unless `kind` says otherwise."""
    if kind is None:
        kind = HORIZONTAL if x1 - x0 >= y1 - y0 else VERTICAL
    if kind == HORIZONTAL:
        return [kind, y1 - y0, 0, 0, 0, 0, x0, (y0 + y1) // 2, x1]
    return [kind, x1 - x0, 0, 0, 0, 0, y0, (x0 + x1) // 2, y1]


def whole(draft: Draft) -> Draft:
    """The draft on whole coordinates. Rounding a lane up keeps the pixels of an odd width."""
    return draft[:PATH] + [-(-value // UNIT) * UNIT for value in draft[PATH:]]


def move_count(draft: Draft) -> int:
    """The number of moves; 0 for a via."""
    return len(draft) - PATH - 2


def last_axis(draft: Draft) -> int:
    """Whether a wire's last move is `HORIZONTAL` or `VERTICAL`."""
    return (draft[KIND] + len(draft) - PATH - 1) % 2


def length(path: list[int]) -> int:
    """The length of a centre line."""
    return sum([abs(end - start) for start, end in zip(path, path[2:], strict=False)])


def reverse(draft: Draft) -> Draft:
    """The same wire, drawn from its other end."""
    head, tail = draft[HEAD_LENGTH:TAIL_LENGTH], draft[TAIL_LENGTH:PATH]
    return [last_axis(draft), draft[SIZE], *tail, *head, *draft[: PATH - 1 : -1]]


def statement(draft: Draft, left: int = 0, top: int = 0) -> Shape:
    """The draft as WIRE or VIA, on a canvas whose origin is at pixel (left, top)."""
    if draft[KIND] != VIA and _start(backwards := reverse(draft)) < _start(draft):
        draft = backwards  # People draw from left to right and from top to bottom.
    x, y = _start(draft)
    x, y = x - left * UNIT, y - top * UNIT
    if draft[KIND] == VIA:
        return Via(_number(x), _number(y), _number(draft[SIZE]))
    path = draft[PATH:]
    moves = [
        Move("V" if (draft[KIND] + k) % 2 else "H", _number(path[k + 2] - path[k]))
        for k in range(len(path) - 2)
    ]
    head, tail = (
        Cap(_number(draft[k]), _number(draft[k + 1])) if draft[k] else NO_CAP
        for k in (HEAD_LENGTH, TAIL_LENGTH)
    )
    return Wire(_number(x), _number(y), _number(draft[SIZE]), tuple(moves), head, tail)


def _start(draft: Draft) -> tuple[int, int]:
    first, second = draft[PATH], draft[PATH + 1]
    return (second, first) if draft[KIND] == VERTICAL else (first, second)


def _number(units: int) -> Number:
    return exact(units / UNIT) if units % UNIT else units // UNIT


@kernel
def is_sound(draft: Integers) -> bool:
    """Whether the draft is a statement that `lint` has nothing to say about."""
    total = 0
    for k in range(PATH + 2, len(draft)):
        if draft[k] == draft[k - 2]:
            return False
        total += abs(draft[k] - draft[k - 2])
    for k in (HEAD_LENGTH, TAIL_LENGTH):
        if draft[k] < 0 or (draft[k] > 0 and draft[k + 1] <= draft[SIZE]):
            return False
    capped = draft[HEAD_LENGTH] + draft[TAIL_LENGTH]
    return bool(draft[SIZE] >= UNIT and (capped == 0 or capped < total))


@kernel
def pieces_of(draft: Integers) -> Integers:
    """What the draft draws."""
    if draft[KIND] == VIA:
        x, y, radius = draft[PATH], draft[PATH + 1], draft[SIZE]
        pieces = np.empty((1, RADIUS + 1), np.int64)
        set_box(pieces[0], x - radius, y - radius, x + radius, y + radius)
        pieces[0, RADIUS] = radius
        return pieces
    table = np.empty((1, _TABLE_WIDTH), np.int64)
    table[0, X], table[0, Y] = draft[PATH + draft[KIND]], draft[PATH + 1 - draft[KIND]]
    table[0, WIDTH], table[0, MOVE_COUNT] = draft[SIZE], len(draft) - PATH - 2
    for k in range(4):
        table[0, START_LENGTH + k] = draft[HEAD_LENGTH + k]
    steps = np.zeros((table[0, MOVE_COUNT], 2), np.int64)
    for k in range(len(steps)):
        steps[k, (draft[KIND] + k) % 2] = draft[PATH + k + 2] - draft[PATH + k]
    boxes = stroke(table, steps)[0]
    pieces = np.zeros((len(boxes), RADIUS + 1), np.int64)
    for k in range(len(boxes)):
        set_box(pieces[k], boxes[k, 0], boxes[k, 1], boxes[k, 2], boxes[k, 3])
    return pieces
