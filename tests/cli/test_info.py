import json
import math
from pathlib import Path

import pytest

LINES = "CANVAS 200 100 SCALE 2 REPEAT 8 20 0 WIRE 12 10 8 0 0 0 0 V 80 END"


def figures(cli, text):
    run = cli("info", "-", "--json", stdin=text)
    assert run.status == 0
    return json.loads(run.out)


def test_a_line_array(cli):
    assert figures(cli, f"{LINES} VIA 12 20 3 VIA 12 50 3 VIA 190 50 5") == {
        "file": "<stdin>",
        "width": 200,
        "height": 100,
        "scale": 2,
        "statements": 4,
        "wires": 8,
        "moves": 8,
        "vias": 3,
        "nets": 9,
        "wire_length": 640,
        "widths": [{"width": 8, "wires": 8}],
        "via_radii": [{"radius": 3, "vias": 2}, {"radius": 5, "vias": 1}],
        "min_width": 8,
        "min_space": 12,
        "pitch": 20,
        "pitch_x": 20,
        "pitch_y": None,
        "via_pitch": 30,
        "density": pytest.approx((8 * 8 * 80 + 25 * math.pi) / 20000, abs=1e-5),
        "bounds": [8, 10, 195, 90],
    }


def test_pitch_holds_with_uneven_widths_scatter_and_empty_tracks(cli):
    lines = zip([10, 30.2, 50, 90, 110, 170, 189.9], [4, 12, 6, 9, 14, 5, 8], strict=True)
    text = "CANVAS 100 200 " + " ".join(f"WIRE 0 {y} {w} 0 0 0 0 H 100" for y, w in lines)
    assert figures(cli, text)["pitch"] == pytest.approx(20, abs=0.11)


def test_an_empty_canvas(cli):
    empty = figures(cli, "CANVAS 5 5")
    assert (empty["nets"], empty["density"], empty["pitch"], empty["bounds"]) == (0, 0, None, None)
    assert "density      0.0%" in cli("info", "-", stdin="CANVAS 5 5").out


def test_a_folder_with_one_bad_file(cli):
    Path("good.semdsl").write_text(LINES)
    Path("bad.semdsl").write_text("CANVAS 5")
    run = cli("info", ".")
    assert run.status == 1
    assert "pitch        20 px (40 nm)" in run.out
    assert "bad.semdsl:1" in run.err
    assert [row["file"] for row in json.loads(cli("info", ".", "--json").out)] == ["good.semdsl"]
