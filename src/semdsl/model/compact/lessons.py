"""Training batches: what the pen sees as it writes a known program, and what it should do."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semdsl.augment.families.sketch import Dice
from semdsl.compiler.geometry import Integers, lower
from semdsl.compiler.raster import paint
from semdsl.compiler.transform import centre_line, length_of, moves_through, stretch
from semdsl.dsl.expansion import copies
from semdsl.dsl.nodes import NO_CAP, Cap, Move, Program, Shape, Via, Wire
from semdsl.model.compact import pen as tokens
from semdsl.model.compact.network import START_RADIUS
from semdsl.model.compact.pen import CONTEXT, HERE, LARGEST, REACH, SIZE, Pen, Point, Slot
from semdsl.model.compact.scans import example
from semdsl.model.compact.sight import CELL, CLOSE, PASSING, Sight

#: Tile sides in pixels. The model is local, so small tiles teach it to read large images.
SIDES = (113, 128)
#: A label that takes no part in the loss.
IGNORED = -100
#: The age of the first statement. Later ones count down from it.
OLDEST = 255

#: A via is asked for if it adds this share of its area to the wires: less looks like roughness.
VISIBLE_SHARE = 0.1
#: The share of wires given as partly drawn, so that the model learns to finish what it broke off.
BROKEN_SHARE = 0.07
#: A ring has no end, so the model also learns to start at a bend: for this share of bent wires,
#: and with odds that let every end go first.
CORNER_SHARE, CORNER_ODDS = 0.08, 0.45
#: The share of numbers that the pen gets a little wrong, so that it learns to carry on.
SLIP_SHARE = 0.04
#: Steps past a move's end that are taught as ended.
STEPS_PAST = 2
#: Stages of drawing, for each image, at which the start pointer is taught.
STAGES = 2
#: Arrays are padded to multiples of these, since each new shape makes torch compile kernels.
_ROW_STEP, _STEP_STEP = 4, 1024


class Batch(NamedTuple):
    """Inputs and labels for the three heads. Statements are packed into rows of `CONTEXT`."""

    pixels: NDArray[np.int8]
    progress: NDArray[np.float32]
    starts: NDArray[np.float32]
    step_views: NDArray[np.int8]
    step_states: Integers  #: width, steps taken
    ended: NDArray[np.float32]  #: negative for padding
    views: NDArray[np.int8]
    places: Integers
    states: Integers
    statements: Integers  #: which statement each token belongs to
    labels: Integers


def make_batch(seed: int, step: int, count: int) -> Batch:
    """The batch of one step. It depends on nothing but the arguments."""
    dice = Dice(f"batch {seed} {step}")
    side = dice.whole(*SIDES)
    programs, images = zip(*(example(dice, side) for _ in range(count)), strict=True)
    sight, teacher = Sight(images), _Teacher(dice)
    rows, columns = (range(-START_RADIUS, cells + START_RADIUS) for cells in sight.cells)
    starts = np.zeros((STAGES, count, *sight.cells), np.float32)
    progress = np.empty((STAGES, count, len(rows), len(columns), 2), np.float32)
    for image, program in enumerate(programs):
        given, asked = _shuffled(dice, visible(program))
        for index, mask in reversed(list(enumerate(_masks(program, given + asked)))):
            sight.ages[image][mask] = OLDEST - max(index - len(given) + 1, 0)
        for index, shape in enumerate(asked):
            teacher.write(shape, image, OLDEST - 1 - index)
        # Knowing when to stop matters most, so late stages get more than their share.
        late = len(asked) - dice.whole(0, min(len(asked), 2))
        for stage, done in enumerate((dice.whole(0, len(asked) - 1), late)):
            progress[stage, image] = sight.progress(image, OLDEST - 1 - done, rows, columns)
            for shape in asked[done:]:
                _mark_ends(starts[stage, image], shape, side)
    steps, ended = teacher.steps_taught()
    table = teacher.packed()
    places = np.ascontiguousarray(table[..., :5])
    return Batch(
        np.ascontiguousarray(sight.pixels),
        progress,
        starts,
        sight.views(PASSING, np.ascontiguousarray(steps[:, :5])),
        steps[:, 5:],
        ended,
        sight.views(CLOSE, places.reshape(-1, 5)).reshape(*places.shape[:2], -1),
        places,
        table[..., 5:-2],
        table[..., -2],
        table[..., -1],
    )


def visible(program: Program) -> list[Shape]:
    """The shapes that can be told from the image, each written as the image suggests."""
    shapes = list(copies(program.statements))
    masks = _masks(program, shapes)
    is_via = np.array([isinstance(shape, Via) for shape in shapes], np.bool_)
    metal = masks[~is_via].sum(0, np.uint8)
    kept: list[Shape] = []
    for shape, mask in zip(shapes, masks, strict=True):
        if isinstance(shape, Via):
            area = math.pi * int(shape.radius) ** 2
            if np.count_nonzero(mask & (metal == 0)) > VISIBLE_SHARE * area:
                kept.append(shape)
        elif (mask & (metal == 1)).any():
            kept.append(_plain(shape, program.width))
        else:
            metal -= mask
    return kept


def _masks(program: Program, shapes: list[Shape]) -> NDArray[np.bool_]:
    geometry = lower(replace(program, statements=tuple(shapes)))
    masks = np.zeros((len(shapes), program.height, program.width), np.uint8)
    for index, mask in enumerate(masks):
        boxes = geometry.boxes[geometry.box_owners == index]
        paint(mask, boxes, geometry.discs[geometry.disc_owners == index], 0, 0)
    return masks > 0


def _plain(wire: Wire, side: int) -> Wire:
    """A wire with a turn between any two moves, no idle cap, and as a bar no hidden part."""
    moves: list[Move] = []
    for axis, length in wire.moves:
        if moves and moves[-1].axis == axis:
            length += moves.pop().length
        if length:
            moves.append(Move(axis, length))
    caps = wire.start_cap, wire.end_cap
    width = max([wire.width, *(cap.width for cap in caps if cap.length >= length_of(wire))])
    start, end = (cap if cap.width > width and cap.length else NO_CAP for cap in caps)
    wire = Wire(wire.x, wire.y, width, tuple(moves), start, end)
    if len(moves) > 1 or start != NO_CAP or end != NO_CAP:
        return wire
    (x0, y0), (x1, y1) = sorted(_corners(wire))
    before, after = (int(width) + 1) // 2, int(width) // 2
    x0, x1, y0, y1 = (
        (x0, x1, y0 - before, y1 + after) if y0 == y1 else (x0 - before, x1 + after, y0, y1)
    )
    x0, x1, y0, y1 = (min(max(edge, 0), side) for edge in (x0, x1, y0, y1))
    wide, high = x1 - x0, y1 - y0
    if wide >= high:
        return Wire(x0, y0 + (high + 1) // 2, high, (Move("H", wide),))
    return Wire(x0 + (wide + 1) // 2, y0, wide, (Move("V", high),))


def _corners(shape: Shape) -> list[Point]:
    points = centre_line(shape) if isinstance(shape, Wire) else [(shape.x, shape.y)]
    return [(int(x), int(y)) for x, y in points]


def _shuffled(dice: Dice, shapes: list[Shape]) -> tuple[list[Shape], list[Shape]]:
    """Parts to give as drawn, and what is then asked for: in any order, and from either end."""
    given: list[Shape] = []
    asked: list[tuple[float, Shape]] = []
    for shape in shapes[: OLDEST // 2]:
        turn = dice.random()
        if isinstance(shape, Wire):
            if dice.chance(0.5):
                points = _corners(shape)[::-1]
                caps = shape.end_cap, shape.start_cap
                shape = Wire(*points[0], shape.width, moves_through(points), *caps)
            length, width = int(length_of(shape)), int(shape.width)
            if length > 4 * width and dice.chance(BROKEN_SHARE):
                parts = _split(shape, dice.whole(width, length - 2 * width))
                given.append(parts.pop(dice.whole(0, 1)))
                shape = parts[0]
            elif len(shape.moves) > 1 and dice.chance(CORNER_SHARE):
                before, shape = _split(shape, abs(int(shape.moves[0].length)))
                overhang = (width + (shape.moves[0].length > 0)) // 2
                shape = stretch(shape, -overhang, length_of(shape))
                asked.append((dice.uniform(turn, 1), before))
        asked.append((turn, shape))
    return given, [shape for _, shape in sorted(asked, key=lambda pair: pair[0])]


def _split(wire: Wire, at: int) -> list[Wire]:
    return [
        replace(stretch(wire, 0, at), end_cap=NO_CAP),
        replace(stretch(wire, at, length_of(wire)), start_cap=NO_CAP),
    ]


def _blur(shape: Shape) -> float:
    """How closely a shape's end can be placed from afar, in pixels."""
    return 2 + float(shape.width if isinstance(shape, Wire) else 2 * shape.radius) / 10


def _mark_ends(starts: NDArray[np.float32], shape: Shape, side: int) -> None:
    corners, centres = _corners(shape), (np.arange(len(starts)) + 0.5) * CELL
    for point in corners:
        peak = 1 if point in (corners[0], corners[-1]) else CORNER_ODDS
        # The peak is as high wherever the point falls in its cell.
        across, down = (
            np.exp(-0.5 * (away - away.min()) / _blur(shape) ** 2)
            for away in ((centres - min(max(at, 0), side - 1)) ** 2 for at in point)
        )
        np.maximum(starts, np.outer(peak * down, across), out=starts)


class _Teacher:
    """Leads a pen through statements, and notes what it should have done at each step."""

    def __init__(self, dice: Dice) -> None:
        self.dice = dice
        self.statements: list[list[tuple[int, ...]]] = []
        self.moves: list[tuple[int, ...]] = []

    def _miss(self, spread: float) -> float:
        """About normal, and bounded."""
        return 2 * spread * (self.dice.random() + self.dice.random() + self.dice.random() - 1.5)

    def write(self, shape: Shape, image: int, age: int) -> None:
        blur = min(_blur(shape), 6)
        x, y = (int(at + self._miss(0.7 * blur)) // CELL * CELL + 2 for at in _corners(shape)[0])
        pen, rows = Pen(x, y), []
        for token in self._tokens(pen, shape, image, age):
            place = image, pen.x, pen.y, pen.heading, age
            rows.append((*place, *pen.state(), len(self.statements), token))
            if token >= HERE - REACH and self.dice.chance(SLIP_SHARE):
                slip = token + round(self._miss(1.5))
                token = slip if token != SIZE and 0 <= slip < tokens.VOCABULARY else token
                token = token if pen.allowed()[token] else rows[-1][-1]
            pen.take(token)
        self.statements.append(rows[:CONTEXT])

    def _tokens(self, pen: Pen, shape: Shape, image: int, age: int) -> Iterator[int]:
        """The right token for wherever the pen has got to."""
        corners = _corners(shape)
        headings = [2 * (a[0] == b[0]) + (b < a) for a, b in pairwise(corners)]
        yield headings[0] if headings else tokens.VIA
        yield _position(pen.aside(corners[0]))
        yield _position(pen.ahead(corners[0]))
        if isinstance(shape, Via):
            yield _size(int(shape.radius))
            return
        yield _size(int(shape.width))
        yield from _cap(shape.start_cap) or [SIZE]
        for index, corner in enumerate(corners[1:]):
            if index:
                yield tokens.TURN_MORE + headings[index] % 2
            assert pen.slot == Slot.STOP
            length = max(pen.ahead(corner), 1)
            self.moves.append((image, pen.x, pen.y, pen.heading, age, pen.width, length))
            miss = self._miss(0.8 * min(_blur(shape), 6))
            pen.advance(max(round((length + miss) / CELL), 0) * CELL)
            yield _position(max(pen.ahead(corner), 1 - pen.travelled))
        yield tokens.END if shape.end_cap == NO_CAP else tokens.CAP
        yield from _cap(shape.end_cap)

    def steps_taught(self) -> tuple[Integers, NDArray[np.float32]]:
        """Each step along each move as a place, a width and a count; and whether it has ended."""
        moves = np.array(self.moves, np.int64).reshape(-1, 7)
        counts = (moves[:, 6] + CELL // 2) // CELL + STEPS_PAST + 1
        steps = np.repeat(moves, counts, 0)
        taken = np.arange(len(steps)) - np.repeat(counts.cumsum() - counts, counts)
        steps[:, 1:3] += np.array(tokens.STEPS)[steps[:, 3]] * taken[:, None] * CELL
        ended = ((taken * CELL - steps[:, 6] + CELL / 2) / CELL + 0.5).clip(0, 1)
        steps[:, 6] = taken
        spare = _STEP_STEP - len(steps) % _STEP_STEP
        ended = np.pad(ended.astype(np.float32), (0, spare), constant_values=-1)
        return np.pad(steps, ((0, spare), (0, 0))), ended

    def packed(self) -> Integers:
        """Rows of whole statements, each token as its place, state, statement and label."""
        rows: list[list[tuple[int, ...]]] = [[]]
        for statement in sorted(self.statements, key=len, reverse=True):
            row = next((row for row in rows if len(row) + len(statement) <= CONTEXT), None)
            if row is None:
                rows.append(row := [])
            row += statement
        table = np.zeros((-(-len(rows) // _ROW_STEP) * _ROW_STEP, CONTEXT, 12), np.int64)
        table[..., -2:] = IGNORED
        for index, row in enumerate(filter(None, rows)):
            table[index, : len(row)] = row
        return table


def _position(offset: int) -> int:
    return HERE + min(max(offset, -REACH), REACH)


def _size(size: int) -> int:
    return SIZE + min(size, LARGEST)


def _cap(cap: Cap) -> list[int]:
    return [] if cap == NO_CAP else [_size(int(cap.width)), _size(int(cap.length))]
