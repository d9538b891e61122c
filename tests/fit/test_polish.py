import numpy as np
import pytest
from hypothesis import given, settings

import semdsl
from semdsl import strategies
from semdsl.augment.families import FAMILIES, generate_program
from semdsl.dsl.expansion import copies
from semdsl.dsl.nodes import Program, Via
from semdsl.fit.polish import normal, polish

CANVAS = "CANVAS 128 96\n"
DOGBONE = "WIRE 10 20 8 16 14 16 14 H 100\n"
BEND = "WIRE 10 45 8 0 0 0 0 H 60 V 25 H 40\n"
VIA = "VIA 25 75 9\n"
TRUE = DOGBONE + BEND + VIA


def shapes(text):
    return semdsl.parse(CANVAS + text).statements


def mask_of(text):
    return semdsl.render(semdsl.parse(CANVAS + text)) > 0


def polished(text, true=TRUE, **options):
    return polish([shapes(text)], mask_of(true), **options)


@pytest.mark.parametrize(
    "text",
    [
        TRUE,
        "WIRE 13 24 6 10 11 20 16 H 93  WIRE 7 41 11 0 0 0 0 H 66 V 27 H 33  VIA 28 72 6",
        "WIRE 10 20 8 0 0 0 0 H 100" + "\n" + BEND + VIA,
        TRUE + TRUE + "WIRE 20 20 4 0 0 0 0 H 30",
        TRUE + "WIRE 100 40 8 0 0 0 0 H 25  VIA 50 85 6  WIRE 500 500 8 0 0 0 0 V 9",
        TRUE + "WIRE 40 10 8 0 0 0 0 V 70",
        DOGBONE + VIA + "WIRE 10 45 8 0 0 0 0 H 25  WIRE 33 46 7 0 0 0 0 H 37 V 24 H 40",
        DOGBONE + VIA + "WIRE 10 45 8 0 0 0 0 H 60 V 45  WIRE 75 70 8 0 0 0 0 H 9999999",
    ],
    ids=["right", "shifted", "capless", "repeated", "invented", "short", "in pieces", "astray"],
)
def test_damage_is_undone(text):
    result = polished(text)
    assert result.shapes == shapes(TRUE)
    assert not result.bare.any()
    assert not result.flawed.any()


def test_a_wire_over_a_gap_is_cut_there():
    true = "WIRE 5 20 8 0 0 0 0 H 50  WIRE 58 20 8 0 0 0 0 H 60"
    assert polished("WIRE 5 20 8 0 0 0 0 H 113", true).shapes == shapes(true)


def test_a_wire_too_wide_for_its_space_is_narrowed():
    true = "WIRE 5 20 6 0 0 0 0 H 99  WIRE 5 29 6 0 0 0 0 H 99"
    text = "WIRE 5 20 15 0 0 0 0 H 99  WIRE 5 29 15 0 0 0 0 H 99"
    assert polished(text, true).shapes == shapes(true)


def test_nothing_is_drawn_that_was_not_offered():
    result = polished("WIRE 10 45 8 0 0 0 0 H 60")
    assert result.shapes == shapes("WIRE 10 45 8 0 0 0 0 H 64")
    assert np.array_equal(result.bare, mask_of(DOGBONE + VIA))
    assert np.array_equal(result.flawed, mask_of(BEND))
    assert polish([], mask_of(TRUE)).shapes == ()


def test_each_net_takes_the_offer_that_suits_it():
    first, second = DOGBONE + "WIRE 16 75 18 0 0 0 0 H 18", "VIA 60 20 4\n" + BEND + VIA
    assert polish([shapes(first), shapes(second)], mask_of(TRUE)).shapes == shapes(TRUE)


def test_vias_that_grey_levels_show_are_drawn_only_once_offered():
    known = np.array([[18.2, 19.9, 5.1], [102.0, 20.0, 5.0]])
    result = polished(DOGBONE + "VIA 20 22 3  VIA 60 20 5", DOGBONE, vias=known)
    assert result.shapes == shapes(DOGBONE + "VIA 18 20 5")
    assert result.vias.tolist() == [[102, 20, 5]]


def test_roughness_is_not_followed():
    mask = mask_of("WIRE 0 40 20 0 0 0 0 H 128  WIRE 30 30 1 0 0 0 0 H 50")
    offer = shapes("WIRE 0 40 20 0 0 0 0 H 128  WIRE 30 32 6 0 0 0 0 H 50")
    result = polish([offer], mask, np.empty((0, 3)))
    assert result.shapes == offer[:1]
    assert not result.flawed.any()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_true_program_keeps_its_pixels_and_gets_no_longer(family):
    for index in range(4):
        true = generate_program(family, 5, index)
        mask = semdsl.render(true) > 0
        found = Program(256, 256, polish([copies(true.statements)], mask).shapes)
        scores = semdsl.score(found, mask)
        assert (scores.dice > 0.998, scores.errors) == (True, 0)
        assert found.moves + found.vias <= true.moves + true.vias


@settings(max_examples=60)
@given(strategies.programs(), strategies.programs())
def test_any_program_on_any_mask_makes_no_short_and_no_lint(true, offered):
    mask = semdsl.render(true) > 0
    found = Program(true.width, true.height, polish([copies(offered.statements)], mask).shapes)
    assert semdsl.score(found, mask).shorts == 0
    assert [each.message for each in semdsl.lint(found) if each.code != "W210"] == []


@given(strategies.programs())
def test_the_normal_form_draws_the_same(program):
    drawn = [each for each in copies(program.statements) if isinstance(each, Via) or each.moves]
    same = Program(program.width, program.height, tuple(map(normal, drawn)))
    assert np.array_equal(semdsl.render(same), semdsl.render(program))
