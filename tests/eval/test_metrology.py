import json

import numpy as np
import pytest
from scipy import ndimage

from benchmarks.measure import analytic, grating
from semdsl import parse, render
from semdsl.augment.look import Look
from semdsl.augment.sem import simulate
from semdsl.eval.metrology import measure
from semdsl.fit.pipeline import fit_image
from semdsl.imaging.micrograph import Reading
from semdsl.runtime.errors import UsageError

PLAIN = Look(ground=50, wire=150, via=230, blur=1, detector_noise=3)


def means(measurement):
    return {name: statistic.mean for name, statistic in measurement.summary.items()}


@pytest.mark.parametrize("width", [8, 9.3, 11.7, 14])
@pytest.mark.parametrize(("blur", "noise", "tilt"), [(0.7, 4, 0), (1.5, 15, 0), (1.2, 10, 3)])
def test_width_space_and_pitch_of_lines_drawn_by_formula(width, blur, noise, tilt):
    found = means(measure(analytic(width, 5, blur, noise, tilt)))
    assert found["width"] == pytest.approx(width, abs=0.1)
    assert found["space"] == pytest.approx(24 - width, abs=0.1)
    assert found["pitch"] == pytest.approx(24, abs=0.02)


@pytest.mark.parametrize("width", [8.2, 10.5, 13.9])
def test_subpixel_reconstruction_agrees(width):
    image = simulate(grating(width, 256), "metal", 3)
    wires = fit_image(image, subpixel=True).program.statements
    assert np.mean([float(wire.width) for wire in wires]) == pytest.approx(width, abs=0.1)


def test_shading_and_polarity_change_nothing():
    image = analytic(10.4, 1, 1.2, 5) + np.linspace(-30, 30, 512)
    dark = (255 - image).round().astype(np.uint8)
    widths = measure(dark, Reading(invert=True)).values("width")
    assert widths == pytest.approx(10.4, abs=0.15)


def test_roughness_of_known_waves():
    y, x = np.indices((400, 240))
    wave = 0.7 * np.cos(2 * np.pi * y / 80)
    away = x % 30 - 14.5
    for left, lwr in (wave, 0), (-wave, 3 * 2 * 0.7 / 2**0.5):
        lines = np.tanh(away + 6 - left) - np.tanh(away - 6 - wave)
        measurement = measure(np.rint(50 + 60 * lines).astype(np.uint8))
        assert means(measurement)["ler"] == pytest.approx(3 * 0.7 / 2**0.5, rel=0.05)
        assert means(measurement)["lwr"] == pytest.approx(lwr, abs=0.15)
        assert measurement.roughness_length == pytest.approx(384, abs=8)


def test_an_empty_track_is_no_pitch_and_caps_are_no_width():
    lines = [f"WIRE {x} 20 8 20 16 0 0 V 160" for x in (30, 54, 78, 126, 150)]
    found = means(measure(render(parse("CANVAS 200 200 " + " ".join(lines)))))
    assert (found["width"], found["space"], found["pitch"]) == pytest.approx((8, 16, 24))


def test_tip_gaps_and_vias_in_the_whole_images_pixels():
    program = parse(
        """CANVAS 256 200
        WIRE -9 50 12 0 0 0 0 H 109  WIRE 113.4 50 12 0 0 0 0 H 200
        WIRE -9 90 12 0 0 0 0 H 109  WIRE 140 90 12 0 0 0 0 H 200  WIRE 120 70 12 0 0 0 0 V 40
        WIRE -9 135 20 0 0 0 0 H 300  VIA 70.3 135 6.4  VIA 150 170.5 8.2"""
    )
    measurement = measure(simulate(program, PLAIN), Reading(crop=(20, 10, 230, 185)))
    gaps, vias = measurement.tip_gaps, measurement.vias
    assert [*gaps["x"], *gaps["y"], *gaps["gap"]] == pytest.approx([106.7, 50, 13.4], abs=0.3)
    found = sorted(zip(vias["x"], vias["y"], vias["diameter"], strict=True))
    assert np.array(found) == pytest.approx(
        np.array([(70.3, 135, 12.8), (150, 170.5, 16.4)]), abs=0.3
    )


@pytest.mark.parametrize("as_image", [False, True])
def test_placement_errors(as_image):
    def layout(width, middle, end, radius):
        lanes = [20, 50, 90, middle, 170, 195, 230]
        wires = " ".join(f"WIRE {x} 30 {width} 0 0 0 0 V {end}" for x in lanes)
        return parse(f"CANVAS 256 256 {wires} WIRE 20 12 {width} 0 0 0 0 H 210 VIA 60 232 {radius}")

    design = layout(10, 130, 180, 7)
    made = simulate(layout(11, 131.5, 178, 7.6), PLAIN, 1)
    image = ndimage.shift(made, (3, -5), order=0, mode="nearest")
    measurement = measure(image, reference=simulate(design, PLAIN, 2) if as_image else design)
    found = means(measurement)
    assert measurement.alignment.shift == pytest.approx((-5, 3), abs=0.35)
    assert found["epe"] == pytest.approx(0.5, abs=0.05)
    assert found["epe_tip"] == pytest.approx(-0.9, abs=0.15)
    assert found["via_epe"] == pytest.approx(0.6, abs=0.15)
    worst = np.nanargmax(measurement.wires["epe_worst"])
    assert measurement.wires["x"][worst] == pytest.approx(126.5, abs=1)
    assert measurement.wires["epe_worst"][worst] == pytest.approx(2, abs=0.35)


@pytest.mark.parametrize("shape", [(2, 2), (3, 40), (64, 64)])
def test_a_blank_image_has_no_measures(shape):
    noise = np.random.default_rng(0).normal(90, 5, shape).astype(np.uint8)
    record = measure(noise, reference=parse("CANVAS 64 64")).as_dict()
    assert (record["summary"], record["wires"]) == ({}, [])
    json.dumps(record, allow_nan=False)


def test_a_wrong_sampling():
    with pytest.raises(UsageError, match="the sampling is a whole number"):
        measure(np.zeros((8, 8)), sampling=0)


def test_real_resist_pitch(data):
    record = measure(data / "resist" / "Test01.tif").as_dict()
    assert record["summary"]["pitch_nm"]["mean"] == pytest.approx(25.5, rel=0.01)
