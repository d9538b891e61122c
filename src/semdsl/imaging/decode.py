"""Image files to samples, as a viewer would show them."""

import io
import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from semdsl.dsl import limits
from semdsl.imaging.depth import to_grey
from semdsl.imaging.micrograph import Grey
from semdsl.imaging.save import PNG_SIGNATURE
from semdsl.imaging.vendors import Tags, jpeg_tags, tiff_tags
from semdsl.runtime.errors import LimitError, SemdslError
from semdsl.runtime.files import STREAM, read_bytes

_SIGNATURES = {
    "PNG": (PNG_SIGNATURE,),
    "JPEG": (b"\xff\xd8\xff",),
    "BMP": (b"BM",),
    "TIFF": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
}
SIGNATURE_BYTES = len(PNG_SIGNATURE)
_ORIENTATION_TAG = 274

#: A block of 8 x 8 takes at least a bit. libjpeg would fill a larger image with grey, in silence.
_JPEG_PIXELS_PER_BYTE = 512

# The decoders log what they then raise. Without a handler, Python would print both.
for _library in "tifffile", "imagecodecs":
    logging.getLogger(_library).addHandler(logging.NullHandler())


def decode(path: Path, page: int) -> tuple[Grey, Tags]:
    """A page of a file, counted from 1. The content decides the format, not the name."""
    with path.open("rb") if path.is_file() and path != STREAM else _buffered(path) as file:
        start = file.read(SIGNATURE_BYTES)
        file.seek(0)
        kind = image_format(start)
        if kind is None:
            raise SemdslError(
                "not a PNG, JPEG, BMP or TIFF image" if start else "the file is empty"
            )
        try:
            with warnings.catch_warnings(action="ignore"):
                return _tiff(file, page) if kind == "TIFF" else _picture(file, kind, page)
        except (SemdslError, MemoryError):
            raise
        except Exception as error:  # Decoders fail on damaged files with errors of every type.
            cause = " ".join(str(error).split()) or type(error).__name__
            raise SemdslError(f"a damaged or truncated {kind} image ({cause})") from None


def image_format(start: bytes) -> str | None:
    """The format of a file that starts with these bytes, if it is one that we read."""
    return next((kind for kind, marks in _SIGNATURES.items() if start.startswith(marks)), None)


def check_size(width: int, height: int) -> None:
    """Refuse an image that is past the limits, from its header alone."""
    if width * height > limits.IMAGE_PIXELS or max(width, height) > limits.CANVAS_SIDE:
        raise LimitError(
            f"an image of {width:,} x {height:,} is over the limit of {limits.IMAGE_PIXELS:,} "
            f"pixels, or {limits.CANVAS_SIDE:,} a side"
        )


def _buffered(path: Path) -> IO[bytes]:
    """Decoders seek, and pipes cannot."""
    return io.BytesIO(read_bytes(path))


def _check_page(page: int, count: int) -> None:
    if page > count:
        raise SemdslError(f"there is no page {page}: the file has {count}")


def _picture(file: IO[bytes], kind: str, page: int) -> tuple[Grey, Tags]:
    from PIL import BmpImagePlugin, Image, JpegImagePlugin, PngImagePlugin

    _check_page(page, 1)
    # `Image.open` would apply Pillow's own size limit, which is a global and lower than ours.
    readers: dict[str, Callable[[IO[bytes]], Image.Image]] = {
        "PNG": PngImagePlugin.PngImageFile,
        "JPEG": JpegImagePlugin.JpegImageFile,
        "BMP": BmpImagePlugin.BmpImageFile,
    }
    image = readers[kind](file)
    check_size(*image.size)
    if kind == "JPEG" and image.width * image.height > _JPEG_PIXELS_PER_BYTE * file.seek(
        0, io.SEEK_END
    ):
        raise ValueError(f"it is too short for {image.width:,} x {image.height:,} pixels")
    if kind == "PNG":
        import imagecodecs

        # libpng keeps all 16 bits of colour images, and refuses image data that ends early.
        file.seek(0)
        samples = imagecodecs.png_decode(file.read())
    else:
        samples = np.array(image if image.mode in ("L", "RGB", "RGBA") else image.convert("RGB"))
    exif = Image.Exif()
    exif.load(image.info.get("exif", b""))
    tags = jpeg_tags(getattr(image, "applist", []), image.height)
    return _upright(to_grey(samples), tags, exif.get(_ORIENTATION_TAG))


def _tiff(file: IO[bytes], number: int) -> tuple[Grey, Tags]:
    from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile

    with TiffFile(file) as tiff:
        if not tiff.pages:
            raise ValueError("it has no pages")
        if number > 1:
            _check_page(number, len(tiff.pages))
        page = tiff.pages[number - 1].aspage()
        check_size(page.imagewidth, page.imagelength)
        if page.imagedepth > 1 or page.samplesperpixel > 4 or page.sampleformat > 3:
            raise SemdslError("volumes, spectra and complex samples are not images we can read")
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(ends) > tiff.filehandle.size:
            raise ValueError("its pixels run past the end of the file")
        samples: NDArray[Any] = page.asarray(squeeze=False)[:, 0]
        samples = np.moveaxis(samples, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
        match page.photometric:
            case PHOTOMETRIC.PALETTE if page.colormap is not None:
                grey = to_grey(page.colormap.T[None])[0][samples[..., 0].astype(np.uint16)]
            case PHOTOMETRIC.RGB:
                grey = to_grey(samples)
            case PHOTOMETRIC.YCBCR if page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG):
                grey = to_grey(samples)  # The JPEG decoder has made it RGB.
            case PHOTOMETRIC.MINISBLACK | PHOTOMETRIC.MINISWHITE | PHOTOMETRIC.YCBCR:
                if page.bitspersample in (2, 4):
                    samples = samples * np.uint8(255 // (2**page.bitspersample - 1))
                grey = to_grey(samples[..., : 2 if page.extrasamples in ((1,), (2,)) else 1])
                grey = 255 - grey if page.photometric == PHOTOMETRIC.MINISWHITE else grey
            case _:
                raise SemdslError("its colours are not grey, RGB or a palette: save it as one")
        tags = tiff_tags(page)
        if tags == Tags():  # Some instruments tag the first page only.
            first = tiff.pages.first
            tags = tiff_tags(first) if first.shape == page.shape else tags
        orientation = page.tags.valueof(_ORIENTATION_TAG, 1)
    return _upright(grey, tags, orientation)


def _upright(grey: Grey, tags: Tags, orientation: int | None) -> tuple[Grey, Tags]:
    """Apply an EXIF orientation, after which the tags no longer place the data bar."""
    if orientation not in range(2, 9):
        return grey, tags
    if orientation in (5, 6, 7, 8):
        grey = grey.T
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return grey[::down, ::across].copy(), Tags(tags.pixel_size)
