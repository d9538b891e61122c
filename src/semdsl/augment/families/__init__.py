"""Families of random programs. Sample `index` depends on nothing but the arguments."""

from collections.abc import Callable
from typing import Any

from semdsl.augment.families import paper
from semdsl.augment.families.routed import routed
from semdsl.augment.families.sketch import Dice, Floors, Sketch
from semdsl.dsl.nodes import Program
from semdsl.runtime.errors import UsageError

_DRAW: dict[str, Callable[[Sketch], None]] = {
    "vertical": paper.vertical,
    "horizontal": paper.horizontal,
    "manhattan": paper.manhattan,
    "routed": routed,
}
FAMILIES = tuple(_DRAW)
PAPER_FAMILIES = FAMILIES[:3]
ATTEMPTS = 200


def generate_program(
    family: str,
    seed: int,
    index: int,
    size: tuple[int, int] = (256, 256),
    rules: Any = None,
    *,
    line_widths: tuple[int, int] | None = None,
) -> Program:
    """Program number `index` of a family, on a canvas of (width, height), in whole numbers."""
    dice = Dice(f"{family} {seed} {index}")
    for _ in range(ATTEMPTS):
        sketch = Sketch(dice, Floors(), size, line_widths)
        _DRAW[family](sketch)
        if sketch.shapes:
            return Program(*size, tuple(sketch.shapes))
    raise UsageError("nothing fits")
