import math

import numpy as np
import pytest
import shapely

from benchmarks.rules import random_case, real_layer, unmatched
from semdsl.compiler import outline as outline_module
from semdsl.compiler.drc import check, passes
from semdsl.compiler.geometry import UNIT, lower
from semdsl.compiler.nets import find_nets
from semdsl.compiler.outline import outline
from semdsl.compiler.rules import Rules
from semdsl.dsl.parser import parse
from semdsl.runtime.errors import LimitError, SemdslError


def box(x0, y0, x1, y1):
    return f"WIRE {x0} {(y0 + y1) / 2} {y1 - y0} 0 0 0 0 H {x1 - x0}\n"


def found(text, **rules):
    program = parse(f"CANVAS 100 100 {text}")
    violations = check(program, Rules(**rules))
    assert passes(program, Rules(**rules)) == (not violations)
    return [(v.place, pytest.approx(v.measured, 1e-3), v.statements) for v in violations]


def test_width_and_space_agree_with_klayout_on_random_programs():
    counts = np.array([unmatched(*random_case(seed)) for seed in range(1000)])
    assert np.flatnonzero(counts[:, 1:].any(axis=1)).tolist() == []
    assert 100 < np.count_nonzero(counts[:, 0]) < 900


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("layer", ["68/20", "69/20"])
def test_width_and_space_agree_with_klayout_on_a_routed_design(layer):
    geometry = real_layer(layer)
    assert unmatched(geometry, Rules(min_width=140, min_space=140)) == (0, 0, 0)
    count, *strays = unmatched(geometry, Rules(min_width=140, min_space=170))
    assert count > 100
    assert strays == [0, 0]


@pytest.mark.parametrize("seed", range(30))
def test_outline_is_the_boundary_of_the_union(seed):
    boxes = random_case(seed)[0].boxes
    union = shapely.union_all(shapely.box(*boxes.T))
    edges = outline(boxes)
    lines = shapely.linestrings(np.concatenate(edges).reshape(-1, 2, 2))
    assert shapely.union_all(lines).equals(union.boundary)
    assert shapely.length(lines).sum() == union.length
    assert len(edges.left) + len(edges.right) == len(edges.top) + len(edges.bottom)


def test_a_value_equal_to_the_rule_passes():
    text = box(10, 10, 50, 18) + box(10, 23, 50, 31)
    assert found(text, min_width=8, min_space=5, min_area=320) == []
    assert found(text, min_space=5.001) == [((10, 18, 50, 23), 5, (0, 1))]
    assert len(found(text, min_width=8.0001, min_area=320.001)) == 4


@pytest.mark.parametrize("seed", range(150))
def test_a_width_crosses_only_metal_and_a_space_only_ground(seed):
    geometry, rules = random_case(seed)
    union = shapely.union_all(shapely.box(*(geometry.boxes / UNIT).T))
    violations = check(geometry, rules)
    for rule, (x0, y0, x1, y1), measured, _, statements in violations:
        middle = shapely.Point((x0 + x1) / 2, (y0 + y1) / 2)
        assert statements
        assert not measured or (union.contains if rule == "min_width" else union.disjoint)(middle)


def test_width_is_of_the_merged_shape():
    text = box(10, 10, 50, 13) + box(10, 13, 50, 16)
    assert found(text, min_width=6) == []
    assert found(text, min_width=7) == [((10, 10, 50, 16), 6, (0, 1))]


def test_space_is_euclidean():
    text = box(10, 10, 20, 20) + box(23, 24, 40, 40)
    assert found(text, min_space=5) == []
    assert found(text, min_space=5.001) == [((20, 20, 23, 24), 5, (0, 1))]


def test_a_notch_is_a_space():
    assert found("WIRE 10 10 8 0 0 0 0 H 40 V 10 H -40", min_space=3) == [
        ((10, 14, 46, 16), 2, (0,))
    ]


def test_a_diagonal_neck_is_a_width():
    text = box(10, 10, 30, 30) + box(27, 26, 50, 50)
    assert found(text, min_width=6) == [((27, 26, 30, 30), 5, (0, 1))]


@pytest.mark.parametrize("rule", ["min_width", "min_space"])
def test_kissing_corners_break_both_rules(rule):
    text = box(10, 10, 30, 30) + box(30, 30, 50, 50)
    assert found(text, **{rule: 1}) == [((30, 30, 30, 30), 0, (0, 1))]


def test_a_wire_in_between_shields():
    text = box(10, 10, 50, 20) + box(5, 21, 55, 22) + box(10, 23, 50, 33)
    assert [statements for *_, statements in found(text, min_space=9)] == [(0, 1), (1, 2)]


def test_what_the_canvas_cuts_off_is_no_violation():
    cut = box(10, 0, 50, 2) + box(0, 30, 1, 50) + box(98, 60, 120, 80) + "VIA 50 100 1 "
    beyond = box(200, 10, 250, 11) + box(200, 12, 250, 13) + box(10, -20, 50, -1)
    assert found(cut + beyond, min_width=8, min_space=8, min_area=500) == []
    assert len(found(box(0, 10, 100, 12), min_width=8)) == 1


def test_vias_take_part_in_space():
    wire = box(10, 10, 50, 20)
    assert found(wire + "VIA 30 26 4", min_space=3) == [((30, 20, 30, 22), 2, (0, 1))]
    assert found(wire + "VIA 6 15 3", min_space=3) == [((9, 15, 10, 15), 1, (0, 1))]
    assert found(wire + "VIA 56 28 5", min_space=5.1) == [((50, 20, 53, 24), 5, (0, 1))]
    assert found("VIA 20 20 4 VIA 30 20 4", min_space=3) == [((24, 20, 26, 20), 2, (0, 1))]


@pytest.mark.parametrize("seed", range(60))
def test_the_nearest_two_nets_are_found_and_every_gap_is_open_ground(seed):
    rng = np.random.default_rng(seed)
    corners = rng.integers(20, 70, (5, 2))
    boxes = np.hstack([corners, corners + rng.integers(2, 20, (5, 2))])
    discs = rng.integers((20, 20, 2), (80, 80, 7), (6, 3))
    text = "".join(box(*row) for row in boxes) + "".join("VIA {} {} {}\n".format(*d) for d in discs)
    program = parse(f"CANVAS 100 100 {text}")
    cores = np.r_[shapely.box(*boxes.T), shapely.points(discs[:, :2])]
    radii, nets = np.r_[[0] * 5, discs[:, 2]], find_nets(program).shapes
    gaps = shapely.distance(cores[:, None], cores) - radii[:, None] - radii
    nearest = gaps[nets[:, None] != nets].min()
    violations = check(program, Rules(min_space=nearest + 0.01))
    assert pytest.approx(nearest) in [violation.measured for violation in violations]
    for violation in violations:
        if violation.measured and max(violation.statements) >= 5:
            middle = shapely.points(np.reshape(violation.place, (2, 2)).mean(axis=0))
            assert (shapely.distance(cores, middle) > radii).all()


def test_vias_on_a_wire_are_no_gap():
    assert found(box(10, 10, 50, 16) + "VIA 20 13 5 VIA 31 13 5 VIA 48 18 4", min_space=2) == []
    assert found(box(10, 10, 50, 30) + "VIA 20 20 2 VIA 25 20 2", min_space=20) == []


def test_a_via_mends_what_it_covers_whole():
    gap = box(10, 10, 30, 16) + box(31, 10, 50, 16)
    assert found(gap + "VIA 30 13 5", min_space=3) == []
    assert len(found(gap + "VIA 30 13 2", min_space=3)) == 1
    neck = box(10, 10, 30, 20) + box(30, 14, 32, 16) + box(32, 10, 50, 20)
    assert found(neck + "VIA 31 15 5", min_width=6) == []
    assert len(found(neck + "VIA 31 15 2", min_width=6)) == 1


def test_a_via_is_too_narrow_only_when_it_stands_alone():
    text = box(10, 10, 50, 20) + "VIA 30 15 2 VIA 30 50 2"
    assert found(text, min_width=5) == [((28, 48, 32, 52), 4, (2,))]


def test_area_is_of_the_whole_net_with_overlaps_counted_once():
    text = box(10, 10, 20, 20) + box(15, 10, 25, 20) + box(25, 20, 30, 22) + box(60, 60, 90, 90)
    assert found(text, min_area=160) == []
    assert found(text, min_area=161) == [((10, 10, 30, 22), 160, (0, 1, 2))]
    assert found(box(10, 10, 20, 20) + "VIA 20 15 5", min_area=200) == [
        ((10, 10, 25, 20), 100 + math.pi * 25 / 2, (0, 1))
    ]


def test_via_radius_and_spacing():
    text = box(10, 10, 50, 30) + "VIA 20 20 2 VIA 28 20 3 VIA 28 20 3"
    assert found(text, min_via_radius=3) == [((18, 18, 22, 22), 2, (1,))]
    assert [row[1:] for row in found(text, min_via_space=3)] == [(0, (2, 3))]
    assert len(found(text, min_via_space=3.001)) == 3


def test_enclosure_is_by_the_merged_wires():
    cross = box(10, 46, 90, 54) + box(47, 10, 53, 90) + "VIA 50 50 4"
    assert found(cross, min_via_enclosure=1) == []
    assert found(cross, min_via_enclosure=1.001) == [((46, 46, 54, 54), 1, (0, 1, 2))]
    assert found(box(10, 10, 50, 16) + "VIA 30 13 5", min_via_enclosure=0)[0][1:] == (-2, (0, 1))
    assert found("VIA 30 13 5", min_via_enclosure=0)[0][1:] == (-5, (0,))
    assert found(box(0, 10, 50, 30) + "VIA 1 20 5 VIA -1 20 5", min_via_enclosure=2) == []


def test_grid():
    assert found(box(10, 10, 50, 20) + box(21, 11, 33, 13) + "VIA 5 5 1.5", grid=5) == []
    assert found(box(10, 10, 52, 20) + "VIA 5 6 2", grid=5) == [
        ((3, 4, 7, 8), 1, (1,)),
        ((52, 10, 52, 20), 2, (0,)),
    ]
    assert found("SCALE 3 VIA 3.333 6.667 1", grid="10nm") == []
    assert len(found("SCALE 3 VIA 3.334 6.667 1", grid="10nm")) == 1


def test_density():
    text = box(-10, 0, 30, 100) + box(0, 0, 20, 100)
    assert found(text, min_density=0.3, max_density="30%") == []
    assert found(text, max_density=0.29) == [((0, 0, 100, 100), 0.3, ())]
    assert found(text, min_density=0.1, density_window=60) == [
        ((x, y, x + 60, y + 60), 0, ()) for y in (0, 30, 40) for x in (30, 40)
    ]


@pytest.mark.parametrize("seed", range(10))
def test_densities_are_those_of_clipped_polygons(seed):
    rng = np.random.default_rng(seed)
    corners = rng.integers(-10, 100, (12, 2))
    boxes = np.hstack([corners, corners + rng.integers(1, 40, (12, 2))])
    discs = rng.integers((0, 0, 2), (100, 100, 12), (6, 3))
    text = "".join(box(*row) for row in boxes) + "".join("VIA {} {} {}\n".format(*d) for d in discs)
    circles = shapely.buffer(shapely.points(discs[:, :2]), discs[:, 2], quad_segs=64)
    union = shapely.union_all([*shapely.box(*boxes.T), *circles])
    violations = check(parse(f"CANVAS 100 90 {text}"), Rules(min_density=1, density_window=45))
    assert len(violations) == 12
    for violation in violations:
        expected = union.intersection(shapely.box(*violation.place)).area / 45**2
        assert violation.measured == pytest.approx(expected, abs=0.001)


def test_rules_in_nanometres_are_exact():
    text = "SCALE 0.1 " + box(10, 10, 50, 13)
    assert found(text, min_width=0.3, min_area=1.2, units="nm") == []
    assert len(found(text, min_width="0.3001nm", min_area="1.201 nm2")) == 2
    with pytest.raises(SemdslError, match="min-via-radius is in nm, but the program has no SCALE"):
        found("", min_via_radius="3nm")


def test_an_empty_canvas_and_far_copies_break_nothing():
    lengths = ("min_width", "min_space", "min_area", "min_via_space", "min_via_enclosure", "grid")
    rules = dict.fromkeys(lengths, 2)
    assert found("", **rules, max_density=0) == []
    far = f"REPEAT 1000 10000000 -10000000 {box(10, 10, 50, 30)} VIA 20 20 3 END"
    assert found(far, **rules) == []


def test_long_lines_and_piles_take_no_quadratic_time():
    lines = "CANVAS 900000 900000 REPEAT 100000 0 8 WIRE 0 4 4 0 0 0 0 H 900000 END"
    assert passes(parse(lines), Rules(min_width=4, min_space=4))
    assert found(f"REPEAT 100000 0 0 {box(10, 10, 50, 13)} END", min_width=4) == [
        ((10, 10, 50, 13), 3, (0,))
    ]


def test_limits_are_refused(monkeypatch):
    with pytest.raises(LimitError, match="use a larger window"):
        check(parse("CANVAS 9000 9000"), Rules(min_density=0.1, density_window=2))
    monkeypatch.setattr(outline_module, "MAX_EDGES", 10)
    with pytest.raises(LimitError, match="limit of 10 edges"):
        outline(lower(parse(f"CANVAS 9 9 REPEAT 6 0 5 {box(0, 0, 9, 1)} END")).boxes)
