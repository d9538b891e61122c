"""What `generate` and `implant` share: the options for defects, and the report on a data set."""

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from semdsl.runtime.errors import UsageError

if TYPE_CHECKING:
    from semdsl.augment.dataset import Written
    from semdsl.augment.defects import Placing

KINDS_HELP = "all, or any of bridge, break, necking, spur, scum, missing_via, particle."


def defect_option(*flags: str, **settings: Any) -> Any:
    """An option in the panel for defects."""
    return Option(*flags, rich_help_panel="Defects", **settings)


Seed = Annotated[int, Option(min=0, help="The same seed and options give the same bytes.")]
Workers = Annotated[
    int | None,
    Option("--jobs", "-j", min=1, help="Worker processes.", show_default="one for each core"),
]
PerImage = Annotated[
    int, defect_option("--per-image", min=1, help="Defects in each image that has any.")
]
DefectSize = Annotated[
    str | None,
    defect_option("--defect-size", metavar="LOW:HIGH", help="Along the wire, in line widths."),
]
Critical = Annotated[
    bool, defect_option("--critical", help="Favour the narrowest spaces and wires.")
]


def pair(text: str, flag: str, example: str) -> tuple[float, float]:
    """The value of an option that takes two numbers, or one that stands for both."""
    number = r"\s*(\d{1,9}\.?\d*|\.\d+)\s*"
    if not (
        match := re.fullmatch(rf"{number}(?:[-:,x\N{{MULTIPLICATION SIGN}}]{number})?", text, re.I)
    ):
        raise UsageError(f"{flag} takes one number or two, as in {example}; got {text!r}")
    return float(match[1]), float(match[2] or match[1])


def whole_pair(text: str, flag: str, example: str) -> tuple[int, int]:
    """As `pair`, in whole pixels."""
    first, second = pair(text, flag, example)
    if first % 1 or second % 1:
        raise UsageError(f"{flag} takes whole pixels, as in {example}; got {text!r}")
    return int(first), int(second)


def placing(size: str | None, critical: bool) -> "Placing":
    """The options that size and place defects, gathered."""
    from semdsl.augment.defects import Placing

    return Placing(None if size is None else pair(size, "--defect-size", "0.5:1.5"), critical)


def workers(jobs: int | None) -> int:
    """The value of --jobs. A container may be allowed fewer cores than the machine has."""
    if sys.platform == "linux":
        return jobs or len(os.sched_getaffinity(0))
    return jobs or os.cpu_count() or 1


def report(written: "Written", out: Path) -> None:
    """Say what a run did. Exits with 1 if any sample could not be made."""
    for message in written.failures:
        print(message, file=sys.stderr)
    earlier = f", {written.resumed:,} of them from an earlier run" if written.resumed else ""
    count = written.samples
    print(f"{out}: {count:,} sample{'s' * (count != 1)}{earlier}", file=sys.stderr)
    if written.failures:
        raise typer.Exit(1)
