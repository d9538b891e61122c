"""The design-rule options, for every command that checks or obeys rules."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from semdsl.runtime.errors import UsageError

if TYPE_CHECKING:
    from semdsl.compiler.rules import Rules

_PANEL = "Design rules (each is off unless given; 8 is in pixels, 140nm needs SCALE)"


def _rule(flag: str, metavar: str, text: str) -> Any:
    return Option(flag, metavar=metavar, help=text, rich_help_panel=_PANEL)


RuleFile = Annotated[Path | None, _rule("--rules", "FILE", "Rules in TOML. Flags override it.")]
Units = Annotated[str, _rule("--units", "px|nm|um", "The unit of bare numbers in these flags.")]
MinWidth = Annotated[str | None, _rule("--min-width", "LENGTH", "The narrowest metal.")]
MinSpace = Annotated[str | None, _rule("--min-space", "LENGTH", "The narrowest gap or notch.")]
MinArea = Annotated[str | None, _rule("--min-area", "AREA", "The smallest net.")]
MinViaRadius = Annotated[str | None, _rule("--min-via-radius", "LENGTH", "The smallest via.")]
MinViaSpace = Annotated[
    str | None, _rule("--min-via-space", "LENGTH", "The least distance from rim to rim.")
]
MinViaEnclosure = Annotated[
    str | None, _rule("--min-via-enclosure", "LENGTH", "The least wire all round a via.")
]
Grid = Annotated[
    str | None, _rule("--grid", "LENGTH", "Corners and via centres lie on multiples of this.")
]
MinDensity = Annotated[
    str | None, _rule("--min-density", "FRACTION", "The least share of metal, from 0 to 1.")
]
MaxDensity = Annotated[
    str | None, _rule("--max-density", "FRACTION", "The greatest share of metal, from 0 to 1.")
]
DensityWindow = Annotated[
    str | None,
    _rule("--density-window", "LENGTH", "Take density in squares of this side, not the canvas."),
]


def gather_rules(file: Path | None, units: str = "px", **flags: str | None) -> "Rules":
    """The rules of a file, overridden by flags named as the fields of `Rules`."""
    from semdsl.compiler.rules import Rules, read_rules

    given = Rules(units=units, **flags)
    rules = given if file is None else read_rules(file) | given
    if rules.density_window and rules.min_density is None and rules.max_density is None:
        raise UsageError("density-window needs min-density or max-density")
    return rules
