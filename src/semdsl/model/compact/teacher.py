"""Leading a pen through known statements, to label each token and each step of a move."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from semdsl.augment.families.sketch import Dice
from semdsl.compiler.geometry import Integers
from semdsl.dsl.nodes import NO_CAP, Cap, Shape, Via, Wire
from semdsl.model.compact.pen import (
    CAP,
    CONTEXT,
    END,
    HERE,
    LARGEST,
    REACH,
    SIZE,
    STEPS,
    TURN_MORE,
    VIA,
    VOCABULARY,
    Pen,
    Slot,
)
from semdsl.model.compact.sight import CELL
from semdsl.model.compact.targets import corners_of

#: A label that takes no part in the loss.
IGNORED = -100
#: The share of numbers that the pen gets a little wrong, so that it learns to carry on.
SLIP_SHARE = 0.04
#: Steps past a move's end that are taught as ended.
STEPS_PAST = 2
#: Arrays are padded to multiples of these, since each new shape makes torch compile kernels.
_ROW_STEP, _STEP_STEP = 4, 1024


def vagueness(shape: Shape) -> float:
    """How closely a shape's end can be placed from afar, in pixels."""
    return 2 + float(shape.width if isinstance(shape, Wire) else 2 * shape.radius) / 10


class Teacher:
    """Leads a pen through statements, and notes what it should have done at each step."""

    def __init__(self, dice: Dice) -> None:
        self.dice = dice
        self.statements: list[list[tuple[int, ...]]] = []
        self.moves: list[tuple[int, ...]] = []

    def _miss(self, spread: float) -> float:
        """About normal, and bounded."""
        return 2 * spread * (self.dice.random() + self.dice.random() + self.dice.random() - 1.5)

    def write(self, shape: Shape, image: int, age: int) -> None:
        blur = min(vagueness(shape), 6)
        x, y = (int(at + self._miss(0.7 * blur)) // CELL * CELL + 2 for at in corners_of(shape)[0])
        pen, rows = Pen(x, y), []
        for token in self._tokens(pen, shape, image, age):
            place = image, pen.x, pen.y, pen.heading, age
            rows.append((*place, *pen.state(), len(self.statements), token))
            pen.take(self._slipped(pen, token) if self.dice.chance(SLIP_SHARE) else token)
        self.statements.append(rows[:CONTEXT])

    def _slipped(self, pen: Pen, token: int) -> int:
        """A number near the right one. Keywords, and whether there is a cap, stay right."""
        slip = min(token + round(self._miss(1.5)), VOCABULARY - 1)
        is_number = token >= HERE - REACH and SIZE not in (token, slip)
        return slip if is_number and pen.allowed()[slip] else token

    def _tokens(self, pen: Pen, shape: Shape, image: int, age: int) -> Iterator[int]:
        """The right token for wherever the pen has got to."""
        corners = corners_of(shape)
        headings = [2 * (a[0] == b[0]) + (b < a) for a, b in pairwise(corners)]
        yield headings[0] if headings else VIA
        yield _position(pen.aside(corners[0]))
        yield _position(pen.ahead(corners[0]))
        if isinstance(shape, Via):
            yield _size(int(shape.radius))
            return
        yield _size(int(shape.width))
        yield from _cap(shape.start_cap) or [SIZE]
        for index, corner in enumerate(corners[1:]):
            if index:
                if headings[index] // 2 == headings[index - 1] // 2:
                    break  # The wire doubles back, which no image shows.
                yield TURN_MORE + headings[index] % 2
            assert pen.slot == Slot.STOP
            length = max(pen.ahead(corner), 1)
            self.moves.append((image, pen.x, pen.y, pen.heading, age, pen.width, length))
            miss = self._miss(0.8 * min(vagueness(shape), 6))
            pen.advance(max(round((length + miss) / CELL), 0) * CELL)
            yield _position(max(pen.ahead(corner), 1 - pen.travelled))
        yield END if shape.end_cap == NO_CAP else CAP
        yield from _cap(shape.end_cap)

    def steps_taught(self) -> tuple[Integers, NDArray[np.float32]]:
        """Each step along each move as a place, a width and a count; and whether it has ended."""
        moves = np.array(self.moves, np.int64).reshape(-1, 7)
        counts = (moves[:, 6] + CELL // 2) // CELL + STEPS_PAST + 1
        steps = np.repeat(moves, counts, 0)
        taken = np.arange(len(steps)) - np.repeat(counts.cumsum() - counts, counts)
        steps[:, 1:3] += np.array(STEPS)[steps[:, 3]] * taken[:, None] * CELL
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
