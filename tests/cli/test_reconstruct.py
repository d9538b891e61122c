import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import semdsl
from benchmarks.ic_metal import labelled
from semdsl.report.overlay import UNEXPLAINED

TEXT = "CANVAS 96 64\nWIRE 8 20 8 0 0 16 14 H 70\nVIA 30 46 7\n"
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def chip(tmp_path):
    Image.fromarray(semdsl.render(semdsl.parse(TEXT))).save(tmp_path / "chip.png")
    return Path("chip.png")


def test_without_an_output_the_program_is_printed(cli, chip):
    run = cli("reconstruct", chip)
    assert (run.status, run.out) == (0, TEXT)
    assert "chip.png: 2 nets, 1 move and 1 via " in run.err
    assert "Dice 1.000" in run.err


def test_standard_input(cli, chip):
    assert cli("reconstruct", "-", stdin=chip.read_bytes()).out == TEXT


def test_a_bad_file_is_named_and_the_rest_finish(cli, chip):
    Path("broken.png").write_bytes(chip.read_bytes()[:60])
    run = cli("reconstruct", ".", "-o", "out", "--overlay", "--jobs", "2")
    assert run.status == 1
    assert "broken.png" in run.err
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "chip.overlay.png",
        "chip.semdsl",
    ]
    assert Path("out/chip.semdsl").read_text() == TEXT


def test_a_second_run_does_not_read_its_own_overlays(cli, chip):
    for _ in range(2):
        assert cli("reconstruct", ".", "-o", ".", "--overlay").out.count("\n") == 1


def test_places_are_in_the_original_pixels(cli):
    image = Image.new("L", (300, 200))
    pen = ImageDraw.Draw(image)
    pen.rectangle((60, 40, 280, 49), 255)
    pen.line((100, 80, 200, 180), 255, 8)
    image.save("in.png")
    options = "--crop 50,30,250,170 --pixel-size 2.5 --overlay --json -o out.semdsl"
    (summary,) = json.loads(cli("reconstruct", "in.png", *options.split()).out)
    assert Path("out.semdsl").read_text() == (
        "# source: crop 50,30,250,170 angle 0\nCANVAS 250 170\nSCALE 2.5\n"
        "WIRE 10 15 10 0 0 0 0 H 221\n"
    )
    assert summary["unexplained"] == [pytest.approx([97, 77, 107, 107], abs=2)]
    assert summary["unexplained_area"] == np.count_nonzero(np.array(image)[60:])
    picture = Image.open("out.overlay.png")
    assert picture.getpixel((picture.width - 300 + 150, 130)) == UNEXPLAINED


def test_invert_is_suggested_for_holes(cli):
    holes = semdsl.parse("CANVAS 200 200 REPEAT 4 7 45 REPEAT 4 41 3 VIA 24 24 12 END END")
    Image.fromarray(255 - semdsl.render(holes)).save("holes.png")
    assert "with --invert" in cli("reconstruct", "holes.png").err
    run = cli("reconstruct", "holes.png", "--invert")
    assert "--invert" not in run.err
    assert run.out.count("VIA") == 16


def test_a_blank_noisy_field_gives_an_empty_program(cli):
    noise = np.random.default_rng(1).normal(90, 12, (200, 300))
    Image.fromarray(noise.astype(np.uint8)).save("blank.png")
    assert cli("reconstruct", "blank.png").out == "CANVAS 300 200\n"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("-o chip.png", 2, "would be overwritten"),
        ("-o other.png", 2, "named like an image"),
        ("--overlay", 2, "give -o"),
        ("--detail 0", 2, "--detail takes a positive number"),
        ("-o chip.png/out.semdsl", 1, "cannot write"),
    ],
)
def test_a_wrong_call_gets_one_line_and_writes_nothing(cli, chip, arguments, status, message):
    before = chip.read_bytes()
    run = cli("reconstruct", chip, *arguments.split())
    assert run.status == status
    assert message in run.err
    assert run.err.count("\n") == 1
    assert list(Path().iterdir()) == [chip]
    assert chip.read_bytes() == before


def test_the_example_image_gives_the_example_program():
    result = semdsl.reconstruct(EXAMPLES / "chip.png")
    scores = semdsl.score(result.program, EXAMPLES / "chip.semdsl")
    assert scores.dice > 0.95
    assert (scores.errors, scores.via_f1) == (0, 1)


def test_real_metal_matches_its_labels(data):
    scores = [
        semdsl.score(semdsl.reconstruct(each.image).program, each.truth) for each in labelled(data)
    ]
    assert np.mean([each.dice for each in scores]) >= 0.92
    assert sum(each.errors for each in scores) <= 0.02 * sum(each.true_nets for each in scores)
    assert max(each.moves_per_net for each in scores) <= 3


def test_real_resist_lines_are_one_wire_each(data):
    result = semdsl.reconstruct(data / "resist" / "Test01.tif")
    assert len(result.program.statements) == result.program.moves == result.scores.predicted_nets
    assert (result.program.height, str(result.program.scale)) == (896, "0.827009")


@pytest.mark.parametrize(("name", "invert"), [("Ctest1", True), ("Ctest2", False)])
def test_real_contacts_are_one_via_each(data, name, invert):
    result = semdsl.reconstruct(data / "resist" / f"{name}.tif", invert=invert)
    assert (result.program.moves, result.program.vias) == (0, result.scores.predicted_nets)


def test_even_lines_and_spaces_are_not_taken_for_shading(data):
    scan = Image.open(data / "resist" / "Test01.tif").crop((0, 0, 1280, 896))
    result = semdsl.reconstruct(np.array(scan.rotate(-3, Image.BICUBIC))[50:-50, 50:-50])
    assert result.scores.predicted_nets >= 38
