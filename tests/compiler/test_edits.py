from decimal import Decimal
from fractions import Fraction

import klayout.db as kdb
import numpy as np
import pytest

from semdsl import parse, render
from semdsl.compiler.crop import Clips
from semdsl.compiler.edits import Bias, Caps, Crop, Extend, Flip, Scale, Set, Shift, Turn, edit
from semdsl.compiler.geometry import UNIT
from semdsl.compiler.selection import Selection
from semdsl.dsl.expansion import copies
from semdsl.dsl.nodes import Program
from semdsl.runtime.errors import LimitError, SemdslError, UsageError
from tests.compiler.samples import discs_of, random_program, region_of

SEEDS = range(60)


def body(text, *edits, **selection):
    where = Selection(**selection) if selection else None
    result = edit(parse(f"CANVAS 100 60\n{text}"), *edits, where=where)
    assert parse(str(result)) == result
    return str(result).split("\n", 1)[1].rstrip()


def flat(program):
    return Program(program.width, program.height, tuple(copies(program.statements)))


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (Set("width", 7.5), "WIRE 10 10 7.5 5 8 0 0 H 20 V -8"),
        (Bias("width", -0.1), "WIRE 10 10 3.9 5 8 0 0 H 20 V -8"),
        (Set("length", 30), "WIRE 10 10 4 5 8 0 0 H 20 V -10"),
        (Set("length", 12), "WIRE 10 10 4 5 8 0 0 H 12"),
        (Bias("length", -8), "WIRE 10 10 4 5 8 0 0 H 20"),
        (Extend(1.5), "WIRE 8.5 10 4 5 8 0 0 H 21.5 V -9.5"),
        (Extend(-9), "WIRE 19 10 4 5 8 0 0 H 10"),
        (Set("cap-width", 10), "WIRE 10 10 4 5 10 0 0 H 20 V -8"),
        (Bias("cap-length", -5), "WIRE 10 10 4 0 0 0 0 H 20 V -8"),
        (Caps(3, 6), "WIRE 10 10 4 3 6 3 6 H 20 V -8"),
        (Caps(3, 6, "end"), "WIRE 10 10 4 5 8 3 6 H 20 V -8"),
        (Caps(0, 6), "WIRE 10 10 4 0 0 0 0 H 20 V -8"),
        (Set("radius", 3), "WIRE 10 10 4 5 8 0 0 H 20 V -8"),
        (Shift(0.1, -2), "WIRE 10.1 8 4 5 8 0 0 H 20 V -8"),
        (Flip("horizontal"), "WIRE 90 10 4 5 8 0 0 H -20 V -8"),
        (Flip("vertical"), "WIRE 10 50 4 5 8 0 0 H 20 V 8"),
        (Turn(90), "WIRE 50 10 4 5 8 0 0 V 20 H 8"),
        (Scale(0.1), "WIRE 1 1 0.4 0.5 0.8 0 0 H 2 V -0.8"),
    ],
)
def test_an_edit_of_one_wire(step, expected):
    assert body("WIRE 10 10 4 5 8 0 0 H 20 V -8", step) == expected


def test_vias_change_by_radius_only():
    assert body("VIA 5 5 2", Bias("radius", 0.25), Set("width", 9), Extend(2)) == "VIA 5 5 2.25"


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (Bias("width", -4), "line 2: the width of 4 would become 0; it must stay positive"),
        (Bias("length", -11), "line 2: the length of 10 would become -1"),
        (Extend(-5), "line 2: a wire 10 long cannot lose 5 at each end"),
        (Bias("radius", -3), "line 3: the radius of 2 would become -1"),
        (Shift(10_000_000, 0), "a number would be 10,000,005"),
        (Set("radius", 100_001), "the limit is 100,000"),
        (Scale(20_000), "the canvas would be 2,000,000 x 1,200,000"),
    ],
)
def test_an_edit_with_no_valid_result_says_why(step, message):
    with pytest.raises(SemdslError, match=message):
        body("WIRE 0 5 4 0 0 0 0 H 10\nVIA 5 5 2", step)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Set("width", 0.0001),
        lambda: Set("height", 1),
        lambda: Bias("width", float("nan")),
        lambda: Shift(float("inf")),
        lambda: Caps(-1, 2),
        lambda: Flip("x"),
        lambda: Turn(45),
        lambda: Scale(0),
        lambda: Crop(90, 0, 20, 20)(Program(100, 60)),
    ],
)
def test_a_wrong_edit_is_refused(make):
    with pytest.raises(UsageError):
        make()


def test_numpy_numbers_make_valid_programs():
    steps = Shift(np.int64(1), np.float32(0.5)), Turn(np.int64(180)), Scale(np.float64(2))
    assert body("VIA 5 5 2", *steps, Crop(*np.array([100, 0, 100, 120]))) == "VIA 88 109 4"


def test_comments_and_repeats_survive():
    text = "# bus\nREPEAT 3 0 9  # three\n  # one\n  WIRE 0 5 4 0 0 0 0 H 10  # bit\nEND  # done"
    there_and_back = Turn(90), Turn(-90), Scale(2), Scale(0.5), Bias("width", 1), Set("width", 4)
    assert body(text, *there_and_back, Crop(0, 0, 50, 50)) == text


def test_a_repeat_chosen_in_part_is_split_and_each_comment_kept_once():
    text = "# bus\nREPEAT 6 0 9\n  # one\n  WIRE 0 5 4 0 0 0 0 H 10\n  # last\nEND"
    assert body(text, Set("width", 2), net=(1, 23)).splitlines() == [
        "# bus",
        "REPEAT 2 0 9",
        "  # one",
        "  WIRE 0 5 4 0 0 0 0 H 10",
        "  # last",
        "END",
        "WIRE 0 23 2 0 0 0 0 H 10",
        "REPEAT 3 0 9",
        "  WIRE 0 32 4 0 0 0 0 H 10",
        "END",
    ]
    lines = body(text, Set("width", 2), net=(1, 5)).splitlines()
    assert sorted(line.strip() for line in lines if "#" in line) == ["# bus", "# last", "# one"]


SCENE = """WIRE 0 5 4 0 0 0 0 H 30
VIA 30 5 3
REPEAT 2 0 10
  WIRE 0 20 6 0 0 0 0 H 30
  VIA 50 20 2
END"""


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        ({"lines": [2]}, "100000"),
        ({"lines": [4]}, "001111"),
        ({"lines": range(6, 99)}, "000101"),
        ({"width": 6}, "001010"),
        ({"width": (3, 5)}, "100000"),
        ({"kind": "vias"}, "010101"),
        ({"net": (1, 5)}, "110000"),
        ({"region": (0, 23, 60, 10)}, "000011"),
        ({"region": (0, 0, 60, 25), "kind": "wires"}, "101000"),
    ],
)
def test_selections(selection, expected):
    chosen = Selection(**selection).choose(parse(f"CANVAS 100 60\n{SCENE}"))
    assert "".join(str(int(flag)) for flag in chosen) == expected


@pytest.mark.parametrize(
    "selection", [{"lines": [1]}, {"net": (90, 50)}, {"region": (32.5, 7.5, 5, 5)}]
)
def test_selecting_nothing_is_an_error(selection):
    with pytest.raises(SemdslError, match="no shape"):
        body(SCENE, Shift(1), **selection)


def test_a_selection_turns_and_scales_about_its_middle():
    text = "WIRE 10 20 4 0 0 0 0 H 20\nVIA 5 5 2"
    assert body(text, Turn(90), kind="wires") == "WIRE 20 10 4 0 0 0 0 V 20\nVIA 5 5 2"
    assert body(text, Scale(2), kind="wires") == "WIRE 0 20 8 0 0 0 0 H 40\nVIA 5 5 2"


@pytest.mark.parametrize("step", [Bias("width", 1), Shift(3, 1), Turn(90), Scale(Fraction(4, 3))])
def test_an_edit_in_repeats_equals_the_edit_with_them_written_out(step):
    where = Selection(region=(0, 0, 35, 30))
    for program in map(random_program, SEEDS):
        try:
            expected = step(flat(program), where)
        except SemdslError:
            continue
        result = flat(step(program, where))
        assert (region_of(result) ^ region_of(expected)).is_empty()
        assert discs_of(result) == discs_of(expected)


def test_flips_and_turns_match_those_of_the_image():
    for seed in SEEDS:
        program = Scale(2)(random_program(seed, step="1"))  # No edge on a pixel's centre.
        image = render(program)
        assert np.array_equal(render(Flip("horizontal")(program)), image[:, ::-1])
        assert np.array_equal(render(Flip("vertical")(program)), image[::-1])
        for quarters in range(4):
            assert np.array_equal(render(Turn(90 * quarters)(program)), np.rot90(image, -quarters))


def test_scaling_keeps_real_sizes():
    program = Scale(4)(parse("CANVAS 10 5 SCALE 0.827 VIA 1 2 3"))
    assert str(program) == "CANVAS 40 20\nSCALE 0.20675\nVIA 4 8 12\n"


def test_inexact_scaling_never_opens_a_gap():
    for seed in SEEDS:
        program = Caps(3.1, 7)(random_program(seed, vias=False))
        true, thirds = region_of(program), Scale(Fraction(1, 3))(program)
        assert parse(str(thirds)) == thirds
        found = region_of(thirds).transformed(kdb.ICplxTrans(3))
        assert (true - found).is_empty()
        assert (found - true.sized(3 * UNIT // 100)).is_empty()


@pytest.mark.parametrize("step", ["1", "0.001"])
def test_a_crop_is_exactly_the_window(step):
    rng = np.random.default_rng(0)
    for seed in range(150):
        program = random_program(seed, step=step)
        window = x, y, width, height = rng.integers([0, 0, 1, 1], [30, 24, 34, 24]).tolist()
        cropped = Clips(program).crop(*window)
        assert parse(str(cropped)) == cropped
        assert np.array_equal(render(cropped), render(program, window=window))
        whole, part = region_of(program).moved(-x * UNIT, -y * UNIT), region_of(cropped)
        assert (part - whole).is_empty()
        assert ((whole - part) & kdb.Region(kdb.Box(0, 0, width * UNIT, height * UNIT))).is_empty()


def test_a_crop_trims_wires_and_keeps_repeats():
    text = "REPEAT 1000000 0 10\n  WIRE 0 5 4 5 8 0 0 H 90\nEND"
    assert body(text, Crop(20, 10, 30, 40)) == "REPEAT 4 0 10\n  WIRE 0 5 4 0 0 0 0 H 30\nEND"


def test_a_crop_moves_the_origin_with_the_canvas():
    program = Crop(2, 1, 3, 4)(parse("# origin: -190 40 nm\nCANVAS 10 10 SCALE 2.5"))
    assert str(program).splitlines()[0] == "# origin: -185 52.5 nm"


def test_a_result_past_the_largest_scale_is_refused():
    with pytest.raises(LimitError, match="SCALE would be 20,000,000"):
        body("SCALE 2", Scale(Decimal("1e-7")))
