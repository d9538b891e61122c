import numpy as np
import pytest
from scipy import ndimage

from semdsl.augment.defects import DEFECTS, NEAR_MISSES, NoRoomError, Placing, defect_mask
from semdsl.augment.implant import Host, implant
from semdsl.imaging.micrograph import Reading

CHANGE = {"bridge": -1, "break": 1, "near_bridge": 0, "near_break": 0}


def nets(mask):
    return ndimage.label(mask, np.ones((3, 3)))[1]


def stripes(angle=0.0, side=200):
    y, x = np.indices((side, side)) + 0.5
    return (y * np.cos(angle) + x * np.sin(angle)) % 32 < 16


def scan(mask, ground=60, wire=160, sigmas=(4, 9)):
    """Made without the simulator: blur, and noise that is stronger on the wires."""
    soft = ndimage.gaussian_filter(mask * 1.0, 1.2)
    noise = np.random.default_rng(0).standard_normal(mask.shape) * np.where(mask, *sigmas[::-1])
    return np.rint(ground + (wire - ground) * soft + noise).astype(np.uint8)


def outside(made):
    untouched = np.ones(made.image.shape, bool)
    for x, y, width, height in (defect.box for defect in made.defects):
        untouched[y : y + height, x : x + width] = False
    return untouched


@pytest.mark.parametrize("angle", [0, 0.6])
@pytest.mark.parametrize("kind", CHANGE)
def test_the_image_itself_shows_the_change_of_nets(kind, angle):
    image = scan(stripes(angle))
    host = Host(image)

    def seen(grey):
        return nets(ndimage.gaussian_filter(grey * 1.0, 0.7) > 110)

    for seed in range(5):
        made = host.implant(kind, seed=seed)
        assert nets(made.mask) - nets(host.pattern.mask) == CHANGE[kind]
        assert seen(made.image) - seen(image) == CHANGE[kind]


@pytest.mark.parametrize("kind", sorted({*DEFECTS, *NEAR_MISSES} - {"missing_via"}))
def test_nothing_outside_the_box_changes(kind):
    image = scan(stripes())
    original = image.copy()
    made = implant(image, [kind, kind], seed=3)
    assert (image == original).all()
    assert (made.image == image)[outside(made)].all()
    assert (made.image != image).any()
    assert outside(made).mean() > 0.75


@pytest.mark.parametrize(("ground", "wire"), [(60, 160), (170, 70)])
@pytest.mark.parametrize("kind", ["bridge", "break"])
def test_a_defect_has_the_images_own_levels_and_noise(kind, ground, wire):
    host = Host(scan(stripes(), ground, wire), Reading(invert=wire < ground))
    values = []
    for seed in range(8):
        made = host.implant(kind, seed=seed, placing=Placing((1.5, 1.5)))
        label = defect_mask(made.defects, made.image.shape)
        values += made.image[ndimage.distance_transform_edt(label) > 4].tolist()
    level, sigma = (wire, 9) if kind == "bridge" else (ground, 4)
    assert np.mean(values) == pytest.approx(level, abs=2)
    assert np.std(values) == pytest.approx(sigma, rel=0.15)


def test_a_binary_scan_stays_binary_and_changes_at_its_label_only():
    image = stripes(0.8, 64) * np.uint8(255)
    for kind in "bridge", "break", "scum", "particle":
        made = implant(image, kind)
        assert set(np.unique(made.image)) == {0, 255}
        assert ((made.image != image) == (defect_mask(made.defects, image.shape) > 0)).all()


def test_boxes_count_from_the_frame_not_the_crop():
    image = scan(stripes())
    made = implant(image, reading=Reading(crop=(90, 70, 100, 120)))
    x, y, width, height = made.defects[0].box
    assert 90 <= x < x + width <= 190
    assert 70 <= y < y + height <= 190
    assert (made.image == image)[outside(made)].all()


def test_a_blank_image_has_no_room():
    with pytest.raises(NoRoomError, match="<array>: the pattern has no room"):
        implant(np.zeros((64, 64), np.uint8), "all")


def test_real_images_take_every_kind(data):
    host = Host(data / "ic-metal/images/tile_c.png")
    for kind in DEFECTS + NEAR_MISSES:
        made = host.implant(kind)
        assert (made.image == host.micrograph.frame)[outside(made)].all()
    made = host.implant("missing_via")
    via = defect_mask(made.defects, made.image.shape) > 0
    assert made.image[via].mean() < 0.6 * host.micrograph.frame[via].mean()
