import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from semdsl import parse, render

GOOD = "CANVAS 128 128 REPEAT 5 24 0 WIRE 16 10 10 0 0 0 0 V 108 END"


@pytest.fixture(autouse=True)
def files(cli):
    Path("design.semdsl").write_text(GOOD)
    for name, length in ("good", 1), ("spur", 12), ("bridge", 24):
        program = parse(f"{GOOD} WIRE 40 60 8 0 0 0 0 H {length}")
        Image.fromarray(render(program)).save(f"{name}.png")


def test_the_status_is_1_for_a_defect_and_0_for_a_warning(cli):
    run = cli("inspect", "bridge.png", "--reference", "design.semdsl")
    assert run.status == 1
    assert run.out.startswith("bridge.png: 1 defect, no warnings")
    assert "defect   bridge      at 52,60, box 44,56,16,8" in run.out
    assert cli("inspect", "good.png", "spur.png", "-r", "good.png").status == 0
    assert cli("inspect", "spur.png", "-r", "good.png", "--strict").status == 1


def test_json_and_picture(cli):
    run = cli("inspect", "spur.png", "-r", "-", "--json", "-o", "marked.png", stdin=GOOD)
    report = json.loads(run.out)
    assert (report["defects"], [found["kind"] for found in report["warnings"]]) == ([], ["extra"])
    picture = np.asarray(Image.open("marked.png"))
    assert picture.shape == (128, 128, 3)
    assert (picture[50:70, 40:60] == (86, 180, 233)).all(axis=2).any()


def test_a_folder_in_workers(cli):
    Path("bad.png").write_text("words")
    run = cli("inspect", ".", "-r", "design.semdsl", "--json", "-o", "marked", "-j", 2)
    assert (run.status, [len(report["defects"]) for report in json.loads(run.out)]) == (
        1,
        [1, 0, 0],
    )
    assert "bad.png" in run.err
    assert len(list(Path("marked").iterdir())) == 3


def test_a_bad_reference_is_reported_once_and_never_overwritten(cli):
    run = cli("inspect", ".", "-r", "absent.png")
    assert (run.status, run.out, run.err.count("absent.png")) == (1, "", 1)
    run = cli("inspect", "spur.png", "-r", "good.png", "-o", "good.png")
    assert run.status == 2
    assert "would be overwritten" in run.err
