import csv
import io
import json
from pathlib import Path

import pytest
from PIL import Image

from semdsl import parse, render

LINES = "CANVAS 128 128 REPEAT 5 24 0 WIRE 16 10 {} 0 0 0 0 V 108 END"


@pytest.fixture(autouse=True)
def files(cli):
    Image.fromarray(render(parse(LINES.format(10)))).save("=a$^$.png")
    Path("design.semdsl").write_text(LINES.format(9))


def test_text_states_units_length_and_sampling(cli):
    run = cli("measure", "=a$^$.png", "--pixel-size", 2, "--sampling", 2)
    assert run.status == 0
    assert "line width 5 20.00 0.00 20.00 20.00 20.00" in " ".join(run.out.split())
    assert "over lengths of 184 nm, sampled every 4 nm" in run.out


def test_json_csv_and_plot(cli):
    outputs = "--json", "--csv", "a.csv", "--plot", "a.svg"
    run = cli("measure", "=a$^$.png", "-r", "design.semdsl", "--pixel-size", 2, *outputs)
    report = json.loads(run.out)
    assert report["summary"]["pitch_nm"]["mean"] == 48
    assert [wire["epe_px"] for wire in report["wires"]] == pytest.approx([0.5] * 5, abs=0.01)
    rows = list(csv.DictReader(io.StringIO(Path("a.csv").read_text())))
    assert [(row["image"], row["width_px"]) for row in rows] == [("'=a$^$.png", "10.0")] * 5
    assert "line width (nm)" in Path("a.svg").read_text()


def test_a_bad_file_is_named_and_the_rest_finish(cli):
    Path("bad.png").write_text("words")
    Image.new("L", (32, 32)).save("blank.png")
    run = cli("measure", ".", "--json", "--plot", "plots")
    assert run.status == 1
    assert "bad.png" in run.err
    assert [len(report["wires"]) for report in json.loads(run.out)] == [5, 0]
    assert len(list(Path("plots").iterdir())) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--plot", "=a$^$.png"], "would be overwritten"),
        (["-r", "design.semdsl", "--csv", "design.semdsl"], "would be overwritten"),
        (["--plot", "a.txt"], "must end in"),
        (["--json", "--csv", "-"], "only one of"),
        (["--sampling", "0"], "whole number of pixels"),
    ],
)
def test_wrong_calls(cli, arguments, message):
    run = cli("measure", "=a$^$.png", *arguments)
    assert (run.status, run.out) == (2, "")
    assert message in run.err
