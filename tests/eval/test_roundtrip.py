from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import semdsl
from semdsl.eval.datasets import Case, cases_in
from semdsl.eval.roundtrip import Answer, evaluate, round_trip
from semdsl.imaging.micrograph import Reading
from semdsl.runtime.errors import SemdslError

TEXT = "CANVAS 64 48\nWIRE 12 20 8 0 0 0 0 H 40\n"
HALF = "CANVAS 64 48\nWIRE 12 20 8 0 0 0 0 H 20\n"
TRUE = semdsl.parse(TEXT)
IMAGE = semdsl.render(TRUE)


def test_any_callable_is_scored_and_what_does_not_parse_counts_as_empty():
    answers = iter([TRUE, HALF, "I see a wire.", Answer(TRUE, notes={"tokens": 12})])
    cases = [Case(str(k), IMAGE, TRUE, group="ab"[k // 2]) for k in range(4)]
    report = evaluate(lambda image: next(answers), cases)
    assert report["executable_rate"] == 0.75
    assert report["dice"] == pytest.approx((2 + 2 / 3) / 4)
    assert report["deviation"]["dice"] == pytest.approx(np.std([1, 2 / 3, 0, 1]))
    assert report["executable_only"]["dice"] == pytest.approx(8 / 9)
    assert report["executable_deviation"]["dice"] == pytest.approx(np.std([1, 2 / 3, 1]))
    assert report["groups"]["b"]["dice"] == 0.5
    assert (report["missing"], report["length_ratio"], report["notes"]) == (1, 1, {"tokens": 12})
    assert report["reference"] == "program"


def test_a_method_that_never_answers_gets_no_nan():
    report = evaluate(lambda image: "", [Case("a", IMAGE)])
    assert (report["dice"], report["executable"], report["executable_only"]) == (0, 0, {})


def test_a_method_that_cannot_run_is_an_error_and_no_score():
    def method(image):
        raise SemdslError("the server is down")

    with pytest.raises(SemdslError, match="chip: the server is down"):
        round_trip(method, Case("chip", IMAGE))


def test_a_wrong_canvas_does_not_hide_right_statements():
    trip = round_trip(lambda image: TEXT.replace("64 48", "999999 999999"), Case("a", IMAGE))
    assert trip.row.scores["dice"] == 1


@pytest.mark.parametrize("truth", [None, TRUE])
def test_a_method_is_given_the_crop_and_scored_there(truth):
    dark = Reading(invert=True, crop=(6, 10, 50, 30))

    def method(image):
        assert image.shape == (30, 50)
        return semdsl.reconstruct(image, invert=True).program

    assert round_trip(method, Case("a", 255 - IMAGE, truth), dark).row.scores["dice"] == 1


def folder(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".semdsl"):
            (root / name).write_text(TEXT)
        else:
            Image.fromarray(IMAGE).save(root / name)
    return root


def found(root, *arguments):
    return [
        " ".join(part.relative_to(root).as_posix() for part in parts if part)
        for parts in ((c.image, c.truth, c.truth_vias) for c in cases_in(*arguments or [root]))
    ]


@pytest.mark.parametrize(
    ("files", "cases"),
    [
        ("a.png b.tif a.overlay.png masks/a.png", ["a.png", "b.tif"]),
        ("images/a.png", ["images/a.png"]),
        ("images/a.png masks/a.png programs/a.semdsl", ["images/a.png programs/a.semdsl"]),
        (
            "images/a.png images/b.png tracks/a.png tracks/b.png vias/a.png",
            ["images/a.png tracks/a.png vias/a.png", "images/b.png tracks/b.png"],
        ),
        (
            "train/normal/a.png test/defect/b.png test/masks/b.png test/programs/b.semdsl",
            ["test/defect/b.png test/masks/b.png"],
        ),
    ],
)
def test_layouts_of_folders(tmp_path, files, cases):
    assert found(folder(tmp_path, *files.split())) == cases


@pytest.mark.parametrize("start", [".", "MIIC", "MIIC/Anomaly_test"])
def test_miic_as_it_unpacks(tmp_path, start):
    test = [
        f"Anomaly_test/{name}/1.jpg" for name in ("normal_img", "abnormal_img", "abnormal_mask")
    ]
    folder(tmp_path / "MIIC", "Anomaly_train/0.jpg", *test)
    assert found(tmp_path, tmp_path / start) == ["MIIC/Anomaly_test/normal_img/1.jpg"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ("images/a.png images/b.png labels/a.png", "b.png: there is no label of this name"),
        ("a.png a.tif", "have the same name"),
        ("deeper/down/a.png", "the folder holds no"),
    ],
)
def test_a_folder_that_cannot_be_paired_is_refused(tmp_path, files, message):
    with pytest.raises(SemdslError, match=message):
        cases_in(folder(Path(tmp_path), *files.split()))
