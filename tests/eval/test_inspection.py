from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pytest
from scipy import ndimage

from benchmarks.inspect_defects import KINDS, WAFER_DEFECTS, cases, counts_against, simulated
from semdsl import parse, render
from semdsl.augment.look import Look
from semdsl.augment.sem import simulate
from semdsl.compiler.edits import Scale
from semdsl.eval.inspection import inspect
from semdsl.imaging.micrograph import Reading
from semdsl.runtime.errors import LimitError, SemdslError, UsageError

LAYOUT = """CANVAS 256 256
WIRE 20 30 12 0 0 0 0 H 200 V 60  WIRE 20 60 12 0 0 0 0 H 170  WIRE 40 100 12 0 0 0 0 V 120
WIRE 70 100 12 0 0 0 0 V 90 H 150  WIRE 110 130 12 0 0 0 0 H 110  WIRE 80 225 12 0 0 0 0 H 100
VIA 150 60 5  VIA 40 150 5  VIA 160 130 5  VIA 140 160 7
"""
PROGRAM = parse(LAYOUT)


def listed(inspection):
    return [(found.kind, found.is_defect) for found in inspection.findings]


def holds(found, x, y):
    left, top, width, height = found.box
    return left <= x < left + width and top <= y < top + height


@pytest.mark.parametrize("by_image", [False, True])
@pytest.mark.parametrize("look", [None, "metal", "trenches"])
def test_implanted_defects_are_found_and_near_misses_pass(look, by_image):
    for kind in KINDS:
        for seed, case in islice(cases(partial(simulated, look, by_image), kind, 7), 2):
            assert not counts_against(kind, case), (kind, seed)


@pytest.mark.parametrize("by_image", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "kind", "is_defect", "place"),
    [
        ("VIA 140", "WIRE 90 30 8 0 0 0 0 V 30 VIA 140", "bridge", True, (90, 45)),
        ("V 120", "V 70 WIRE 40 180 12 0 0 0 0 V 40", "break", True, (40, 175)),
        ("VIA 140", "WIRE 90 30 8 0 0 0 0 V 17 VIA 140", "extra", False, (90, 43)),
        ("VIA 140", "WIRE 220 230 12 0 0 0 0 H 16 VIA 140", "extra", True, (228, 230)),
        ("H 100", "H 90", "missing", False, (176, 225)),
        ("H 100", "H 50", "missing", True, (160, 225)),
        ("VIA 140 160 7", "", "missing_via", True, (140, 160)),
        ("VIA 40 150 5", "", "missing_via", True, (40, 150)),
    ],
)
def test_each_kind_is_named_and_boxed(old, new, kind, is_defect, place, by_image):
    image = simulate(parse(LAYOUT.replace(old, new)), "metal", 1)
    inspection = inspect(image, simulate(PROGRAM, "metal", 2) if by_image else PROGRAM)
    assert listed(inspection) == [(kind, is_defect)]
    assert holds(inspection.findings[0], *place)


@pytest.mark.parametrize(("height", "kind"), [(260, "particle"), (35, "spot"), (-35, "spot")])
def test_grey_spots_in_the_scan_and_not_in_the_reference(height, kind):
    y, x = np.indices((256, 256))
    spot = height * np.exp(-((x - 150) ** 2 + (y - 95) ** 2) / 40)
    image = (simulate(PROGRAM, "metal", 1) + spot).clip(0, 255).astype(np.uint8)
    good = simulate(PROGRAM, "metal", 2)
    (found,) = inspect(image, good, Reading(crop=(8, 12, 240, 240))).findings
    assert (found.kind, found.is_defect) == (kind, True)
    assert holds(found, 150, 95)
    assert kind == "particle" or not inspect(good, image).findings


def test_strict_and_tolerance():
    image = render(parse(LAYOUT + "WIRE 90 30 8 0 0 0 0 V 12"))
    assert listed(inspect(image, PROGRAM)) == [("extra", False)]
    assert listed(inspect(image, PROGRAM, strict=True)) == [("extra", True)]
    assert listed(inspect(image, PROGRAM, tolerance=7)) == []
    with pytest.raises(UsageError, match="positive number of pixels"):
        inspect(image, PROGRAM, tolerance=float("nan"))


@pytest.mark.parametrize(("angle", "shift"), [(0, (30.5, -22)), (4, (-9, 6.3)), (-1.3, (0, 0))])
def test_a_shifted_turned_biased_and_dimmer_scan_is_clean(angle, shift):
    look = Look(ground=30, wire=90, via=120, rounding=5, roughness=0.4, blur=1.3, detector_noise=7)
    made = simulate(parse(LAYOUT.replace(" 12 ", " 15 ")), look, 1)
    turned = ndimage.rotate(made, -angle, reshape=False, order=1, mode="reflect")
    image = ndimage.shift(turned, shift[::-1], order=1, cval=30)
    for reference in PROGRAM, simulate(PROGRAM, "metal", 2):
        inspection = inspect(image, reference)
        assert inspection.defects == ()
        assert inspection.alignment.angle == pytest.approx(angle, abs=0.15)
        assert inspection.alignment.shift == pytest.approx(shift, abs=0.7)
        assert inspection.bias == pytest.approx(1.5, abs=0.4)


def test_a_grating_is_not_shifted_to_hide_a_defect():
    lines = "CANVAS 256 256 REPEAT 17 16 0 WIRE 4 -9 8 0 0 0 0 V 300 END"
    image = simulate(parse(lines + " WIRE 20 100 8 0 0 0 0 H 16"), "metal", 1)
    inspection = inspect(image, parse(lines))
    assert listed(inspection) == [("bridge", True)]
    assert inspection.alignment.shift == pytest.approx((0, 0), abs=1)


def test_a_nearly_regular_array_is_shifted_by_whole_pitches():
    def array(x, y):
        places = [(i, j) for i in range(-3, 16) for j in range(-3, 16) if (i, j) not in lacking]
        vias = " ".join(f"VIA {x + 20 * i} {y + 20 * j} 5" for i, j in places)
        return parse("CANVAS 256 256 " + vias)

    lacking = (4, 5), (8, 7)
    inspection = inspect(render(array(31, -8)), array(9, 9))
    assert inspection.alignment.shift == pytest.approx((22, -17), abs=0.3)
    assert inspection.findings == ()


def test_a_scan_is_found_in_a_larger_layout_of_another_scale():
    image = simulate(PROGRAM, "metal", 1)[70:240, 20:200]
    fine = replace(Scale(4)(PROGRAM), scale=1)
    inspection = inspect(image, fine, Reading(pixel_size=4))
    assert inspection.alignment.shift == pytest.approx((-20, -70), abs=0.4)
    assert inspection.findings == ()


def test_a_blank_lacks_everything():
    blank = np.random.default_rng(0).normal(50, 5, (256, 256)).astype(np.uint8)
    assert [found.kind for found in inspect(blank, PROGRAM).defects].count("missing") == 6
    assert len(inspect(simulate(PROGRAM), blank).defects) >= 7
    assert inspect(blank, blank[::-1]).findings == ()


def test_what_cannot_be_compared_is_refused():
    other = parse("CANVAS 256 256 REPEAT 30 9 0 REPEAT 30 0 9 VIA 0 0 3 END END")
    with pytest.raises(SemdslError, match="does not match"):
        inspect(render(PROGRAM), other)
    with pytest.raises(LimitError, match="crop it"):
        inspect(render(PROGRAM), parse("CANVAS 900000 900000"))
    with pytest.raises(SemdslError, match="too little in common"):
        inspect(np.zeros((4, 4), np.uint8), PROGRAM)


@pytest.mark.parametrize("invert", [True, False])
@pytest.mark.parametrize(("case", "places"), WAFER_DEFECTS.items())
def test_real_wafers(data, case, places, invert):
    files = [data / "wafer" / f"{case}_{side}.tif" for side in ("inspected", "reference")]
    defects = inspect(*files, Reading(invert=invert)).defects
    assert len(defects) == len(places)
    assert all(any(holds(found, *place) for found in defects) for place in places)
