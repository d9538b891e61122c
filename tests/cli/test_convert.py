import json
from pathlib import Path

import gdstk
import pytest

PROGRAM = "CANVAS 64 32\nSCALE 2.5\nWIRE 0 10 7 0 0 0 0 H 20 V 9\nVIA 8 4 2\n"


@pytest.fixture(autouse=True)
def files(cli):
    Path("a.semdsl").write_text(PROGRAM)
    library = gdstk.Library()
    library.new_cell("CHIP").add(gdstk.rectangle((-1, 0), (3, 0.5), layer=68, datatype=20))
    library.write_gds("chip.gds")


def test_through_every_format_and_back(cli):
    for step in ("a.semdsl", "b.GDS"), ("b.GDS", "c.json"), ("c.json", "d.oas"):
        assert cli("convert", *step) == (0, "", "")
    assert (
        cli("convert", "-", "-", "--from", "oas", stdin=Path("d.oas").read_bytes()).out == PROGRAM
    )
    assert cli("convert", "c.json", "-", "--to", "svg").out.startswith("<svg")


def test_without_a_layer_the_layers_are_listed(cli):
    assert cli("convert", "chip.gds").out.split() == ["layer", "shapes", "68/20", "1"]
    assert json.loads(cli("convert", "chip.gds", "--json").out) == {"68/20": 1}
    run = cli("convert", "chip.gds", "b.semdsl")
    assert (run.status, "68/20" in run.out, "--layer" in run.err) == (2, True, True)
    assert not Path("b.semdsl").exists()


def test_a_window_in_micrometres(cli):
    options = "--layer", "68/20", "--pixel-size", "10", "--window", "-0.5,0,1,1um"
    assert cli("convert", "chip.gds", "-", *options).out.splitlines() == [
        "# origin: -500 0 nm",
        "CANVAS 100 100",
        "SCALE 10",
        "WIRE 0 75 50 0 0 0 0 H 100",
    ]


def test_a_missing_scale_is_mentioned(cli):
    assert "1 nm" in cli("convert", "-", "b.gds", stdin="CANVAS 9 9 VIA 4 4 2").err


def test_a_folder_is_converted_past_a_bad_file(cli):
    Path("bad.semdsl").write_text("CANVAS")
    run = cli("convert", ".", "out", "--from", "semdsl", "--to", "svg")
    assert (run.status, [path.name for path in Path("out").iterdir()]) == (1, ["a.svg"])


@pytest.mark.parametrize(
    ("call", "status", "message"),
    [
        ("a.semdsl", 2, "name an output"),
        ("a.semdsl b.png", 2, "semdsl render"),
        ("a.svg b.json", 2, "written but not read"),
        ("a.semdsl a.semdsl", 2, "would be overwritten"),
        ("a.semdsl b.svg --layer 1", 2, "--layer is for reading or writing GDSII"),
        ("a.semdsl b.gds --window 0,0,1,1", 2, "--window is for reading"),
        ("a.semdsl b.gds --layer met1", 2, "as in 68/20"),
        ("a.semdsl b.gds --pixel-size nan", 2, "a positive length"),
        ("chip.gds b.json --layer 68/20 --window 1,2,3", 2, "LEFT,BOTTOM"),
        ("chip.gds b.json --layer 68", 1, "chip.gds: cell 'CHIP' has no layer 68/0; it has 68/20"),
        ("chip.gds b.json --layer 68/20 --pixel-size 0.001", 1, "larger --pixel-size"),
        ("gone.gds b.json --layer 1", 1, "gone.gds: No such file"),
    ],
)
def test_errors(cli, call, status, message):
    run = cli("convert", *call.split())
    assert (run.status, run.out, run.err.count("\n")) == (status, "", 1)
    assert message in run.err
    assert not list(Path().glob("b.*"))
