import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from semdsl import render
from semdsl.augment.families import FAMILIES, generate_program
from semdsl.augment.look import PRESETS
from semdsl.augment.sem import simulate
from semdsl.imaging.databar import scan_rows
from semdsl.imaging.load import load

ROWS = 256
PROGRAM = generate_program("vertical", 0, 0, (320, ROWS))
CAPTION = "5.00 kV  WD 3.1 mm  x50,000"


def scan(kind):
    if kind == "noisy":
        return simulate(PROGRAM, "metal", 0)
    return {"noise-free": render(PROGRAM) // 2 + 70, "blank": np.full((ROWS, 320), 90, np.uint8)}[
        kind
    ]


def bar(height, paper, text=CAPTION, framed=False):
    image = Image.new("L", (320, height), paper)
    draw = ImageDraw.Draw(image)
    font = ImageFont.load_default(min(height - 5, 16))
    draw.text((8, height / 2), text, 255 - paper, font, anchor="lm")
    draw.rectangle((260, height // 2, 310, height // 2 + 2), 255 - paper)
    if framed:
        draw.rectangle((0, 0, 319, height - 1), outline=255 - paper)
    return np.array(image)


def compressed(pixels, quality):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return np.array(Image.open(file))


@pytest.mark.parametrize("kind", ["noisy", "noise-free", "blank"])
@pytest.mark.parametrize("paper", [0, 255])
@pytest.mark.parametrize("height", [15, 29, 64, 200, 400])
def test_a_bar_of_any_height(kind, paper, height):
    frame = np.vstack([scan(kind), bar(height, paper)])
    assert scan_rows(frame) == ROWS
    assert scan_rows(frame.astype(np.float32)) == ROWS
    assert abs(scan_rows(compressed(frame[3:], 75)) - (ROWS - 3)) <= 1


@pytest.mark.parametrize("paper", [0, 255])
def test_a_framed_bar_with_scan_rows_below(paper):
    above = scan("noisy")
    assert scan_rows(np.vstack([above, bar(40, paper, framed=True), above[:10]])) == ROWS


def test_a_scale_bar_alone_under_a_noisy_scan():
    assert scan_rows(np.vstack([scan("noisy"), bar(30, 0, text="")])) == ROWS


@pytest.mark.parametrize("paper", [0, 255])
@pytest.mark.parametrize("height", [18, 40, 120])
def test_under_a_mask_the_text_goes_and_every_wire_stays(paper, height):
    frame = np.vstack([render(PROGRAM), bar(height, paper)])
    assert np.count_nonzero(frame[: scan_rows(frame)]) == np.count_nonzero(frame[:ROWS])


@pytest.mark.parametrize("family", FAMILIES)
def test_images_with_no_bar_keep_every_row(family):
    rng = np.random.default_rng(0)
    for index in range(30):
        program = generate_program(family, 5, index, line_widths=(2, 4) if index % 3 == 0 else None)
        mask = render(program)
        grey = simulate(program, list(PRESETS)[index % len(PRESETS)], index)
        clipped = np.clip((grey - np.median(grey)) * 4, 0, 255).astype(np.uint8)
        banded = grey.copy()
        banded[-rng.integers(5, 60) :] = 255 * (index % 2)
        salted = mask | (rng.random(mask.shape) < 0.01) * np.uint8(255)
        for image in mask, salted, grey, clipped, banded, compressed(mask, 60):
            assert scan_rows(image) == scan_rows(255 - image) == len(image)


def test_a_row_of_ring_vias_is_not_text():
    image = Image.new("L", (256, 256))
    for x in range(10, 240, 16):
        ImageDraw.Draw(image).ellipse((x, 230, x + 11, 241), outline=255, width=2)
    assert scan_rows(np.array(image)) == 256


def test_tiny_images():
    rng = np.random.default_rng(0)
    for _ in range(500):
        image = (rng.random(rng.integers(2, 12, 2)) < rng.random()) * np.uint8(255)
        assert scan_rows(image) == len(image)


def test_real_images_with_no_bar(data):
    folders = "ic-metal", "miic", "wafer", "pcb"
    paths = [path for name in folders for path in (data / name).rglob("*.[pt][ni][gf]")]
    assert paths
    assert [path for path in paths if (image := load(path)).crop.height < len(image.frame)] == []
