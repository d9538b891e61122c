import csv
import io
import json
from pathlib import Path

import pytest

from semdsl import parse, render
from semdsl.imaging.save import encode_png, save_image

TEXT = "CANVAS 64 64 WIRE 10 20 8 0 0 0 0 H 40 VIA 30 44 5"
MASK = render(parse(TEXT))


@pytest.fixture
def folders(cli):
    Path("fits").mkdir()
    for name in "a", "=b":
        Path(f"fits/{name}.semdsl").write_text(TEXT)
        save_image(f"labels/{name}.png", MASK)


def test_one_pair_is_one_flat_object(cli, folders):
    status, out, _ = cli("score", "fits/a.semdsl", "labels/a.png", "--json")
    found = json.loads(out)
    assert status == 0
    assert [found[key] for key in ("dice", "assd", "moves", "reference")] == [1, 0, 1, "mask"]
    assert "via_f1" not in found
    assert "dice            1.0000" in cli("score", "fits/a.semdsl", "labels").out


@pytest.mark.parametrize("content", [TEXT.encode(), encode_png(MASK)], ids=["program", "image"])
def test_standard_input_and_unusual_names(cli, folders, content):
    Path("output.txt").write_bytes(content)
    for name in "-", "output.txt":
        assert (
            json.loads(cli("score", name, "labels/a.png", "--json", stdin=content).out)["iou"] == 1
        )


def test_via_masks(cli, folders):
    save_image("labels/a.png", render(parse(TEXT), layer="wires"))
    save_image("vias/a.png", render(parse(TEXT), layer="vias"))
    report = json.loads(cli("score", "fits", "labels", "--truth-vias", "vias", "--json").out)
    assert [(row["dice"], row.get("via_f1")) for row in report["pairs"]] == [(1, None), (1, 1)]
    assert report["summary"]["via_f1"] == 1


def test_broken_and_absent_predictions_count_as_empty(cli, folders):
    Path("fits/=b.semdsl").write_text("CANVAS 64 64 WIRE 10")
    save_image("labels/c.png", MASK)
    status, out, err = cli("score", "fits", "labels", "--json")
    summary = json.loads(out)["summary"]
    assert status == 1
    assert "=b.semdsl:1" in err
    assert "c.png: there is no prediction" in err
    assert (summary["pairs"], summary["executable"], summary["missing"]) == (3, 1, 4)
    assert (summary["dice"], summary["executable_only"]["dice"]) == (1 / 3, 1)
    assert "executable 1" in cli("score", "fits", "labels").out


def test_a_bad_reference_is_named_and_the_rest_finish(cli, folders):
    Path("labels/a.png").write_text("not an image")
    status, out, err = cli("score", "fits", "labels")
    assert status == 1
    assert "a.png: not a PNG" in err
    assert "=b" in out


def test_csv(cli, folders):
    rows = list(csv.DictReader(io.StringIO(cli("score", "fits", "labels", "--csv", "-").out)))
    assert [(row["name"], row["dice"]) for row in rows] == [("'=b", "1.0"), ("a", "1.0")]
    assert cli("score", "fits", "labels", "--csv", "labels/a.png").status == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["text.png", "labels/a.png"], "text.png: not a PNG"),
        (["absent.semdsl", "labels/a.png"], "absent.semdsl: No such file"),
        (["absent", "labels"], "absent: No such file"),
        (["fits/a.semdsl", "small.png"], "a.semdsl is 64 x 64, but small.png is 64 x 32"),
        (["small.png", "labels"], "no file name in common"),
        (["fits", "labels", "--truth-vias", "small.png"], "no via mask with the name"),
        (["fits/a.semdsl", "labels/a.png", "--truth-vias", "small.png"], "must be 64 x 64"),
    ],
)
def test_bad_input_gets_one_line(cli, folders, arguments, message):
    Path("text.png").write_text(TEXT)
    save_image("small.png", MASK[:32])
    status, out, err = cli("score", *arguments)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err
