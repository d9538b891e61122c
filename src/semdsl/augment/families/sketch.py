"""What every family draws with: seeded choices, the sizes that rules allow, and a canvas."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from semdsl.compiler.rules import Rules
from semdsl.dsl.nodes import NO_CAP, Cap, Move, Number, Shape, Via, Wire

#: The narrowest space drawn unless rules ask for more, in pixels. Where two edges each fall on
#: pixel centres, it still leaves two dark pixels.
SPACE = 3


class Floors(NamedTuple):
    """The least of each size, in whole steps."""

    step: int  #: pixels; above 1 only to keep to a manufacturing grid
    width: int
    space: int
    area: int
    via_radius: int
    via_space: int
    enclosure: int | None  #: if given, no via may stand alone


@lru_cache(16)
def floors_for(rules: Rules, scale: Number | None, space: float) -> Floors:
    """The sizes that keep to `rules`, and leave at least `space` pixels."""
    # An edge lies half a width from a centre line, so half a step must be on the grid.
    step = 1 if rules.grid is None else (2 * rules.exact("grid", scale)).numerator

    def steps(name: str, least: float = 0, power: int = 1) -> int:
        return math.ceil(max(rules.pixels(name, scale), least) / math.pow(step, power))

    return Floors(
        step,
        width=steps("min_width", 1),
        space=steps("min_space", max(space, SPACE)),
        area=steps("min_area", power=2),
        via_radius=max(steps("min_via_radius", 1), math.ceil(steps("min_width") / 2)),
        via_space=steps("min_via_space"),
        enclosure=None if rules.min_via_enclosure is None else steps("min_via_enclosure"),
    )


class Dice:
    """Seeded choices. Built on `Random.random` alone, the one method that Python keeps stable."""

    def __init__(self, key: str) -> None:
        self.random = random.Random(key).random

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.random()

    def whole(self, low: float, high: float) -> int:
        """A whole number between the two, inclusive. `low` wins if there is none."""
        first = math.ceil(low)
        return first + int(max(math.floor(high) - first + 1, 0) * self.random())


@dataclass
class Sketch:
    """A canvas measured in steps, whose lanes run along x until `upright` turns them."""

    dice: Dice
    floors: Floors
    size: tuple[int, int]  #: pixels
    line_widths: tuple[int, int] | None = None  #: pixels; None leaves it to the family
    upright: bool = False
    shapes: list[Shape] = field(default_factory=list)

    @property
    def length(self) -> int:
        """The canvas along the lanes."""
        return math.ceil(self.size[self.upright] / self.floors.step)

    @property
    def breadth(self) -> int:
        """The canvas across the lanes."""
        return math.ceil(self.size[not self.upright] / self.floors.step)

    def width_range(self, default: tuple[float, float]) -> tuple[int, int]:
        """The line widths to draw from, in steps, raised to what the rules allow."""
        low, high = self.line_widths or default
        least = max(math.ceil(low / self.floors.step), self.floors.width)
        return least, max(int(high / self.floors.step), least)

    def wire(
        self, points: Sequence[tuple[int, int]], width: int, start: Cap = NO_CAP, end: Cap = NO_CAP
    ) -> None:
        """Draw a wire through its corner points."""
        step = self.floors.step
        x, y = points[0]
        moves = []
        for next_x, next_y in points[1:]:
            length = (next_x - x + next_y - y) * step
            moves.append(Move("H" if (next_y == y) != self.upright else "V", length))
            x, y = next_x, next_y
        if step > 1:
            start, end = (Cap(cap.length * step, cap.width * step) for cap in (start, end))
        self.shapes.append(Wire(*self._place(*points[0]), width * step, tuple(moves), start, end))

    def via(self, x: int, y: int, radius: int) -> None:
        self.shapes.append(Via(*self._place(x, y), radius * self.floors.step))

    def _place(self, x: int, y: int) -> tuple[int, int]:
        step = self.floors.step
        return (y * step, x * step) if self.upright else (x * step, y * step)
