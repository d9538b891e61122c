"""A look: how one microscope shows one kind of sample. Presets, and the TOML file that keeps it."""

import difflib
import tomllib
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from semdsl.runtime.errors import SemdslError, UsageError
from semdsl.runtime.files import display_name, read_bytes

#: Of the file format. It goes up when a setting changes its meaning.
VERSION = 1
#: A look is some thirty lines. Anything this long is another kind of file.
FILE_BYTES = 2**16
#: Lengths in pixels stay below this, which is far beyond any blur or corner.
LONGEST = 1000
#: Levels may pass 255: a saturated via is brighter than white before the detector clips it.
BRIGHTEST = 2000


def _setting(default: float, low: float, high: float, unit: str, meaning: str) -> Any:
    return field(default=default, metadata={"range": (low, high), "unit": unit, "help": meaning})


@dataclass(frozen=True)
class Look:
    """The settings of the simulation. Every effect is off by default: only the levels are set."""

    ground: float = _setting(0, -255, BRIGHTEST, "grey", "bare ground")
    wire: float = _setting(255, -255, BRIGHTEST, "grey", "the middle of a wide wire")
    via: float = _setting(255, -255, BRIGHTEST, "grey", "the middle of a wide via")
    particle: float = _setting(230, -255, BRIGHTEST, "grey", "foreign matter")
    line_width: float = _setting(0, 0, LONGEST, "px", "typical of the sample; 0 if not known")

    rounding: float = _setting(0, 0, LONGEST, "px", "radius of corners")
    pull_back: float = _setting(0, 0, LONGEST, "px", "how far line ends retreat")
    roughness: float = _setting(0, 0, 50, "px", "sigma of an edge's position")
    correlation: float = _setting(12, 2, LONGEST, "px", "length over which roughness falls to 1/e")

    blur: float = _setting(0, 0, LONGEST, "px", "sigma of the beam")
    bloom: float = _setting(0, -100, 100, "px", "how far outside its true place an edge is seen")
    skirt: float = _setting(0, 0, 255, "grey", "part of an edge's step that is spread wider")
    skirt_width: float = _setting(6, 0.5, LONGEST, "px", "sigma of that spread")
    glow: float = _setting(0, -255, 1000, "grey", "height of the rim on an edge's bright side")
    glow_width: float = _setting(2, 0.5, LONGEST, "px", "how far in that rim reaches")
    via_inset: float = _setting(0, 0, LONGEST, "px", "how far inside its edge a via's level starts")
    via_blur: float = _setting(0, 0, LONGEST, "px", "sigma of the blur of vias; 0 for the beam's")
    via_spread: float = _setting(0, 0, 1, "ratio", "sigma of contrast from via to via")
    ring: float = _setting(0, -255, 1000, "grey", "height of a via's rim above its middle")
    ring_width: float = _setting(2, 0.5, LONGEST, "px", "how far in that rim reaches")
    halo: float = _setting(0, -1000, 1000, "grey", "light scattered around vias")
    halo_width: float = _setting(8, 0.5, LONGEST, "px", "sigma of that halo")
    shadow: float = _setting(0, -255, 255, "grey", "darkening of ground enclosed by pattern")
    shadow_width: float = _setting(8, 0.5, LONGEST, "px", "sigma of that shadow")
    charging: float = _setting(0, -255, 255, "grey", "trail that pattern leaves along the scan")
    charging_length: float = _setting(40, 1, LONGEST, "px", "length of that trail")
    shading: float = _setting(0, 0, 255, "grey", "sigma of slow changes in brightness")
    shading_length: float = _setting(150, 2, 100 * LONGEST, "px", "length of those changes")
    grain: float = _setting(0, 0, 255, "grey", "sigma of the texture of wires")
    grain_length: float = _setting(4, 2, LONGEST, "px", "length of that texture")

    jitter: float = _setting(0, 0, 50, "scan px", "sigma of each scan line's sideways shift")
    detector_noise: float = _setting(0, 0, 255, "grey", "sigma on the darker of ground and wire")
    shot_noise: float = _setting(0, 0, 255, "variance", "gained per grey level above that")
    streak_x: float = _setting(0, -0.95, 0.95, "ratio", "noise shared with the next pixel")
    streak_y: float = _setting(0, -0.95, 0.95, "ratio", "noise shared with the next scan line")

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            value = getattr(self, name)
            number = isinstance(value, Real) and not isinstance(value, bool)
            if not (number and low <= value <= high):
                raise UsageError(f"{name} must be a number from {low} to {high}, not {value!r}")
            object.__setattr__(self, name, float(value))

    def zoomed(self, factor: float) -> "Look":
        """The same sample with `factor` times as many pixels across each feature."""
        lengths = [setting.name for setting in fields(self) if setting.metadata["unit"] == "px"]
        return self.clipped(**{name: getattr(self, name) * factor for name in lengths})

    def clipped(self, **settings: float) -> "Look":
        """This look with some settings changed, each held to its range."""
        held = {
            name: min(max(value, RANGES[name][0]), RANGES[name][1])
            for name, value in settings.items()
        }
        return replace(self, **held)

    def to_toml(self) -> str:
        """The text of a look file, with each setting explained."""
        lines = [f"version = {VERSION}", ""]
        for setting in fields(self):
            entry = f"{setting.name} = {getattr(self, setting.name)!r}"
            lines.append(f"{entry:<25} # {setting.metadata['unit']}: {setting.metadata['help']}")
        return "\n".join(lines) + "\n"


RANGES: dict[str, tuple[float, float]] = {
    setting.name: setting.metadata["range"] for setting in fields(Look)
}

LookSource: TypeAlias = Look | str | PathLike[str]

# fmt: off
#: Kinds of image, for lines some 6 to 20 px wide.
PRESETS = {
    # Bright metal on a dark dielectric, and brighter vias.
    "metal": Look(
        ground=50, wire=150, via=220, rounding=3, roughness=0.3, blur=1, via_spread=0.08,
        shading=3, grain=2, jitter=0.1, detector_noise=5, shot_noise=0.3,
    ),
    # A delayered chip in backscatter: dim soft tracks, and saturated vias with a halo.
    "delayered": Look(
        ground=40, wire=100, via=280, rounding=6, pull_back=0.5, roughness=0.25, correlation=25,
        blur=1.5, via_blur=2, via_spread=0.15, halo=50, halo_width=5, shading=3, grain=2,
        detector_noise=5, shot_noise=0.3, streak_x=0.2,
    ),
    # Etched metal in secondary electrons: bright rims, ring vias, shadows between lines.
    "rims": Look(
        ground=80, wire=140, via=120, rounding=3, pull_back=0.5, roughness=0.2, blur=0.7,
        glow=50, glow_width=1.5, ring=80, ring_width=1.5, shadow=40, shadow_width=5,
        charging=-5, shading=2, grain=3, jitter=0.1, detector_noise=3, shot_noise=0.1,
    ),
    # Resist at low dose: rough edges, little contrast, much noise.
    "resist": Look(
        ground=50, wire=110, via=110, rounding=6, pull_back=2, roughness=0.7, correlation=15,
        blur=1.5, glow=15, glow_width=3, charging=-6, shading=3, jitter=0.3, detector_noise=10,
        shot_noise=1.5, streak_x=0.3,
    ),
    # Dark trenches and holes in a bright film, with glowing lips. Read these with --invert.
    "trenches": Look(
        ground=130, wire=50, via=25, rounding=6, pull_back=1, roughness=0.4, correlation=20,
        blur=0.8, glow=80, shading=3, jitter=0.15, detector_noise=6, shot_noise=1,
    ),
}
# fmt: on
DEFAULT = "metal"


def load_look(source: LookSource = DEFAULT) -> Look:
    """The look with a preset's name, or in a TOML file. A `Look` passes through."""
    if isinstance(source, Look):
        return source
    if str(source) in PRESETS:
        return PRESETS[str(source)]
    path = Path(source)
    try:
        content = read_bytes(path, FILE_BYTES + 1)
    except FileNotFoundError:
        raise SemdslError(
            f"{source}: no such look: give a file, or one of {', '.join(PRESETS)}"
        ) from None
    try:
        if len(content) > FILE_BYTES:
            raise ValueError(f"not a look: it is over {FILE_BYTES:,} bytes long")
        return _from_table(tomllib.loads(content.decode("utf-8-sig")))
    except UnicodeDecodeError:
        raise SemdslError(f"{display_name(path)}: not a look: it is not UTF-8 text") from None
    except ValueError as error:
        raise SemdslError(f"{display_name(path)}: {error}") from None


def _from_table(table: dict[str, Any]) -> Look:
    if not table:
        raise ValueError("not a look: it holds no settings")
    version = table.pop("version", VERSION)
    if version != VERSION:
        raise ValueError(f"this semdsl reads looks of version {VERSION}, not {version!r}")
    preset = table.pop("preset", None)
    if preset not in (None, *PRESETS):
        raise ValueError(f"the preset must be one of {', '.join(PRESETS)}, not {preset!r}")
    for name in table:
        if name not in RANGES:
            near = difflib.get_close_matches(name.lower(), RANGES, 1)
            hint = f"did you mean {near[0]}?" if near else f"there are {', '.join(RANGES)}"
            raise ValueError(f"a look has no setting {name!r}; {hint}")
    return replace(PRESETS[preset] if preset else Look(), **table)
