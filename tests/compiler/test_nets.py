import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from semdsl.compiler.geometry import Geometry
from semdsl.compiler.nets import find_nets, near_pairs
from semdsl.dsl.parser import parse
from semdsl.runtime.errors import LimitError


def scattered(seed):
    """Small whole coordinates, so that exact touches are common."""
    rng = np.random.default_rng(seed)
    corners = rng.integers(-60, 60, (rng.integers(0, 150), 2))
    boxes = np.hstack([corners, corners + rng.geometric(0.2, corners.shape)])
    discs = rng.integers((-60, -60, 1), (60, 60, 6), (rng.integers(0, 60), 3))
    return Geometry(1, 1, boxes, discs, np.arange(len(boxes)), np.arange(len(discs)))


def within(geometry, distance):
    cores = np.vstack([geometry.boxes, geometry.discs[:, [0, 1, 0, 1]]])
    radii = np.r_[np.zeros(len(geometry.boxes), int), geometry.discs[:, 2]]
    apart = cores[:, None, :2] - cores[None, :, 2:]
    apart = np.maximum(apart, apart.transpose(1, 0, 2)).clip(0)
    return (apart**2).sum(axis=2) <= (radii[:, None] + radii + distance) ** 2


@pytest.mark.parametrize("seed", range(40))
def test_nets_and_pairs_are_those_of_comparing_all_with_all(seed):
    geometry = scattered(seed)
    count, labels = connected_components(within(geometry, 0))
    nets = find_nets(geometry)
    assert (nets.count, nets.shapes.tolist()) == (count, labels.tolist())
    expected = np.argwhere(np.triu(within(geometry, seed % 6), 1))
    assert sorted(np.column_stack(near_pairs(geometry, seed % 6)).tolist()) == expected.tolist()


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("", 0),
        ("WIRE 0 1 2 0 0 0 0 H 4  WIRE 4 3 2 0 0 0 0 H 4", 1),
        ("WIRE 0 1 2 0 0 0 0 H 4  WIRE 4.001 3 2 0 0 0 0 H 4", 2),
        ("WIRE 0 1 2 0 0 0 0 H 4  VIA 7 6 5", 1),
        ("WIRE 0 1 2 0 0 0 0 H 4  VIA 7 6 4.999", 2),
        ("VIA 0 0 100000  VIA 120000 160000 100000", 1),
        ("VIA 0 0 100000  VIA 120000 160000.001 100000", 2),
        ("REPEAT 200000 0 0 VIA 5 5 2 END", 1),
        ("REPEAT 100000 0 2 WIRE 0 0 1 0 0 0 0 H 900000 END", 100000),
        (
            "REPEAT 50000 0 2 WIRE 0 0 1 0 0 0 0 H 100000 END "
            "REPEAT 50000 2 0 WIRE 0 0 1 0 0 0 0 V 100000 END",
            1,
        ),
    ],
)
def test_net_counts(text, count):
    assert find_nets(parse(f"CANVAS 9 9 {text}")).count == count


def test_the_pairs_of_a_pile_are_refused():
    with pytest.raises(LimitError, match="piled-up copies"):
        near_pairs(parse("CANVAS 9 9 REPEAT 100000 0 0 VIA 5 5 2 END"))
