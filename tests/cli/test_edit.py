from pathlib import Path

import pytest

PAIR = "CANVAS 40 40\nSCALE 10\nWIRE 0 10 4 0 0 0 0 H 20  # a\nWIRE 0 20 6 0 0 0 0 H 20\n"


@pytest.fixture(autouse=True)
def pair(cli):
    Path("pair.semdsl").write_text(PAIR)


def test_an_edit_goes_to_standard_output(cli):
    run = cli("edit", "-", "--set", "width=50nm", "--line", "3", stdin=PAIR)
    assert run == (0, PAIR.replace("0 10 4", "0 10 5"), "")


@pytest.mark.parametrize(
    ("options", "line"),
    [
        ("--bias width=-1 --with-width 5:7", "WIRE 0 20 5 0 0 0 0 H 20"),
        ("--caps 3,8 --end-cap 0,0 --bias cap_width=1", "WIRE 0 20 6 3 9 0 0 H 20"),
        ("--shift -1,2.5 --net 5,20", "WIRE -1 22.5 6 0 0 0 0 H 20"),
        ("--extend -2 --region 0,15,5,5 --only wires", "WIRE 2 20 6 0 0 0 0 H 16"),
        ("--flip horizontal --turn 90 --scale 1/2", "WIRE 10 20 3 0 0 0 0 V -10"),
        ("--crop 5,15,10,10", "WIRE 0 5 6 0 0 0 0 H 10"),
    ],
)
def test_options(cli, options, line):
    run = cli("edit", "pair.semdsl", *options.split())
    assert (run.status, run.out.splitlines()[-1], run.err) == (0, line, "")


def test_a_new_connection_is_reported_or_refused(cli):
    run = cli("edit", "pair.semdsl", "--set", "width=10", "-o", "a.semdsl")
    assert run.status == 0
    assert "pair.semdsl: the edit makes 1 connection\n  line 3 now touches line 4" in run.err
    assert cli("edit", "pair.semdsl", "--set", "width=10", "--keep-nets", "-o", "b.semdsl").status
    assert not Path("b.semdsl").exists()


def test_an_edit_that_does_nothing_says_so(cli):
    assert "changes nothing" in cli("edit", "pair.semdsl", "--set", "radius=3").err


def test_a_sweep_writes_a_series(cli):
    run = cli("edit", "pair.semdsl", "--sweep", "width=8:14:0.5", "-o", "out")
    assert (run.status, len(list(Path("out").iterdir()))) == (0, 13)
    assert "WIRE 0 20 13.5 " in Path("out/pair_width=13.5.semdsl").read_text()
    assert run.err.startswith("pair.semdsl (width=10.0): the edit makes 1 connection")


def test_sweeps_combine_and_a_failed_step_spares_the_rest(cli):
    sweeps = "--sweep", "bias-width=0:-4:2", "--sweep", "shift-x=0:1:1"
    run = cli("edit", "pair.semdsl", *sweeps, "-o", "out")
    assert (run.status, len(list(Path("out").iterdir()))) == (1, 4)
    assert "(bias-width=-4_shift-x=1): line 3: the width of 4 would become 0" in run.err


def test_a_folder_is_edited_past_a_bad_file(cli):
    Path("bad.semdsl").write_text("CANVAS 9 9 VIA 1 1 1")
    run = cli("edit", ".", "--set", "width=50nm", "-o", "out", "-j", "2")
    assert run.status == 1
    assert "bad.semdsl: --set is in nanometres, but the program has no SCALE" in run.err
    assert [path.name for path in Path("out").iterdir()] == ["pair.semdsl"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "name an edit"),
        ("--set width", "SIZE=NUMBER"),
        ("--set width=0", "must be positive"),
        ("--set width=1,5", "numbers such as"),
        ("--bias width=0.0001", "three decimals"),
        ("--shift 3", "DX,DY"),
        ("--turn 45", "multiple of 90"),
        ("--scale 1/0", "positive factor"),
        ("--crop 30,30", "four whole numbers"),
        ("--turn 90 --line x", "--line takes"),
        ("--turn 90 -o pair.semdsl", "would be overwritten"),
        ("--sweep width=8:9:1", "-o FOLDER"),
        ("--sweep width=8:9:0 -o out", "FROM:TO:STEP"),
        ("--sweep height=8:9:1 -o out", "one of"),
        ("--sweep width=1:900:0.001 -o out", "more than 10,000"),
    ],
)
def test_wrong_calls(cli, options, message):
    run = cli("edit", "pair.semdsl", *options.split())
    assert (run.status, run.out) == (2, "")
    assert message in run.err
