"""The warning for shapes that lie wholly off the canvas."""

from collections.abc import Iterator
from itertools import pairwise

from semdsl.compiler.transform import centre_line
from semdsl.dsl.diagnostics import Diagnostic
from semdsl.dsl.nodes import Number, Program, Repeat, Statement, Via, Wire, shapes

OFF_CANVAS = "W210"


def off_canvas(program: Program) -> list[Diagnostic]:
    """A warning for each WIRE or VIA that has a copy with no part on the canvas."""
    # Most programs are settled by their centre lines, which spares a plain `lint` loading numba.
    if all(_is_shown(each, 0, 0, program.width, program.height) for each in program.statements):
        return []
    return list(_hidden(program))


def _is_shown(statement: Statement, x0: Number, y0: Number, x1: Number, y1: Number) -> bool:
    """Whether every copy surely has its centre, or a stretch of its line, in a rectangle."""
    if isinstance(statement, Repeat):
        dx, dy = (statement.count - 1) * statement.dx, (statement.count - 1) * statement.dy
        room = x0 - min(dx, 0), y0 - min(dy, 0), x1 - max(dx, 0), y1 - max(dy, 0)
        return all(_is_shown(each, *room) for each in statement.body)
    if isinstance(statement, Via):
        return x0 <= statement.x <= x1 and y0 <= statement.y <= y1
    return any(
        (xa != xb and y0 <= ya <= y1 and min(xa, xb) < x1 and max(xa, xb) > x0)
        or (ya != yb and x0 <= xa <= x1 and min(ya, yb) < y1 and max(ya, yb) > y0)
        for (xa, ya), (xb, yb) in pairwise(centre_line(statement))
    )


def _hidden(program: Program) -> Iterator[Diagnostic]:
    import numpy as np

    from semdsl.compiler.geometry import UNIT, lower
    from semdsl.compiler.nets import bounds, owners, radii

    geometry = lower(program)
    extent, rounding, drawn = bounds(geometry), radii(geometry), owners(geometry)
    size = np.array([geometry.width, geometry.height]) * UNIT
    beyond = np.maximum(extent[:, :2] - size, -extent[:, 2:])
    hidden = beyond.max(axis=1) >= 0
    # A disc's bounding box may overlap a corner of the canvas that the disc itself misses.
    discs = np.flatnonzero(~hidden & (rounding > 0))
    apart = np.maximum(beyond[discs] + rounding[discs, None], 0)
    hidden[discs] = (apart**2).sum(axis=1) >= rounding[discs] ** 2
    order = drawn.argsort(kind="stable")
    starts = drawn[order].searchsorted(np.arange(len(geometry.shapes) + 1))
    statements = list(shapes(program.statements))
    for owner in np.unique(drawn[hidden]):
        shape, copies = statements[owner]
        lost = hidden[order[starts[owner] : starts[owner + 1]]].reshape(copies, -1).all(axis=1)
        if lost.any():
            what = f"this {'wire' if isinstance(shape, Wire) else 'via'}"
            part = what if lost.all() else f"{lost.sum():,} of the {copies:,} copies of {what}"
            verb = "lies" if lost.all() or lost.sum() == 1 else "lie"
            yield Diagnostic(
                OFF_CANVAS,
                f"{part} {verb} wholly off the {program.width} x {program.height} canvas",
                f"{'move or delete it' if lost.all() else 'repeat it less'}, or enlarge the canvas",
                shape.span,
                program.source,
            )
