import numpy as np
import pytest
from scipy import ndimage

from semdsl.augment.defects import (
    DEFECTS,
    NEAR_MISSES,
    NoRoomError,
    Placing,
    defect_mask,
    draw,
    near_misses,
)
from semdsl.augment.families import FAMILIES, generate_program
from semdsl.augment.look import Look
from semdsl.dsl.parser import parse
from semdsl.runtime.errors import UsageError

LINES = parse("CANVAS 200 200 REPEAT 8 0 24 WIRE 0 16 10 0 0 0 0 H 200 END")


def nets(mask):
    return ndimage.label(mask, np.ones((3, 3)))[1]


@pytest.mark.parametrize("look", [None, "rims"])
@pytest.mark.parametrize("kind", ["bridge", "break", "necking", "spur", *NEAR_MISSES])
def test_each_kind_does_to_the_nets_what_it_says_and_its_label_is_exact(kind, look):
    for seed, family in enumerate(FAMILIES * 3):
        program = generate_program(family, 1, seed, line_widths=(8, 14), space=7)
        before = draw(program, look=look, seed=seed)
        after = draw(program, kind, look=look, seed=seed)
        assert nets(after.mask) - nets(before.mask) == {"bridge": -1, "break": 1}.get(kind, 0)
        (defect,) = after.defects
        rows, columns = np.nonzero(after.mask != before.mask)
        x, y, width, height = defect.box
        assert (columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1) == defect.box
        assert ((after.mask != before.mask)[y : y + height, x : x + width] == defect.pixels).all()
        assert defect_mask([defect], after.mask.shape).any() == (kind in DEFECTS)


@pytest.mark.parametrize("kind", ["scum", "particle", "missing_via"])
def test_films_particles_and_missing_vias_show_but_leave_the_wires(kind):
    program = parse(f"{LINES} REPEAT 4 40 48 VIA 30 16 4 END")
    before, after = (draw(program, kinds, look="metal") for kinds in ((), kind))
    assert (before.mask == after.mask).all()
    label = defect_mask(after.defects, after.mask.shape) > 0
    difference = np.abs(after.image.astype(int) - before.image)
    assert difference[label].mean() > 15
    assert difference[ndimage.distance_transform_edt(~label) > 8].max() <= 1


def test_in_a_plain_image_only_a_via_that_shows_can_go_missing():
    hidden = "CANVAS 99 99 WIRE 0 30 12 0 0 0 0 H 99 VIA 50 30 4"
    with pytest.raises(NoRoomError, match="missing via"):
        draw(parse(hidden), "missing_via")
    drawing = draw(parse(hidden + " VIA 50 70 5"), "missing_via")
    assert drawing.defects[0].box == (45, 65, 10, 10)
    assert (drawing.image == draw(parse(hidden)).image).all()


def test_cutting_a_loop_is_no_break_and_joining_one_net_no_bridge():
    ring = parse("CANVAS 240 80 WIRE 20 30 10 0 0 0 0 H 200 V 22 H -200 V -27")
    with pytest.raises(NoRoomError, match="no room for a bridge or break"):
        draw(ring, "bridge,break")


def test_each_of_several_defects_counts():
    for seed in range(10):
        assert nets(draw(LINES, ["bridge"] * 5, seed=seed).mask) == 8 - 5
        assert nets(draw(LINES, ["break", "bridge"] * 3, seed=seed).mask) == 8


def test_sizes_are_in_line_widths():
    for width in 8, 24:
        line = parse(f"CANVAS 300 200 WIRE 0 100 {width} 0 0 0 0 H 300")
        gaps = [draw(line, "break", seed=n, placing=Placing((2, 2))).defects[0] for n in range(20)]
        lengths = [gap.pixels.sum() / width for gap in gaps]
        assert np.mean(lengths) == pytest.approx(2 * width, rel=0.1)


def test_critical_placing_favours_the_narrow_space():
    rows = 20, 35, 75, 115, 155
    program = parse("CANVAS 200 200 " + "".join(f"WIRE 0 {y} 10 0 0 0 0 H 200 " for y in rows))

    def in_narrow_space(critical):
        drawings = (
            draw(program, "bridge", seed=n, placing=Placing(None, critical)) for n in range(40)
        )
        return sum(drawing.defects[0].box.y < 35 for drawing in drawings)

    assert in_narrow_space(True) > 30 > 20 > in_narrow_space(False)


def test_a_look_that_changes_the_nets_is_not_faithful():
    tight = parse("CANVAS 200 200 REPEAT 14 0 12 WIRE 0 16 10 0 0 0 0 H 200 END")
    with pytest.raises(NoRoomError, match="changes the nets"):
        draw(tight, look=Look(roughness=2, correlation=4), faithful=True)


def test_no_shape_is_both_a_defect_and_a_hard_negative():
    assert near_misses(["bridge", "break"]) == ("near_bridge", "near_break")
    assert near_misses(DEFECTS) == ("bump", "nick")


def test_wrong_calls_and_empty_patterns():
    with pytest.raises(UsageError, match="no defect is called 'short'"):
        draw(LINES, "short")
    with pytest.raises(UsageError, match="line widths"):
        Placing((2, 1))
    for text in "CANVAS 1 1", "CANVAS 64 64", "CANVAS 64 64 VIA 32 32 99":
        with pytest.raises(NoRoomError):
            draw(parse(text), "all")
