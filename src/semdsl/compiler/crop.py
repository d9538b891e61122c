"""Cutting a window out of a program, without changing a pixel of it."""

import math
import operator
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from itertools import groupby

import numpy as np

from semdsl.compiler.origin import origin_of, with_origin
from semdsl.compiler.transform import (
    Bounds,
    centre_line,
    copies,
    enclose,
    half,
    length_of,
    moved,
    reach,
    stretch,
    with_comments_once,
    within_limits,
)
from semdsl.dsl.nodes import (
    NO_CAP,
    Cap,
    Number,
    Program,
    Repeat,
    Statement,
    Via,
    Wire,
    exact,
    magnitude,
)
from semdsl.runtime.errors import UsageError


class Clips:
    """A program indexed so that windows are cut from it in the time that their contents take."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._edges = (
            np.array([reach(s) for s in program.statements], float).reshape(-1, 4).T.copy()
        )

    def crop(self, x: int, y: int, width: int, height: int) -> Program:
        """The program of one window, which becomes its canvas."""
        program = self.program
        x, y, width, height = map(operator.index, (x, y, width, height))  # No numpy numbers.
        if not (0 <= x < x + width <= program.width and 0 <= y < y + height <= program.height):
            raise UsageError(
                f"the crop {x},{y},{width},{height} (x, y, width, height) must lie inside "
                f"the {program.width} x {program.height} canvas"
            )
        x0, y0, x1, y1 = self._edges
        near = np.flatnonzero((x0 < x + width) & (x1 > x) & (y0 < y + height) & (y1 > y))
        kept = cut((program.statements[k] for k in near), Bounds(x, y, x + width, y + height))
        statements = tuple(moved(statement, -x, -y) for statement in kept)
        result = replace(program, width=width, height=height, statements=statements)
        if (origin := origin_of(program)) is not None:
            size = program.scale or 1
            left, bottom = x * size, (program.height - y - height) * size
            result = with_origin(result, (origin[0] + left, origin[1] + bottom))
        return within_limits(result)


def cut(statements: Iterable[Statement], window: Bounds) -> list[Statement]:
    """What statements draw in a window. Wires end at its edge, unless that would show."""
    kept: list[Statement] = []
    for statement in statements:
        bounds = reach(statement)
        if not window.meets(bounds):
            continue
        if window.holds(bounds):
            kept.append(statement)
        elif isinstance(statement, Repeat):
            kept += with_comments_once(statement, _cut_repeat(statement, window))
        elif isinstance(statement, Wire):
            kept += _cut_wire(statement, window)
        elif _via_meets(statement, window):
            kept.append(statement)
    return kept


def copies_meeting(bounds: Bounds, dx: Number, dy: Number, count: int, window: Bounds) -> range:
    """Which of `count` copies of a rectangle, (dx, dy) apart, reach into a window."""
    first, last = 0, count - 1
    for step, least, most in (
        (dx, window.x0 - bounds.x1, window.x1 - bounds.x0),
        (dy, window.y0 - bounds.y1, window.y1 - bounds.y0),
    ):
        if step:
            low, high = sorted(Fraction(edge) / Fraction(step) for edge in (least, most))
            first, last = max(first, math.floor(low) + 1), min(last, math.ceil(high) - 1)
        elif not least < 0 < most:
            return range(0)
    return range(first, last + 1)


def _cut_repeat(repeat: Repeat, window: Bounds) -> Iterator[Statement]:
    """Neighbouring copies that are cut alike stay one REPEAT."""
    bounds = enclose(map(reach, repeat.body))

    @lru_cache(maxsize=1)
    def showing(part: Bounds) -> tuple[Statement, ...]:
        return tuple(cut(repeat.body, part))

    def body(k: int) -> tuple[Statement, ...]:
        return showing(bounds.shared(window.moved(-k * repeat.dx, -k * repeat.dy)))

    for kept, run in groupby(
        copies_meeting(bounds, repeat.dx, repeat.dy, repeat.count, window), body
    ):
        numbers = list(run)
        yield from copies(repeat, numbers[0], len(numbers), kept)


def _via_meets(via: Via, window: Bounds) -> bool:
    dx = max(window.x0 - via.x, via.x - window.x1, 0)
    dy = max(window.y0 - via.y, via.y - window.y1, 0)
    return dx * dx + dy * dy < via.radius * via.radius


def _cut_wire(wire: Wire, window: Bounds) -> Iterator[Wire]:
    length = length_of(wire)
    (start_length, start_width), (end_length, end_width) = wire.start_cap, wire.end_cap
    spans = list(_visible(wire, wire.width, 0, length, window))
    if start_width > wire.width:
        spans += _visible(wire, start_width, 0, min(start_length, length), window)
    if end_width > wire.width:
        spans += _visible(wire, end_width, max(length - end_length, 0), length, window)
    joined: list[list[Number]] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([start, end])
    for index, (start, end) in enumerate(joined):
        if (start, end) == (0, length):
            yield wire
            continue
        yield replace(
            stretch(wire, start, end),
            start_cap=_cap(min(start_length, end) - start, start_width),
            end_cap=_cap(end - max(length - end_length, start), end_width),
            comments=wire.comments._replace(above=()) if index else wire.comments,
        )


def _cap(length: Number, width: Number) -> Cap:
    return Cap(exact(length), width) if length > 0 and width else NO_CAP


def _visible(
    wire: Wire, width: Number, start: Number, end: Number, window: Bounds
) -> Iterator[tuple[Number, Number]]:
    """The distances along a wire that are needed to draw one of its strokes in a window."""
    wide = half(width)
    walked: Number = 0
    previous = None
    for (x, y), (axis, length) in zip(centre_line(wire), wire.moves, strict=False):
        if not length:
            continue
        if (
            previous not in (None, axis)
            and start < walked < end
            and window.meets(Bounds(x - wide, y - wide, x + wide, y + wide))
        ):  # A turn is drawn only where the line goes on at both sides of it.
            arm = math.ceil(wide)
            yield max(walked - arm, start), min(walked + arm, end)
        along, across = (x, y) if axis == "H" else (y, x)
        low, first, high, last = window if axis == "H" else (window[k] for k in (1, 0, 3, 2))
        if first < across + wide and across - wide < last:
            near, far = (low - along, high - along) if length > 0 else (along - high, along - low)
            near, far = (
                max(walked + max(near, 0), start),
                min(walked + min(far, magnitude(length)), end),
            )
            if near < far:
                yield near, far
        walked, previous = walked + magnitude(length), axis
