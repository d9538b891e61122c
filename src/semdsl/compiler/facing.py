"""Parts of an outline that look at each other, across metal (widths) or across ground (spaces).

Only what is in plain view counts, so the result grows with the outline and not with the reach.
Each is a row of two sides, x0, y0, x1, y1 twice: stretches of parallel edges, or two corners.
"""

import numpy as np

from semdsl.compiler.geometry import Integers, set_box
from semdsl.compiler.spatial import Tree, doubled, entry_points, first_met
from semdsl.runtime.kernels import kernel

LEFT, TOP, RIGHT, BOTTOM = range(4)


def facing_edges(sides: list[Tree], reach: int, *, inside: bool) -> Integers:
    """Stretches less than `reach` apart. `sides` are the trees of an outline's four tables."""
    found = []
    for axis in range(2):
        start, goal = (sides[axis], sides[axis + 2]) if inside else (sides[axis + 2], sides[axis])
        found.append(in_view(start.boxes, goal, axis, reach))
    return np.concatenate(found)


def in_view(starts: Integers, goals: Tree, axis: int, reach: int) -> Integers:
    """The stretches of lines that are the next ones to the right (`axis` 0) or below (1)."""
    return _edges(starts, goals.boxes, goals.nodes, axis, reach)


def facing_corners(sides: list[Tree], reach: int, *, inside: bool) -> Integers:
    """Corners less than `reach` apart on both axes, with no edge in the rectangle between."""
    start, goal = (sides[TOP], sides[BOTTOM]) if inside else (sides[BOTTOM], sides[TOP])
    found = []
    for way in 1, -1:
        wall = sides[RIGHT if inside == (way > 0) else LEFT]
        found.append(
            _corners(start.boxes, goal.boxes, goal.nodes, wall.boxes, wall.nodes, way, reach)
        )
    return np.concatenate(found)


@kernel
def _edges(starts: Integers, goals: Integers, nodes: Integers, axis: int, reach: int) -> Integers:
    """Look along an axis from each start. The nearest goal hides its share; the rest is retried."""
    found = np.empty((16, 8), np.int64)
    pending = np.empty((16, 2), np.int64)
    count, along = 0, 1 - axis
    entries = entry_points(starts, nodes, reach)
    for k in range(len(starts)):
        level, depth = starts[k, axis], 1
        pending[0, 0], pending[0, 1] = starts[k, along], starts[k, along + 2]
        while depth:
            depth -= 1
            a, b = pending[depth, 0], pending[depth, 1]
            if a == b:
                continue
            if axis:
                goal = first_met(
                    goals, nodes, entries[k], a + 1, level + 1, b - 1, level + reach - 1, axis
                )
            else:
                goal = first_met(
                    goals, nodes, entries[k], level + 1, a + 1, level + reach - 1, b - 1, axis
                )
            if goal < 0:
                continue
            low, high = max(a, goals[goal, along]), min(b, goals[goal, along + 2])
            if count == len(found):
                found = doubled(found)
            for side in range(0, 8, 2):
                found[count, side + axis] = level if side < 4 else goals[goal, axis]
                found[count, side + along] = high if side % 4 else low
            count += 1
            if depth + 2 > len(pending):
                pending = doubled(pending)
            pending[depth, 0], pending[depth, 1] = high, b
            pending[depth + 1, 0], pending[depth + 1, 1] = a, low
            depth += 2
    return found[:count]


@kernel
def _corners(
    starts: Integers,
    goals: Integers,
    nodes: Integers,
    walls: Integers,
    wall_nodes: Integers,
    way: int,
    reach: int,
) -> Integers:
    """Look down and to the right (`way` 1) or left (-1) from the end of each horizontal edge.

    The corners in view form a staircase: each is lower than the last, and nearer sideways.
    """
    found = np.empty((16, 8), np.int64)
    count = 0
    entries = entry_points(starts, nodes, reach)
    for k in range(len(starts)):
        x, y = starts[k, 1 + way], starts[k, 1]
        room, wall_at, before = reach - 1, -1, count
        while room >= 0:
            x0, x1 = (x, x + room) if way > 0 else (x - room, x)
            goal = first_met(goals, nodes, entries[k], x0, y, x1, y + reach - 1, TOP)
            if goal < 0:
                break
            goal_x, goal_y = goals[goal, 1 - way], goals[goal, 1]
            sideways = way * (goal_x - x)
            if count > before and found[count - 1, 5] == goal_y:
                count -= 1  # It is level with this one, and farther.
            if sideways >= 0 and wall_at < 0:
                x0, x1 = min(x, goal_x), max(x, goal_x)
                wall = first_met(walls, wall_nodes, 0, x0, y + 1, x1, y, 1 - way)
                wall_at = reach if wall < 0 else way * (walls[wall, 0] - x)
            if sideways > wall_at >= 0:
                room = wall_at
                continue
            if sideways >= 0 and (sideways < wall_at or goal_y == y):
                if count == len(found):
                    found = doubled(found)
                set_box(found[count], x, y, x, y)
                set_box(found[count, 4:], goal_x, goal_y, goal_x, goal_y)
                count += 1
            room = sideways - 1
    return found[:count]
