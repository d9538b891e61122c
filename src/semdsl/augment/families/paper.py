"""The three families of "visual program synthesis" (arXiv 2606.02434, section III-B).

The paper gives lane counts, probabilities and line widths. Lengths of dogbones and gaps are
spread around those of its Figure 2.
"""

import math
from typing import NamedTuple

from semdsl.augment.families.router import Router, Style
from semdsl.augment.families.sketch import Sketch
from semdsl.dsl.nodes import NO_CAP, Cap

#: Lane counts are for this canvas. Other sizes keep the pitch and get more or fewer lanes.
CANVAS = 256
LINE_WIDTHS = (7, 15)


class Lanes(NamedTuple):
    """Evenly spaced lanes, and the sizes that fit them."""

    centres: list[int]
    thinnest: int
    widest: int  #: of the paper's range, as far as the pitch allows
    width: int
    pad: int  #: a dogbone's width; that of the line where the pitch leaves no room
    pitch: int


def _lanes(sketch: Sketch, fewest: int, most: int, spare: int = 0) -> Lanes:
    """Lanes whose lines leave `spare` steps for dogbones, where the thinnest line can."""
    dice, space = sketch.dice, sketch.floors.space
    thinnest, widest = sketch.width_range(LINE_WIDTHS)
    # Other line widths magnify the pitch with them.
    pitch = CANVAS / dice.whole(fewest, most) * (thinnest + widest) / sum(LINE_WIDTHS)
    pitch = max(pitch, thinnest + space)
    room = int(pitch) - space
    widest = min(widest, room - spare)
    width = dice.whole(thinnest, widest)
    pad = width + 2 * min(dice.whole(width / 8, width / 3.5), (room - width) // 2)
    count = max(int(sketch.breadth / pitch + 1e-9), 1)
    slack = sketch.breadth - (count - 1) * pitch
    margin = min(room, slack) / 2
    first = dice.uniform(margin, slack - margin)
    centres = [int(first + 0.5 + lane * pitch) for lane in range(count)]
    return Lanes(centres, thinnest, widest, width, pad, int(pitch))


def _pieces(
    sketch: Sketch, width: int, shortest: int, longest: float, gaps: tuple[float, float]
) -> list[tuple[int, int]]:
    """A lane cut into pieces from frame to frame, with gaps given in line widths."""
    dice, floors = sketch.dice, sketch.floors
    shortest = max(shortest, math.ceil(floors.area / width))
    pieces: list[tuple[int, int]] = []
    start = 0
    while True:
        end = start + dice.whole(shortest, longest)
        after = end + dice.whole(max(gaps[0] * width, floors.space), gaps[1] * width)
        if after + shortest > sketch.length:
            return [*pieces, (start, sketch.length)]
        pieces.append((start, end))
        start = after


def vertical(sketch: Sketch) -> None:
    """Columns of whole or dogboned stripes. Some of the empty columns hold lone vias."""
    sketch.upright = True
    dice, floors = sketch.dice, sketch.floors
    lanes = _lanes(sketch, 8, 16)
    wired = dice.uniform(0.5, 0.9)
    width = lanes.width
    cap = Cap(dice.whole(1.5 * width, 3 * width), lanes.pad) if lanes.pad > width else NO_CAP
    shortest = max(2 * int(cap.length) + max(width, floors.space), 3 * width)
    radius = max(
        min(dice.whole(0.5 * width, 0.7 * width), (lanes.pitch - floors.space) // 2),
        floors.via_radius,
        math.ceil(math.sqrt(floors.area / math.pi)),
    )
    apart = 2 * radius + max(floors.space, floors.via_space)
    has_vias = floors.enclosure is None and apart <= lanes.pitch
    for centre in lanes.centres:
        if not dice.chance(wired):
            along = dice.whole(radius + 1, 20 * width)
            while has_vias and along + radius < sketch.length:
                sketch.via(along, centre, radius)
                along += dice.whole(max(apart, 3 * width), 25 * width)
        elif dice.chance(0.35):
            sketch.wire([(0, centre), (sketch.length, centre)], width)
        else:
            for start, end in _pieces(sketch, width, shortest, shortest + 10 * width, (1.5, 4)):
                caps = (
                    cap if 0 < at < sketch.length and dice.chance(0.85) else NO_CAP
                    for at in (start, end)
                )
                sketch.wire([(start, centre), (end, centre)], width, *caps)


def horizontal(sketch: Sketch) -> None:
    """Bands of plain lines, not all of one width, some of them cut by gaps."""
    dice = sketch.dice
    lanes = _lanes(sketch, 8, 16)
    gap_rate = dice.uniform(0, 0.4)
    for centre in lanes.centres:
        width = dice.whole(lanes.thinnest, lanes.widest) if dice.chance(0.3) else lanes.width
        pieces = [(0, sketch.length)]
        if dice.chance(gap_rate):
            longest = min(0.7 * sketch.length, 25 * width)
            pieces = _pieces(sketch, width, 2 * width, longest, (1, 4))
        for start, end in pieces:
            sketch.wire([(start, centre), (end, centre)], width)


def manhattan(sketch: Sketch) -> None:
    """Lanes of dogboned wires that step from one lane to another."""
    dice = sketch.dice
    lanes = _lanes(sketch, 12, 24, spare=3)
    style = Style(
        width=lanes.width,
        pitch=lanes.pitch,
        bend=dice.uniform(0.4, 0.8),
        run=dice.uniform(6, 12),
        rise=0.3,
        vacancy=0.45,
        through=0.2,
        pad=lanes.pad,
        pad_length=dice.whole(1.5 * lanes.width, 2.5 * lanes.width),
        pads=0.6,
    )
    margin = (lanes.pitch + 1) // 2
    columns = range(dice.whole(margin, lanes.pitch), sketch.length - margin + 1, lanes.pitch)
    Router(sketch, style, list(columns), lanes.centres).fill()
