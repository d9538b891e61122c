"""Layouts that no model here is trained on. They share no code with `semdsl.augment`."""

import random
from collections.abc import Callable, Iterator
from itertools import pairwise

from semdsl import parse
from semdsl.dsl.nodes import Program

SIDE = 256


def _wire(points: list[tuple[int, int]], width: int, caps: str = "0 0 0 0") -> str:
    moves = (
        f"H {x1 - x0}" if y0 == y1 else f"V {y1 - y0}" for (x0, y0), (x1, y1) in pairwise(points)
    )
    return f"WIRE {points[0][0]} {points[0][1]} {width} {caps} {' '.join(moves)}"


def figure(rng: random.Random) -> Iterator[str]:
    """The paper's ingredients by other rules: lanes of dogbones, jogs and vias, sheared apart."""
    width = rng.randint(7, 15)
    pad, upright = width + rng.choice((2, 4, 6)), rng.random() < 0.5
    pitch = pad + rng.randint(3, 12)
    jog_at, shear = rng.randint(40, 216), rng.choice((0, 0, -1, 1))
    for number, lane in enumerate(range(rng.randint(-pitch, 0), SIDE + pitch, pitch)):
        cuts = sorted(rng.sample(range(0, SIDE + 1, 64), rng.randint(2, 4)))
        for low, high in pairwise(cuts):
            start, end = (
                low and low + rng.randint(2, 14),
                high - (high < SIDE) * rng.randint(2, 14),
            )
            # Every lane jogs by a pitch, one after another, so that none meets its neighbour.
            turn = jog_at - shear * (number - SIDE // pitch // 2) * pitch
            before, after = lane, lane + shear * pitch
            if start + 2 * pad < turn < end - 2 * pad and shear:
                points = [(start, before), (turn, before), (turn, after), (end, after)]
            elif end < turn - pad or turn + pad < start or not shear:
                points = [(at, before if end < turn else after) for at in (start, end)]
            else:
                continue
            points = [(y, x) for x, y in points] if upright else points
            if len(points) == 2 and rng.random() < 0.2:
                x, y = (sum(pair) // 2 for pair in zip(*points, strict=True))
                yield f"VIA {x} {y} {pad // 2}"
            else:
                caps = (rng.choice(("0 0", f"{pad + rng.randint(0, 6)} {pad}")) for _ in range(2))
                yield _wire(points, width, " ".join(caps))


def maze(rng: random.Random) -> Iterator[str]:
    """Trees grown depth first on a grid: far more bends and forks than any router makes."""
    width = rng.randint(6, 14)
    pitch, offset = width + rng.randint(5, 20), rng.randint(0, 12)
    free = {(x, y) for x in range(offset, SIDE, pitch) for y in range(offset, SIDE, pitch)}
    while free:
        stack, room = [rng.choice(sorted(free))], rng.randint(3, 30)
        free.remove(stack[0])
        while stack and room:
            x, y = stack[-1]
            near = [(x + pitch, y), (x - pitch, y), (x, y + pitch), (x, y - pitch)]
            if not (open_ := [point for point in near if point in free]):
                stack.pop()
                continue
            stack.append(step := rng.choice(open_))
            free.remove(step)
            room -= 1
            (x0, y0), (x1, y1) = sorted([(x, y), step])
            before, after = (width + 1) // 2, width // 2
            dx, dy = y0 == y1, x0 == x1
            ends = [(x0 - before * dx, y0 - before * dy), (x1 + after * dx, y1 + after * dy)]
            yield _wire(ends, width)


def structures(rng: random.Random) -> Iterator[str]:
    """A test chip: a comb, a serpentine, a spiral, nested rings or a via array in each quarter."""
    for left in (0, SIDE // 2):
        for top in (0, SIDE // 2):
            width = rng.randint(5, 12)
            pitch, low, high = width + rng.randint(4, 12), 4 + width, 124 - width
            lanes = range(low, high + 1, pitch)
            lines: list[list[tuple[int, int]]] = []
            match rng.choice(("comb", "serpentine", "spiral", "rings", "vias")):
                case "comb":
                    lines = [[(x, low - width), (x, high + width)] for x in (low, high)]
                    tips = ((low, high - pitch), (high, low + pitch))
                    lines += [[(x, y) for x in tips[k % 2]] for k, y in enumerate(lanes)]
                case "serpentine":
                    sides = ((low, high), (high, low))
                    lines = [[(x, y) for k, y in enumerate(lanes) for x in sides[k % 2]]]
                case "spiral":
                    lines = [[(low, low)]]
                    while high - low > 2 * pitch:
                        lines[0] += (high, low), (high, high), (low, high), (low, low + pitch)
                        low, high = low + pitch, high - pitch
                case "rings":
                    while high - low > pitch:
                        corners = [(high, low), (high, high), (low, high), (low, low)]
                        lines.append([*corners, *corners[:2]])
                        low, high = low + pitch, high - pitch
                case _:
                    radius = width // 2 + 1
                    yield from (f"VIA {left + x} {top + y} {radius}" for x in lanes for y in lanes)
            swap = rng.choice((1, -1))
            for line in lines:
                yield _wire([(left + x, top + y) for x, y in (p[::swap] for p in line)], width)


def irregular(rng: random.Random) -> Iterator[str]:
    """The canvas split again and again, with lanes of no pitch or common width in each part."""
    parts = [(0, 0, SIDE, SIDE)]
    for _ in range(rng.randint(0, 4)):
        x0, y0, x1, y1 = parts.pop(0)
        share = rng.uniform(0.3, 0.7)
        x, y = round(x0 + share * (x1 - x0)), round(y0 + share * (y1 - y0))
        wide = x1 - x0 > y1 - y0
        parts += [(x0, y0, x - 2, y1), (x + 2, y0, x1, y1)] if wide else []
        parts += [] if wide else [(x0, y0, x1, y - 2), (x0, y + 2, x1, y1)]
    for part in parts:
        swap = rng.choice((1, -1))
        (first, edge), (last, limit) = part[:2][::swap], part[2:][::swap]
        while (edge := edge + rng.randint(3, 22)) + (width := rng.randint(4, 20)) <= limit:
            lane, start = edge + (width + 1) // 2, first + rng.choice((0, rng.randint(0, 50)))
            while (end := min(start + rng.randint(20, 220), last)) - start > width:
                yield _wire([(start, lane)[::swap], (end, lane)[::swap]], width)
                start = end + rng.randint(3, 60)
            edge += width


GENERATORS: dict[str, Callable[[random.Random], Iterator[str]]] = {
    generator.__name__: generator for generator in (figure, maze, structures, irregular)
}


def unseen_program(name: str, seed: int, index: int) -> Program:
    """Program number `index` of one of the `GENERATORS`."""
    lines = GENERATORS[name](random.Random(f"{name} {seed} {index}"))
    return parse("\n".join([f"CANVAS {SIDE} {SIDE}", *lines]))
