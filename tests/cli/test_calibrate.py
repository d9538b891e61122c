from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from semdsl.augment.look import load_look

LINES = "CANVAS 128 128 REPEAT 4 28 0 WIRE 22 0 12 0 0 0 0 V 128 END"


def test_a_calibrated_look_is_a_file_that_render_takes(cli):
    cli("render", "-", "-o", "real/a.png", "--look", "resist", stdin=LINES)
    assert cli("calibrate", "real", "-o", "look.toml").status == 0
    assert load_look("look.toml").detector_noise == pytest.approx(10, abs=1)
    assert cli("render", "-", "-o", "b.png", "--look", "look.toml", stdin=LINES).status == 0
    real, again = (np.array(Image.open(name)).mean(axis=0) for name in ("real/a.png", "b.png"))
    assert np.abs(real - again).mean() < 4


def test_bad_input_leaves_no_look(cli):
    Image.new("L", (64, 64), 90).save("blank.png")
    Path("broken.png").write_text("no image")
    blank = cli("calibrate", "blank.png", "-o", "look.toml")
    assert (blank.status, blank.out) == (1, "")
    assert "blank.png: found no wires or vias to calibrate on" in blank.err
    broken = cli("calibrate", "broken.png", "-o", "look.toml")
    assert (broken.status, "broken.png: " in broken.err) == (1, True)
    assert cli("calibrate", "blank.png", "-o", "blank.png").status == 2
    assert not Path("look.toml").exists()
