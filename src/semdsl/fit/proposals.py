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
#: Only a wire up to this many widths long can have been fitted to its caps instead of its waist.
WAISTED = 8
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


def joins(one: Draft, other: Draft) -> list[Draft]:
    """Single wires that might replace two; those of fewest moves first."""
    found: list[Draft] = []
    others = readings(other)
    for first in readings(one):
        for second in others:
            narrow, wide = (first, second) if first[SIZE] <= second[SIZE] else (second, first)
            found += _continuations(narrow, wide)
    return sorted(found, key=len)


def _continuations(first: Draft, second: Draft) -> list[Draft]:
    """Wires that run along `first` and on along `second`, which is no narrower."""
    width, other = first[SIZE], second[SIZE]
    before, lane, tip = first[-3:]
    start, next_lane, after = second[PATH : PATH + 3]
    heading, reach = 1 if tip > before else -1, REACH * other
    if second[KIND] != last_axis(first):
        if abs(tip - next_lane) > reach or abs(start - lane) > reach:
            return []
        if (next_lane - before) * heading <= 0 or (after - lane) * (after - start) <= 0:
            return []
        path, rest = first[PATH:], second[PATH:]
        # An arm that ends within a pad's own square is no bend: the pad is to be read crosswise.
        if len(rest) == 3 and width < other >= 2 * abs(after - lane) - UNIT:
            return []
        ways = [(path[:-1] + rest[1:], length([lane, *rest[1:]]) + width // 2 // UNIT * UNIT)]
    else:
        if (after - start) * heading < 0 or (after - tip) * heading < -width:
            return []
        if (start - before) * heading < 0 or (start - tip) * heading > reach:
            return []
        path, rest = first[PATH:], second[PATH:]
        ways, size = [], length(rest)
        if 2 * abs(lane - next_lane) <= other:
            mean = lane if length(path) >= size else next_lane
            ways.append(([*path[:-2], mean, *rest[2:]], size))
            if len(rest) == 3 and (tip - after) * heading > 0:
                ways.append(([*path[:-2], mean, tip], size + abs(tip - after)))
        if lane != next_lane and abs(start - tip) <= reach:
            jog = -(-(start + tip) // (2 * UNIT)) * UNIT
            ways.append(([*path[:-1], jog, *rest[1:]], size))
    head, tail = first[HEAD_LENGTH:TAIL_LENGTH], second[TAIL_LENGTH:PATH]
    found = []
    # Each way comes with the length that `second` has in it, which may become a cap.
    for way, size in ways if len(path) + len(rest) <= MAX_MOVES else ():
        if width < other <= CAP_RATIO * width and not tail[0]:
            found.append([first[KIND], width, *head, size, other, *way])
        found.append([first[KIND], width if length(path) >= size else other, *head, *tail, *way])
    return found


def dogbones(draft: Draft) -> Iterator[Draft]:
    """The wire with a cap on its bare last end: wider than now, or around a narrowed line."""
    if draft[KIND] == VIA or draft[TAIL_LENGTH]:
        return
    width, total, path = draft[SIZE], length(draft[PATH:]), draft[PATH:]
    head = draft[HEAD_LENGTH:TAIL_LENGTH]
    size = min(3 * width // 2, total // 3) // UNIT * UNIT
    if size:
        yield [draft[KIND], width, *head, size, width + 2 * UNIT, *path]
    if size and total <= WAISTED * width:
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
            yield draft[:k] + draft[k + 2 :]
            if k + 5 < len(draft) and abs(draft[k] - draft[k + 4]) <= UNIT:  # Out and back.
                yield draft[: k + 1] + draft[k + 5 :]


def retractions(draft: Draft, neighbours: list[Draft]) -> Iterator[Draft]:
    """The wire stopped at the centre of a via or crossing wire that its last end runs past."""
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
                capped = max(draft[TAIL_LENGTH] - abs(tip - centre), 0)
                yield [*draft[:TAIL_LENGTH], capped, *draft[TAIL_WIDTH:-1], centre]
