"""Writing out REPEATs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from semdsl.dsl import limits
from semdsl.dsl.nodes import (
    NO_COMMENTS,
    Comments,
    Number,
    Program,
    Repeat,
    Shape,
    Statement,
    Via,
    Wire,
    magnitude,
)
from semdsl.runtime.errors import LimitError


def copies(statements: Iterable[Statement], dx: Number = 0, dy: Number = 0) -> Iterator[Shape]:
    """Each shape that is drawn, in its place, in order, and without comments."""
    for item in statements:
        if isinstance(item, Repeat):
            for k in range(item.count):
                yield from copies(item.body, dx + k * item.dx, dy + k * item.dy)
        elif isinstance(item, Via):
            yield Via(item.x + dx, item.y + dy, item.radius, item.span)
        else:
            caps = item.start_cap, item.end_cap
            yield Wire(item.x + dx, item.y + dy, item.width, item.moves, *caps, item.span)


def expand(program: Program) -> Program:
    """The same program without REPEAT. A comment stays with the first copy of its statement."""
    if (size := program.moves + program.vias) > limits.MOVES_AND_VIAS:
        raise LimitError(
            f"the program expands to {size:,} moves and vias; "
            f"the limit is {limits.MOVES_AND_VIAS:,}"
        )
    waiting: list[str] = []
    drawn = tuple(_expand(program.statements, waiting))
    if any(max(magnitude(shape.x), magnitude(shape.y)) > limits.MAGNITUDE for shape in drawn):
        raise LimitError(f"a copy would lie beyond the limit of {limits.MAGNITUDE:,} for a number")
    last = _lines([*waiting, *program.last_comments])
    return replace(program, statements=drawn, last_comments=last)


def _expand(statements: Iterable[Statement], waiting: list[str]) -> Iterator[Shape]:
    """The comments of REPEAT and END lines wait for the next shape, and go above it."""
    for item in statements:
        if isinstance(item, Repeat):
            waiting += *item.comments.above, *filter(None, [item.comments.beside])
            yield from _expand(item.body, waiting)
            for k in range(1, item.count):
                yield from copies(item.body, k * item.dx, k * item.dy)
            waiting += *item.end_comments.above, *filter(None, [item.end_comments.beside])
        elif waiting or item.comments is not NO_COMMENTS:
            above = _lines([*waiting, *item.comments.above])
            waiting.clear()
            yield replace(item, comments=Comments(above, item.comments.beside))
        else:
            yield item


def _lines(comments: list[str]) -> tuple[str, ...]:
    """Comment lines, with no two blank ones in a row."""
    return tuple(line for i, line in enumerate(comments) if line or i == 0 or comments[i - 1])
