from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from benchmarks.ic_metal import labelled
from semdsl.augment.families import generate_program
from semdsl.augment.look import PRESETS
from semdsl.augment.sem import expose, layers
from semdsl.compiler.raster import Window, coverage, render
from semdsl.dsl.parser import parse
from semdsl.eval.electrical import net_errors
from semdsl.eval.vias import discs_in, pair_vias
from semdsl.imaging.components import label
from semdsl.imaging.load import load
from semdsl.imaging.micrograph import Micrograph, Reading
from semdsl.imaging.segment import segment
from semdsl.imaging.vias import discs

LINES = "CANVAS 256 256 REPEAT 7 32 0 WIRE 32 0 12 0 0 0 0 V 256 END"


def found_in(pixels, **options):
    whole = Window(0, 0, pixels.shape[1], pixels.shape[0])
    return segment(Micrograph(pixels, whole), Reading(**options))


def found_at(path, **options):
    return segment(load(path), Reading(**options))


def dice(first, second):
    return 2 * np.count_nonzero(first & second) / (first.sum() + second.sum())


def recorded(signal, noise=5):
    noisy = signal + np.random.default_rng(1).normal(0, noise, signal.shape)
    return np.rint(noisy).clip(0, 255).astype(np.uint8)


def cover(text, blur=1, **options):
    return ndimage.gaussian_filter(coverage(parse(text), **options) / 255, blur)


def simulated(text, look="metal"):
    return expose(*layers(parse(text)), look=look)


@pytest.mark.parametrize("look", PRESETS)
@pytest.mark.parametrize("family", ["vertical", "manhattan"])
def test_every_look_keeps_its_nets(look, family):
    exposure = expose(*layers(generate_program(family, 7, 0, line_widths=(16, 22))), look=look)
    mask, truth = found_in(exposure.image, invert=look == "trenches").mask, exposure.mask > 0
    assert dice(mask, truth) > 0.96
    assert not any(net_errors(mask, truth)[:4])


@pytest.mark.parametrize("width", [4, 9, 30, 200])
def test_lines_of_any_width(width):
    side = max(8 * width, 128)
    text = f"CANVAS {side} {side} REPEAT 3 {2 * width} 0 WIRE {width} 0 {width} 0 0 0 0 V 9999 END"
    found = found_in(recorded(60 + 80 * cover(text, max(width / 12, 0.6)), 8))
    assert dice(found.mask, cover(text, 0) > 0.5) > 0.93
    assert label(found.mask)[1] == 3
    assert found.line_width == pytest.approx(width, rel=0.25)
    assert found.levels == pytest.approx((60, 140), abs=8)


@pytest.mark.parametrize("blur", [0.8, 1.5, 2])
def test_edges_lie_at_half_height(blur):
    relief = found_in(recorded(50 + 100 * cover(LINES, blur), 10)).relief.mean(axis=0)
    at = np.flatnonzero(np.diff(relief > 0.5))
    edges = at + (0.5 - relief[at]) / (relief[at + 1] - relief[at])
    assert np.mean(edges[1::2] - edges[::2]) == pytest.approx(12, abs=0.15)


@pytest.mark.parametrize(
    "shade",
    [
        lambda signal, x, y: signal + 60 * x,
        lambda signal, x, y: signal * (1 + 0.4 * y),
        lambda signal, x, y: signal - 35 * (x**2 + y**2),
    ],
    ids=["tilt", "gain", "vignette"],
)
@pytest.mark.parametrize(
    "text",
    [
        LINES,
        "CANVAS 256 256 WIRE 40 60 10 0 0 0 0 H 90",
        "CANVAS 256 256 WIRE 0 60 120 0 0 0 0 H 256 WIRE 0 200 130 0 0 0 0 H 256",
    ],
    ids=["lines", "lone wire", "planes"],
)
def test_shading_beyond_the_contrast(text, shade):
    y, x = np.mgrid[-1:1:256j, -1:1:256j]
    mask = found_in(recorded(shade(100 + 50 * cover(text), x, y), 4)).mask
    assert dice(mask, cover(text, 0) > 0.5) > 0.96


def test_noise_as_strong_as_the_contrast():
    mask = found_in(recorded(100 + 30 * cover(LINES, scale=2), 30)).mask
    assert dice(mask, cover(LINES, 0, scale=2) > 0.5) > 0.93
    assert label(mask)[1] == 7


def test_salt_in_a_grey_scan():
    image = recorded(50 + 60 * cover(LINES))
    image[np.random.default_rng(0).random(image.shape) < 0.01] = 255
    found = found_in(image)
    assert (label(found.mask)[1], len(found.vias)) == (7, 0)


def test_a_deep_image_that_uses_little_of_its_range():
    image = recorded(50 + 100 * cover(LINES))
    assert dice(found_in(image / np.float32(50) + 100).mask, found_in(image).mask) > 0.999


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize(("grain", "tilt"), [(0, 0), (0, 60), (1, 0), (3, 30), ((0, 4), 0)])
def test_a_blank_field_is_empty(grain, tilt, invert):
    noise = ndimage.gaussian_filter(np.random.default_rng(2).normal(size=(256, 256)), grain)
    image = recorded(120 + 10 * noise / noise.std() + tilt * np.linspace(-1, 1, 256), 1)
    found = found_in(image, invert=invert)
    assert not found.mask.any()
    assert not len(found.vias)


@pytest.mark.parametrize("look", ["metal", "delayered", "rims"])
def test_vias_on_wires_in_pairs_and_alone(look):
    text = (
        "CANVAS 200 160 REPEAT 3 0 40 WIRE 20 30 14 0 0 0 0 H 160 END "
        "VIA 30 30 7 VIA 100 70 7 VIA 117 70 7 VIA 60 140 7"
    )
    found = found_in(simulated(text, look).image)
    truth = [(30, 30, 7), (60, 140, 7), (100, 70, 7), (117, 70, 7)]
    assert np.array(sorted(found.vias.tolist())) == pytest.approx(np.array(truth), abs=1.3)
    assert found.mask[discs(found.vias, found.mask.shape)].all()


def test_specks_and_dogbones_are_no_vias():
    text = "CANVAS 256 160 REPEAT 3 0 50 WIRE 20 30 20 28 28 28 28 H 210 END"
    specks = cover("CANVAS 256 160 VIA 100 36 2.5 VIA 150 74 2.5")
    image = recorded(simulated(text, "rims").signal + 60 * specks, 3)
    assert not len(found_in(image).vias)


def test_halos_do_not_short_neighbours():
    text = "CANVAS 200 120 REPEAT 4 0 20 WIRE 10 30 12 0 0 0 0 H 180 END VIA 100 50 6 VIA 100 70 6"
    exposure = simulated(text, replace(PRESETS["delayered"], halo=110))
    found = found_in(exposure.image)
    assert label(found.relief > 0.5)[1] < 4
    assert label(found.mask)[1] == 4


def test_contacts_cut_by_the_frame_count_and_square_pads_do_not():
    contacts = "CANVAS 160 160 REPEAT 5 0 32 REPEAT 6 32 0 VIA 0 16 9 END END"
    found = found_in(recorded(60 + 70 * cover(contacts)))
    assert len(found.vias) == label(found.mask)[1] == 30
    assert found.vias[:, 2] == pytest.approx(9, abs=0.7)
    pads = "CANVAS 160 160 REPEAT 4 40 40 WIRE 10 20 20 0 0 0 0 H 20 END"
    assert not len(found_in(recorded(60 + 70 * cover(pads))).vias)


def test_one_small_via_in_a_wide_field():
    found = found_in(simulated("CANVAS 1024 1024 VIA 300 400 5").image)
    assert found.vias == pytest.approx(np.array([(300, 400, 5)]), abs=0.5)


def test_rims_between_dense_trenches_are_not_the_ground():
    text = (
        "CANVAS 256 256 REPEAT 13 0 17 WIRE 0 8 13 0 0 0 0 H 256 END "
        "REPEAT 2 0 17 WIRE 0 229 13 0 0 0 0 H 90 WIRE 170 229 13 0 0 0 0 H 90 END"
    )
    found = found_in(simulated(text, "trenches").image, invert=True)
    assert label(found.mask)[1] == 17


def test_one_wide_soft_bar_is_no_shading():
    text = "CANVAS 400 400 WIRE 200 0 130 0 0 0 0 V 300"
    mask = found_in(recorded(60 + 60 * cover(text, 16), 3)).mask
    assert dice(mask, cover(text, 0) > 0.5) > 0.97


def test_a_particle_is_foreign_and_the_wires_beneath_it_stay():
    lump = cover("CANVAS 256 256 VIA 104 120 9 VIA 116 129 10 VIA 126 141 7 VIA 112 112 5")
    found = found_in(recorded((60 + 70 * cover(LINES)) * (1 - lump) + 220 * lump, 3))
    assert found.foreign[lump > 0.5].all()
    assert label(found.mask)[1] == 7
    assert not len(found.vias)


def test_a_fibre_on_bare_ground_is_foreign():
    y, x = np.indices((200, 200))
    fibre = (np.abs(np.hypot(x + 20, y + 20) - 150) < 2) & (x > 30) & (y > 30)
    found = found_in(recorded(90 + 70 * ndimage.gaussian_filter(fibre * 1.0, 0.7), 2))
    assert not found.mask.any()
    assert dice(found.foreign, fibre) > 0.8


def test_a_clean_binary_image_is_taken_as_it_is():
    image = render(parse("CANVAS 64 64 REPEAT 9 2 0 WIRE 4.5 4 1 0 0 0 0 V 50 END VIA 44 30 1"))
    found = found_in(image)
    assert np.array_equal(found.mask, image > 0)
    assert found.relief is None
    assert np.array_equal(found_in(image, invert=True).mask, image == 0)
    assert found_in(np.full((9, 9), 255, np.uint8)).mask.all()
    assert not found_in(np.full((9, 9), 140, np.uint8)).mask.any()


@pytest.mark.parametrize("pepper", [0, 0.01])
def test_salt_and_pepper_are_removed(pepper):
    clean = render(generate_program("manhattan", 3, 0))
    draw = np.random.default_rng(0).random(clean.shape)
    image = np.where(draw < 0.01, 255, np.where(draw > 1 - pepper, 0, clean)).astype(np.uint8)
    assert dice(found_in(image).mask, clean > 0) > 0.999


def test_salt_leaves_thin_lines_and_bridges_no_gap():
    clean = np.zeros((64, 64), np.uint8)
    clean[10:20] = clean[21:30] = clean[40, 5:60] = 255
    image = clean.copy()
    image[50:60:4, 4:60:8] = image[20, 10] = image[20, 30:32] = image[41, 20] = 255
    assert np.array_equal(found_in(image).mask, clean > 0)


def test_a_threshold_is_exact():
    image = np.random.default_rng(0).integers(95, 106, (40, 40), np.uint8)
    assert np.array_equal(found_in(image, threshold=100).mask, image > 100)
    assert np.array_equal(found_in(image, threshold=100, invert=True).mask, image <= 100)


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (2, 2), (3, 3), (7, 90), (60, 50)])
def test_odd_images_give_a_mask(shape):
    rng, (y, x) = np.random.default_rng(0), np.indices(shape)
    noise = rng.integers(0, 256, shape)
    for image in (noise, x // 3 % 2 * 150 + noise // 30, (x + y) % 256, noise // 128 * 255):
        found = found_in(image.astype(np.uint8))
        assert found.mask.shape == shape
        assert np.isfinite(found.vias).all()


def test_labelled_metal(data):
    pairs = np.zeros(3)
    for _, image, truth, vias in labelled(data):
        found = found_at(image)
        errors = net_errors(found.mask, truth)
        assert dice(found.mask, truth) > 0.93
        assert errors.shorts == errors.opens == 0
        if vias is not None:
            pairs += pair_vias(found.vias, discs_in(vias), truth.shape)
    assert 2 * pairs[0] / pairs[1:].sum() > 0.97


@pytest.mark.parametrize(("name", "invert"), [("Ctest1", True), ("Ctest2", False)])
def test_each_real_contact_is_one_via(data, name, invert):
    found = found_at(data / "resist" / f"{name}.tif", invert=invert)
    assert len(found.vias) == label(found.mask)[1] > 300


def test_real_rings_particles_and_a_fibre(data):
    fibre, rings, lump = (found_at(data / "miic" / f"abnormal_{k}.png") for k in range(3))
    assert not fibre.mask.any()
    assert rings.vias[:, :2] == pytest.approx(np.array([(17.5, 12.5), (17.5, 19.5)]), abs=1)
    assert rings.foreign[62, 111]
    assert lump.foreign[10, 35]
    assert label(lump.mask)[1] == 8
