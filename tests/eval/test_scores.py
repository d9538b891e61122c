import gzip
import math

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from benchmarks.scores import our_scores, reference_scores
from semdsl import parse, render, score
from semdsl.augment.sem import simulate
from semdsl.eval.summary import Row, summarize
from semdsl.eval.vias import discs_in
from semdsl.fit.placement import Placement
from semdsl.imaging.micrograph import Reading
from semdsl.runtime.errors import SemdslError

TEXT = "CANVAS 128 96 REPEAT 3 0 24 WIRE 16 24 10 0 0 0 0 H 90 END"
LINES = parse(TEXT)


def random_pairs(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        shape = rng.integers(1, 80, 2)
        fields = [ndimage.gaussian_filter(rng.random(shape), rng.integers(4)) for _ in range(2)]
        yield [field < np.quantile(field, rng.random() ** rng.choice([1, 6])) for field in fields]
    plain = np.zeros((30, 40), bool), np.ones((30, 40), bool), np.eye(30, 40, dtype=bool)
    yield from ((a, b) for a in plain for b in plain)


def test_the_papers_scores_equal_the_reference():
    for pair in random_pairs(400):
        assert our_scores(*pair) == pytest.approx(reference_scores(*pair))


def test_net_errors_equal_a_plain_count():
    def nets(mask):
        labels, _ = ndimage.label(mask, np.ones((3, 3)))
        return [labels == net for net in set(labels[8:-8, 8:-8].flat) - {0}]

    for predicted, truth in random_pairs(60):
        ours, theirs = nets(predicted), nets(truth)
        meets = np.array([[(a & b).any() for b in theirs] for a in ours], bool)
        meets = meets.reshape(len(ours), len(theirs))
        per_ours, per_theirs = meets.sum(axis=1), meets.sum(axis=0)
        expected = [(met - 1).clip(0).sum() for met in (per_ours, per_theirs)]
        expected += (per_theirs == 0).sum(), (per_ours == 0).sum()
        found = score(predicted, truth)
        assert [found.shorts, found.opens, found.missing, found.spurious] == expected
        assert found.error_rate == sum(expected) / max(len(theirs), 1)


def test_assd_pools_both_directions():
    small, large = np.zeros((2, 64, 64), bool)
    small[31:33, 31:33] = large[12:52, 12:52] = True
    ring = np.argwhere(large & ~ndimage.binary_erosion(large))
    apart = np.linalg.norm(ring[:, None] - np.argwhere(small), axis=2)
    pooled = (apart.min(axis=0).sum() + apart.min(axis=1).sum()) / (4 + 156)
    assert score(small, large).assd == pytest.approx(pooled)


def test_scores_of_a_program():
    found = score(LINES, render(LINES))
    assert (found.dice, found.moves, found.vias, found.moves_per_net) == (1, 3, 0, 1)
    assert found.all_white_dice == score(np.ones((96, 128)), LINES).dice
    assert found.program_bytes == len(gzip.compress(str(LINES).encode()))
    assert found.residual_bytes < score(np.eye(96, 128), LINES).residual_bytes
    assert "via_f1" not in found.as_dict()
    assert "moves" not in score(render(LINES), LINES).as_dict()


def test_later_changes_to_an_array_do_not_reach_lazy_scores():
    mask = render(LINES) > 0
    found = score(mask, LINES)
    mask[:] = False
    assert found.dice == 1


@pytest.mark.parametrize(
    ("predicted", "truth", "f1"),
    [
        ("", "", 1),
        ("VIA 35 30 1", "VIA 30 30 5", 1),
        ("VIA 35.001 30 9", "VIA 30 30 5", 0),
        ("VIA 30 30 2 VIA 31 30 2", "VIA 30 30 5", 2 / 3),
        ("VIA 32 30 2 VIA 26 30 2", "VIA 30 30 5 VIA 36 30 5", 1),  # Nearest first would pair one.
        ("VIA 30 30 2 VIA 7 30 2", "VIA 30 30 5 VIA 40 57 5", 1),
    ],
)
def test_via_f1(predicted, truth, f1):
    assert score(*(parse(f"CANVAS 64 64 {vias}") for vias in (predicted, truth))).via_f1 == f1


def test_vias_from_a_mask_with_discs_that_touch():
    vias = parse("CANVAS 128 96 REPEAT 3 13 0 VIA 30 48 8 END VIA 90.5 20 5 VIA 60 92 9")
    mask = render(vias)
    expected = [(30, 48, 8), (43, 48, 8), (56, 48, 8), (60, 92, 9), (90.5, 20, 5)]
    assert np.allclose(sorted(discs_in(mask > 0).tolist()), expected, atol=1)
    both = parse(f"{TEXT} {str(vias).split(maxsplit=3)[3]}")
    found = score(both, render(LINES), truth_vias=mask)
    assert (found.dice, found.via_f1, found.via_pairs.true) == (1, 1, 4)
    assert score(both, render(both), truth_vias=expected[:2]).via_f1 == 2 / 3


def test_a_grey_image_is_segmented_and_a_label_beside_it_is_not_inverted():
    grey = simulate(LINES, "metal", 0)
    found = score(LINES, grey)
    assert found.truth.kind == "binarized image"
    assert found.dice > 0.9
    assert score(255 - grey, render(LINES), reading=Reading(invert=True)).dice > 0.9
    assert score(LINES, 255 - render(LINES), reading=Reading(invert=True)).dice == 1
    assert score(grey > 100, grey, reading=Reading(threshold=100.5)).dice == 1


@pytest.mark.parametrize("angle", [0, 3])
def test_a_placed_program_is_scored_in_its_scans_pixels(angle):
    placed = parse(f"# source: crop 20,10,128,96 angle {angle}\n{TEXT} VIA 110 12 3")
    placement = Placement.of(placed)
    scan = placement.render(placed)
    frame = np.pad(scan, ((10, 30), (20, 5)), constant_values=255)
    assert score(placed, scan).dice == score(placed, frame).dice == score(frame, placed).dice == 1
    via = [[*placement.to_frame((110, 12)), 0.1]]
    assert score(placed, frame, truth_vias=via).via_f1 == 1
    with pytest.raises(SemdslError, match="does not cover the crop 20,10,128,96"):
        score(placed, frame[:100])


def test_the_data_bar_is_not_scored():
    bar = Image.new("L", (128, 24))
    ImageDraw.Draw(bar).text((4, 4), "5.0 kV 200 nm", 255, ImageFont.load_default(14))
    frame = np.vstack([render(LINES) // 2 + 40 + np.eye(96, 128, dtype=np.uint8), bar])
    label = np.pad(render(LINES), ((0, 24), (0, 0)), constant_values=255)
    assert score(LINES, frame).dice == score(frame, label).dice == 1


def test_sizes_must_match():
    with pytest.raises(SemdslError, match="is 128 x 96, but the reference is 96 x 128"):
        score(LINES, render(LINES).T)


@pytest.mark.parametrize("value", [0, 255])
def test_a_blank_or_white_prediction_improves_no_summary(value):
    near = parse(TEXT.replace("16 24 10", "18 25 9"))
    rows = [Row.of("near", score(near, LINES))]
    before = summarize(rows)
    useless = score(np.full((96, 128), value, np.uint8), LINES)
    assert all(map(math.isfinite, useless.as_dict().values()))
    after = summarize([*rows, Row.of("useless", useless)])
    assert all(after[key] < before[key] for key in ("iou", "dice", "bf1", "skf1"))
    assert all(after[key] > before[key] for key in ("assd", "error_rate"))
    assert after["moves_per_net"] == before["moves_per_net"]
