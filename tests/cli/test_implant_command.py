import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image


def lines(dtype=np.uint8):
    step = np.iinfo(dtype).max / 255
    grey = np.where(np.indices((128, 128))[0] % 24 < 12, 170, 60)
    return ((grey + np.random.default_rng(0).normal(0, 5, grey.shape)) * step).astype(dtype)


@pytest.mark.parametrize("out", ["out.png", "out.tif"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_one_image_is_untouched_outside_the_box(cli, dtype, out):
    Image.fromarray(lines(dtype)).save("in.png")
    result = cli("implant", "in.png", "-o", out, "--defects", "break", "--json")
    (defect,) = json.loads(result.out)
    x, y, width, height = defect["bbox"]
    with Image.open(out) as image:
        changed = np.array(image) != lines(dtype)
    assert defect["kind"] == "break"
    assert changed.sum() == changed[y : y + height, x : x + width].sum() > 0


def test_a_folder_gives_a_data_set_and_names_what_failed(cli):
    Path("in").mkdir()
    Image.fromarray(lines()).save("in/gut \N{MICRO SIGN}\N{SNOWMAN}.png")
    Image.fromarray(lines(np.uint16)).save("in/deep.png")
    Image.new("L", (64, 64)).save("in/blank.png")
    Path("in/cut.png").write_bytes(b"")
    result = cli("implant", "in", "-n", 6, "--hard-negatives", 0.5, "-o", "set", "-j", 1)
    assert result.status == 1
    assert result.err.count("cut.png: the file is empty") == 1
    assert "blank.png: the pattern has no room" in result.err
    rows = [json.loads(line) for line in Path("set/metadata.jsonl").read_text().splitlines()]
    assert len(rows) == 12
    assert {row["label"] for row in rows} == {"normal", "defect"}
    for row in rows:
        assert row["kinds"].startswith("near_") == (row["label"] == "normal")
        assert Path("set", row["file_name"]).parent.name == row["label"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("-o", "in.png"), "would be overwritten"),
        (("-o", "out.jpg"), "name a .png or .tif"),
        (("-o", "out.png", "-n", 2), "need a folder"),
        (("-o", "out.png", "--defects", "dent"), "no defect is called"),
    ],
)
def test_wrong_calls_write_nothing(cli, options, words):
    Image.fromarray(lines()).save("in.png")
    result = cli("implant", "in.png", *options)
    assert (result.status, words in result.err) == (2, True)
    assert [path.name for path in Path().iterdir()] == ["in.png"]
