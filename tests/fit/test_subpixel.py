import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from semdsl import parse, render
from semdsl.augment.families import generate_program
from semdsl.compiler.geometry import lower
from semdsl.compiler.nets import find_nets, owners
from semdsl.compiler.raster import coverage
from semdsl.fit.subpixel import refine
from semdsl.runtime.errors import UsageError


def relief_of(text, blur=1.0):
    return gaussian_filter(coverage(parse(text)).astype(np.float32) / 255, blur)


def numbers(program):
    return [float(word) for word in str(program).split() if not word.isalpha()]


@pytest.mark.parametrize("blur", [0, 1])
@pytest.mark.parametrize(
    ("drawn", "true"),
    [
        ("WIRE 10 20 10 0 0 0 0 H 60", "WIRE 10.4 20.3 10.35 0 0 0 0 H 59.3"),
        ("WIRE 70 20 9 0 0 0 0 H -50 V 40", "WIRE 70.3 19.6 8.7 0 0 0 0 H -49.9 V 40.8"),
        ("WIRE 40 10 8 20 20 16 18 V 76", "WIRE 40.2 9.7 8.3 20.6 20.4 15.6 17.6 V 76.7"),
        ("WIRE 10 20 10 0 0 0 0 H 30 V 0 H 30", "WIRE 10 20.3 10.4 0 0 0 0 H 30 V 0 H 30"),
        ("VIA 40 40 10", "VIA 40.4 39.7 10.3"),
        ("WIRE -20 20 10 0 0 0 0 H 200", "WIRE -20 20.25 9.6 0 0 0 0 H 200"),
    ],
)
def test_edges_move_to_half_height(drawn, true, blur):
    refined = refine(parse("CANVAS 96 96 " + drawn), relief_of("CANVAS 96 96 " + true, blur))
    assert numbers(refined) == pytest.approx(numbers(parse("CANVAS 96 96 " + true)), abs=0.08)


def test_a_side_beyond_the_canvas_stays_where_it_is():
    relief = relief_of("CANVAS 64 64 WIRE 0 0 20.8 0 0 0 0 H 64")
    (wire,) = refine(parse("CANVAS 64 64 WIRE 0 5 10 0 0 0 0 H 64"), relief).statements
    assert float(wire.y - wire.width / 2) == pytest.approx(0, abs=0.02)
    assert float(wire.y + wire.width / 2) == pytest.approx(10.4, abs=0.05)


def test_unknown_pixels_are_passed_over():
    program = parse("CANVAS 64 64 WIRE 0 20 10 0 0 0 0 H 64 VIA 50 50 6")
    relief = relief_of("CANVAS 64 64 WIRE 0 20 10.6 0 0 0 0 H 64")
    relief[:, 30:] = np.nan
    wire, via = refine(program, relief).statements
    assert float(wire.width) == pytest.approx(10.6, abs=0.08)
    assert via == program.statements[1]
    assert refine(program, np.full_like(relief, np.nan)) == program


def test_a_branch_follows_a_trunk_that_draws_back():
    program = parse("CANVAS 96 96 WIRE 0 20 10 0 0 0 0 H 96 WIRE 48 25 8 0 0 0 0 V 60")
    relief = relief_of("CANVAS 96 96 WIRE 0 20 9.2 0 0 0 0 H 96 WIRE 48 20 8 0 0 0 0 V 65")
    refined = refine(program, relief)
    assert float(refined.statements[0].width) == pytest.approx(9.2, abs=0.08)
    assert find_nets(refined).count == 1


@pytest.mark.parametrize("family", ["manhattan", "routed"])
def test_nets_survive_any_relief(family):
    def nets(program):
        geometry = lower(program)
        return set(zip(owners(geometry), find_nets(geometry).shapes, strict=True))

    for index in range(6):
        program = generate_program(family, 1, index)
        noise = np.random.default_rng(index).normal(0, 2, (256, 256))
        relief = gaussian_filter(render(program) / 255 + noise, 2) + 0.15 * (index - 3)
        refined = refine(program, relief.astype(np.float32))
        assert refined != program
        assert nets(refined) == nets(program)
        assert parse(str(refined)) == refined


def test_an_empty_program_and_wrong_calls():
    blank = np.zeros((8, 8), np.float32)
    assert refine(parse("CANVAS 8 8"), blank) == parse("CANVAS 8 8")
    with pytest.raises(UsageError, match="the canvas is 9 x 8"):
        refine(parse("CANVAS 9 8"), blank)
    with pytest.raises(UsageError, match="REPEAT"):
        refine(parse("CANVAS 8 8 REPEAT 2 4 0 VIA 2 2 1 END"), blank)
