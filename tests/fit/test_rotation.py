import numpy as np
import pytest
from PIL import Image

import semdsl
from semdsl.augment.families import generate_program
from semdsl.compiler.raster import Window
from semdsl.fit.placement import Placement

LINES = "CANVAS 400 300 REPEAT 7 0 36 WIRE 30 40 14 0 0 0 0 H 340 END"


def turned(program, angle):
    """A grey scan of the program, turned clockwise."""
    image = Image.fromarray(semdsl.render(program)).rotate(-angle, Image.BICUBIC)
    grey = 50 + np.array(image) * 0.5 + np.random.default_rng(0).normal(0, 4, image.size[::-1])
    return grey.astype(np.uint8)


@pytest.mark.parametrize("angle", [-5, -1.5, 0.8, 3, 5])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_rotated_scan_is_straightened(angle, transposed):
    image = turned(semdsl.parse(LINES), angle)
    result = semdsl.reconstruct(image.T if transposed else image)
    assert result.angle == pytest.approx(-angle if transposed else angle, abs=0.05)
    assert (result.program.moves, result.program.vias) == (7, 0)
    assert result.scores.dice > 0.96
    assert Placement.of(semdsl.parse(str(result.program))) == result.placement


def test_subpixel_widths_survive_straightening():
    image = turned(semdsl.parse(LINES.replace(" 14 ", " 16 ")), 2)
    widths = [wire.width for wire in semdsl.reconstruct(image, subpixel=True).program.statements]
    assert float(np.mean(widths)) == pytest.approx(16, abs=0.1)


def test_a_rotation_that_does_not_matter_is_left():
    result = semdsl.reconstruct(turned(semdsl.parse(LINES), 0.1))
    assert result.angle == 0
    assert "#" not in str(result.program)


def test_straightening_can_be_turned_off():
    assert semdsl.reconstruct(turned(semdsl.parse(LINES), 3), straighten=False).angle == 0


def test_small_jogs_are_not_taken_for_rotation():
    for index in range(30):
        assert semdsl.reconstruct(semdsl.render(generate_program("routed", 5, index))).angle == 0


def test_the_corners_of_a_rotated_scan_are_kept():
    image = turned(semdsl.parse(LINES), 5)
    image[4:20, 380:396] = 177
    result = semdsl.reconstruct(image)
    assert result.rendered[8:16, 384:392].all()


def test_points_go_to_the_frame_and_back():
    placement = Placement(Window(10, 20, 200, 100), 90)
    assert placement.to_frame([110, 50]) == pytest.approx([110, 80])
    assert placement.to_canvas([110, 80]) == pytest.approx([110, 50])
