"""Families of random programs. Sample `index` depends on nothing but the arguments."""

from collections.abc import Callable

from semdsl.augment.families import paper
from semdsl.augment.families.routed import routed
from semdsl.augment.families.sketch import Dice, Sketch, floors_for
from semdsl.compiler.rules import Rules
from semdsl.dsl.nodes import Number, Program
from semdsl.runtime.errors import LimitError, UsageError

_DRAW: dict[str, Callable[[Sketch], None]] = {
    "vertical": paper.vertical,
    "horizontal": paper.horizontal,
    "manhattan": paper.manhattan,
    "routed": routed,
}
FAMILIES = tuple(_DRAW)
PAPER_FAMILIES = FAMILIES[:3]

#: A canvas side in pixels: the smallest holds one line, and the largest a million moves.
SIDES = (16, 8192)

#: Sizes are right by construction, but density is left to chance. Rules that let one program in
#: a hundred through fail this many draws once in 500 million samples.
ATTEMPTS = 2000

#: A large canvas averages chance out, so it gets fewer draws: this many pixels in all.
ATTEMPTED_PIXELS = 2**27

_NO_RULES = Rules()


def check_family(family: str) -> str:
    """The name, if it is a family's."""
    if family not in _DRAW:
        raise UsageError(f"there is no family {family!r}: choose from {', '.join(FAMILIES)}")
    return family


def generate_program(
    family: str,
    seed: int,
    index: int,
    size: tuple[int, int] = (256, 256),
    rules: Rules | None = None,
    *,
    line_widths: tuple[int, int] | None = None,
    space: float = 0,
    scale: Number | None = None,
) -> Program:
    """Program number `index` of a family, in whole numbers, on a canvas of (width, height).

    It passes `rules`; those in nanometres need `scale`, the nanometres per pixel. `line_widths`
    is the least and greatest width in pixels, in place of the family's own, and `space` the
    least space if 3 px is too little.
    """
    draw = _DRAW[check_family(family)]
    width, height = size
    if not SIDES[0] <= min(size) <= max(size) <= SIDES[1]:
        fault = UsageError if min(size) < SIDES[0] else LimitError
        raise fault(
            f"a generated canvas is {SIDES[0]} to {SIDES[1]:,} px each way, not {width} x {height}"
        )
    if line_widths and not 2 <= line_widths[0] <= line_widths[1] <= min(size):
        raise UsageError(
            "line widths go from 2 px to the canvas's side, least first; "
            f"got {line_widths[0]}:{line_widths[1]}"
        )
    floors, dice = floors_for(rules or _NO_RULES, scale, space), Dice(f"{family} {seed} {index}")
    if floors.width * floors.step > min(size):
        raise UsageError(f"the rules allow no line that fits a canvas of {width} x {height}")
    obstacle = "the canvas is too small for its lines"
    for _ in range(min(ATTEMPTS, 10 + ATTEMPTED_PIXELS // (width * height))):
        sketch = Sketch(dice, floors, size, line_widths)
        draw(sketch)
        program = Program(width, height, tuple(sketch.shapes), scale)
        if not sketch.shapes:
            continue
        if not rules:
            return program
        from semdsl.compiler.drc import check  # Heavy, and most callers give no rules.

        if not (violations := check(program, rules)):
            return program
        obstacle = f"they break {violations[0].rule}"
    raise UsageError(
        f"no {family} program of {width} x {height} was found: {obstacle}. "
        "Try another family, size or line width, or looser rules"
    )
