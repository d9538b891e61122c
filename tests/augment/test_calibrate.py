from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy import ndimage

from benchmarks.ic_metal import labelled
from benchmarks.look import appearance
from semdsl import parse, reconstruct, render
from semdsl.augment.calibrate import calibrate, fit_look
from semdsl.augment.families import generate_program
from semdsl.augment.look import PRESETS, Look
from semdsl.augment.sem import simulate
from semdsl.augment.sem_signal import Sample, signal
from semdsl.imaging.load import load
from semdsl.imaging.micrograph import Reading
from semdsl.runtime.errors import SemdslError, UsageError

PROGRAMS = [generate_program("routed", 1, k, (320, 320), line_widths=(11, 14)) for k in (0, 2, 4)]
LINES = parse("CANVAS 256 256 REPEAT 7 32 0 WIRE 30 0 14 0 0 0 0 V 256 END")


def images_of(look):
    return [simulate(program, look, 50 + k) for k, program in enumerate(PROGRAMS)]


def assert_near(found, true, **tolerances):
    for name, tolerance in tolerances.items():
        assert getattr(found, name) == pytest.approx(getattr(true, name), abs=tolerance), str(found)


def test_every_effect_is_recovered_when_programs_are_known():
    true = replace(PRESETS["rims"], pull_back=0, roughness=0.3, jitter=0.2, streak_x=0.3)
    found = fit_look(zip(images_of(true), PROGRAMS, strict=True))
    # On lines of one width, levels trade against wide effects. The images must still agree.
    assert_near(found, true, ground=1, wire=4, via=6, glow=5, ring=10, shadow=8, charging=2)
    unseen = Sample(render(LINES) / np.float32(255))
    assert np.abs(signal(unseen, found) - signal(unseen, true)).mean() < 1
    assert_near(found, true, blur=0.1, glow_width=0.3, rounding=0.6, roughness=0.05, jitter=0.04)
    assert_near(found, true, correlation=3, shading=0.8, grain=0.6, halo=5)
    assert_near(found, true, detector_noise=0.15, shot_noise=0.03, streak_x=0.04, streak_y=0.04)


def test_a_look_is_recovered_through_reconstructions():
    true = PRESETS["metal"]
    found = calibrate(images_of(true))
    assert_near(found, true, ground=2, wire=2, via=8, blur=0.15, rounding=1, roughness=0.1)
    assert_near(found, true, detector_noise=0.25, shot_noise=0.05, glow=3, charging=2)
    assert 11 <= found.line_width <= 15


def test_dark_turned_lines_made_without_the_simulator():
    rows, columns = np.mgrid[:300, :300]
    lines = np.abs((columns + 0.03 * rows) % 40 - 20) < 8
    image = ndimage.gaussian_filter(np.where(lines, 60.0, 170.0), 2)
    image += np.random.default_rng(0).normal(0, 8, image.shape)
    found = calibrate(image.round().astype(np.uint8), Reading(invert=True))
    true = Look(ground=170, wire=60, via=60, blur=2, detector_noise=8, line_width=16)
    assert_near(found, true, ground=3, wire=3, via=3, blur=0.2, detector_noise=0.3, line_width=1)
    assert_near(found, true, streak_x=0.04, streak_y=0.04, shot_noise=0.05)


def test_a_plain_render_gives_a_look_that_draws_it_again():
    found = calibrate(render(LINES))
    assert np.abs(simulate(LINES, found).astype(int) - render(LINES)).max() <= 2
    assert all(np.isfinite(value) for value in asdict(found).values())


def test_a_look_from_two_real_tiles_matches_the_third(data):
    *others, tile = (each for each in labelled(data) if each.name.startswith("tile"))
    look = calibrate([other.image for other in others])
    found = reconstruct(tile.image, subpixel=True)
    real = appearance(found.micrograph.grey, tile)
    images = [simulate(found.program, look, seed) for seed in range(8)]
    simulated = np.mean([appearance(image, tile) for image in images], axis=0)
    assert simulated[:2] == pytest.approx(real[:2], abs=5)
    assert simulated[2] == pytest.approx(real.via, abs=10)  # The real tiles' vias differ by 13.
    assert simulated[4:] == pytest.approx(real[4:], rel=0.2)


def test_refusals():
    with pytest.raises(UsageError, match="at least one image"):
        calibrate([])
    with pytest.raises(UsageError, match="does not fit a canvas of 256 x 256"):
        fit_look([(np.zeros((9, 9), np.uint8), LINES)])
    scans = [load(render(LINES), Reading(pixel_size=size)) for size in (1, 2.4)]
    with pytest.raises(SemdslError, match="a look holds for one magnification"):
        calibrate(scans)
