"""The rasterizer against a plain reading of the language, written with shapely."""

from decimal import Decimal
from itertools import pairwise

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from semdsl import Cap, Move, Program, Repeat, Via, Wire, parse
from semdsl.compiler import raster
from semdsl.compiler.geometry import UNIT, lower
from semdsl.compiler.raster import coverage, render
from semdsl.runtime.errors import LimitError, UsageError

FINE = 2000  # The reference works in whole 1/2000ths of a pixel, which doubles hold exactly.


def numbers(low, high):
    """Whole numbers and halves put edges on pixel centres, where mistakes would show."""
    return st.one_of(
        st.integers(int(np.ceil(low)), high),
        st.integers(int(np.ceil(2 * low)), 2 * high).map(lambda n: Decimal(n) / 2),
        st.integers(round(1000 * low), 1000 * high).map(lambda n: Decimal(n) / 1000),
    )


places, widths = numbers(-4, 28), numbers(0.001, 8)
caps = st.builds(Cap, numbers(0, 30), numbers(0, 12))
moves = st.lists(st.builds(Move, st.sampled_from("HV"), numbers(-14, 14)), min_size=1, max_size=5)
statements = st.recursive(
    st.builds(Wire, places, places, widths, moves.map(tuple), caps, caps)
    | st.builds(Via, places, places, widths),
    lambda inner: st.builds(
        Repeat,
        st.integers(1, 3),
        numbers(-9, 9),
        numbers(-9, 9),
        st.lists(inner, min_size=1, max_size=3).map(tuple),
    ),
    max_leaves=4,
)
sides = st.integers(16, 32)
programs = st.builds(Program, sides, sides, st.lists(statements, max_size=3).map(tuple))


def expand(body, dx=0, dy=0):
    for statement in body:
        if isinstance(statement, Repeat):
            for k in range(statement.count):
                yield from expand(statement.body, dx + k * statement.dx, dy + k * statement.dy)
        else:
            yield statement, int((statement.x + dx) * FINE), int((statement.y + dy) * FINE)


def stroke(points, width, length):
    """The first `length` of a centre line."""
    half, left, last = int(width * FINE) // 2, length, None
    for start, end in pairwise(points):
        step = min(np.abs(end - start).sum(), left)
        if step > 0 and half:
            way = np.sign(end - start)
            piece = shapely.LineString([start, start + way * step])
            yield shapely.box(*np.rint(piece.buffer(half, cap_style="flat").bounds))
            if last is not None and way @ last == 0:
                yield shapely.box(*(start - half), *(start + half))
            left, last = left - step, way


def reference(program, xs, ys, layer="all"):
    """Which of the points, given in `FINE` steps, the program covers."""
    boxes, covered = [], np.zeros((len(ys), len(xs)), bool)
    for shape, x, y in expand(program.statements):
        if isinstance(shape, Via) and layer != "wires":
            covered |= (xs - x) ** 2 + (ys[:, None] - y) ** 2 <= int(shape.radius * FINE) ** 2
        elif isinstance(shape, Wire) and layer != "vias":
            steps = [(n, 0) if axis == "H" else (0, n) for axis, n in shape.moves]
            points = np.cumsum(
                [(x, y), *[(int(a * FINE), int(b * FINE)) for a, b in steps]], axis=0
            )
            boxes += stroke(points, shape.width, 10**9)
            for line, cap in (points, shape.start_cap), (points[::-1], shape.end_cap):
                boxes += stroke(line, cap.width, int(cap.length * FINE))
    # A nudge right and down puts a point on an edge inside for left and top edges only.
    return covered | shapely.contains_xy(shapely.union_all(boxes), xs + 0.25, ys[:, None] + 0.25)


def centres(count, step=FINE):
    return np.arange(count) * step + step // 2


@given(programs, st.sampled_from(["all", "all", "wires", "vias"]))
def test_render_sets_the_references_pixels(program, layer):
    expected = reference(program, centres(program.width), centres(program.height), layer) * 255
    assert np.array_equal(render(program, layer=layer), expected)
    assert np.array_equal(render(program, layer=layer, window=(3, 5, 12, 9)), expected[5:14, 3:15])


@given(programs, st.sampled_from([1, 2, 0.5]))
def test_coverage_is_the_covered_share_of_each_pixel(program, scale):
    found = coverage(program, scale=scale, window=(2, 4, 8, 8)) / 255
    side = len(found)
    points = centres(side * 20, round(FINE / scale / 20))
    fine = reference(program, points + 2 * FINE, points + 4 * FINE)
    expected = fine.reshape(side, 20, side, 20).mean(axis=(1, 3))
    # Both are sampled: each edge through a pixel is off by up to 1/40 here and 1/128 there.
    assert np.abs(found - expected).max() < 0.15
    assert abs(found.mean() - expected.mean()) < 0.03


def test_coverage_has_no_seams_between_bands(monkeypatch):
    program = parse("CANVAS 32 32 VIA 14.3 15.1 9.2 WIRE 3.3 2.2 3.1 0 0 0 0 V 25.4 H 20")
    whole = coverage(program, scale=3)
    monkeypatch.setattr(raster, "BAND_PIXELS", 500)
    assert np.array_equal(coverage(program, scale=3), whole)


@pytest.mark.parametrize(
    ("text", "pixels"),
    [
        ("WIRE 0 5 2 0 0 0 0 H 10", 20),
        ("WIRE 0 10 7 0 0 0 0 H 20", 140),
        ("WIRE 2 4 4 0 0 0 0 H 10 V 10", 80),
        ("WIRE 0 10 4 5 8 0 0 H 20", 100),
        ("WIRE 9 9 4 5 8 5 8 H 0", 0),
        ("VIA 8 8 2", 12),
        ("VIA 8.5 8.5 5", 81),
        ("VIA 16 100016 100000", 32 * 16),
        ("VIA 10000000 -10000000 100000", 0),
    ],
)
def test_pixel_counts(text, pixels):
    assert np.count_nonzero(render(parse(f"CANVAS 32 32 {text}"))) == pixels


def test_a_vertical_twin_is_the_transpose():
    across = render(parse("CANVAS 32 32 WIRE 3 5 2 0 0 0 0 H 10"))
    assert np.array_equal(render(parse("CANVAS 32 32 WIRE 5 3 2 0 0 0 0 V 10")), across.T)


def test_a_window_on_a_canvas_too_large_to_draw():
    program = parse("CANVAS 1000000 1000000 VIA 999992 999992 2")
    assert np.count_nonzero(render(program, window=(999984, 999984, 16, 16))) == 12
    with pytest.raises(LimitError, match="--window"):
        render(program)
    with pytest.raises(UsageError, match="must lie inside"):
        render(program, window=(999984, 0, 17, 16))


@given(programs)
def test_each_disc_belongs_to_the_statement_that_drew_it(program):
    geometry = lower(program)
    drawn = [
        (id(geometry.shapes[owner]), *(disc[:2] * FINE // UNIT))
        for owner, disc in zip(geometry.disc_owners, geometry.discs, strict=True)
    ]
    expected = [(id(s), x, y) for s, x, y in expand(program.statements) if isinstance(s, Via)]
    assert sorted(drawn) == sorted(expected)
    assert all(isinstance(geometry.shapes[owner], Wire) for owner in geometry.box_owners)


def test_expansion_is_refused_before_it_is_made():
    many = Repeat(10**6, 1, 0, (Repeat(10**6, 0, 1, (Via(0, 0, 1),)),))
    with pytest.raises(LimitError, match="5,000,000"):
        lower(Program(8, 8, (many,)))
