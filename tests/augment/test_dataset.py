import json
from itertools import islice

import numpy as np
import pytest
from PIL import Image

from semdsl.augment.dataset import Flaws, Recipe, write_dataset
from semdsl.augment.look import Look
from semdsl.compiler.drc import check
from semdsl.compiler.nets import find_nets
from semdsl.compiler.raster import render
from semdsl.compiler.rules import Rules
from semdsl.dsl.parser import parse, read_program
from semdsl.eval.electrical import net_errors
from semdsl.runtime.errors import SemdslError, UsageError

SOURCE = "CANVAS 400 300 REPEAT 12 0 24 WIRE 20 20 10 20 14 0 0 H 150 V 12 H 200 END"


def pixels(path):
    with Image.open(path) as image:
        return np.array(image)


def rows(folder):
    return [json.loads(line) for line in (folder / "metadata.jsonl").read_text().splitlines()]


def test_a_sample_is_the_same_however_it_is_reached():
    recipe = Recipe(size=(96, 64), look="metal", flaws=Flaws(), salt=0.01)
    in_turn = list(islice(recipe, 6))
    for sample in [*recipe.stream(1, 6, 2), recipe[4]]:
        assert (sample.image == in_turn[sample.index].image).all()
    assert in_turn[0].image.shape == (64, 96)


@pytest.mark.parametrize("rate", [0, 0.01, 0.15, 0.6, 1])
def test_salt_whitens_the_stated_share_and_nothing_else(rate):
    samples = list(Recipe(family="paper", salt=rate).stream(0, 30))
    dark = np.concatenate([sample.image[sample.mask == 0] for sample in samples])
    assert np.mean(dark == 255) == pytest.approx(rate, rel=0.03)
    for sample in samples:
        assert (sample.image >= sample.mask).all()
        assert (sample.mask == render(sample.program)).all()
        assert (sample.clean == sample.mask).all()


def test_labels_say_what_happened_to_the_programs_nets():
    flaws = Flaws("bridge,break", rate=0.4, hard_negatives=0.5)
    samples = list(Recipe(size=(128, 128), look="resist", flaws=flaws).stream(0, 100))
    for sample in samples:
        kinds = [defect.kind for defect in sample.defects]
        errors = net_errors(sample.mask > 0, render(sample.program) > 0)
        assert errors[:4] == (kinds.count("bridge"), kinds.count("break"), 0, 0)
        assert (sample.label == "defect") == any(errors[:2]) == sample.defect_mask.any()
    assert 25 < sum(sample.label == "defect" for sample in samples) < 55
    assert 18 < sum(sample.label == "normal" and bool(sample.defects) for sample in samples) < 42


def test_a_calibrated_look_sets_widths_and_spaces():
    for sample in Recipe(look=Look(line_width=25, blur=3)).stream(0, 8):
        assert not check(sample.program, Rules(min_space=15))
        assert min(sample.line_widths) >= 20


def test_variations_differ_but_keep_nets_and_rules():
    rules = Rules(min_width=9.5)
    whole = list(Recipe(sources={"a": SOURCE}, size=(999, 999), rules=rules).stream(0, 30))
    assert {find_nets(sample.program).count for sample in whole} == {find_nets(parse(SOURCE)).count}
    assert len({sample.line_widths[0] for sample in whole}) > 5
    assert not any(check(sample.program, rules) for sample in whole)
    clips = list(Recipe(sources={"a": SOURCE}, size=(90, 60)).stream(0, 30))
    assert len({sample.image.tobytes() for sample in clips}) == 30
    assert all(sample.image.shape == (60, 90) and sample.image.any() for sample in clips)
    with pytest.raises(SemdslError, match="empty: it draws nothing"):
        Recipe(sources={"empty": "CANVAS 9 9"})[0]


def test_the_folder_holds_the_stream(tmp_path):
    recipe = Recipe(size=(96, 80), look="metal", flaws=Flaws(per_image=2, hard_negatives=0.5))
    assert write_dataset(recipe, tmp_path, 16, clean=True) == (16, 0, [])
    coco = json.loads((tmp_path / "coco.json").read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    assert [a["id"] for a in coco["annotations"]] == list(range(1, len(coco["annotations"]) + 1))
    for row, image, sample in zip(
        rows(tmp_path), coco["images"], recipe.stream(0, 16), strict=True
    ):
        assert row["file_name"] == image["file_name"] == f"{sample.label}/{sample.index:06}.png"
        assert (pixels(tmp_path / row["file_name"]) == sample.image).all()
        for column in "mask", "clean", "defect_mask":
            assert (pixels(tmp_path / row[f"{column}_file_name"]) == getattr(sample, column)).all()
        assert read_program(tmp_path / row["program_file"]) == sample.program
        assert row["line_widths"] == sample.line_widths
        found = [a for a in coco["annotations"] if a["image_id"] == image["id"]]
        assert [(names[a["category_id"]], tuple(a["bbox"])) for a in found] == [
            (defect.kind, defect.box) for defect in sample.defects if defect.is_defect
        ]
        decoded = np.zeros(96 * 80, int)
        for counts in (a["segmentation"]["counts"] for a in found):
            decoded += np.repeat(np.arange(len(counts)) % 2 * 255, counts)
        assert (sample.defect_mask == decoded.reshape(96, 80).T).all()


def test_metadata_types_do_not_depend_on_the_labels(tmp_path):
    """Hugging Face infers each split's types, and an empty list has none."""
    write_dataset(Recipe(size=(64, 64), flaws=Flaws(rate=0)), tmp_path, 2)
    assert [] not in rows(tmp_path)[0].values()


@pytest.mark.parametrize(
    "options", [{"salt": 5}, {"seed": -1}, {"family": "wavy"}, {"rules": Rules(min_width="9nm")}]
)
def test_wrong_recipes_are_refused(options):
    with pytest.raises(UsageError):
        Recipe(**options)
