"""Random programs for the tests of edits and formats, and their exact areas in KLayout."""

import random
from decimal import Decimal

import klayout.db as kdb

from semdsl.compiler.geometry import lower
from semdsl.dsl.parser import parse


def random_program(seed, *, vias=True, step="0.5"):
    """With caps, short and doubling-back moves, nested REPEATs and shapes off the canvas."""
    rng = random.Random(seed)

    def number(low, high):
        return rng.randint(int(low / Decimal(step)), int(high / Decimal(step))) * Decimal(step)

    def cap():
        return f"{number(0, 20)} {number(0, 12)}" if rng.random() < 0.3 else "0 0"

    def statement(depth):
        choice = rng.random()
        if choice < 0.2 and depth < 2:
            body = "\n".join(statement(depth + 1) for _ in range(rng.randint(1, 2)))
            step = rng.choice(
                [f"{number(-14, 14)} 0", f"0 {number(-14, 14)}", f"{number(-9, 9)} 7"]
            )
            return f"REPEAT {rng.randint(1, 5)} {step}\n{body}\nEND"
        place = f"{number(-5, 65)} {number(-5, 50)}"
        if choice < 0.35 and vias:
            return f"VIA {place} {number(1, 5)}"
        moves = (f"{rng.choice('HV')} {number(-25, 25)}" for _ in range(rng.randint(1, 4)))
        return f"WIRE {place} {number(1, 6)} {cap()} {cap()} {' '.join(moves)}"

    return parse("CANVAS 64 48\n" + "\n".join(statement(0) for _ in range(rng.randint(1, 6))))


def region_of(program):
    """The area of a program's wires, in 2000ths of a pixel."""
    region = kdb.Region()
    for box in lower(program).boxes.tolist():
        region.insert(kdb.Box(*box))
    return region


def discs_of(program):
    return sorted(lower(program).discs.tolist())
