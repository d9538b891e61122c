"""Finding REPEATs: evenly spaced copies of a statement, then evenly spaced copies of those."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple, cast

from semdsl.dsl import limits
from semdsl.dsl.nodes import (
    NO_COMMENTS,
    Comments,
    Number,
    Program,
    Repeat,
    Statement,
    Via,
    Wire,
    magnitude,
)

Point = tuple[Number, Number]

#: The step of a run is looked for among this many next copies, along rows and down columns.
#: That finds the period of a pattern with up to this many equal shapes in it.
NEIGHBOURS = 8
#: REPEAT and END take two lines, so a run of fewer shapes would get longer. Two REPEATs do get
#: shorter, but among more of the same form a pair is only chance.
SHORTEST_RUN = 3


class _Item(NamedTuple):
    """A statement, and where it stood in its block. `second` is where its second copy stood."""

    position: int
    statement: Statement
    second: int = -1


def fold(program: Program) -> Program:
    """The same drawing, with REPEAT wherever that is shorter.

    A REPEAT stands where the first of its copies stood, and all else keeps its order. A statement
    with a comment beside it is left alone, and no run reaches across a line of comment.
    """
    return replace(program, statements=_fold_block(program.statements, limits.REPEAT_DEPTH))


def _fold_block(statements: Sequence[Statement], room: int) -> tuple[Statement, ...]:
    """Fold a block, in which REPEAT may nest `room` deep."""
    sections: list[list[_Item]] = [[]]
    for position, statement in enumerate(statements):
        if any(statement.comments.above):
            sections.append([])
        sections[-1].append(_Item(position, statement))
    return tuple(item.statement for items in sections for item in _fold_section(items, room))


def _fold_section(items: list[_Item], room: int) -> list[_Item]:
    while True:
        folded = _fold_runs(items, room)
        if len(folded) == len(items):
            folded = [_fold_inside(item, room) for item in _join_neighbours(folded)]
            if folded == items:
                return folded
        items = folded


def _fold_inside(item: _Item, room: int) -> _Item:
    if not isinstance(item.statement, Repeat):
        return item
    body = _fold_block(item.statement.body, room - 1)
    return item._replace(statement=replace(item.statement, body=body))


def _fold_runs(items: list[_Item], room: int) -> list[_Item]:
    """Replace each evenly spaced run of one form by a REPEAT."""
    folded = []
    groups: dict[Hashable, dict[Point, _Item]] = defaultdict(dict)
    seen: Counter[Hashable] = Counter()
    for item in items:
        if _is_annotated(item.statement) or _depth(item.statement) >= room:
            folded.append(item)
            continue
        form, origin = _form(item.statement), _origin(item.statement)
        seen[form, origin] += 1  # Exact duplicates go to a group of their own, so none is lost.
        groups[form, seen[form, origin]][origin] = item
    for group in groups.values():
        is_repeat = isinstance(next(iter(group.values())).statement, Repeat)
        shortest = 2 if is_repeat and len(group) == 2 else SHORTEST_RUN
        runs = [[group[point] for point in run] for run in _runs(list(group), shortest)]
        folded += (run[0] for run in runs if len(run) == 1)
        runs = [run for run in runs if len(run) > 1]
        # Runs keep the order they were written in only if all agree, or they would not fold again.
        if all(a.position > b.position for run in runs for a, b in pairwise(run)):
            runs = [run[::-1] for run in runs]
        inside = all(a.position < b.position < a.second for run in runs for a, b in pairwise(run))
        folded += (_repeat(run, inside) for run in runs)
    return sorted(folded, key=lambda item: item.position)


def _runs(points: list[Point], shortest: int) -> Iterator[list[Point]]:
    """Divide points into evenly spaced runs and single points.

    The longest run from each point is taken and its points are used up, so no point is walked over
    more than a few times per neighbour.
    """
    if len(points) < shortest:
        yield from ([point] for point in points)
        return
    free = set(points)
    by_row, by_column = sorted(points, key=lambda point: point[::-1]), sorted(points)
    column_rank = {point: rank for rank, point in enumerate(by_column, 1)}
    for rank, start in enumerate(by_row, 1):
        if start not in free:
            continue
        free.remove(start)
        best = [start]
        below = by_column[column_rank[start] : column_rank[start] + NEIGHBOURS]
        for point in by_row[rank : rank + NEIGHBOURS] + below:
            dx, dy = point[0] - start[0], point[1] - start[1]
            run = [start]
            while point in free:
                run.append(point)
                point = point[0] + dx, point[1] + dy
            if (
                len(run) >= max(len(best) + 1, shortest)
                and max(magnitude(dx), dy) <= limits.MAGNITUDE
            ):
                best = run
        free.difference_update(best)
        yield best


def _repeat(run: list[_Item], inside: bool) -> _Item:
    """One statement for a run. For a run of REPEATs, the new loop may go `inside` theirs."""
    first, second = run[:2]
    earliest = min(run, key=lambda item: item.position)
    comments = Comments(earliest.statement.comments.above)
    (x0, y0), (x1, y1) = _origin(first.statement), _origin(second.statement)
    body = replace(first.statement, comments=NO_COMMENTS)
    if isinstance(body, Repeat) and inside:
        # `_fold_inside` folds the new body in its turn, if that is shorter.
        outer = replace(body, body=_bodies(run), comments=comments)
        return _Item(earliest.position, outer, first.second)
    outer = Repeat(len(run), x1 - x0, y1 - y0, (body,), comments=comments)
    return _Item(earliest.position, outer, second.position)


def _join_neighbours(items: list[_Item]) -> Iterator[_Item]:
    """Make one REPEAT of adjacent ones that have the same count and step."""

    def loop(item: _Item) -> Hashable:
        statement = item.statement
        if isinstance(statement, Repeat) and not _is_annotated(statement):
            return statement.count, statement.dx, statement.dy
        return item.position

    for _, (first, *others) in groupby(items, loop):
        if others and isinstance(first.statement, Repeat):
            body = _bodies([first, *others])
            first = first._replace(statement=replace(first.statement, body=body))
        yield first


def _bodies(repeats: list[_Item]) -> tuple[Statement, ...]:
    return tuple(inner for item in repeats for inner in cast(Repeat, item.statement).body)


def _form(statement: Statement) -> Hashable:
    """Equal for statements that differ only in where they are."""
    if isinstance(statement, Wire):
        return statement.width, statement.moves, statement.start_cap, statement.end_cap
    if isinstance(statement, Via):
        return statement.radius
    x0, y0 = _origin(statement)
    parts = ((_form(inner), *_origin(inner)) for inner in statement.body)
    body = tuple((form, x - x0, y - y0) for form, x, y in parts)
    return body, statement.count, statement.dx, statement.dy


def _origin(statement: Statement) -> Point:
    while isinstance(statement, Repeat):
        statement = statement.body[0]
    return statement.x, statement.y


def _depth(statement: Statement) -> int:
    return 1 + max(map(_depth, statement.body)) if isinstance(statement, Repeat) else 0


def _is_annotated(statement: Statement) -> bool:
    """Whether there is a comment beside or inside a statement."""
    if statement.comments.beside or not isinstance(statement, Repeat):
        return bool(statement.comments.beside)
    above, beside = statement.end_comments
    inside = (any(inner.comments.above) or _is_annotated(inner) for inner in statement.body)
    return any(above) or bool(beside) or any(inside)
