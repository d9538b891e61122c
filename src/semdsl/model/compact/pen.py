"""The model's vocabulary, and the pen that turns its tokens into a statement.

A token is a keyword, a size, or a position counted from the pen. Counting from the pen makes
what is learned in one place hold in every other, and in an image of any size.
"""

from enum import IntEnum
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.transform import moves_through
from semdsl.dsl.nodes import NO_CAP, Cap, Shape, Via, Wire

Point: TypeAlias = tuple[int, int]

#: A heading is also the token that opens a wire. `heading ^ 1` is its opposite.
EAST, WEST, SOUTH, NORTH = range(4)
STEPS = ((1, 0), (-1, 0), (0, 1), (0, -1))
#: A turn is towards greater or smaller coordinates.
VIA, CAP, END, TURN_MORE, TURN_LESS = range(4, 9)

#: The farthest that a position lies from the pen, and the largest size, in pixels.
REACH, LARGEST = 24, 127
#: The tokens of the position 0 and the size 0.
HERE = TURN_LESS + 1 + REACH
SIZE = HERE + REACH + 1
VOCABULARY = SIZE + LARGEST + 1

#: Tokens in one statement: enough for 27 moves. A longer wire goes on in another.
CONTEXT = 64
#: Tokens that a last move and its cap take.
_CLOSING = 5


class Slot(IntEnum):
    """What the next token says."""

    KIND = 0
    LANE = 1
    START = 2
    WIDTH = 3
    START_CAP_WIDTH = 4  #: 0 for no cap
    START_CAP_LENGTH = 5
    STOP = 6
    NEXT = 7
    END_CAP_WIDTH = 8
    END_CAP_LENGTH = 9
    VIA_Y = 10
    VIA_X = 11
    RADIUS = 12


@cache
def _tokens(first: int, last: int) -> NDArray[np.bool_]:
    tokens = np.arange(VOCABULARY)
    return (first <= tokens) & (tokens <= last)


class Pen:
    """One statement being written, from a point near its start.

    The pen faces out of the wire at either end, so that both ends look alike to the model.
    """

    def __init__(self, x: int, y: int) -> None:
        self.x, self.y, self.heading = x, y, EAST
        self.slot = Slot.KIND
        self.last, self.count = END, 0
        self.width = 0
        self.corners: list[Point] = []
        self.start_cap = NO_CAP
        self.cap_width = 0
        self.shape: Shape | None = None  #: the statement, once it is whole

    @property
    def travelled(self) -> int:
        """The length so far of the move being made."""
        return -self.ahead(self.corners[-1]) if self.slot in (Slot.STOP, Slot.NEXT) else 0

    def ahead(self, point: Point) -> int:
        """How far a point lies in front of the pen."""
        dx, dy = STEPS[self.heading]
        return (point[0] - self.x) * dx + (point[1] - self.y) * dy

    def aside(self, point: Point) -> int:
        """How far a point lies across the heading, towards greater coordinates."""
        return point[1] - self.y if self.heading < SOUTH else point[0] - self.x

    def advance(self, distance: int) -> None:
        dx, dy = STEPS[self.heading]
        self.x, self.y = self.x + dx * distance, self.y + dy * distance

    def state(self) -> tuple[int, ...]:
        """What the network is told beside the image: see `Decoder.forward`."""
        return self.slot, self.heading, self.last, self.width, min(self.travelled, LARGEST)

    def allowed(self, circling: bool = False) -> NDArray[np.bool_]:
        """The tokens that keep the statement well formed and, unless `circling`, out of loops."""
        slot = self.slot
        if slot == Slot.KIND:
            return _tokens(EAST, VIA)
        if slot == Slot.NEXT:
            may_turn = self.count + _CLOSING <= CONTEXT and (circling or not self._has_come_round())
            return _tokens(CAP, TURN_LESS if may_turn else END)
        if slot == Slot.STOP:
            return _tokens(HERE - min(self.travelled - 1, REACH), HERE + REACH)
        if slot in (Slot.LANE, Slot.START, Slot.VIA_Y, Slot.VIA_X):
            return _tokens(HERE - REACH, HERE + REACH)
        return _tokens(SIZE + (slot != Slot.START_CAP_WIDTH), SIZE + LARGEST)

    def _has_come_round(self) -> bool:
        """Whether the pen is back at one of its corners, and would circle a ring for ever."""
        return any(abs(x - self.x) + abs(y - self.y) <= self.width for x, y in self.corners[:-3])

    def take(self, token: int) -> None:
        """Write an allowed token. If `slot` is then STOP, `advance` to near the move's end."""
        offset, size = token - HERE, token - SIZE
        slot = self.slot
        self.last, self.count = token, self.count + 1
        self.slot = Slot((slot + 1) % len(Slot))
        match slot:
            case Slot.KIND if token == VIA:
                self.slot = Slot.VIA_Y
            case Slot.KIND:
                self.heading = token ^ 1
            case Slot.LANE | Slot.VIA_Y if self.heading < SOUTH:
                self.y += offset
            case Slot.LANE:
                self.x += offset
            case Slot.START | Slot.STOP | Slot.VIA_X:
                self.advance(offset)
            case Slot.WIDTH:
                self.width = size
            case Slot.START_CAP_WIDTH if not size:
                self._set_off(self.heading ^ 1)
            case Slot.START_CAP_WIDTH | Slot.END_CAP_WIDTH:
                self.cap_width = size
            case Slot.START_CAP_LENGTH:
                self.start_cap = Cap(size, self.cap_width)
                self._set_off(self.heading ^ 1)
            case Slot.NEXT if token == END:
                self._close(NO_CAP)
            case Slot.NEXT if token != CAP:
                self._set_off((SOUTH if self.heading < SOUTH else EAST) + token - TURN_MORE)
            case Slot.END_CAP_LENGTH:
                self._close(Cap(size, self.cap_width))
            case Slot.RADIUS:
                self.shape = Via(self.x, self.y, size)

    def _set_off(self, heading: int) -> None:
        self.corners.append((self.x, self.y))
        self.heading, self.slot = heading, Slot.STOP

    def _close(self, end_cap: Cap) -> None:
        moves = moves_through([*self.corners, (self.x, self.y)])
        self.shape = Wire(*self.corners[0], self.width, moves, self.start_cap, end_cap)
