import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

import semdsl
from benchmarks.ic_metal import labelled
from benchmarks.scripted import Scripted
from semdsl import reconstruct
from semdsl.augment.families import FAMILIES, PAPER_FAMILIES, generate_program
from semdsl.augment.sem import simulate
from semdsl.model.reconstruction import Method
from semdsl.runtime.errors import SemdslError, UsageError

TRUE = generate_program("manhattan", 11, 0)
IMAGE = semdsl.render(TRUE)
VIAS = semdsl.parse(
    "CANVAS 200 120 REPEAT 4 0 28 WIRE 20 18 13 0 0 0 0 H 160 VIA 40 18 6 VIA 150 18 6 END"
)


def vlm(image, model=None, **options):
    if model is None:
        pytest.importorskip("torch")
    return reconstruct(image, method="vlm", model=model, **options)


def length(program):
    return program.moves + program.vias


def test_no_rounds_give_the_models_own_output():
    model = Scripted(shift=3, invented=2)
    result = vlm(IMAGE, model, rounds=0)
    assert len(model.calls) == 1
    assert result.program == result.account.proposed == model.propose([IMAGE])[0].program
    assert set(result.account.origins) == {"model"}


@pytest.mark.parametrize("family", FAMILIES)
def test_the_loop_mends_a_poor_answer_and_no_round_makes_it_worse(family):
    true = generate_program(family, 11, 1)
    model = Scripted(shift=3, dropped=0.25, invented=3, capless=True)
    result = vlm(semdsl.render(true), model, rounds=8)
    dices = [each.dice for each in result.account.rounds]
    assert dices[0] < 0.85
    assert all(before <= after for before, after in pairwise(dices))
    assert dices[-1] == result.scores.dice >= 0.995
    assert result.scores.errors == 0
    assert length(result.program) <= 1.2 * length(true)
    assert semdsl.lint(result.program) == []


def test_a_model_that_says_nothing_gets_nothing_from_the_fitter():
    result = vlm(IMAGE, Scripted(dropped=1))
    assert result.program.statements == ()
    assert [each.tiles for each in result.account.rounds] == [1, 0, 1, 1, 1]


def test_a_right_answer_is_asked_for_once_and_stands_as_written():
    model = Scripted()
    result = vlm(IMAGE, model)
    assert len(model.shown) == 1
    assert set(result.account.origins) == {"model"}


def test_corrected_statements_are_not_credited_to_the_model():
    account = vlm(IMAGE, Scripted(shift=4), rounds=6).account
    assert account.origins.count("refined") > 0.6 * len(account.origins)


def test_only_what_is_left_is_asked_again():
    model = Scripted(dropped=0.3)
    vlm(IMAGE, model, rounds=2)
    assert 0 < np.count_nonzero(model.shown[1]) < 0.6 * np.count_nonzero(IMAGE)


def test_the_best_sample_is_kept():
    greedy, model = Scripted(dropped=0.5), Scripted(dropped=0.5)
    best = vlm(IMAGE, model, rounds=0, samples=8, unconstrained=True)
    assert best.scores.dice > vlm(IMAGE, greedy, rounds=0).scores.dice
    assert [call["temperature"] > 0 for call in model.calls] == [False] + 7 * [True]
    assert not any(call["constrained"] for call in model.calls)


def test_a_repeating_model_that_is_cut_off_is_reported():
    result = vlm(IMAGE, Scripted(repeats=20), rounds=0)
    assert (result.account.truncated, result.account.executable) == (1, False)
    assert result.program == vlm(IMAGE, Scripted(), rounds=0).program


def test_statements_are_salvaged_from_prose():
    result = vlm(IMAGE, Scripted(preamble="Sure, here is the program:\n"), unconstrained=True)
    assert result.account.faults
    assert result.scores.dice == 1


@pytest.mark.parametrize("side", [128, 256, 300])
@pytest.mark.parametrize("model", [Scripted(), Scripted(tile=96, line_widths=(16, 32)), None])
def test_coordinates_come_back_in_the_inputs_own_pixels(side, model):
    true = generate_program("vertical", 11, 2, (side, side))
    program = vlm(semdsl.render(true), model, rounds=0).program
    assert (program.width, program.height) == (side, side)
    assert semdsl.score(program, true).dice > 0.97


@pytest.mark.parametrize(("width", "size"), [(3, (150, 100)), (9, (700, 300)), (45, (900, 700))])
def test_any_size_and_line_width(width, size):
    true = generate_program("manhattan", 11, 3, size, line_widths=(width, width))
    model = Scripted(shift=1)
    result = vlm(semdsl.render(true), model)
    assert max(max(shown.shape) for shown in model.shown) <= model.tile
    assert (result.scores.dice >= 0.995, result.scores.errors) == (True, 0)
    assert length(result.program) <= 1.1 * length(true)


def test_vias_that_the_binarized_image_hides_are_shown_by_themselves():
    image = simulate(VIAS, "metal", 1)
    assert vlm(image, Scripted(), rounds=0).program.vias == 0
    assert semdsl.score(vlm(image, Scripted()).program, VIAS).via_f1 == 1


@pytest.mark.parametrize("invert", [False, True])
def test_raw_input_is_the_grey_image_with_conductor_bright(invert):
    image = simulate(VIAS, "metal", 1)
    raw, binarized = Scripted(), Scripted()
    for model in raw, binarized:
        vlm(255 - image if invert else image, model, rounds=0, raw=model is raw, invert=invert)
    assert np.array_equal(raw.shown[0], image)
    assert np.unique(binarized.shown[0]).tolist() == [0, 255]


def test_a_turned_crop_is_placed_as_the_fitter_places_it():
    true = generate_program("horizontal", 11, 0, (400, 400))
    image = np.array(Image.fromarray(semdsl.render(true)).rotate(3))
    options = {"crop": (40, 50, 300, 280), "pixel_size": 2.5}
    result, fitted = vlm(image, Scripted(shift=1), **options), reconstruct(image, **options)
    assert result.angle == fitted.angle != 0
    assert str(result.program).split("WIRE")[0] == str(fitted.program).split("WIRE")[0]
    assert result.scores.dice == result.account.rounds[-1].dice > fitted.scores.dice - 0.01


def test_several_images_are_read_together_and_fail_alone(tmp_path):
    model = Scripted()
    first, missing, last = Method("vlm", model=model).each([IMAGE, tmp_path / "no.png", IMAGE.T])
    assert len(model.calls) == 1
    assert isinstance(missing, OSError | SemdslError)
    assert np.array_equal(first.rendered, last.rendered.T)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "llm"}, "choose fit or vlm"),
        ({"rounds": 0}, "--rounds is a setting of a model: add --method vlm"),
        ({"endpoint": "http://127.0.0.1:1"}, "add --method vlm"),
        ({"method": "vlm", "rounds": -1}, "rounds is a whole number from 0"),
        ({"method": "vlm", "samples": 0}, "samples is a whole number from 1"),
        ({"method": "vlm", "rounds": 0, "subpixel": True}, "untouched"),
    ],
)
def test_a_wrong_call_is_refused(options, message):
    with pytest.raises(UsageError, match=message):
        reconstruct(IMAGE, **options)


def test_the_fitter_needs_neither_torch_nor_the_loop():
    code = (
        "import sys, numpy, semdsl.model.reconstruction as r; r.reconstruct(numpy.eye(9));"
        "assert not {'torch', 'semdsl.model.loop'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_shipped_model_in_the_loop_on_fresh_programs():
    pytest.importorskip("torch")
    true = [generate_program(family, 90210, k) for family in PAPER_FAMILIES for k in range(4)]
    results = list(Method("vlm").each(map(semdsl.render, true)))
    assert np.mean([each.scores.dice for each in results]) >= 0.995
    assert sum(length(each.program) for each in results) <= 1.2 * sum(map(length, true))


def test_the_shipped_model_in_the_loop_on_real_metal(data):
    results = [vlm(each.image) for each in labelled(data) if each.name != "wide"]
    assert np.mean([each.scores.dice for each in results]) >= 0.94
