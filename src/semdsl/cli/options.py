"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from semdsl.runtime.errors import UsageError

if TYPE_CHECKING:
    from semdsl.imaging.micrograph import Reading

_READING = "Reading images"

Programs = Annotated[list[Path], Argument(help="Programs, folders of them, or - for stdin.")]
Images = Annotated[list[Path], Argument(help="Images, folders of them, or - for stdin.")]
Out = Annotated[
    Path, Option("--out", "-o", help="A file for one input, a folder for several, - for stdout.")
]
Json = Annotated[bool, Option("--json", help="Print the results as JSON.")]
Jobs = Annotated[int, Option("--jobs", "-j", min=1, help="Worker processes.")]

Invert = Annotated[
    bool, Option("--invert", help="Dark is conductor: trenches, holes.", rich_help_panel=_READING)
]
Crop = Annotated[
    str | None,
    Option(
        "--crop",
        metavar="X,Y,W,H",
        help="The part to read. By default, all but the data bar.",
        rich_help_panel=_READING,
    ),
]
PixelSize = Annotated[
    float | None,
    Option(
        "--pixel-size",
        metavar="NM",
        help="Nanometres per pixel. By default, from the instrument's tags.",
        rich_help_panel=_READING,
    ),
]
Threshold = Annotated[
    float | None,
    Option(
        "--threshold",
        metavar="GREY",
        help="Binarize at this grey level (0-255) instead of segmenting automatically.",
        rich_help_panel=_READING,
    ),
]
Page = Annotated[
    int, Option("--page", min=1, help="The page of a multi-page file.", rich_help_panel=_READING)
]


def rectangle(text: str | None, flag: str) -> tuple[int, int, int, int] | None:
    """The value of an X,Y,W,H option."""
    if text is None:
        return None
    try:
        x, y, width, height = map(int, text.replace(",", " ").split())
    except ValueError:
        raise UsageError(
            f"{flag} takes four whole numbers, X,Y,WIDTH,HEIGHT, as in 0,0,512,442; got {text!r}"
        ) from None
    return x, y, width, height


def reading(
    invert: bool, crop: str | None, pixel_size: float | None, threshold: float | None, page: int
) -> "Reading":
    """The reading options, gathered."""
    from semdsl.imaging.micrograph import Reading

    return Reading(invert, rectangle(crop, "--crop"), pixel_size, threshold, page)
