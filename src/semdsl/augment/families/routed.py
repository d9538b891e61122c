"""Wiring like a router's metal layers: jogs, branches, rails, mixed widths, pads and vias."""

from semdsl.augment.families.router import Router, Style
from semdsl.augment.families.sketch import Sketch

#: From lines that a beam barely resolves to those of a close-up, in pixels.
LINE_WIDTHS = (4, 28)

#: However small the canvas, this many of the widest lines fit across it, so that it holds a few.
WIDTHS_ACROSS = 7


def routed(sketch: Sketch) -> None:
    """One layer of routing. Every habit, the direction included, is drawn afresh."""
    dice, floors = sketch.dice, sketch.floors
    sketch.upright = dice.chance(0.5)
    thinnest, widest = sketch.width_range(
        (LINE_WIDTHS[0], min(LINE_WIDTHS[1], min(sketch.size) / WIDTHS_ACROSS))
    )
    # Each doubling of the width is as likely as the next.
    width = int(thinnest * ((widest + 1) / thinnest) ** dice.random())
    enclosure = floors.enclosure or 0
    radius = max(dice.whole(0.3 * width, 0.65 * width), floors.via_radius)
    if floors.enclosure is not None:
        radius = max(min(radius, width // 2 - enclosure), floors.via_radius)
    has_vias = dice.chance(0.75)
    pad = width + 2 * dice.whole(0.1 * width, 0.35 * width)
    has_pads = dice.chance(0.5)
    if has_vias and 2 * (radius + enclosure) > width and floors.enclosure is not None:
        pad, has_pads = max(pad, 2 * (radius + enclosure)), True
    room = max(pad if has_pads else width, 2 * radius * has_vias)
    room += room % 2
    pitch = max(dice.whole(1.5 * width, 2.6 * width), room + floors.space)
    if has_vias:
        pitch = max(pitch, 2 * radius + floors.via_space)
    style = Style(
        width=width,
        pitch=pitch,
        bend=dice.uniform(0.05, 0.7),
        run=dice.uniform(1.5, 9),
        rise=dice.uniform(0, 2),
        vacancy=2 * dice.random() ** 2.5,
        through=dice.uniform(0, 0.35),
        pad=pad if has_pads else width,
        pad_length=dice.whole(pad, 2 * pad),
        pads=dice.uniform(0.3, 1),
        wide=dice.uniform(0, 0.4) * dice.chance(0.5),
        hooks=dice.uniform(0, 0.35),
        branches=dice.uniform(0, 0.5),
        vias=dice.uniform(0.2, 0.9) * has_vias,
        via_radius=radius * has_vias,
        via_row=dice.whole(1, 3),
        islands=dice.uniform(0, 0.15),
    )
    uneven = dice.uniform(0.1, 0.6) * dice.chance(0.5)
    columns = _positions(sketch, sketch.length, pitch, pitch / 2, uneven)
    tracks = _positions(sketch, sketch.breadth, pitch, 1, uneven)
    router = Router(sketch, style, columns, tracks)
    if dice.chance(0.2):
        track = dice.whole(1, 12)
        while track + 2 <= len(tracks):
            router.rail(track, dice.whole(2, 3))
            track += dice.whole(8, 24)
    router.fill()


def _positions(sketch: Sketch, extent: int, pitch: int, margin: float, uneven: float) -> list[int]:
    """Grid lines at least a pitch apart. The share `uneven` of the intervals is longer."""
    dice, positions = sketch.dice, []
    at = dice.whole(margin, pitch)
    while at <= extent - margin:
        positions.append(at)
        at += pitch + (dice.whole(0, pitch) if dice.chance(uneven) else 0)
    return positions
