"""What the model is asked to write for an image: no more than can be seen, in any order."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from semdsl.augment.families.sketch import Dice
from semdsl.compiler.crop import cut
from semdsl.compiler.geometry import lower
from semdsl.compiler.raster import paint
from semdsl.compiler.transform import Bounds, centre_line, length_of, moves_through, stretch
from semdsl.dsl.expansion import copies
from semdsl.dsl.nodes import NO_CAP, Cap, Move, Program, Shape, Via, Wire
from semdsl.model.compact.pen import Point
from semdsl.model.training.examples import Example

#: A via is asked for if it adds this share of its area to the wires: less looks like roughness.
VISIBLE_SHARE = 0.1
#: The share of wires given as partly drawn, so that the model learns to finish what it broke off.
BROKEN_SHARE = 0.07
#: A ring has no end, so this share of bent wires is asked for from a bend.
CORNER_SHARE = 0.08


def tile_of(dice: Dice, example: Example, side: int) -> Example:
    """A square cut from an example, with its program in whole numbers."""
    y, x = (dice.whole(0, extent - side) for extent in example.image.shape)
    kept = cut(example.program.statements, Bounds(x, y, x + side, y + side))
    shapes = filter(None, map(_whole, copies(kept, -x, -y)))
    return Example(example.image[y : y + side, x : x + side], Program(side, side, tuple(shapes)))


def _whole(shape: Shape) -> Shape | None:
    """A shape on the pixel grid, unless nothing is left of it there."""
    corners = corners_of(shape)
    if isinstance(shape, Via):
        return Via(*corners[0], max(round(shape.radius), 1))
    start, end = (Cap(*map(round, cap)) for cap in (shape.start_cap, shape.end_cap))
    moves = moves_through(corners)
    return Wire(*corners[0], max(round(shape.width), 1), moves, start, end) if moves else None


def visible(program: Program) -> list[Shape]:
    """The shapes that can be told from the image, each written as the image suggests."""
    shapes = list(copies(program.statements))
    masks = masks_of(program, shapes)
    is_via = np.array([isinstance(shape, Via) for shape in shapes], np.bool_)
    metal = masks[~is_via].sum(0, np.uint8)
    kept: list[Shape] = []
    for shape, mask in zip(shapes, masks, strict=True):
        if isinstance(shape, Via):
            area = math.pi * int(shape.radius) ** 2
            if np.count_nonzero(mask & (metal == 0)) > VISIBLE_SHARE * area:
                kept.append(shape)
        elif (mask & (metal == 1)).any():
            kept.append(_plain(shape, program.width))
        else:
            metal -= mask
    return kept


def masks_of(program: Program, shapes: list[Shape]) -> NDArray[np.bool_]:
    geometry = lower(replace(program, statements=tuple(shapes)))
    masks = np.zeros((len(shapes), program.height, program.width), np.uint8)
    for index, mask in enumerate(masks):
        boxes = geometry.boxes[geometry.box_owners == index]
        paint(mask, boxes, geometry.discs[geometry.disc_owners == index], 0, 0)
    return masks > 0


def _plain(wire: Wire, side: int) -> Wire:
    """A wire with a turn between any two moves, no idle cap, and as a bar no hidden part."""
    moves: list[Move] = []
    for axis, length in wire.moves:
        if moves and moves[-1].axis == axis and moves[-1].length * length > 0:
            length += moves.pop().length
        moves.append(Move(axis, length))
    caps = wire.start_cap, wire.end_cap
    width = max([wire.width, *(cap.width for cap in caps if cap.length >= length_of(wire))])
    start, end = (cap if cap.width > width and cap.length else NO_CAP for cap in caps)
    wire = Wire(wire.x, wire.y, width, tuple(moves), start, end)
    if len(moves) > 1 or start != NO_CAP or end != NO_CAP:
        return wire
    (x0, y0), (x1, y1) = sorted(corners_of(wire))
    before, after = (int(width) + 1) // 2, int(width) // 2
    x0, x1, y0, y1 = (
        (x0, x1, y0 - before, y1 + after) if y0 == y1 else (x0 - before, x1 + after, y0, y1)
    )
    x0, x1, y0, y1 = (min(max(edge, 0), side) for edge in (x0, x1, y0, y1))
    wide, high = x1 - x0, y1 - y0
    if wide >= high:
        return Wire(x0, y0 + (high + 1) // 2, high, (Move("H", wide),))
    return Wire(x0 + (wide + 1) // 2, y0, wide, (Move("V", high),))


def corners_of(shape: Shape) -> list[Point]:
    points = centre_line(shape) if isinstance(shape, Wire) else [(shape.x, shape.y)]
    return [(round(x), round(y)) for x, y in points]


def shuffled(dice: Dice, shapes: list[Shape]) -> tuple[list[Shape], list[Shape]]:
    """Parts to give as drawn, and what is then asked for: in any order, and from either end."""
    given: list[Shape] = []
    asked: list[tuple[float, Shape]] = []
    for shape in shapes:
        turn = dice.random()
        if isinstance(shape, Wire):
            if dice.chance(0.5):
                points = corners_of(shape)[::-1]
                caps = shape.end_cap, shape.start_cap
                shape = Wire(*points[0], shape.width, moves_through(points), *caps)
            length, width = int(length_of(shape)), int(shape.width)
            if length > 4 * width and dice.chance(BROKEN_SHARE):
                parts = _split(shape, dice.whole(width, length - 2 * width))
                given.append(parts.pop(dice.whole(0, 1)))
                shape = parts[0]
            elif len(shape.moves) > 1 and dice.chance(CORNER_SHARE):
                before, shape = _split(shape, abs(int(shape.moves[0].length)))
                overhang = (width + (shape.moves[0].length > 0)) // 2
                shape = stretch(shape, -overhang, length_of(shape))
                asked.append((dice.uniform(turn, 1), before))
        asked.append((turn, shape))
    return given, [shape for _, shape in sorted(asked, key=lambda pair: pair[0])]


def _split(wire: Wire, at: int) -> list[Wire]:
    return [
        replace(stretch(wire, 0, at), end_cap=NO_CAP),
        replace(stretch(wire, at, length_of(wire)), start_cap=NO_CAP),
    ]
