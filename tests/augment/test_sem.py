import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from semdsl import parse, render
from semdsl.augment.families import FAMILIES, generate_program
from semdsl.augment.look import PRESETS, Look
from semdsl.augment.sem import expose, layers, simulate
from semdsl.augment.sem_filters import blur
from semdsl.runtime.errors import LimitError, UsageError

ROUTED = generate_program("routed", 3, 0, line_widths=(8, 12))
GREY = Look(ground=60, wire=160, via=220)


def shot(text, look, seed=0):
    return expose(*layers(parse(text)), look=look, seed=seed)


def crossings(profile, level):
    before = np.flatnonzero(np.diff(profile > level))
    return before + 0.5 + (level - profile[before]) / np.diff(profile)[before]


def nets(mask):
    return ndimage.label(mask, np.ones((3, 3)))[1]


@pytest.mark.parametrize("sigma", [0.6, 1, 2.4, 2.6, 9, 70])
def test_blur_agrees_with_scipy(sigma):
    image = render(ROUTED)[:200, :131].astype(np.float32)
    expected = ndimage.gaussian_filter(image, sigma, mode="nearest")
    assert np.abs(blur(image, sigma) - expected).max() < 0.005 * 255


def test_a_look_without_effects_gives_the_coverage_and_the_render():
    program = parse("CANVAS 64 48 WIRE 0 10 7 0 0 0 0 H 64 WIRE 30.2 20 5.5 0 0 0 0 V 28")
    wires, vias = layers(program)
    exposure = expose(wires, vias, look=Look())
    assert np.array_equal(exposure.image, wires)
    assert np.array_equal(exposure.mask, render(program))


@pytest.mark.parametrize("name", PRESETS)
def test_half_height_edges_lie_where_the_program_says(name):
    # Shadows and trails change the ground beside a line, and with it the height to halve.
    look = replace(PRESETS[name], roughness=0, shading=0, grain=0, shadow=0, charging=0)
    # A sharp rim bends the profile within a pixel, too much to interpolate: sample it finer.
    zoom = 3 if look.glow else 1
    for width in np.arange(8, 14.05, 0.1):
        line = layers(parse(f"CANVAS 48 8 WIRE 24.3 0 {width:.1f} 0 0 0 0 V 8"), scale=zoom)
        profile = expose(*line, look=look.zoomed(zoom)).signal[4]
        edges = crossings(profile, (look.ground + look.wire) / 2) / zoom
        assert edges == pytest.approx([24.3 - width / 2, 24.3 + width / 2], abs=0.06)


def test_rough_noisy_lines_keep_their_mean_width():
    for seed, width in enumerate(np.arange(8, 14.05, 0.3)):
        text = f"CANVAS 128 256 REPEAT 4 30.25 0 WIRE 18 0 {width:.1f} 0 0 0 0 V 256 END"
        profile = simulate(parse(text), "metal", seed).mean(axis=0)
        edges = crossings(profile, 100)
        assert np.mean(edges[1::2] - edges[::2]) == pytest.approx(width, abs=0.06)


@pytest.mark.parametrize("upright", [False, True])
@pytest.mark.parametrize(("sigma", "length"), [(0.2, 6), (0.8, 20)])
def test_roughness_has_the_set_sigma_and_correlation_length(sigma, length, upright):
    wires, _ = layers(parse("CANVAS 2048 480 REPEAT 16 0 30 WIRE 0 15 12.4 0 0 0 0 H 2048 END"))
    look = Look(roughness=sigma, correlation=length)
    cover = expose(wires.T if upright else wires, look=look).image / 255
    halves = (cover.T if upright else cover).reshape(32, 15, -1).sum(axis=1) - 6.2
    assert abs(halves.mean()) < 0.01
    assert halves.std() == pytest.approx(sigma, rel=0.05)
    likeness = np.mean(halves[:, length:] * halves[:, :-length]) / halves.var()
    assert likeness == pytest.approx(1 / math.e, abs=0.06)
    # The two edges of a line are independent.
    assert (halves[::2] + halves[1::2]).std() == pytest.approx(sigma * math.sqrt(2), rel=0.07)


@pytest.mark.parametrize("offset", [0, 0.3, 0.45, 0.5, 0.7])
def test_corners_become_arcs_wherever_they_fall_in_a_pixel(offset):
    start = 20 + offset
    exposure = shot(f"CANVAS 99 99 WIRE {start} {start} 20 0 0 0 0 H 50 V 50", Look(rounding=6))
    # Five outer corners are cut and one inner corner is filled.
    lost = 4 * (1 - math.pi / 4) * 36
    assert exposure.sample.conductor.sum() == pytest.approx(2000 - lost, abs=3)


@pytest.mark.parametrize("rounding", [0, 3])
@pytest.mark.parametrize(("wire", "axis"), [("10 30 8 0 0 0 0 H", 1), ("30 10 8 0 0 0 0 V", 0)])
def test_line_ends_pull_back(wire, axis, rounding):
    image = shot(f"CANVAS 60 60 WIRE {wire} 40.2", Look(pull_back=2.5, rounding=rounding)).image
    assert crossings(image.max(axis=1 - axis) / 255, 0.5) == pytest.approx([12.5, 47.7], abs=0.1)
    assert image.max(axis=axis).sum() == 8 * 255


def test_ends_on_a_via_or_at_the_frame_stay():
    text = "CANVAS 60 20 WIRE 0 10 8 0 0 0 0 H 40 VIA 42 10 3"
    assert shot(text, Look(pull_back=5)).mask[10, :44].all()


@pytest.mark.parametrize("family", FAMILIES)
def test_manufacture_keeps_nets_apart_and_whole(family):
    look = Look(rounding=8, pull_back=2, roughness=0.3)
    for index in range(25):
        program = generate_program(family, 5, index)
        assert nets(expose(*layers(program), look=look, seed=index).mask) == nets(render(program))


def test_the_label_is_the_shape_that_the_image_shows():
    exposure = expose(*layers(ROUTED), look=Look(rounding=5, pull_back=2, roughness=1))
    assert np.mean((exposure.image > 127) != (exposure.mask > 0)) < 1e-4
    assert np.mean(exposure.mask != render(ROUTED)) > 0.01
    assert exposure.via_mask.any()
    assert not (exposure.via_mask & ~exposure.mask).any()


def test_noise_has_the_set_size_and_streaks_and_the_twin_has_none():
    look = replace(GREY, detector_noise=4, shot_noise=0.48, streak_x=0.4, streak_y=-0.2)
    exposure = shot("CANVAS 400 400 WIRE 300 0 200 0 0 0 0 V 400", look)
    assert set(np.unique(exposure.clean)) == {60, 160}
    noise = exposure.image - exposure.signal
    ground, wire = noise[:, :200], noise[:, 200:]
    assert (ground.std(), wire.std()) == pytest.approx((4, 8), rel=0.02)
    assert np.mean(wire[:, 1:] * wire[:, :-1]) / 64 == pytest.approx(0.4, abs=0.03)
    assert np.mean(wire[1:] * wire[:-1]) / 64 == pytest.approx(-0.2, abs=0.03)


def test_jitter_shifts_whole_scan_lines():
    image = shot("CANVAS 40 2000 WIRE 20 0 10 0 0 0 0 V 2000", Look(jitter=0.5)).image / 255
    assert image[:, :20].sum(axis=1).std() == pytest.approx(0.5, rel=0.06)
    assert image.sum(axis=1) == pytest.approx(10, abs=0.01)


def test_rims_lie_on_the_bright_side_at_the_set_height():
    text = "CANVAS 80 8 WIRE 40 0 40 0 0 0 0 V 8"
    bright = shot(text, replace(GREY, blur=0.5, glow=50, glow_width=4)).signal[4]
    dark = shot(text, Look(ground=160, wire=60, blur=0.5, glow=50, glow_width=4)).signal[4]
    assert (bright[:40].argmax(), dark[:40].argmax()) == (21, 18)
    assert (bright.max(), dark.max()) == pytest.approx((210, 210), abs=2)


def test_bloom_moves_what_is_seen_and_a_skirt_does_not():
    text = "CANVAS 120 8 WIRE 60 0 60 0 0 0 0 V 8"
    bloomed = shot(text, replace(GREY, blur=1.5, bloom=0.7))
    assert crossings(bloomed.signal[4], 110) == pytest.approx([29.3, 90.7], abs=0.1)
    assert np.array_equal(bloomed.mask, render(parse(text)))
    skirted = shot(text, replace(GREY, blur=1, skirt=40)).signal[4]
    assert crossings(skirted, 110) == pytest.approx([30, 90], abs=0.02)
    assert skirted[24] > 65


def test_vias_are_discs_or_rings_with_a_halo():
    text = "CANVAS 64 64 VIA 32 32 10"
    disc = shot(text, replace(GREY, halo=60, halo_width=4)).image[32]
    ring = shot(text, replace(GREY, via=120, ring=80, ring_width=1.5)).image[32]
    assert disc[32] == 220
    assert disc[43] > disc[47] > disc[60] == 60
    assert ring[32] == 120
    assert ring[41] > 190


def test_charging_trails_the_scan_and_shadows_fall_between_lines():
    text = "CANVAS 200 8 WIRE 80 0 20 0 0 0 0 V 8 WIRE 108 0 20 0 0 0 0 V 8"
    trail = shot(text, replace(GREY, charging=-30)).image[4]
    assert trail[122] < trail[160] < trail[66] == 60
    shadow = shot(text, replace(GREY, shadow=30)).image[4]
    assert shadow[94] < shadow[66] == shadow[121] < shadow[10] == 60


def test_shading_and_grain_have_the_set_sigma():
    shaded = shot("CANVAS 600 600", replace(GREY, shading=5, shading_length=20)).signal
    grainy = shot("CANVAS 200 200 WIRE 0 100 200 0 0 0 0 H 200", replace(GREY, grain=7)).signal
    assert (shaded.mean(), shaded.std()) == pytest.approx((60, 5), rel=0.08)
    assert (grainy.mean(), grainy.std()) == pytest.approx((160, 7), rel=0.08)


def test_the_seed_decides_the_image_and_a_particle_changes_only_its_place():
    wires, vias = layers(ROUTED)
    particles = np.zeros_like(wires)
    particles[100:110, 100:110] = 255
    plain, dirty = expose(wires, vias, seed=(1, 2)), expose(wires, vias, particles, seed=(1, 2))
    rows, columns = np.nonzero(plain.image != dirty.image)
    assert 95 < min(rows.min(), columns.min()) < max(rows.max(), columns.max()) < 115
    assert np.array_equal(plain.mask, dirty.mask)
    assert np.mean(plain.image != simulate(ROUTED, seed=(1, 3))) > 0.9


@pytest.mark.parametrize("name", PRESETS)
@pytest.mark.parametrize("size", ["1 1", "1 9", "9 2"])
def test_the_smallest_canvases(name, size):
    program = parse(f"CANVAS {size} VIA 1 1 2 WIRE 0 0 2 0 0 0 0 H 3")
    assert simulate(program, name).shape == (program.height, program.width)


def test_scale_and_window():
    image = simulate(ROUTED, GREY, scale=2, window=(10, 20, 100, 50))
    expected = render(ROUTED, scale=2, window=(10, 20, 100, 50))
    assert (image[expected == 255] >= 110).all()
    assert (image[expected == 0] == 60).all()


def test_refusals():
    with pytest.raises(LimitError, match="--window"):
        simulate(parse("CANVAS 30000 30000"))
    with pytest.raises(UsageError, match="2-D uint8 array, not 2-D float64"):
        expose(np.zeros((4, 4)))
    with pytest.raises(UsageError, match="one size"):
        expose(np.zeros((4, 4), np.uint8), np.zeros((4, 5), np.uint8))
