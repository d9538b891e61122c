"""Other ways to write one or two wires. These only suggest: rendering decides."""

from collections.abc import Iterator

from semdsl.compiler.geometry import UNIT
from semdsl.fit.drafts import (
    HEAD_LENGTH,
    HORIZONTAL,
    KIND,
    PATH,
    SIZE,
    TAIL_LENGTH,
    TAIL_WIDTH,
    VIA,
    Draft,
    bar_draft,
    last_axis,
    length,
    move_count,
    reverse,
    whole,
)

#: A bar up to this many times as long as wide may really run the other way: a pad, a short arm.
STUBBY = 3
#: Two ends may belong together if they are within this many widths of their meeting point.
REACH = 1.5
#: A dogbone is at most this many times as wide as its wire. Anything wider is a plane.
CAP_RATIO = 4
#: Joining stops here, which keeps the cost of tuning one wire bounded.
MAX_MOVES = 100


def readings(draft: Draft) -> list[Draft]:
    """The wire drawn from either end, and a stubby bar drawn crosswise as well."""
    if draft[KIND] == VIA:
        return []
    found = [draft]
    if move_count(draft) == 1 and not draft[HEAD_LENGTH] and not draft[TAIL_LENGTH]:
        kind, width, (start, lane, end) = draft[KIND], draft[SIZE], draft[PATH:]
        if abs(end - start) <= STUBBY * width:
            low = (lane - width // 2) // UNIT * UNIT
            along = min(start, end), max(start, end)
            x, y = (along, (low, low + width))[:: 1 if kind == HORIZONTAL else -1]
            found.append(whole(bar_draft(x[0], y[0], x[1], y[1], 1 - kind)))
    return found + [reverse(each) for each in found]


def joins(narrow: list[Draft], wide: list[Draft]) -> list[Draft]:
    """Single wires that might replace two, given their `readings`; those of fewest moves first."""
    found = []
    for first in narrow:
        width, path = first[SIZE], first[PATH:]
        before, lane, tip = path[-3:]
        axis, heading = last_axis(first), 1 if tip > before else -1
        for second in wide:
            other, rest = second[SIZE], second[PATH:]
            start, next_lane, after = rest[:3]
            reach = REACH * max(width, other)
            if second[KIND] != axis:
                if abs(tip - next_lane) > reach or abs(start - lane) > reach:
                    continue
                if (next_lane - before) * heading <= 0 or (after - lane) * (after - start) <= 0:
                    continue
                capped = length([lane, *rest[1:]]) + width // 2 // UNIT * UNIT
                # An arm that ends within a pad's own square is no bend: read the pad crosswise.
                is_bend = len(rest) > 3 or 2 * abs(after - lane) > other + UNIT
                ways = [path[:-1] + rest[1:]] if is_bend else []
            else:
                onward = (after - start) * heading > 0 and (after - tip) * heading >= -width
                if not onward or (start - before) * heading < 0 or (start - tip) * heading > reach:
                    continue
                capped, ways = length(rest), []
                if 2 * abs(lane - next_lane) <= max(width, other):
                    far = after if (after - tip) * heading > 0 or len(rest) > 3 else tip
                    capped += abs(far - after)
                    mean = lane if length(path) >= capped else next_lane
                    ways.append([*path[:-2], mean, far, *rest[3:]])
                if lane != next_lane and abs(start - tip) <= reach:
                    ways.append([*path[:-1], -(-(start + tip) // (2 * UNIT)) * UNIT, *rest[1:]])
            head, tail = first[HEAD_LENGTH:TAIL_LENGTH], second[TAIL_LENGTH:PATH]
            for way in ways:
                if len(way) - 2 <= MAX_MOVES:
                    if width < other <= CAP_RATIO * width and not tail[0]:
                        found.append([first[KIND], width, *head, capped, other, *way])
                    common = width if length(path) >= capped else other
                    found.append([first[KIND], common, *head, *tail, *way])
    return sorted(found, key=len)


def dogbones(draft: Draft) -> Iterator[Draft]:
    """The wire with a cap on its bare last end: wider than now, or around a narrowed line."""
    if draft[KIND] == VIA or draft[TAIL_LENGTH]:
        return
    width, total, path = draft[SIZE], length(draft[PATH:]), draft[PATH:]
    head = draft[HEAD_LENGTH:TAIL_LENGTH]
    size = min(3 * width // 2, total // 3) // UNIT * UNIT
    if size:
        yield [draft[KIND], width, *head, size, width + 2 * UNIT, *path]
        yield [draft[KIND], width - 2 * UNIT, *head, size, width, *path]
        if not head[0]:
            yield [draft[KIND], width - 2 * UNIT, size, width, size, width, *path]


def simplifications(draft: Draft) -> Iterator[Draft]:
    """The wire without its last cap, its last move or one of its small jogs."""
    if draft[TAIL_LENGTH]:
        yield [*draft[:TAIL_LENGTH], 0, 0, *draft[PATH:]]
    if move_count(draft) > 1 and abs(draft[-1] - draft[-3]) <= draft[SIZE]:
        onward = max(draft[SIZE], draft[TAIL_WIDTH]) // 2 // UNIT * UNIT
        yield [*draft[:-2], draft[-2] + (onward if draft[-2] > draft[-4] else -onward)]
    for k in range(PATH + 1, len(draft) - 3):
        if 2 * abs(draft[k] - draft[k + 2]) <= draft[SIZE]:
            yield draft[: k + 1] + draft[k + 3 :]


def retractions(draft: Draft, neighbours: list[Draft]) -> Iterator[Draft]:
    """The wire stopped at the centre of a via or crossing wire that its last end runs past."""
    if draft[KIND] == VIA or draft[TAIL_LENGTH]:
        return
    before, tip = draft[-3], draft[-1]
    axis = last_axis(draft)
    for other in neighbours:
        if other[KIND] == VIA:
            centres, reach = [other[PATH + axis]], other[SIZE]
        else:
            centres, reach = other[PATH + 1 + (other[KIND] == axis) : -1 : 2], other[SIZE] // 2
        for centre in centres:
            if (
                min(before, tip) < centre < max(before, tip)
                and abs(tip - centre) <= 1.25 * reach + UNIT
            ):
                yield [*draft[:-1], centre]
