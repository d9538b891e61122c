"""Writing 8-bit images."""

import io
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semdsl.runtime.errors import UsageError
from semdsl.runtime.files import STREAM, write

#: What Pillow calls each format that we write besides PNG, and how it should write it.
_PILLOW_FORMATS: dict[str, dict[str, Any]] = {
    ".bmp": {"format": "BMP"},
    ".jpeg": {"format": "JPEG", "quality": 95},
    ".jpg": {"format": "JPEG", "quality": 95},
    ".tif": {"format": "TIFF", "compression": "tiff_adobe_deflate"},
    ".tiff": {"format": "TIFF", "compression": "tiff_adobe_deflate"},
}
SUFFIXES = frozenset({".png", *_PILLOW_FORMATS})

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # By the number of channels.
_FILTER_UP = 2

#: With fewer runs than this for each byte once filtered, an image is a mask or a drawing, which
#: zlib-ng's quickest mode packs well. Noise needs libdeflate's Huffman codes.
_FLAT_SHARE = 0.08


def encode_png(pixels: NDArray[Any]) -> bytes:
    """A PNG of a boolean mask, or of 8-bit grey, RGB or RGBA pixels."""
    import imagecodecs

    pixels = _eight_bit(pixels)
    height, width = pixels.shape[:2]
    rows = pixels.reshape(height, -1)
    # One fixed filter: trying all five on each row is most of what other encoders spend.
    filtered = np.empty((height, rows.shape[1] + 1), np.uint8)
    filtered[:, 0] = _FILTER_UP
    filtered[0, 1:] = rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    data = filtered.reshape(-1)
    flat = np.count_nonzero(data[1:] != data[:-1]) < _FLAT_SHARE * len(data)
    deflate = imagecodecs.zlibng_encode if flat else imagecodecs.deflate_encode
    header = struct.pack(">IIBB3x", width, height, 8, _COLOUR_TYPES[rows.shape[1] // width])
    parts = [PNG_SIGNATURE]
    for kind, body in (b"IHDR", header), (b"IDAT", deflate(data, level=1)), (b"IEND", b""):
        checksum = zlib.crc32(body, zlib.crc32(kind))
        parts += struct.pack(">I", len(body)), kind, body, struct.pack(">I", checksum)
    return b"".join(parts)


def image_suffix(path: Path) -> str:
    """The format that `save_image` would write: PNG for `-` and for names with no ending."""
    suffix = ".png" if path == STREAM else path.suffix.lower() or ".png"
    if suffix not in SUFFIXES:
        raise UsageError(f"{path}: an image's name must end in {', '.join(sorted(SUFFIXES))}")
    return suffix


def save_image(path: Path | str, pixels: NDArray[Any]) -> None:
    """Write an image, whole or not at all, in the format that its name ends in."""
    path = Path(path)
    suffix = image_suffix(path)
    if suffix == ".png":
        write(path, encode_png(pixels))
        return
    from PIL import Image

    encoded = io.BytesIO()
    Image.fromarray(_eight_bit(pixels)).save(encoded, **_PILLOW_FORMATS[suffix])
    write(path, encoded.getvalue())


def _eight_bit(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    if pixels.dtype == bool:
        return pixels.astype(np.uint8) * np.uint8(255)
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if pixels.dtype != np.uint8 or pixels.ndim not in (2, 3) or channels not in _COLOUR_TYPES:
        raise UsageError(f"cannot save {pixels.dtype} pixels of shape {pixels.shape} as an image")
    return pixels
