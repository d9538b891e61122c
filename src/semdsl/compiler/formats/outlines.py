"""Rectilinear polygons as few wires that cover exactly the same area.

A polygon is cut into level strips. Each grows to the largest rectangle that holds it, those that
others cover are dropped, and what is left is joined: at corners into one wire, and at pads into
caps. Coordinates are even whole numbers, so that centre lines are whole too.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import TypeAlias

from semdsl.compiler.transform import is_bar, moves_through
from semdsl.dsl.nodes import NO_CAP, Cap, Move, Statement, Wire, magnitude

Corner: TypeAlias = tuple[int, int]
Box: TypeAlias = tuple[int, int, int, int]

#: A bar's end: the centre of its last square, the way it points, and the bar's width.
End: TypeAlias = tuple[int, int, int, int, int]


def is_rectilinear(points: Sequence[Corner]) -> bool:
    """Whether each step of a line is level or plumb."""
    return all(x0 == x1 or y0 == y1 for (x0, y0), (x1, y1) in pairwise(points))


def wires_of(rings: Sequence[Sequence[Corner]]) -> list[Wire]:
    """The wires of one polygon, given as its outline and holes. A ring ends where it began."""
    if len(rings) == 1 and len(rings[0]) == 5:
        xs, ys = zip(*rings[0], strict=True)
        return [_bar(min(xs), min(ys), max(xs), max(ys))]
    return _add_caps(_join(_grow(*_strips(rings))))


def _bar(x0: int, y0: int, x1: int, y1: int) -> Wire:
    """A rectangle as a wire along its longer side."""
    if x1 - x0 >= y1 - y0:
        return Wire(x0, (y0 + y1) // 2, y1 - y0, (Move("H", x1 - x0),))
    return Wire((x0 + x1) // 2, y0, x1 - x0, (Move("V", y1 - y0),))


def fused(statements: Iterable[Statement]) -> list[Statement]:
    """The statements, with straight wires that continue each other made one.

    A power rail is drawn in every cell of a row, and often once more above them.
    """
    kept: dict[int, Statement] = {}
    runs = []
    for index, wire in enumerate(statements):
        kept[index] = wire
        if isinstance(wire, Wire) and is_bar(wire):
            axis, length = wire.moves[0]
            along, across = (wire.x, wire.y) if axis == "H" else (wire.y, wire.x)
            runs.append(
                (axis, across, wire.width, along + min(length, 0), magnitude(length), index)
            )
    runs.sort()
    for (axis, across, width), line in groupby(runs, key=lambda run: run[:3]):
        (*_, start, length, first), *others = line
        for *_, near, more, index in others:
            if near > start + length:
                start, length, first = near, more, index
            else:
                length = max(length, near + more - start)
                x, y = (start, across) if axis == "H" else (across, start)
                kept[first] = Wire(x, y, width, (Move(axis, length),))
                del kept[index]
    return list(kept.values())


def _strips(
    rings: Iterable[Sequence[Corner]],
) -> tuple[list[Box], list[list[int]], list[list[int]]]:
    """Cut a polygon by level lines from its corners. Gives each strip's neighbours, up and down."""
    turns: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for ring in rings:
        for (x0, y0), (x1, _) in pairwise(ring):
            if x0 != x1:
                turns[y0].append((min(x0, x1), max(x0, x1)))
    strips: list[list[int]] = []
    above: list[list[int]] = []
    below: list[list[int]] = []
    sides: list[int] = []  # Left and right, by turns, of the strips that the sweep is inside.
    running: dict[int, int] = {}  # Those strips, by their left sides.

    def touching(edges: list[tuple[int, int]]) -> list[tuple[int, int]]:
        spans = {
            (sides[k], sides[k + 1])
            for left, right in edges
            for k in range(bisect_left(sides, left) // 2 * 2, bisect_right(sides, right), 2)
        }
        return sorted(spans)

    for y, edges in sorted(turns.items()):
        ended = [running.pop(left) for left, _ in touching(edges)]
        for x in (x for edge in edges for x in edge):
            k = bisect_left(sides, x)
            sides[k : k + 1] = [] if sides[k : k + 1] == [x] else [x, *sides[k : k + 1]]
        for index in ended:
            strips[index][3] = y
        rights = [strips[index][2] for index in ended]
        for left, right in touching(edges):
            running[left] = len(strips)
            neighbours = []
            for k in range(bisect_right(rights, left), len(ended)):
                if strips[ended[k]][0] >= right:
                    break
                neighbours.append(ended[k])
                below[ended[k]].append(len(strips))
            strips.append([left, y, right, y])
            above.append(neighbours)
            below.append([])
    return [(x0, y0, x1, y1) for x0, y0, x1, y1 in strips], above, below


def _grow(strips: list[Box], above: list[list[int]], below: list[list[int]]) -> list[Box]:
    """Each strip grown up and down as far as it goes, but for those that others then cover."""
    crossing: list[list[tuple[int, int]]] = [[] for _ in strips]
    grown: list[Box] = []
    for index in sorted(range(len(strips)), key=lambda k: strips[k][2] - strips[k][0]):
        left, _, right, _ = strips[index]
        covered = left
        for start, end in sorted(crossing[index]):
            covered = max(covered, end) if start <= covered else covered
        if covered == right:
            continue
        last = []
        for neighbours in above, below:
            at = index
            while next_to := neighbours[at]:
                k = next_to[max(bisect_right(next_to, left, key=lambda n: strips[n][0]) - 1, 0)]
                if not (strips[k][0] <= left and right <= strips[k][2]):
                    break
                crossing[at := k].append((left, right))
            last.append(strips[at])
        grown.append((left, last[0][1], right, last[1][3]))
    return sorted(grown, key=lambda box: (box[1], box[0]))


def _ends(box: Box) -> tuple[End, End]:
    x0, y0, x1, y1 = box
    width = min(x1 - x0, y1 - y0)
    dx, dy = (1, 0) if x1 - x0 >= y1 - y0 else (0, 1)
    inset = width // 2
    return (x0 + inset, y0 + inset, -dx, -dy, width), (x1 - inset, y1 - inset, dx, dy, width)


def _join(boxes: list[Box]) -> list[list[End]]:
    """Chains of the ends of bars of one width, that meet in a corner or a jog."""
    ends = [end for box in boxes for end in _ends(box)]  # Bar k has ends 2k and 2k + 1.
    partner: dict[int, int] = {}
    corners: dict[tuple[int, int, int], int] = {}
    for index, (x, y, _, _, width) in enumerate(ends):
        other = corners.setdefault((x, y, width), index)
        if other // 2 != index // 2 and other not in partner:
            partner[index], partner[other] = other, index
    # In a jog, two bars lie side by side for one square, and point past each other.
    free = sorted(
        (width, abs(dx), x if dx else y, y if dx else x, dx + dy, index)
        for index, (x, y, dx, dy, width) in enumerate(ends)
        if index not in partner and ends[index][:2] != ends[index ^ 1][:2]
    )
    for one, two in pairwise(free):
        alongside = one[:3] == two[:3] and two[3] - one[3] <= one[0] and one[4] != two[4]
        if alongside and one[5] not in partner:
            partner[one[5]], partner[two[5]] = two[5], one[5]
    chains, done = [], set()
    for start in sorted(range(len(ends)), key=partner.__contains__):  # Rings come last.
        chain: list[End] = []
        at = start
        while at // 2 not in done:
            done.add(at // 2)
            chain += ends[at], ends[at ^ 1]
            at = partner.get(at ^ 1, at)
        if chain:
            chains.append(chain)
    return chains


def _tip(end: End) -> Corner:
    x, y, dx, dy, width = end
    return x + dx * width // 2, y + dy * width // 2


def _add_caps(chains: list[list[End]]) -> list[Wire]:
    """The wires of the chains. A wider bar that is flush with and centred on an end is its cap."""
    pads: dict[tuple[Corner, int, int], tuple[int, Cap]] = {}
    for index, chain in enumerate(chains):
        if len(chain) == 2:
            (x0, y0, _, _, width), (x1, y1, *_) = chain
            x, y, wide, high = (x0 + x1) // 2, (y0 + y1) // 2, x1 - x0 + width, y1 - y0 + width
            for dx, dy in (-1, 0), (1, 0), (0, -1), (0, 1):
                side = (x + dx * wide // 2, y + dy * high // 2), dx, dy
                cap = Cap(wide, high) if dx else Cap(high, wide)
                if side not in pads or cap.width > pads[side][1].width:
                    pads[side] = index, cap
    wires: dict[int, Wire] = {}
    taken = set()  # Bars that are caps, or have one.
    for index in sorted(range(len(chains)), key=lambda k: chains[k][0][4]):
        if index in taken:
            continue
        chain = chains[index]
        points = [_tip(chain[0]), *(end[:2] for end in chain[1:-1]), _tip(chain[-1])]
        width, moves = chain[0][4], moves_through(points)
        caps = []
        for end, move in (chain[0], moves[0]), (chain[-1], moves[-1]):
            pad, cap = pads.get((_tip(end), end[2], end[3]), (index, NO_CAP))
            fits = cap.width > width and cap.length <= magnitude(move.length)
            if fits and pad != index and pad not in taken:
                taken |= {pad, index}
                wires.pop(pad, None)
                caps.append(cap)
            else:
                caps.append(NO_CAP)
        wires[index] = Wire(*points[0], width, moves, caps[0], caps[1])
    return [wires[index] for index in sorted(wires)]
