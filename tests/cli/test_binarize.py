from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from semdsl.augment.sem import simulate
from semdsl.compiler.raster import render
from semdsl.dsl.parser import parse
from semdsl.imaging.save import save_image

PROGRAM = parse("CANVAS 160 120 REPEAT 2 0 30 WIRE 10 30 14 0 0 0 0 H 140 END VIA 60 100 7")


def read(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("L"))


@pytest.mark.parametrize("layer", ["all", "wires", "vias"])
@pytest.mark.parametrize("draw", [render, simulate])
def test_layers(cli, draw, layer):
    save_image("scan.png", draw(PROGRAM))
    assert cli("binarize", "scan.png", "-o", "mask.png", "--layer", layer).status == 0
    mask, truth = read("mask.png"), render(PROGRAM, layer=layer)
    assert set(np.unique(mask)) == {0, 255}
    assert np.count_nonzero(mask != truth) < 0.12 * np.count_nonzero(truth)


def test_reading_options(cli):
    image = simulate(PROGRAM)
    save_image("scan.png", image)
    cli("binarize", "scan.png", "-o", "mask.png", "--threshold", 100, "--crop", "10,20,50,40")
    assert np.array_equal(read("mask.png") > 0, image[20:60, 10:60] > 100)


def test_a_bad_file_is_named_and_the_rest_finish(cli):
    save_image("scans/good.png", simulate(PROGRAM))
    Path("scans/bad.png").write_text("no image")
    run = cli("binarize", "scans", "-o", "masks")
    assert run.status == 1
    assert "bad.png" in run.err
    assert [path.name for path in Path("masks").iterdir()] == ["good.png"]


def test_an_input_is_never_overwritten(cli):
    save_image("scan.png", simulate(PROGRAM))
    assert cli("binarize", "scan.png", "-o", "scan.png").status == 2
    assert np.array_equal(read("scan.png"), simulate(PROGRAM))
