"""Moving a program's edges to where the grey levels put them, to a fraction of a pixel."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from semdsl.compiler.geometry import Geometry, Integers, lower
from semdsl.compiler.nets import near_pairs, owners
from semdsl.compiler.raster import Pixels, render
from semdsl.dsl.nodes import Cap, Move, Number, Program, Repeat, Shape, Via, Wire, exact
from semdsl.fit.edges import Floats, Relief, clearance, find_circles, find_exposed_edges
from semdsl.fit.straights import (
    END_CAP,
    START_CAP,
    Straights,
    across_probes,
    corner_margin,
    sample_sides,
    straights,
    tip_probes,
)
from semdsl.runtime.errors import UsageError

#: Pixels averaged along an edge for one reading: enough to tame noise, less than its waviness.
SAMPLING = 4
#: A reading further than this from its edge's mean, in pixels, is a defect and counts as this.
OUTLIER = 2.0
#: The weight, in pixels of edge, that holds a side where it was drawn if nothing shows it.
ANCHOR = 1e-3
#: Blur hides a cap's shoulder that is lower than this many pixels.
LEAST_SHOULDER = 3
#: Pixels by which a buried end is pushed in when the wire that it meets has drawn back.
OVERLAP = 1.0
#: A hundredth of a pixel is finer than any scan can tell.
DECIMALS = 2


def refine(program: Program, relief: Relief) -> Program:
    """The same statements, with lanes, widths, ends, caps and lone vias at half height.

    `relief` has the canvas's shape, with ground at 0, wire at 1 and NaN where nothing is known.
    A statement stays as it is if moving it would make or break a contact with another.
    """
    if relief.shape != (program.height, program.width):
        raise UsageError(
            f"the relief is {relief.shape[1]} x {relief.shape[0]} pixels, "
            f"but the canvas is {program.width} x {program.height}"
        )
    if any(isinstance(statement, Repeat) for statement in program.statements):
        raise UsageError("the copies of a REPEAT cannot move apart: expand it before refining")
    geometry = lower(program)
    shapes, contacts = geometry.shapes, _contacts(geometry)
    # What each statement may become, best first. The last is the statement itself.
    choices: list[list[Shape]] = [[shape] for shape in shapes]
    wires = {k: shape for k, shape in enumerate(shapes) if isinstance(shape, Wire)}
    moved_wires = _refine_wires(list(wires.values()), relief, render(geometry))
    for k, moved in zip(wires, moved_wires, strict=True):
        choices[k][:0] = moved
    touched = {k for pair in contacts for k in pair}
    vias = {k: s for k, s in enumerate(shapes) if isinstance(s, Via) and k not in touched}
    discs = np.array([(via.x, via.y, via.radius) for via in vias.values()], float).reshape(-1, 3)
    for (k, via), (x, y, radius) in zip(vias.items(), find_circles(relief, discs), strict=True):
        if radius > 10**-DECIMALS:
            choices[k].insert(0, replace(via, x=_number(x), y=_number(y), radius=_number(radius)))
    while True:
        refined = replace(program, statements=tuple(options[0] for options in choices))
        changed = {k for pair in contacts ^ _contacts(lower(refined)) for k in pair}
        if not changed:
            return refined
        most = max(len(choices[k]) for k in changed)
        for k in changed:
            if len(choices[k]) == most:
                del choices[k][0]


def _contacts(geometry: Geometry) -> set[tuple[int, int]]:
    """The pairs of statements that touch."""
    pairs = np.sort(owners(geometry)[np.array(near_pairs(geometry))], axis=0)
    return set(zip(*pairs[:, pairs[0] != pairs[1]].tolist(), strict=True))


def _number(value: float) -> Number:
    return exact(round(float(value), DECIMALS))


def _refine_wires(wires: Sequence[Wire], relief: Relief, drawn: Pixels) -> Iterator[list[Wire]]:
    """Each wire moved to its edges, and again with its buried ends pushed in, if it has any."""
    pieces = straights(wires)
    sizes = [2 + sum(1 for move in wire.moves if move.length) for wire in wires]
    lanes, widths = _solve(pieces, *_side_shifts(pieces, relief, drawn), sum(sizes), len(wires))
    rows, probes = tip_probes(pieces)
    none = np.zeros(len(rows), np.int64)
    found = find_exposed_edges(relief, drawn, probes, none)
    growth, buried = np.zeros((2, len(wires), 2))
    tips = pieces.wire[rows], np.repeat([0, 1], len(rows) // 2)
    growth[tips] = np.nan_to_num((found - probes.position) * probes.outward)
    buried[tips] = clearance(drawn, probes, none, np.ones(len(rows))) == 0
    caps = growth + _shoulder_shifts(pieces, relief, drawn, wires)
    first = 0
    for k, wire in enumerate(wires):
        shifts = lanes[first : first + sizes[k]].tolist()
        first += sizes[k]
        yield [
            _moved(wire, shifts, widths[k], growth[k] + push, caps[k] + push)
            for push in [0.0, OVERLAP * buried[k]][: 1 + int(buried[k].any())]
        ]


def _side_shifts(pieces: Straights, relief: Relief, drawn: Pixels) -> tuple[Floats, Floats]:
    """How far the low and the high side of each straight are from its edges, and their weights."""
    # A short straight has nothing but corners: its middle third has to do.
    margin = np.minimum(corner_margin(pieces.width), abs(pieces.end - pieces.begin) / 3)
    samples = sample_sides(pieces, relief, drawn, SAMPLING, margin)
    count = len(pieces.wire)
    shifts, weights = np.zeros((2, 2, count))
    for side, edges in enumerate([samples.low, samples.high]):
        seen = np.isfinite(edges)
        piece, length = samples.straight[seen], (samples.stop - samples.start)[seen]
        shift = edges[seen] - (pieces.lane + (side - 0.5) * pieces.width)[piece]
        weights[side] = np.bincount(piece, length, count) + ANCHOR
        mean = (np.bincount(piece, length * shift, count) / weights[side])[piece]
        tamed = shift.clip(mean - OUTLIER, mean + OUTLIER)
        shifts[side] = np.bincount(piece, length * tamed, count) / weights[side]
    return shifts, weights


def _solve(
    pieces: Straights, shifts: Floats, weights: Floats, coordinates: int, wires: int
) -> tuple[Floats, Floats]:
    """The least-squares change of every coordinate, and of each wire's three widths.

    A side moves with its lane and with half a width. Lanes are tied only through the widths, so
    eliminating them leaves three equations a wire.
    """
    total, lean = weights[1] + weights[0], weights[1] - weights[0]
    pulls = weights * shifts
    stiffness = np.bincount(pieces.coordinate, total, coordinates) + ANCHOR**2
    pull = np.bincount(pieces.coordinate, pulls[1] + pulls[0], coordinates)
    owner = np.zeros(coordinates, np.int64)
    owner[pieces.coordinate] = pieces.wire
    coupling = np.zeros((coordinates, 3))
    np.add.at(coupling, (pieces.coordinate, pieces.part), lean)
    scaled = coupling / stiffness[:, None]
    matrix, right = np.tile(ANCHOR**2 * np.eye(3), (wires, 1, 1)), np.zeros((wires, 3))
    np.add.at(matrix, (pieces.wire, pieces.part, pieces.part), total)
    np.add.at(right, (pieces.wire, pieces.part), pulls[1] - pulls[0])
    np.subtract.at(matrix, owner, scaled[:, :, None] * coupling[:, None])
    np.subtract.at(right, owner, scaled * pull[:, None])
    halves = np.linalg.solve(matrix, right[..., None])[..., 0]
    return pull / stiffness - (scaled * halves[owner]).sum(axis=1), 2 * halves


def _shoulder_shifts(
    pieces: Straights, relief: Relief, drawn: Pixels, wires: Sequence[Wire]
) -> Floats:
    """How much further along its wire the shoulder of each start and end cap lies."""
    shifts = np.zeros((len(wires), 2))
    body = np.array([wire.width for wire in wires], float)[pieces.wire]
    height = (pieces.width - body) / 2
    steps = np.flatnonzero((np.diff(pieces.coordinate) == 0) & (np.diff(pieces.part) != 0))
    for column, (part, beside) in enumerate([(START_CAP, steps), (END_CAP, steps + 1)]):
        rows: Integers = beside[(pieces.part[beside] == part) & (height[beside] >= LEAST_SHOULDER)]
        for side in (-1, 1):
            offset = side * (body[rows] + height[rows]) / 2
            probes = across_probes(pieces, rows, offset, height[rows] / 3, at_end=not column)
            found = find_exposed_edges(relief, drawn, probes, np.zeros_like(rows))
            shift = np.nan_to_num((found - probes.position) * probes.outward)
            shifts[pieces.wire[rows], column] += shift / 2
    return shifts


def _moved(wire: Wire, shifts: list[float], widths: Floats, tips: Floats, caps: Floats) -> Wire:
    """A wire with its coordinates shifted, its widths changed, and its ends and caps longer."""
    drawing = [move for move in wire.moves if move.length]
    if not drawing:
        return wire
    shifts = shifts.copy()
    shifts[drawing[0].axis == "V"] -= tips[0] if drawing[0].length > 0 else -tips[0]
    shifts[-1] += tips[1] if drawing[-1].length > 0 else -tips[1]
    x, y, *arrivals = map(_number, shifts)
    here, arrival, moves = {"H": x, "V": y}, iter(arrivals), []
    for axis, length in wire.moves:
        there = next(arrival) if length else here[axis]
        moves.append(Move(axis, exact(length + there - here[axis])))
        here[axis] = there
    width = _grown(wire.width, widths[0])
    start_cap, end_cap = (
        Cap(_grown(cap.length, longer), _grown(cap.width, wider))
        if cap.length and cap.width > wire.width
        else cap
        for cap, longer, wider in zip((wire.start_cap, wire.end_cap), caps, widths[1:], strict=True)
    )
    return replace(
        wire,
        x=exact(wire.x + x),
        y=exact(wire.y + y),
        width=width,
        moves=tuple(moves),
        start_cap=start_cap,
        end_cap=end_cap,
    )


def _grown(size: Number, change: float) -> Number:
    """A size changed, unless that would leave nothing."""
    grown = exact(size + _number(change))
    return grown if grown > 0 else size
