import io
import struct
import sys
import zlib
from decimal import Decimal

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from semdsl.imaging.load import load
from semdsl.imaging.micrograph import Reading
from semdsl.imaging.save import encode_png
from semdsl.runtime.errors import LimitError, SemdslError, UsageError

GREY = np.random.default_rng(0).integers(0, 256, (40, 48), np.uint8)
WIDE = GREY.astype(np.uint16)
RGB = np.dstack([GREY] * 3)
WIRES = np.tile(np.arange(48) % 16 < 8, (40, 1))
RAMP = np.tile(np.arange(256, dtype=np.uint16), (3, 1))

TWINS = {
    "16 bits, scaled": WIDE * 257,
    "16 bits, shifted": WIDE << 8,
    "16 bits, big-endian": (WIDE * 257).astype(">u2"),
    "12 bits, scaled": np.rint(GREY * (4095 / 255)).astype(np.uint16),
    "12 bits, shifted": WIDE << 4,
    "8 bits in 32": GREY.astype(np.int32),
    "floats to 1": GREY / 255,
    "floats to 255": GREY.astype(np.float32),
    "RGB": RGB,
    "RGB, 16 bits": RGB.astype(np.uint16) * 257,
    "RGBA": np.dstack([RGB, np.full_like(GREY, 255)]),
}


@pytest.mark.parametrize("twin", TWINS)
def test_twins_of_an_8_bit_image_give_its_very_pixels(twin, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", TWINS[twin])
    for source in TWINS[twin], tmp_path / "a.tif":
        frame = load(source).frame
        assert frame.dtype == np.uint8
        assert frame.flags.carray
        assert np.array_equal(frame, GREY)


@pytest.mark.parametrize(
    ("levels", "twin"), [((10000, 50000), (39, 195)), ((800, 3200), (50, 200))]
)
def test_deep_images_give_the_program_of_their_twin(levels, twin, tmp_path):
    from semdsl import reconstruct

    Image.fromarray(np.array(levels, np.uint16)[WIRES * 1]).save(tmp_path / "deep.png")
    eight_bit = np.array(twin, np.uint8)[WIRES * 1]
    assert np.abs(load(tmp_path / "deep.png").frame - eight_bit.astype(float)).max() < 0.5
    program = reconstruct(tmp_path / "deep.png").program
    assert program == reconstruct(eight_bit).program
    assert program.statements


def test_fractions_of_a_grey_level_are_kept():
    deep = np.random.default_rng(0).integers(30000, 30200, (20, 20), np.uint16)
    assert np.allclose(load(deep).frame, deep / 257)


@pytest.mark.parametrize("mask", [WIRES, WIRES.astype(np.uint8), WIRES * 1.0, WIRES * 1])
def test_masks_are_black_and_white(mask):
    assert np.array_equal(load(mask).frame, WIRES * 255)


@pytest.mark.parametrize("samples", [GREY - 100.0, GREY * 1e-9, GREY * 1e6, GREY / 50])
def test_other_units_are_stretched(samples):
    assert np.allclose(load(samples).frame, GREY, atol=0.01)


def test_an_8_bit_array_is_not_copied():
    assert load(GREY).frame is GREY


@pytest.mark.parametrize("suffix", [".png", ".bmp", ".tif"])
@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA"])
def test_pillows_files(mode, suffix, tmp_path):
    image = Image.fromarray(WIRES if mode == "1" else GREY).convert(mode)
    if mode == "P":
        image.putpalette(RAMP[:, ::-1].T.astype(np.uint8).tobytes())
    image.save(tmp_path / f"a{suffix}")
    assert np.array_equal(load(tmp_path / f"a{suffix}").frame, image.convert("L"))
    assert np.array_equal(load(image).frame, image.convert("L"))


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (255 - GREY, {"photometric": "palette", "colormap": RAMP[:, ::-1] * 257}),
        (255 - GREY, {"photometric": "palette", "colormap": RAMP[:, ::-1]}),
        (255 - GREY, {"photometric": "miniswhite"}),
        (65535 - WIDE * 257, {"photometric": "miniswhite"}),
        (WIDE << 4, {"bitspersample": 12}),
        (np.stack([GREY] * 3), {"photometric": "rgb", "planarconfig": "separate"}),
        (GREY, {"compression": "lzw", "tile": (16, 16)}),
        (GREY, {"bigtiff": True, "byteorder": ">"}),
    ],
)
def test_tiffs_are_read_as_displayed(stored, options, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    assert np.array_equal(load(tmp_path / "a.tif").frame, GREY)


def test_16_bit_colour_png_keeps_its_low_bits(tmp_path):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(RGB.astype(np.uint16) << 4))
    assert np.array_equal(load(tmp_path / "a.png").frame, GREY)


def test_colour_becomes_luma():
    colour = np.dstack([GREY, GREY[::-1], GREY[:, ::-1]])
    assert (
        np.abs(load(colour).frame - np.array(Image.fromarray(colour).convert("L"), int)).max() < 2
    )


def test_transparency():
    alpha = WIRES * np.uint8(255)
    assert np.array_equal(load(np.dstack([RGB, alpha])).frame, GREY * WIRES)
    assert np.array_equal(load(np.dstack([RGB * 0, alpha])).frame, 255 - alpha)
    assert np.array_equal(load(np.dstack([RGB, alpha * 0])).frame, GREY)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(orientation, suffix, tmp_path):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(GREY).save(tmp_path / f"a{suffix}", exif=exif)
    with (tmp_path / f"a{suffix}").open("rb") as file, Image.open(io.BytesIO(file.read())) as image:
        shown = np.array(ImageOps.exif_transpose(image))
    assert np.array_equal(load(tmp_path / f"a{suffix}").frame, shown)


def test_pages(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([GREY, 255 - GREY]))
    assert np.array_equal(load(tmp_path / "a.tif").frame, GREY)
    assert np.array_equal(load(tmp_path / "a.tif", Reading(page=2)).frame, 255 - GREY)
    with pytest.raises(SemdslError, match=r"a\.tif: there is no page 3: the file has 2"):
        load(tmp_path / "a.tif", Reading(page=3))


def test_content_decides_the_format(tmp_path, monkeypatch):
    (tmp_path / "a.tif").write_bytes(encode_png(GREY))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(encode_png(GREY))))
    assert np.array_equal(load(tmp_path / "a.tif").frame, GREY)
    assert np.array_equal(load("-").frame, GREY)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp"])
def test_pillows_own_size_limit_does_not_apply(suffix, tmp_path, monkeypatch):
    Image.fromarray(GREY).save(tmp_path / f"a{suffix}")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert load(tmp_path / f"a{suffix}").frame.shape == GREY.shape


def tagged(path, code, kind, value):
    tifffile.imwrite(path, GREY, extratags=[(code, kind, len(value), value)])
    return load(path)


@pytest.mark.parametrize(
    ("lines", "size"),
    [
        (["AP_IMAGE_PIXEL_SIZE", "Image Pixel Size = 900.9 pm"], "0.9009"),
        (["AP_PIXEL_SIZE", "Pixel Size = 3.0 nm", "AP_WIDTH", "Width = 1.2 µm"], "25"),
        (["AP_PIXEL_SIZE", "Pixel Size = 3.0 nm"], "64"),
        (["AP_IMAGE_PIXEL_SIZE", "Image Pixel Size = 0.0 nm"], None),
        (["AP_IMAGE_PIXEL_SIZE", "Image Pixel Size = unknown"], None),
    ],
)
def test_zeiss_tags(lines, size, tmp_path):
    text = "\r\n".join(["0", *lines]).encode("cp1252")
    assert tagged(tmp_path / "a.tif", 34118, "B", text).pixel_size == (size and Decimal(size))


@pytest.mark.parametrize(("width", "rows"), [(48, 32), (96, 40)])
def test_fei_tags_place_the_bar_unless_the_image_was_cropped(width, rows, tmp_path):
    text = f"[Scan]\r\nPixelWidth=2.5e-009\r\n[Image]\r\nResolutionX={width}\r\nResolutionY=32\r\n"
    image = tagged(tmp_path / "a.tif", 34682, "s", text)
    assert (image.pixel_size, image.crop) == (Decimal("2.5"), (0, 0, 48, rows))


def test_hitachi_tags(tmp_path):
    text = "SampleName=\r\nPixelSize=0.827009\r\n\0".encode("utf-16-le")
    assert tagged(tmp_path / "a.tif", 40092, "B", text).pixel_size == Decimal("0.827009")


def test_phenom_tags(tmp_path):
    xml = b'<FeiImage><databarHeight>8</databarHeight><pixelWidth unit="um">0.125</pixelWidth>'
    segment = b"\xff\xe7" + struct.pack(">H", len(xml) + 2) + xml
    Image.fromarray(GREY).save(tmp_path / "a.jpg", extra=segment)
    image = load(tmp_path / "a.jpg")
    assert (image.pixel_size, image.crop) == (125, (0, 0, 48, 32))


@pytest.mark.parametrize(
    ("name", "size", "rows"),
    [
        ("resist/Test01.tif", "0.827009", 896),
        ("resist/Ctest1.tif", "0.9009", 676),
        ("resist/Ctest2.tif", "0.9009", 699),
        ("vendor/FEI-Helios-Ebeam-16bits.tif", "3372.4", 442),
        ("vendor/ZEISS_SEM_multipage.tif", "12.33", 1536),
        ("vendor/test_tiff_Zeiss_SEM_512pix.tif", "11.6504", 350),
        ("bars/upright.jpg", "117.657", 2048),
        ("bars/rotated.jpg", "15.9673", 2048),
    ],
)
def test_instrument_files(data, name, size, rows):
    image = load(data / name)
    assert (image.pixel_size, image.crop.height) == (Decimal(size), rows)
    assert load(image.frame).crop.height == rows, "from the pixels alone"


def test_options_override():
    reading = Reading(crop=(2, 3, 10, 20), pixel_size=0.1)
    for source in GREY, load(GREY):
        image = load(source, reading)
        assert np.array_equal(image.grey, GREY[3:23, 2:12])
        assert image.pixel_size == Decimal("0.1")
    with pytest.raises(SemdslError, match="must lie inside the 48 x 40 image"):
        load(GREY, Reading(crop=(0, 0, 48, 41)))


@pytest.mark.parametrize(
    "options",
    [
        {"crop": (-1, 0, 5, 5)},
        {"crop": (0, 0, 0, 5)},
        {"crop": (0, 0, 5.5, 5)},
        {"pixel_size": 0},
        {"pixel_size": float("nan")},
        {"pixel_size": float("inf")},
        {"threshold": 256},
        {"threshold": float("nan")},
        {"page": 0},
    ],
)
def test_options_out_of_range(options):
    with pytest.raises(UsageError, match=next(iter(options)).replace("_", " ")):
        Reading(**options)


def encoded(pixels, kind):
    file = io.BytesIO()
    if kind == "TIFF":
        tifffile.imwrite(file, pixels)
    else:
        Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def png_claiming(width, height):
    png = encode_png(GREY)
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


def tiff_claiming(width, height):
    file = io.BytesIO(encoded(GREY, "TIFF"))
    with tifffile.TiffFile(file) as tiff:
        tiff.pages[0].tags["ImageWidth"].overwrite(width)
        tiff.pages[0].tags["ImageLength"].overwrite(height)
    return file.getvalue()


def jpeg_claiming(width, height):
    jpeg = encoded(GREY, "JPEG")
    start = jpeg.index(b"\xff\xc0") + 5
    return jpeg[:start] + struct.pack(">HH", height, width) + jpeg[start + 4 :]


BAD_FILES = {
    "JPEG with too few rows": (jpeg_claiming(30000, 30000), "too short for 30,000 x 30,000"),
    "text": (b"CANVAS 8 8\n", "not a PNG, JPEG, BMP or TIFF image"),
    "empty": (b"", "the file is empty"),
    "one pixel": (encode_png(GREY[:1, :1]), "1 x 1 is too small"),
    "NaN": (encoded(np.where(WIRES, np.nan, 1.0), "TIFF"), "960 of its values are NaN"),
    "huge PNG": (png_claiming(60000, 60000), "60,000 x 60,000 is over the limit"),
    "huge TIFF": (tiff_claiming(60000, 60000), "60,000 x 60,000 is over the limit"),
    "PNG with too few rows": (png_claiming(48, 400), "damaged or truncated PNG"),
    "TIFF with too few rows": (tiff_claiming(48, 400), "damaged or truncated TIFF"),
    **{
        f"{kind} cut to {size}": (encoded(GREY, kind)[:size], f"damaged or truncated {kind}")
        for kind in ("PNG", "JPEG", "BMP", "TIFF")
        for size in (10, 700)
    },
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_gets_one_line(case, tmp_path, capfd):
    content, cause = BAD_FILES[case]
    (tmp_path / "bad.png").write_bytes(content)
    with pytest.raises(LimitError if "huge" in case else SemdslError, match=cause) as raised:
        load(tmp_path / "bad.png")
    assert str(raised.value).startswith(f"{tmp_path / 'bad.png'}: ")
    assert "\n" not in str(raised.value)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "array", [np.zeros(9), np.zeros((9, 9, 9)), np.zeros((0, 9)), GREY * 1j, GREY + np.inf, None]
)
def test_a_bad_array(array):
    with pytest.raises(SemdslError, match=r"^<array>: "):
        load(array)
