"""New programs from a user's own: a random clip, turned, flipped and biased."""

from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from semdsl.augment.families.sketch import Dice
from semdsl.compiler import edits
from semdsl.compiler.crop import Clips
from semdsl.compiler.drc import check
from semdsl.compiler.geometry import UNIT, lower
from semdsl.compiler.nets import bounds, find_nets
from semdsl.compiler.rules import Rules
from semdsl.dsl.nodes import Program, Wire, shapes
from semdsl.dsl.parser import parse
from semdsl.runtime.errors import SemdslError

#: Widths and radii change by up to this share of the thinnest line: a wide process window.
BIAS = 0.2

#: Clips tried for one that keeps to the rules.
ATTEMPTS = 200


class _Layout(NamedTuple):
    program: Program
    clips: Clips
    boxes: np.ndarray  #: of the shapes that lie on the canvas, cut to it, in pixels


@lru_cache(64)
def _layout(text: str) -> _Layout:
    """Sources travel to workers as text, and each worker indexes a layout once."""
    program = parse(text)
    boxes = (bounds(lower(program)) / UNIT).clip(0, (program.width, program.height) * 2)
    return _Layout(program, Clips(program), boxes[(boxes[:, 2:] > boxes[:, :2]).all(axis=1)])


def vary(
    name: str, text: str, seed: int, index: int, size: tuple[int, int], rules: Rules | None
) -> Program:
    """Variation number `index` of a program. It has the nets of the clip that it was made from."""
    source, clips, boxes = _layout(text)
    if not len(boxes):
        raise SemdslError(f"{name}: it draws nothing on its canvas, so there is nothing to vary")
    dice = Dice(f"vary {seed} {index}")
    width, height = min(size[0], source.width), min(size[1], source.height)
    obstacle = "no clip holds anything"
    for _ in range(ATTEMPTS):
        fits_turned = height <= source.width and width <= source.height
        quarters = dice.whole(0, 3) if fits_turned else 2 * dice.whole(0, 1)
        across, down = (height, width) if quarters % 2 else (width, height)
        # Clips gather round shapes, so the empty parts of a layout do not fill the set.
        x0, y0, x1, y1 = boxes[dice.whole(0, len(boxes) - 1)]
        x = int(dice.uniform(x0, x1) - dice.uniform(0, across))
        y = int(dice.uniform(y0, y1) - dice.uniform(0, down))
        x, y = min(max(x, 0), source.width - across), min(max(y, 0), source.height - down)
        steps: list[edits.Edit] = [edits.Turn(90 * quarters)]
        steps += [edits.Flip("horizontal")] * dice.chance(0.5)
        clip = edits.edit(clips.crop(x, y, across, down), *steps)
        if not clip.statements:
            continue
        biased = _biased(clip, dice)
        # A layout at the limits of its rules allows no bias.
        for varied in (
            [biased, clip] if find_nets(biased).count == find_nets(clip).count else [clip]
        ):
            if not rules or not (violations := check(varied, rules)):
                return varied
            obstacle = f"its clips break {violations[0].rule}"
    raise SemdslError(f"{name}: no variation was found: {obstacle}")


def _biased(clip: Program, dice: Dice) -> Program:
    sizes = [
        shape.width if isinstance(shape, Wire) else 2 * shape.radius
        for shape, _ in shapes(clip.statements)
    ]
    # In tenths of a pixel, so that programs stay readable.
    reach = 10 * BIAS * float(min(sizes))
    width, diameter = (Decimal(dice.whole(-reach, reach)) / 10 for _ in range(2))
    return edits.edit(
        clip,
        edits.Bias("width", width),
        edits.Bias("cap-width", width),
        edits.Bias("radius", diameter / 2),
    )
