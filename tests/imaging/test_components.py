import numpy as np
import pytest
from scipy import ndimage
from skimage.morphology import skeletonize

from semdsl.imaging.components import label
from semdsl.imaging.skeleton import skeleton


def random_masks(count):
    rng = np.random.default_rng(0)
    for index in range(count):
        field = ndimage.gaussian_filter(rng.random(rng.integers(1, 70, 2)), index % 3)
        mask = field < np.quantile(field, rng.random())
        yield mask.T if index % 2 else mask
    yield from (np.zeros((9, 16), bool), np.ones((9, 16), bool), np.ones((1, 1), bool))


@pytest.mark.parametrize("diagonal", [True, False])
def test_labels_are_scipys(diagonal):
    for mask in random_masks(300):
        expected, count = ndimage.label(mask, np.ones((3, 3)) if diagonal else None)
        labels, found = label(mask, diagonal=diagonal)
        assert found == count
        assert labels.dtype == np.int32
        assert np.array_equal(labels, expected)


def test_any_nonzero_integer_is_set():
    assert label(np.array([[255, 0, 2], [0, 0, 0], [1, 0, 0]], np.uint8))[1] == 3


def test_skeletons_are_scikit_images():
    for mask in random_masks(1500):
        assert np.array_equal(skeleton(mask), skeletonize(mask))
