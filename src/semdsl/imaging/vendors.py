"""What instruments write in their files about the pixel size and the data bar."""

import math
import re
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from tifffile import TiffPage, TiffTags

_NANOMETRES = {"pm": 1e-3, "nm": 1.0, "µm": 1e3, "μm": 1e3, "um": 1e3, "mm": 1e6, "m": 1e9}

#: Zeiss states "Pixel Size" for an image this wide, whatever the width of the one it stores.
_ZEISS_NOMINAL_WIDTH = 1024


class Tags(NamedTuple):
    """Each is None where the file does not say."""

    pixel_size: float | None = None  #: nanometres
    scan_rows: int | None = None  #: the rows above the data bar


def tiff_tags(page: "TiffPage") -> Tags:
    """The tags of a Zeiss, FEI (Thermo Fisher) or Hitachi TIFF. Damaged ones count as absent."""
    for vendor in _zeiss, _fei, _hitachi:
        try:
            found = vendor(page.tags, page.imagewidth, page.imagelength)
        except (KeyError, IndexError, TypeError, ValueError):
            continue
        if found.pixel_size is None or 0 < found.pixel_size < math.inf:
            return found
    return Tags()


def jpeg_tags(segments: list[tuple[str, bytes]], height: int) -> Tags:
    """The tags of a Phenom JPEG, given its application segments."""
    text = b"".join(body for _, body in segments if b"<FeiImage" in body).decode(errors="replace")
    size = re.search(r'<pixelWidth unit="(\w+)">(\d+\.?\d*(?:[eE][+-]?\d{1,2})?)<', text)
    bar = re.search(r"<databarHeight>(\d{1,6})<", text)
    return Tags(
        (float(size[2]) * _NANOMETRES.get(size[1], 0) or None) if size else None,
        height - int(bar[1]) if bar and int(bar[1]) < height else None,
    )


def _zeiss(tags: "TiffTags", width: int, height: int) -> Tags:
    entries = tags["CZ_SEM"].value
    if "ap_image_pixel_size" in entries:
        return Tags(_length(entries["ap_image_pixel_size"]))
    if "ap_width" in entries:
        return Tags(_length(entries["ap_width"]) / width)
    return Tags(_length(entries["ap_pixel_size"]) * _ZEISS_NOMINAL_WIDTH / width)


def _length(entry: tuple[Any, ...]) -> float:
    _, value, unit = entry
    return float(value) * _NANOMETRES[unit]


def _fei(tags: "TiffTags", width: int, height: int) -> Tags:
    sections = (tags.get("FEI_HELIOS") or tags["FEI_SFEG"]).value
    metres = sections.get("Scan", sections.get("EScan", {})).get("PixelWidth")
    image = sections.get("Image", {})
    rows = image.get("ResolutionY") or height - sections["PrivateFei"]["DatabarHeight"]
    # An editor that crops the image may keep the tags, and then they no longer place the bar.
    fits = image.get("ResolutionX", width) == width and 0 < int(rows) <= height
    return Tags(float(metres) * _NANOMETRES["m"] if metres else None, int(rows) if fits else None)


def _hitachi(tags: "TiffTags", width: int, height: int) -> Tags:
    value = tags["XPComment"].value
    text = value if isinstance(value, str) else bytes(value).decode("utf-16-le")
    return Tags(float(re.findall(r"(?m)^PixelSize=([\d.eE+-]+)", text)[0]))
