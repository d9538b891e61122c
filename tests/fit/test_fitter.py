import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

import semdsl
from semdsl import Via, Wire
from semdsl.augment.families import PAPER_FAMILIES, generate_program
from semdsl.compiler.nets import find_nets
from semdsl.fit.fitter import fit_mask
from semdsl.runtime.errors import UsageError

EIGHT = np.ones((3, 3))


def mask_of(text, size="128 128"):
    return semdsl.render(semdsl.parse(f"CANVAS {size} {text}")) > 0


def roughened(mask, seed=0, amount=0.12):
    """Rounded corners and wandering edges, as etching and imaging leave them."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=mask.shape), 2)
    return ndimage.gaussian_filter(mask * 1.0, 2) + amount * noise / noise.std() / 2 > 0.5


@pytest.mark.parametrize(
    "text",
    [
        "WIRE 0 28 8 0 0 20 12 H 80",
        "WIRE 10 28 8 20 9 20 12 H 50",
        "WIRE 10 60 7 0 0 0 0 H 60 V -16 H 30",
        "WIRE 10 60 8 0 0 0 0 H 60 V 3 H 30",
        "WIRE 10 10 9 12 15 0 0 V 90 H 70 V -50 H -30",
        "WIRE 10 20 8 0 0 0 0 H 100\nWIRE 50 20 6 0 0 0 0 V 70",
        "WIRE 10 40 6 0 0 0 0 H 50\nVIA 60 40 8",
        "WIRE 0 40 10 0 0 0 0 H 128\nVIA 60 40 7",
        "WIRE 0 40 12 0 0 12 18 H 107",
        "WIRE 50 0 9 0 0 12 13 V 60\nVIA 50 60 6",
        "WIRE 0 20 15 0 0 0 0 H 128\nVIA 38 60 3",
        "VIA 35 40 6",
        "VIA 2 60 9",
        "WIRE 5 5 1 0 0 0 0 H 90 V 40\nWIRE 5 7 1 0 0 0 0 H 80",
        "WIRE 0 64 128 0 0 0 0 H 128",
    ],
)
def test_a_drawn_program_comes_back_as_written(text):
    assert str(fit_mask(mask_of(text))) == f"CANVAS 128 128\n{text}\n"


@pytest.mark.parametrize("family", [*PAPER_FAMILIES, "routed"])
def test_generated_programs_come_back_exact_and_no_longer(family):
    sources = [generate_program(family, 77, index) for index in range(20)]
    found = [fit_mask(semdsl.render(source) > 0) for source in sources]
    assert sum(semdsl.score(a, b).dice == 1 for a, b in zip(found, sources, strict=True)) >= 18
    assert sum(p.moves + p.vias for p in found) <= 1.05 * sum(p.moves + p.vias for p in sources)


@pytest.mark.parametrize("seed", range(5))
def test_a_rough_trace_is_one_wire_with_its_bends(seed):
    mask = roughened(mask_of("WIRE 0 40 16 0 0 0 0 H 90 V 60 H 120", "256 160"), seed)
    (wire,) = fit_mask(mask).statements
    assert [move.axis for move in wire.moves] == ["H", "V", "H"]
    assert abs(wire.width - 16) <= 1


@pytest.mark.parametrize("length", [70, 200])
def test_rough_dogbones_are_caps(length):
    mask = roughened(mask_of(f"WIRE 20 40 12 22 20 22 20 H {length}", "256 80"))
    (wire,) = fit_mask(mask).statements
    assert len(wire.moves) == 1
    for cap in (wire.start_cap, wire.end_cap):
        assert abs(cap.width - 20) <= 1
        assert abs(cap.length - 22) <= 3


def test_a_rough_stub_is_kept():
    mask = roughened(mask_of("WIRE 0 40 16 0 0 0 0 H 128 WIRE 60 40 16 0 0 0 0 V 30"))
    assert [wire.moves[0].axis for wire in fit_mask(mask).statements] == ["H", "V"]


def test_a_plane_keeps_its_holes_and_its_thin_wires():
    plane = mask_of("WIRE 0 100 200 0 0 0 0 H 200 WIRE 200 90 8 0 0 0 0 H 50", "256 256")
    plane[40:70, 50:80] = plane[120:135, 30:170] = False
    drawn = semdsl.render(fit_mask(roughened(plane)))
    assert not drawn[46:64, 56:74].any()
    assert not drawn[125:130, 40:160].any()
    assert drawn[90, 200:245].all()
    assert semdsl.score(drawn, plane).dice > 0.98


def test_a_rough_disc_is_a_via_and_a_rough_square_is_not():
    mask = roughened(mask_of("VIA 30 30 14 WIRE 70 80 30 0 0 0 0 H 30"))
    assert [type(shape) for shape in fit_mask(mask).statements] == [Via, Wire]


def test_known_vias_are_written_and_wires_run_under_them():
    mask = roughened(mask_of("WIRE 10 40 16 0 0 0 0 H 100"))
    wire, via = fit_mask(mask, [(60.2, 39.8, 6.1)]).statements
    assert via == Via(60, 40, 6)
    assert wire.moves[0].length > 90


def test_a_known_via_shrinks_to_keep_clear_of_another_net():
    mask = mask_of("WIRE 0 40 10 0 0 0 0 H 128 WIRE 0 53 10 0 0 0 0 H 128")
    program = fit_mask(mask, [(60, 40, 12)])
    assert program.vias == 1
    assert find_nets(program).count == 2


def diagonal(*points):
    image = Image.new("1", (200, 200))
    ImageDraw.Draw(image).line(points, 1, 10, "curve")
    return np.array(image)


def test_a_lone_diagonal_is_not_drawn():
    assert fit_mask(diagonal(20, 20, 180, 180)).statements == ()


def test_a_diagonal_between_two_wires_keeps_them_one_net():
    program = fit_mask(diagonal(0, 20, 40, 20, 150, 130, 200, 130))
    assert find_nets(program).count == 1
    drawn = semdsl.render(program)
    assert drawn[20, 5]
    assert drawn[130, 195]


def test_detail_trades_length_for_residual():
    mask = roughened(
        semdsl.render(generate_program("routed", 3, 0, line_widths=(12, 16))) > 0, amount=0.4
    )
    low, usual, high = (semdsl.score(fit_mask(mask, detail=d), mask) for d in (0.02, 1, 20))
    assert low.moves < usual.moves < high.moves
    assert low.dice < usual.dice < high.dice


@pytest.mark.parametrize("detail", [0, -1, float("nan"), float("inf")])
def test_detail_must_be_positive(detail):
    with pytest.raises(UsageError, match="detail must be a positive number"):
        fit_mask(np.ones((4, 4), bool), detail=detail)


@pytest.mark.parametrize("detail", [1e-200, 1e200])
def test_no_detail_loses_a_net(detail):
    mask = roughened(mask_of("WIRE 10 20 12 0 0 0 0 H 30 WIRE 0 60 12 0 0 0 0 H 90 V 40"))
    assert find_nets(fit_mask(mask, detail=detail)).count == 2


@st.composite
def blots(draw):
    """Masks that are nothing like wiring, from pixel noise to large blobs."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    field = random.normal(size=(draw(st.integers(1, 90)), draw(st.integers(1, 90))))
    blur = st.sampled_from([0, 0.7, 1.5, 3, 6])
    field = ndimage.gaussian_filter(field, (draw(blur), draw(blur)))
    return field > np.quantile(field, draw(st.floats(0.2, 0.8)))


@given(blots(), st.sampled_from([0.2, 1, 5]))
def test_no_net_is_ever_merged_or_split(mask, detail):
    program = fit_mask(mask, detail=detail)
    true, _ = ndimage.label(mask, EIGHT)
    drawn, count = ndimage.label(semdsl.render(program), EIGHT)
    pairs = np.unique(np.stack([true, drawn])[:, (true > 0) & (drawn > 0)], axis=1)
    assert pairs.shape[1] == len(set(pairs[0])) == len(set(pairs[1])) == count
    assert find_nets(program).count == count
    assert semdsl.parse(str(program)) == program
