from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from semdsl import parse
from semdsl.augment.sem import simulate

TEXT = "CANVAS 64 48 WIRE 0 20 9.5 0 0 0 0 H 50 VIA 44 20 4"


def pixels(name):
    with Image.open(name) as image:
        return np.asarray(image)


@pytest.mark.parametrize(
    ("flags", "look", "seed"),
    [(["--sem"], "metal", 0), (["--look", "rims", "--seed", 7], "rims", 7)],
)
def test_the_command_gives_what_python_gives(cli, flags, look, seed):
    assert cli("render", "-", "-o", "a.png", *flags, stdin=TEXT).status == 0
    assert np.array_equal(pixels("a.png"), simulate(parse(TEXT), look, seed))


def test_each_image_of_a_batch_has_its_own_noise(cli):
    for name in "ab":
        Path(f"{name}.semdsl").write_text(TEXT)
    Path("look.toml").write_text("ground = 100\nwire = 200\ndetector_noise = 10")
    assert cli("render", ".", "-o", "out", "--look", "look.toml").status == 0
    first, second = pixels("out/a.png")[30:], pixels("out/b.png")[30:]
    assert (first.mean(), first.std()) == pytest.approx((100, 10), abs=1)
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.1


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--seed", 1], 2, "add --sem"),
        (["--sem", "--layer", "vias"], 2, "leave out --layer"),
        (["--look", "none.toml"], 1, "none.toml: no such look"),
        (["--sem", "--scale", 1000], 1, "<stdin>: a simulated image of 64,000 x 48,000 is over"),
    ],
)
def test_refusals(cli, flags, status, message):
    run = cli("render", "-", "-o", "a.png", *flags, stdin=TEXT)
    assert (run.status, message in run.err) == (status, True)
    assert not Path("a.png").exists()
