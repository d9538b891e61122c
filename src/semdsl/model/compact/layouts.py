"""The programs that the model trains on: every family, cut and turned, and looser wiring."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from semdsl.augment.families import PAPER_FAMILIES, generate_program, paper
from semdsl.augment.families.sketch import Dice
from semdsl.compiler.crop import cut
from semdsl.compiler.transform import Bounds, Orientation, centre_line, moved, moves_through
from semdsl.dsl.expansion import copies
from semdsl.dsl.nodes import NO_CAP, Cap, Program, Shape, Via, Wire
from semdsl.model.compact.pen import STEPS, Point

#: Line widths in pixels. Each doubling is as likely as the next.
LINE_WIDTHS = (3, 30)
#: Shares of the programs. The rest are loose wiring.
PAPER_SHARE, ROUTED_SHARE, EMPTY_SHARE = 0.27, 0.38, 0.01
#: The share of loose programs that are a layer of contacts, with no wires.
CONTACT_SHARE = 0.07
#: How much larger than the tile a program is, when the tile is cut out of it.
SURPLUS = 48


def layout(dice: Dice, side: int, openness: float) -> Program:
    """A square program in any of the eight orientations, more often than not cut by its frame.

    Its spaces are at least `openness` line widths.
    """
    if dice.chance(EMPTY_SHARE):
        return Program(side, side)
    surplus = SURPLUS * dice.chance(0.65)
    size = side + surplus
    low, high = LINE_WIDTHS
    # The mean of two draws favours the middle of the range, where images are scaled to.
    width = int(low * (high / low) ** ((dice.random() + dice.random()) / 2) + 0.5)
    if dice.chance(0.25):
        width = int(low * (high / low) ** dice.random())
    kind, index = dice.random(), dice.whole(0, 2**48)
    if kind < PAPER_SHARE + ROUTED_SHARE:
        family, widths = "routed", (width, width)
        if kind < PAPER_SHARE:
            family = PAPER_FAMILIES[min(dice.whole(0, 3), 2)]  # The last has most to teach.
            widths = paper.LINE_WIDTHS if dice.chance(0.7) else (width, min(2 * width, high))
        space = openness * sum(widths) / 2
        program = generate_program(family, -1, index, (size, size), line_widths=widths, space=space)
    else:
        program = _loose(dice, size, width, max(dice.whole(2, width), int(openness * width)))
    x, y = dice.whole(0, surplus), dice.whole(0, surplus)
    turn = Orientation(dice.chance(0.5), *(1 - 2 * dice.chance(0.5) for _ in range(2)))
    (x0, y0), (x1, y1) = turn.point(x, y), turn.point(x + side, y + side)
    kept = cut(program.statements, Bounds(x, y, x + side, y + side))
    return Program(side, side, tuple(moved(turn(s), -min(x0, x1), -min(y0, y1)) for s in kept))


def _loose(dice: Dice, side: int, typical: int, space: int) -> Program:
    """Wires on no grid, of mixed widths, with branches, crossings, blocks and lone vias."""
    taken = np.zeros((side, side), np.bool_)
    wires: list[Wire] = []
    vias: list[Via] = []
    spread, run = dice.uniform(1, 2) ** dice.chance(0.7), dice.uniform(3, 14) * typical
    # Each program has habits of its own, and lacks some altogether.
    bends, caps, lone, blocks, branches, overlaps = (
        dice.uniform(0, most) * dice.chance(0.6) for most in (1.2, 0.7, 0.3, 0.2, 0.8, 0.15)
    )
    attempts = dice.whole(6, 45)
    if dice.chance(CONTACT_SHARE):
        lone, attempts = 1, 3 * attempts
    for _ in range(attempts):
        width = max(round(typical * spread ** dice.uniform(-1, 1)), 2)
        start = dice.whole(-width, side + width), dice.whole(-width, side + width)
        heading, clear = dice.whole(0, 3), 0
        if dice.chance(lone):
            radius = max(dice.whole(0.4 * width, 1.2 * width), 2)
            if _claim(taken, [start, start], radius, space, force=False):
                vias.append(Via(*start, radius))
            continue
        if wires and dice.chance(branches):
            trunk = wires[dice.whole(0, len(wires) - 1)]
            start, heading = _branch(dice, trunk, width)
            clear = int(trunk.width + width) + space  # Only past this must it keep its distance.
        elif dice.chance(blocks):
            width = min(dice.whole(2 * width, 5 * width), 90)
        dx, dy = STEPS[heading]
        points = _walk(
            dice, (start[0] + dx * clear, start[1] + dy * clear), heading, width, run, bends
        )
        pad = Cap(dice.whole(width, 3 * width), width + 2 * dice.whole(1, width / 2))
        first, last = (pad if width < 30 and dice.chance(caps) else NO_CAP for _ in range(2))
        ends = NO_CAP if clear else first, last
        reach, force = int(max(width, *(end.width for end in ends)) + 1) // 2, dice.chance(overlaps)
        # Bends are dropped from the far end until the wire fits.
        for count in range(len(points), 1, -1):
            if _claim(taken, points[:count], reach, space, force):
                wires.append(Wire(*start, width, moves_through([start, *points[1:count]]), *ends))
                break
    return Program(side, side, (*wires, *vias))


def _walk(
    dice: Dice, start: Point, heading: int, width: int, run: float, bends: float
) -> list[Point]:
    """The corners of a random line. A few of its later moves are jogs shorter than its width."""
    points = [start]
    while len(points) == 1 or (len(points) < 9 and dice.chance(min(bends, 0.8))):
        shortest = width + 2 if len(points) == 1 or dice.chance(0.85) else width / 2 + 1
        (x, y), (dx, dy), length = points[-1], STEPS[heading], dice.whole(shortest, run)
        points.append((x + dx * length, y + dy * length))
        heading = 2 * (heading < 2) + dice.whole(0, 1)
    return points


def _claim(
    taken: NDArray[np.bool_], points: list[Point], reach: int, space: int, force: bool
) -> bool:
    """Mark the room along a line as taken, if it is free."""

    def boxes(margin: int) -> list[tuple[slice, ...]]:
        return [
            tuple(slice(max(min(ends) - margin, 0), max(max(ends) + margin, 0)) for ends in (y, x))
            for x, y in (zip(*leg, strict=True) for leg in pairwise(points))
        ]

    if not force and any(taken[box].any() for box in boxes(reach + space)):
        return False
    for box in boxes(reach):
        taken[box] = True
    return True


def _branch(dice: Dice, trunk: Wire, width: int) -> tuple[Point, int]:
    """Where a wire leaves another, and its heading: from the side, or at the end as a new width."""
    point, along_x = _point_on(dice, trunk)
    if dice.chance(0.5):
        return point, 2 * along_x + dice.whole(0, 1)
    (x, y), (axis, length) = centre_line(trunk)[-1], trunk.moves[-1]
    onward = 2 * (axis == "V") + (length < 0)
    if dice.chance(0.4):
        return (int(x), int(y)), onward
    (dx, dy), back = STEPS[onward], (width + (length < 0)) // 2
    return (int(x) - dx * back, int(y) - dy * back), 2 * (axis == "H") + dice.whole(0, 1)


def _point_on(dice: Dice, wire: Wire) -> tuple[Point, bool]:
    """A point of a wire's centre line, and whether the line runs along x there."""
    leg = dice.whole(0, len(wire.moves) - 1)
    (x0, y0), (x1, y1) = centre_line(wire)[leg : leg + 2]
    share = dice.random()
    return (round(int(x0) + share * int(x1 - x0)), round(int(y0) + share * int(y1 - y0))), y0 == y1


def with_vias(dice: Dice, program: Program, radii: tuple[float, float]) -> Program:
    """The program with more vias on or just beside its wires, with radii in line widths."""
    vias: list[Shape] = []
    rate = dice.uniform(0, 0.7)
    for wire in copies(program.statements):
        while isinstance(wire, Wire) and wire.width <= LINE_WIDTHS[1] and dice.chance(rate):
            width = int(wire.width)
            (x, y), _ = _point_on(dice, wire)
            x, y = (at + round(width * dice.uniform(-0.6, 0.6) ** 3 * 2) for at in (x, y))
            vias.append(Via(x, y, max(round(width * dice.uniform(*radii)), 2)))
    return replace(program, statements=(*program.statements, *vias))
