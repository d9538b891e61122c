import io

import numpy as np
import pytest
from PIL import Image

from semdsl.imaging.save import encode_png, save_image
from semdsl.runtime.errors import SemdslError, UsageError

NOISE = np.random.default_rng(0).integers(0, 256, (37, 53, 4), np.uint8)
STRIPES = np.tile(np.arange(53) % 8 < 4, (37, 1))


@pytest.mark.parametrize(
    "pixels",
    [NOISE[..., 0], NOISE[..., 0].T, NOISE[..., :2], NOISE[..., :3], NOISE, NOISE[:1, :1, 0]],
)
def test_png_round_trip(pixels):
    Image.open(io.BytesIO(encode_png(pixels))).verify()
    assert np.array_equal(Image.open(io.BytesIO(encode_png(pixels))), pixels)


@pytest.mark.parametrize(("name", "kind"), [("a.png", "PNG"), ("a.TIF", "TIFF"), ("a.bmp", "BMP")])
def test_the_name_picks_the_format(tmp_path, name, kind):
    save_image(tmp_path / name, STRIPES)
    with Image.open(tmp_path / name) as image:
        assert image.format == kind
        assert np.array_equal(image, STRIPES * 255)


def test_refusals_leave_no_file(tmp_path):
    with pytest.raises(UsageError, match=r"a\.gds: an image's name must end in"):
        save_image(tmp_path / "a.gds", STRIPES)
    with pytest.raises(UsageError, match="float64"):
        save_image(tmp_path / "a.png", STRIPES * 0.5)
    (tmp_path / "folder.png").mkdir()
    with pytest.raises(SemdslError, match=r"folder\.png: cannot write"):
        save_image(tmp_path / "folder.png", STRIPES)
    assert [path.name for path in tmp_path.iterdir()] == ["folder.png"]
