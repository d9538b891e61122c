from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import semdsl
from benchmarks.scripted import Scripted
from semdsl.augment.families import generate_program
from semdsl.compiler.transform import Orientation
from semdsl.dsl.nodes import Program
from semdsl.model.tiling import UPRIGHT, check_size, join, tiles, zoom_for
from semdsl.runtime.errors import LimitError


def read(image, side, zoom=1, turn=UPRIGHT):
    shown = list(tiles(image, side, Fraction(zoom), turn))
    answers = Scripted().propose([tile.pixels for tile in shown])
    shapes = [s for tile, a in zip(shown, answers, strict=True) for s in tile.read(a.program)]
    return Program(image.shape[1], image.shape[0], tuple(join(shapes)))


@pytest.mark.parametrize(
    ("width", "zoom"), [(0, 1), (1, 4), (3, 2), (6, 1), (16, 1), (17, "1/2"), (100, "1/7")]
)
def test_lines_are_brought_to_a_width_that_the_model_reads(width, zoom):
    assert zoom_for(width, (6, 16)) == Fraction(zoom)


@pytest.mark.parametrize("size", [(100, 100), (256, 256), (257, 90), (300, 300), (700, 481)])
def test_every_pixel_is_in_one_core(size):
    counts = np.zeros(size, int)
    for tile in tiles(np.full(size, 255, np.uint8), 256, Fraction(1)):
        assert tile.pixels.shape == tuple(min(side, 256) for side in size)
        x0, y0, x1, y1 = (max(edge, 0) for edge in tile.core)
        counts[y0:y1, x0:x1] += 1
    assert (counts == 1).all()


def test_blank_tiles_are_not_shown():
    image = np.zeros((1000, 1000), np.uint8)
    image[10:20, 10:90] = 255
    assert [(tile.left, tile.top) for tile in tiles(image, 256, Fraction(1))] == [(0, 0)]


def test_wires_are_whole_again_across_seams():
    text = (
        "CANVAS 600 300\nWIRE 20 40 9 18 15 18 15 H 560\n"
        "WIRE 30 90 8 0 0 0 0 H 400 V 170 H 150\nVIA 214 150 12\n"
    )
    true = semdsl.parse(text)
    assert set(read(semdsl.render(true), 256).statements) == set(true.statements)


@pytest.mark.parametrize("turn", list(product((False, True), (1, -1), (1, -1))))
@pytest.mark.parametrize("zoom", [1, 2])
def test_answers_for_turned_and_enlarged_tiles_come_back_to_the_pixel(turn, zoom):
    text = "CANVAS 150 70 WIRE 5 10 7 0 0 0 0 H 120 V 30  WIRE 9 30 4 0 0 0 0 V 30"
    image = semdsl.render(semdsl.parse(text))
    assert np.array_equal(semdsl.render(read(image, 128, zoom, Orientation(*turn))), image)


def test_answers_for_a_reduced_image_come_back_in_its_own_pixels():
    image = semdsl.render(generate_program("manhattan", 3, 0, (200, 150), line_widths=(7, 7)))
    large = image.repeat(3, 0).repeat(3, 1)
    assert np.array_equal(semdsl.render(read(large, 256, "1/3")), large)


def test_joining_changes_no_pixel():
    text = (
        "CANVAS 99 40 WIRE 0 9 4 0 0 0 0 H 20  WIRE 60 9 4 6 8 0 0 H -20  WIRE 20 9 4 0 0 0 0 H 20"
        " WIRE 60 9 4 0 0 0 0 H 20  WIRE 0 30 4 0 0 0 0 H 20  WIRE 20 30 6 0 0 0 0 H 20"
    )
    program = semdsl.parse(text)
    joined = Program(99, 40, tuple(join(program.statements)))
    assert "WIRE 0 9 4 0 0 6 8 H 60\n" in str(joined)
    assert len(joined.statements) == 4
    assert np.array_equal(semdsl.render(joined), semdsl.render(program))


def test_a_runaway_repeat_is_not_written_out():
    (tile,) = tiles(np.full((64, 64), 255, np.uint8), 256, Fraction(1))
    assert len(tile.read(semdsl.parse("CANVAS 64 64 REPEAT 4000000 0 0 VIA 9 9 3 END"))) < 5000


def test_too_many_tiles_are_refused():
    check_size((3536, 4096), 256, Fraction(4))
    with pytest.raises(LimitError, match="--crop"):
        check_size((30_000, 30_000), 256, Fraction(1))
