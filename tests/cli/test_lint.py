import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

PAIR = "CANVAS 64 64\nWIRE 8 20 8 0 0 0 0 H 40\nWIRE 8 31 8 0 0 0 0 H 40\n"
IDLE_MOVE = "CANVAS 64 64\nWIRE 8 20 8 0 0 0 0 H 40 V 0  # keep me\n"


def codes(run):
    return [record["code"] for record in json.loads(run.out)]


def test_without_rules_a_sound_program_is_clean(cli):
    assert cli("lint", "-", stdin=PAIR) == (0, "", "no faults in 1 file\n")
    assert cli("lint", "-", "--format", "json", stdin=PAIR) == (0, "[]\n", "")


def test_a_violation_names_statements_place_and_values(cli):
    run = cli("lint", "-", "--min-space", 5, stdin=PAIR)
    assert run.status == 1
    assert run.out.splitlines() == [
        "<stdin>:2:1: error D302: space is 3 px at (28, 25.5); the minimum is 5 px",
        "    2 | WIRE 8 20 8 0 0 0 0 H 40",
        "      | ^^^^^^^^^^^^^^^^^^^^^^^^",
        "    3 | WIRE 8 31 8 0 0 0 0 H 40",
        "      | ------------------------",
        "  hint: move the edges apart, or close the gap",
        "",
    ]
    [record] = json.loads(cli("lint", "-", "--min-space", 5, "--json", stdin=PAIR).out)
    assert (record["line"], record["related"][0]["line"]) == (2, 3)
    assert (record["place"], record["measured"], record["required"]) == ([8, 24, 48, 27], 3, 5)


@pytest.mark.parametrize(
    ("flag", "value", "code"),
    [
        ("--min-width", 9, "D301"),
        ("--min-space", 4, "D302"),
        ("--min-area", 400, "D303"),
        ("--min-via-radius", 3, "D304"),
        ("--min-via-space", 7, "D305"),
        ("--min-via-enclosure", 3, "D306"),
        ("--grid", 2, "D307"),
        ("--min-density", "20%", "D308"),
        ("--max-density", 0.1, "D308"),
    ],
)
def test_each_flag_reaches_its_rule(cli, flag, value, code):
    run = cli("lint", "-", flag, value, "--json", stdin=PAIR + "VIA 20 20 2 VIA 30 20 2")
    assert (run.status, set(codes(run))) == (1, {code})


def test_flags_override_the_rule_file(cli):
    Path("r.toml").write_text('units = "nm"\nmin-width = 17\nmin-space = 7')
    text = PAIR.replace("\n", " SCALE 2\n", 1)
    assert "space is 6 nm" in cli("lint", "-", "--rules", "r.toml", stdin=text).out
    run = cli("lint", "-", "--rules", "r.toml", "--min-width", 8, "--json", stdin=text)
    assert codes(run) == ["D302"]


def test_text_shows_the_worst_place_and_json_all(cli):
    text = "CANVAS 99 99 REPEAT 5 0 10 WIRE 5 5 7 9 9 0 0 H 40 END"
    out = cli("lint", "-", "--min-space", 4, stdin=text).out
    assert out.count("error D302") == 1
    assert "space is 1 px at (9.5, 10); the minimum is 4 px (the worst of 8 places)" in out
    assert len(codes(cli("lint", "-", "--min-space", 4, "--json", stdin=text))) == 8


def test_warnings_alone_exit_with_0_and_fix_mends_them(cli):
    Path("a.semdsl").write_text(IDLE_MOVE)
    run = cli("lint", "a.semdsl")
    assert (run.status, run.err) == (0, "1 warning in 1 file; --fix mends 1\n")
    cli("lint", "a.semdsl", "--fix", "--ignore", "W201")
    assert Path("a.semdsl").read_text() == IDLE_MOVE
    assert cli("lint", "a.semdsl", "--fix") == (0, "", "no faults in 1 file; 1 fixed\n")
    assert Path("a.semdsl").read_text() == IDLE_MOVE.replace(" V 0", "")


def test_fix_passes_standard_input_through(cli):
    run = cli("lint", "-", "--fix", "--min-space", 5, stdin=PAIR)
    assert (run.status, run.out) == (1, PAIR)
    assert "D302" in run.err


def test_a_folder_in_workers_with_an_unreadable_file(cli):
    for name in "a", "b":
        Path(f"{name}.semdsl").write_text(PAIR)
    run = cli("lint", ".", "gone.semdsl", "--min-space", 5, "--json", "-j", 2)
    assert (run.status, codes(run)) == (1, ["D302", "D302"])
    assert "gone.semdsl: No such file" in run.err


def test_the_overlay_marks_the_place(cli):
    cli("lint", "-", "--min-space", 5, "--overlay", "marks.png", stdin=PAIR)
    coloured = np.ptp(np.asarray(Image.open("marks.png"))[:1024], axis=2) > 0
    rows, columns = np.nonzero(coloured)
    marked = np.array([columns.min(), rows.min(), columns.max(), rows.max()]) / 16
    assert marked == pytest.approx([8, 24, 48, 27], abs=0.25)


def test_the_overlay_of_the_largest_canvas_is_shrunk(cli):
    text = "CANVAS 1000000 9000 WIRE 5 5 1 0 0 0 0 H 9000000"
    assert cli("lint", "-", "--min-width", 2, "--overlay", "a.png", stdin=text).status == 1
    with Image.open("a.png") as picture:
        assert picture.width == 4096


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--min-width", "7,5"], "min-width must be a length"),
        (["--density-window", "8"], "needs min-density or max-density"),
        (["--select", "D9"], "D9"),
        (["--overlay", "a.semdsl"], "would be overwritten"),
        (["--overlay", "a.pdf"], "must end in"),
        (["--overlay", "-"], "needs a file"),
    ],
)
def test_wrong_calls(cli, arguments, message):
    Path("a.semdsl").write_text(IDLE_MOVE)
    run = cli("lint", "a.semdsl", "--fix", *arguments)
    assert (run.status, run.out) == (2, "")
    assert message in run.err
    assert Path("a.semdsl").read_text() == IDLE_MOVE
