"""Laying a statement that is only roughly right on the nets of a mask, whole and bar by bar."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.geometry import UNIT
from semdsl.compiler.transform import centre_line
from semdsl.dsl.nodes import Number, Shape, Via, Wire, thousandths
from semdsl.fit.drafts import (
    HEAD_LENGTH,
    HORIZONTAL,
    KIND,
    PATH,
    SIZE,
    TAIL_LENGTH,
    VERTICAL,
    Draft,
    move_count,
    via_draft,
)

#: A lane is looked for this many of its widths to either side. Further off is the next line.
SEARCH = 0.75
#: Less than half of a move tells of a wire only if it is this many widths long. A shorter stretch
#: is where a wrong move happens to cross a net, and would grow into something nobody proposed.
CROSSING = 4


class Seat(NamedTuple):
    """Where a statement lies. Nets are numbered as in the `owner` image."""

    whole: tuple[int, Draft] | None  #: the statement and its net, unless it lies on several or none
    bars: list[tuple[int, Draft]]  #: each straight stretch that lies on a net; or the via


def draft_of(shape: Shape) -> Draft:
    """A statement as a draft. Moves that go on along one line become one."""
    if isinstance(shape, Via):
        return via_draft(_units(shape.x), _units(shape.y), _units(shape.radius))
    points = [(_units(x), _units(y)) for x, y in centre_line(shape)]
    drawn = [
        (HORIZONTAL if axis == "H" else VERTICAL, point)
        for (axis, length), point in zip(shape.moves, points[1:], strict=True)
        if length
    ] or [(HORIZONTAL, points[0])]
    kind = drawn[0][0]
    path = [points[0][kind], points[0][1 - kind]]
    for axis, point in drawn:
        if axis != (kind + len(path)) % 2:  # No turn.
            if (point[axis] - path[-1]) * (path[-1] - path[-3]) > 0:
                path.pop()
            else:
                path.append(point[1 - axis])
        path.append(point[axis])
    return [kind, _units(shape.width), *_caps(shape), *path]


def _units(number: Number) -> int:
    return thousandths(number) * (UNIT // 1000)


def _caps(wire: Wire) -> list[int]:
    caps = [
        cap if cap.length and cap.width > wire.width else (0, 0)
        for cap in (wire.start_cap, wire.end_cap)
    ]
    return [_units(number) for cap in caps for number in cap]


def seat(shape: Shape, owner: NDArray[np.int32]) -> Seat:
    """Slide a statement's lanes on to the conductor, and cut it where it leaves a net."""
    draft = draft_of(shape)
    height, width = owner.shape
    for column in range(SIZE, PATH):
        draft[column] = min(draft[column], 2 * max(width, height) * UNIT)
    if isinstance(shape, Via):
        x, y = (_pixel(at, side) for at, side in zip(draft[PATH:], (width, height), strict=True))
        net = int(owner[y, x])
        return Seat((net, draft), [(net, draft)]) if net > 0 else Seat(None, [])
    for k in range(PATH, len(draft)):
        side = height if (draft[KIND] + k - PATH) % 2 else width
        beyond = draft[SIZE] // 2 // UNIT * UNIT if PATH < k < len(draft) - 1 else 0
        draft[k] = min(max(draft[k], -beyond), side * UNIT + beyond)
    views = [owner.T if (draft[KIND] + k) % 2 else owner for k in range(move_count(draft))]
    for k, view in enumerate(views, PATH):
        draft[k + 1] += _offset(view, draft[SIZE], *draft[k : k + 3])
    bars = [bar for k, view in enumerate(views) for bar in _bars(draft, k, view)]
    nets = {net for net, _ in bars}
    return Seat((nets.pop(), draft) if len(nets) == 1 else None, bars)


def _pixel(position: int, side: int) -> int:
    """The pixel just before a position, which even a wire 1 px wide covers, or the nearest one."""
    return min(max((position - 1) // UNIT, 0), side - 1)


def _span(start: int, end: int) -> slice:
    return slice(max(min(start, end) // UNIT, 0), max(max(start, end) // UNIT, 0))


def _offset(view: NDArray[np.int32], width: int, start: int, lane: int, end: int) -> int:
    """The least shift of a lane along rows that puts the most conductor under its middle."""
    rows = max(width // UNIT, 1)
    reach = int(SEARCH * rows) + 1
    top = (lane - width // 2) // UNIT - reach
    band = np.arange(top, top + rows + 2 * reach).clip(0, len(view) - 1)
    profile = np.count_nonzero(view[band, _span(start, end)] > 0, axis=1)
    # Under a flat weight, a wire that is too wide could lie with its centre line on the ground.
    covered = np.convolve(profile, np.minimum(np.arange(rows), np.arange(rows)[::-1]) + 1, "valid")
    shifts = np.flatnonzero(covered == covered.max()) - reach
    return int(shifts[np.abs(shifts).argmin()]) * UNIT


def _bars(draft: Draft, move: int, view: NDArray[np.int32]) -> list[tuple[int, Draft]]:
    """The stretches of one move that lie on nets. The first and last keep the wire's caps."""
    start, lane, end = draft[PATH + move : PATH + move + 3]
    span = _span(start, end)
    line = view[_pixel(lane, len(view)), span]
    on = np.flatnonzero(line > 0)
    # A wire goes on over a flaw in its net, but not over a gap as long as it is wide.
    breaks = np.flatnonzero((np.diff(line[on]) != 0) | (np.diff(on) * UNIT > draft[SIZE]))
    bars = []
    for stretch in np.split(on, breaks + 1) if len(on) else ():
        if len(stretch) * UNIT < min(abs(end - start) / 2, CROSSING * draft[SIZE]):
            continue
        ends = (span.start + int(stretch[0])) * UNIT, (span.start + int(stretch[-1]) + 1) * UNIT
        first, last = ends if start < end else ends[::-1]
        bar = [(draft[KIND] + move) % 2, draft[SIZE], 0, 0, 0, 0, first, lane, last]
        if move == 0:
            _cap(bar, HEAD_LENGTH, draft, abs(first - start))
        if move == move_count(draft) - 1:
            _cap(bar, TAIL_LENGTH, draft, abs(end - last))
        bars.append((int(line[stretch[0]]), bar))
    return bars


def _cap(bar: Draft, column: int, draft: Draft, cut_off: int) -> None:
    """Give a bar what is left of one of the wire's caps. One that covers it all is its width."""
    length, width = draft[column] - cut_off, draft[column + 1]
    if length + bar[HEAD_LENGTH] >= abs(bar[-1] - bar[-3]) and length > 0:
        bar[SIZE], bar[HEAD_LENGTH:PATH] = width, [0, 0, 0, 0]
    elif length > 0 and width > bar[SIZE]:
        bar[column : column + 2] = length, width
