"""Multiplying statements by any factor, within the language's three decimals."""

import math
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from itertools import groupby, pairwise

from semdsl.compiler.transform import centre_line, copies, moves_through, with_comments_once
from semdsl.dsl.nodes import NO_CAP, Cap, Move, Number, Repeat, Statement, Via, Wire, thousandths


class Scaling:
    """Multiplies statements by a factor, and remembers whether any number had to be rounded.

    A shape that cannot be written with three decimals is rounded outwards, by under 0.002 px,
    so shapes that touched still do.
    """

    def __init__(self, factor: Fraction) -> None:
        self.rounded = False
        self._top, self._bottom = factor.as_integer_ratio()
        self._numbers: dict[Number, Number | None] = {}

    def __call__(self, statements: Iterable[Statement]) -> list[Statement]:
        """The statements, scaled about the origin."""
        result: list[Statement] = []
        for statement in statements:
            if isinstance(statement, Repeat):
                result += self._repeat(statement)
            elif isinstance(statement, Via):
                result.append(self._via(statement))
            else:
                result += self._wire(statement)
        return result

    def _steps(self, value: Number) -> Fraction:
        return Fraction(thousandths(value) * self._top, self._bottom)

    def exactly(self, *values: Number) -> list[Number] | None:
        """The values scaled, if all can be written. Layouts reuse few numbers, hence the memo."""
        result = []
        for value in values:
            if value not in self._numbers:
                steps, rest = divmod(thousandths(value) * self._top, self._bottom)
                self._numbers[value] = None if rest else _from_steps(steps)
            if (scaled := self._numbers[value]) is None:
                return None
            result.append(scaled)
        return result

    def _repeat(self, repeat: Repeat) -> list[Statement]:
        if step := self.exactly(repeat.dx, repeat.dy):
            return [replace(repeat, dx=step[0], dy=step[1], body=tuple(self(repeat.body)))]
        # A rounded step would drift further with every copy.
        single = (copies(repeat, k, 1, repeat.body) for k in range(repeat.count))
        return with_comments_once(repeat, (piece for body in single for piece in self(body)))

    def _via(self, via: Via) -> Via:
        if scaled := self.exactly(via.x, via.y, via.radius):
            return Via(scaled[0], scaled[1], scaled[2], via.span, via.comments)
        self.rounded = True
        x, y = self._steps(via.x), self._steps(via.y)
        radius = math.ceil(self._steps(via.radius) + abs(x - round(x)) + abs(y - round(y)))
        centre = _from_steps(round(x)), _from_steps(round(y))
        return Via(*centre, _from_steps(radius), via.span, via.comments)

    def _wire(self, wire: Wire) -> list[Statement]:
        lengths = [length for _, length in wire.moves]
        scaled = self.exactly(wire.x, wire.y, wire.width, *wire.start_cap, *wire.end_cap, *lengths)
        if scaled is None:
            return self.inexact(wire)
        x, y, width = scaled[:3]
        moves = tuple([Move(move.axis, n) for move, n in zip(wire.moves, scaled[7:], strict=True)])
        start, end = (Cap(*cap) if any(cap) else NO_CAP for cap in (scaled[3:5], scaled[5:7]))
        return [Wire(x, y, width, moves, start, end, wire.span, wire.comments)]

    def inexact(self, wire: Wire) -> list[Statement]:
        """What stands for a wire that cannot be written at this scale: one that just covers it."""
        self.rounded = True
        # Coordinates are in `bottom`ths of a step here: whole numbers, far quicker than fractions.
        top, bottom = self._top, self._bottom
        line = ((thousandths(x) * top, thousandths(y) * top) for x, y in centre_line(wire))
        true = [point for point, _ in groupby(line)]
        near = [[(2 * value + bottom) // (2 * bottom) for value in point] for point in true]
        slip = 0  # The furthest that any piece of the centre line has moved sideways.
        for k, point in enumerate(true):
            others = true[max(k - 1, 0) : k] + true[k + 1 : k + 2]
            for axis, value in enumerate(point):
                if all(value > other[axis] for other in others):  # An end, or a doubling back.
                    near[k][axis] = -(-value // bottom)
                elif all(value < other[axis] for other in others):
                    near[k][axis] = value // bottom
                elif any(value == other[axis] for other in others):
                    slip = max(slip, abs(near[k][axis] * bottom - value))

        def widened(width: Number) -> Number:
            return _from_steps(-(-(thousandths(width) * top + 2 * slip) // bottom))

        def covering(cap: Cap, way: int) -> Cap:
            """A cap that ends on the same leg as before: past a turn it would gain a square."""
            left, length = thousandths(cap.length) * top, 0
            for (a, b), (p, q) in zip(pairwise(true[::way]), pairwise(near[::way]), strict=True):
                axis = int(a[0] == b[0])
                sign = 1 if b[axis] > a[axis] else -1
                if left > 0:
                    wanted = -(-(sign * (a[axis] - p[axis] * bottom) + left) // bottom)
                    whole = abs(q[axis] - p[axis])
                    length += min(max(wanted, 1), whole) if left < abs(b[axis] - a[axis]) else whole
                left -= abs(b[axis] - a[axis])
            return Cap(_from_steps(length), widened(cap.width)) if all(cap) else NO_CAP

        points = [(_from_steps(x), _from_steps(y)) for x, y in near]
        moves = moves_through(points) or (Move("H", 0),)
        caps = covering(wire.start_cap, 1), covering(wire.end_cap, -1)
        return [Wire(*points[0], widened(wire.width), moves, *caps, wire.span, wire.comments)]


def _from_steps(steps: int) -> Number:
    return Decimal(steps) / 1000 if steps % 1000 else steps // 1000
