"""Moving, turning and scaling statements, exactly. What edits and layout import are made of."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import groupby, pairwise
from typing import NamedTuple, TypeAlias

from semdsl.dsl import limits
from semdsl.dsl.nodes import (
    NO_CAP,
    NO_COMMENTS,
    Comments,
    Move,
    Number,
    Program,
    Repeat,
    Statement,
    Via,
    Wire,
    exact,
    magnitude,
    shapes,
)
from semdsl.runtime.errors import LimitError

Point: TypeAlias = tuple[Number, Number]


class Bounds(NamedTuple):
    """A rectangle, by its edges."""

    x0: Number
    y0: Number
    x1: Number
    y1: Number

    def moved(self, dx: Number, dy: Number) -> "Bounds":
        """The same rectangle elsewhere."""
        return Bounds(self.x0 + dx, self.y0 + dy, self.x1 + dx, self.y1 + dy)

    def meets(self, other: "Bounds") -> bool:
        """Whether the two share some area."""
        x0, y0, x1, y1 = other
        return self.x0 < x1 and x0 < self.x1 and self.y0 < y1 and y0 < self.y1

    def holds(self, other: "Bounds") -> bool:
        """Whether `other` lies wholly inside."""
        x0, y0, x1, y1 = other
        return self.x0 <= x0 and x1 <= self.x1 and self.y0 <= y0 and y1 <= self.y1

    def shared(self, other: "Bounds") -> "Bounds":
        """The part that two rectangles which meet have in common."""
        x0, y0, x1, y1 = other
        return Bounds(max(self.x0, x0), max(self.y0, y0), min(self.x1, x1), min(self.y1, y1))

    def swept(self, dx: Number, dy: Number) -> "Bounds":
        """All that the rectangle passes over as it moves by (dx, dy)."""
        return enclose([self, self.moved(dx, dy)])


def enclose(parts: Iterable[Bounds]) -> Bounds:
    """The smallest rectangle round one or more others."""
    x0, y0, x1, y1 = zip(*parts, strict=True)
    return Bounds(min(x0), min(y0), max(x1), max(y1))


def half(value: Number) -> Number:
    """Half of a number, which may need a fourth decimal."""
    return value // 2 if isinstance(value, int) and value % 2 == 0 else Decimal(value) / 2


def reach(statement: Statement) -> Bounds:
    """A rectangle round all that a statement draws. It may be a little loose at a wire's ends."""
    if isinstance(statement, Repeat):
        last = statement.count - 1
        return enclose(map(reach, statement.body)).swept(last * statement.dx, last * statement.dy)
    if isinstance(statement, Via):
        x, y, radius = statement.x, statement.y, statement.radius
        return Bounds(x - radius, y - radius, x + radius, y + radius)
    xs, ys = zip(*centre_line(statement), strict=True)
    wide = half(max(statement.width, statement.start_cap.width, statement.end_cap.width))
    along_x = wide if min(ys) < max(ys) else 0
    along_y = wide if min(xs) < max(xs) else 0
    return Bounds(min(xs) - along_x, min(ys) - along_y, max(xs) + along_x, max(ys) + along_y)


def centre_line(wire: Wire) -> list[Point]:
    """A wire's start, and where each move ends."""
    x, y = wire.x, wire.y
    points = [(x, y)]
    for axis, length in wire.moves:
        x, y = (x + length, y) if axis == "H" else (x, y + length)
        points.append((x, y))
    return points


def moves_through(points: Iterable[Point]) -> tuple[Move, ...]:
    """The moves that join points, each level with or plumb to the one before."""
    return tuple(
        Move("H", _tidy(x1 - x0)) if y0 == y1 else Move("V", _tidy(y1 - y0))
        for (x0, y0), (x1, y1) in pairwise(points)
        if (x0, y0) != (x1, y1)
    )


def length_of(wire: Wire) -> Number:
    """The length of a wire's centre line."""
    return sum(magnitude(length) for _, length in wire.moves)


def is_bar(wire: Wire) -> bool:
    """Whether a wire is one move with no caps: a plain rectangle."""
    return len(wire.moves) == 1 and wire.start_cap == wire.end_cap == NO_CAP


def has_plain_ends(wire: Wire) -> bool:
    """Whether no turn is within half a width of an end, where its square would stick out."""
    legs = [
        sum(magnitude(length) for _, length in moves)
        for _, moves in groupby((move for move in wire.moves if move.length), lambda m: m.axis)
    ]
    return len(legs) < 2 or 2 * min(legs[0], legs[-1]) >= wire.width


def stretch(wire: Wire, start: Number, end: Number) -> Wire:
    """The wire between two distances along it. Outside its length, the line runs straight on.

    The wire must have some length, and `start` be less than `end`. The caps are left as they are.
    """
    drawn = [move for move in wire.moves if move.length]
    x, y = wire.x, wire.y
    walked: Number = 0
    moves = []
    for index, (axis, length) in enumerate(drawn):
        sign = 1 if length > 0 else -1
        near = start - walked if index == 0 else max(start - walked, 0)
        far = end - walked if index == len(drawn) - 1 else min(end - walked, magnitude(length))
        skipped = sign * (near if index == len(drawn) - 1 else min(near, magnitude(length)))
        x, y = (x + skipped, y) if axis == "H" else (x, y + skipped)
        if near < far:
            moves.append(Move(axis, _tidy(sign * (far - near))))
        walked += magnitude(length)
    return replace(wire, x=_tidy(x), y=_tidy(y), moves=tuple(moves))


def moved(statement: Statement, dx: Number, dy: Number) -> Statement:
    """A statement shifted by (dx, dy)."""
    if isinstance(statement, Repeat):
        return replace(statement, body=tuple(moved(inner, dx, dy) for inner in statement.body))
    x, y = _tidy(statement.x + dx), _tidy(statement.y + dy)
    if isinstance(statement, Via):
        return Via(x, y, statement.radius, statement.span, statement.comments)
    wire = statement
    return Wire(
        x, y, wire.width, wire.moves, wire.start_cap, wire.end_cap, wire.span, wire.comments
    )


class Orientation(NamedTuple):
    """One of the eight flips and quarter turns: swap x and y or not, then multiply by signs."""

    swap: bool
    x_sign: int
    y_sign: int

    def point(self, x: Number, y: Number) -> Point:
        """Where a point goes."""
        x, y = (y, x) if self.swap else (x, y)
        return _tidy(self.x_sign * x), _tidy(self.y_sign * y)

    def __call__(self, statement: Statement) -> Statement:
        """A statement flipped or turned about the origin."""
        if isinstance(statement, Repeat):
            dx, dy = self.point(statement.dx, statement.dy)
            return replace(
                statement, dx=dx, dy=dy, body=tuple(self(inner) for inner in statement.body)
            )
        x, y = self.point(statement.x, statement.y)
        if isinstance(statement, Via):
            return replace(statement, x=x, y=y)
        moves = tuple(
            Move("H", _tidy(self.x_sign * length))
            if (axis == "H") != self.swap
            else Move("V", _tidy(self.y_sign * length))
            for axis, length in statement.moves
        )
        return replace(statement, x=x, y=y, moves=moves)


def copies(repeat: Repeat, first: int, count: int, body: Sequence[Statement]) -> list[Statement]:
    """`count` copies of `body` where `repeat` draws its own, from copy `first` on."""
    placed = [moved(statement, first * repeat.dx, first * repeat.dy) for statement in body]
    if placed and count > 1:
        return [replace(repeat, count=count, body=tuple(placed))]
    return placed


def with_comments_once(repeat: Repeat, pieces: Iterable[Statement]) -> list[Statement]:
    """The pieces of a REPEAT that was taken apart, with each of its comment lines kept once."""
    seen = {id(NO_COMMENTS)}

    def once(comments: Comments) -> Comments:
        if id(comments) in seen:  # A comment beside a line may silence a rule, so it stays.
            return comments._replace(above=()) if comments.above else comments
        seen.add(id(comments))
        return comments

    def visit(piece: Statement) -> Statement:
        if isinstance(piece, Repeat):
            body = tuple(map(visit, piece.body))
            piece = replace(piece, body=body, end_comments=once(piece.end_comments))
        return replace(piece, comments=once(piece.comments)) if piece.comments.above else piece

    kept = list(pieces)
    if kept and kept[0].comments is not repeat.comments and any(repeat.comments):
        kept[0] = _with_above(visit(kept[0]), once(repeat.comments))
        kept[1:] = map(visit, kept[1:])
    else:
        kept = list(map(visit, kept))
    if kept and id(repeat.end_comments) not in seen:
        kept[-1] = _with_above(kept[-1], repeat.end_comments)
    return kept


def _with_above(statement: Statement, homeless: Comments) -> Statement:
    above = (*homeless.above, *filter(None, [homeless.beside]), *statement.comments.above)
    return replace(statement, comments=statement.comments._replace(above=above))


def within_limits(program: Program) -> Program:
    """The program itself, once it is known to be one that the parser would accept."""
    if max(program.width, program.height) > limits.CANVAS_SIDE:
        raise LimitError(
            f"the canvas would be {program.width:,} x {program.height:,} pixels; "
            f"the limit is {limits.CANVAS_SIDE:,} a side"
        )
    if program.scale is not None and program.scale > limits.MAGNITUDE:
        raise LimitError(f"SCALE would be {program.scale:,}; the limit is {limits.MAGNITUDE:,}")
    _check_numbers(program.statements, 0)
    check_size(size_of(program.statements))
    return program


def size_of(statements: Iterable[Statement]) -> int:
    """The number of moves and vias, with REPEAT expanded."""
    return sum(
        count * (len(shape.moves) if isinstance(shape, Wire) else 1)
        for shape, count in shapes(statements)
    )


def check_size(size: int) -> None:
    """Refuse a number of moves and vias that is past the language's limit."""
    if size > limits.MOVES_AND_VIAS:
        raise LimitError(
            f"the program would expand to {size:,} moves and vias; "
            f"the limit is {limits.MOVES_AND_VIAS:,}"
        )


def _check_numbers(statements: Iterable[Statement], depth: int) -> None:
    if depth > limits.REPEAT_DEPTH:
        raise LimitError(f"REPEATs would nest deeper than the limit of {limits.REPEAT_DEPTH}")
    for item in statements:
        if isinstance(item, Repeat):
            _check_numbers(item.body, depth + 1)
            numbers = [item.dx, item.dy]
        elif isinstance(item, Wire):
            numbers = [item.x, item.y, item.width, *item.start_cap, *item.end_cap]
            numbers += [length for _, length in item.moves]
        elif item.radius > limits.VIA_RADIUS:
            raise LimitError(
                f"a via's radius would be {item.radius:,}; the limit is {limits.VIA_RADIUS:,}"
            )
        else:
            numbers = [item.x, item.y]
        if max(numbers) > limits.MAGNITUDE or min(numbers) < -limits.MAGNITUDE:
            raise LimitError(
                f"a number would be {max(numbers, key=magnitude):,}; "
                f"the limit is {limits.MAGNITUDE:,} either way"
            )


def _tidy(value: Number) -> Number:
    """Sums of decimals may be whole, or end in zeros."""
    return value if isinstance(value, int) else exact(value)
