"""The design rules: their values, their units, and the file that holds them."""

from __future__ import annotations

import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from decimal import Decimal
from difflib import get_close_matches
from fractions import Fraction
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

from semdsl.dsl.nodes import Number
from semdsl.runtime.errors import SemdslError, UsageError
from semdsl.runtime.files import display_name, read_bytes

#: A number, or text that may name its own unit: 8, "8px", "140 nm".
Value: TypeAlias = float | Decimal | str

FILE_VERSION = 1
#: No rule file comes near this size; a larger one is some other file.
FILE_BYTES = 2**20
#: The longest length in pixels: half the largest canvas.
MAX_LENGTH = 500_000

_NANOMETRES = {"nm": 1, "um": 1000, "\N{MICRO SIGN}m": 1000, "\N{GREEK SMALL LETTER MU}m": 1000}
_UNITS = ("px", *_NANOMETRES)
_QUANTITY = re.compile(r"((?:\d{1,20}\.?\d{0,30}|\.\d{1,30})(?:e[-+]?\d{1,2})?)\s*(\S*)")


@dataclass(frozen=True, kw_only=True)
class Rules:
    """What a layout must keep to. A rule that is None is off.

    Bare numbers are in `units`: px, or nm or um for programs that have a SCALE. Densities are
    fractions from 0 to 1, or text such as "35%".
    """

    min_width: Value | None = None
    min_space: Value | None = None
    min_area: Value | None = None
    min_via_radius: Value | None = None
    min_via_space: Value | None = None
    min_via_enclosure: Value | None = None
    grid: Value | None = None
    min_density: Value | None = None
    max_density: Value | None = None
    density_window: Value | None = None
    units: str = "px"

    def __post_init__(self) -> None:
        if str(self.units).lower() not in _UNITS:
            raise UsageError(f"units must be px, nm or um, not {self.units!r}")
        given = {name: self.quantity(name)[0] for name in self.given}
        for name in ("grid", "density_window"):
            if given.get(name) == 0:
                raise UsageError(f"{dashed(name)} must be more than 0")
        if given.get("min_density", 0) > given.get("max_density", 1):
            raise UsageError("min-density is above max-density, so nothing could pass")

    def __bool__(self) -> bool:
        return bool(self.given)

    @property
    def given(self) -> list[str]:
        """The names of the rules that are on."""
        return [name for name in NAMES if getattr(self, name) is not None]

    def quantity(self, name: str) -> tuple[Fraction, str]:
        """A rule's exact number and its unit of length, which is "" for a density."""
        value, dimensions = getattr(self, name), power(name)
        match = isinstance(value, Real | Decimal | str) and _QUANTITY.fullmatch(
            str(value).strip().lower()
        )
        if match:
            number, unit = Fraction(match[1]), match[2]
            if dimensions == 0 and unit in ("", "%") and number <= (100 if unit else 1):
                return number / (100 if unit else 1), ""
            unit = re.sub(r"(\^?2|²)$", "", unit) if dimensions == 2 else unit
            unit = unit or self.units.lower()
            if dimensions and unit in _UNITS:
                return number, unit
        expected = (
            "a fraction from 0 to 1, as in 0.35 or 35%",
            "a length of 0 or more, as in 7.5, 8px or 140nm",
            "an area of 0 or more, as in 200, 200px2 or 0.083um2",
        )[dimensions]
        raise UsageError(f"{dashed(name)} must be {expected}; got {value!r}")

    def exact(self, name: str, scale: Number | None) -> Fraction:
        """A rule's value in pixels, or square pixels, at `scale` nanometres a pixel."""
        number, unit = self.quantity(name)
        dimensions = power(name)
        if unit in _NANOMETRES:
            if scale is None:
                raise SemdslError(
                    f"{dashed(name)} is in {unit}, but the program has no SCALE: "
                    "add SCALE and the nanometres per pixel after CANVAS, or give the rule in px"
                )
            number *= (_NANOMETRES[unit] / Fraction(str(scale))) ** dimensions
        if dimensions == 1 and number > MAX_LENGTH:
            raise SemdslError(f"{dashed(name)} is over the limit of {MAX_LENGTH:,} px")
        return number

    def pixels(self, name: str, scale: Number | None = None) -> float:
        """As `exact`, but a float, and for a rule that is off 0 (a maximum: infinity)."""
        if getattr(self, name) is None:
            return math.inf if name.startswith("max_") else 0.0
        return float(self.exact(name, scale))

    def __or__(self, other: Rules) -> Rules:
        """These rules, with `other`'s in place of any that both give. Each keeps its unit."""
        merged: dict[str, Any] = {}
        for rules in self, other:
            for name in rules.given:
                value = str(getattr(rules, name)).strip()
                is_bare = power(name) and not _QUANTITY.sub(r"\2", value.lower())
                merged[name] = value + rules.units if is_bare else value
        return Rules(**merged)


NAMES = tuple(field.name for field in fields(Rules) if field.name != "units")


def power(name: str) -> int:
    """The power of length in a rule's value."""
    return {"min_area": 2, "min_density": 0, "max_density": 0}.get(name, 1)


def dashed(name: str) -> str:
    """A rule's name as flags and files spell it."""
    return name.replace("_", "-")


def read_rules(path: Path | str) -> Rules:
    """The rules in a TOML file: at its top level, under [rules], or under [tool.semdsl.rules]."""
    path = Path(path)
    try:
        content = read_bytes(path, FILE_BYTES + 1)
        if len(content) > FILE_BYTES:
            raise UsageError(f"over the limit of {FILE_BYTES:,} bytes for a rule file")
        return _from_table(tomllib.loads(content.decode("utf-8-sig")))
    except UnicodeDecodeError:
        cause = "not UTF-8 text: save it as UTF-8"
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cause = f'not valid TOML: {error}. Write rules as min-width = 7.5 or min-width = "140nm"'
    except ValueError as error:
        cause = str(error)
    raise UsageError(f"{display_name(path)}: {cause}")


def _from_table(table: Mapping[str, Any]) -> Rules:
    if "tool" in table:
        for key in "tool", "semdsl", "rules":
            table = table.get(key, {})
            if not isinstance(table, dict) or not table:
                raise UsageError("there is no [tool.semdsl.rules] table")
    entries = [item for item in table.items() if item[0] != "rules" or type(item[1]) is not dict]
    if len(entries) < len(table):
        entries += table["rules"].items()
    values: dict[str, Any] = {}
    for key, value in entries:
        name = key.lower().replace("-", "_")
        if name in values:
            raise UsageError(f"{dashed(name)} is given twice")
        values[name] = value
    if str(values.pop("version", FILE_VERSION)) != str(FILE_VERSION):
        raise UsageError(f"this semdsl reads rule files of version = {FILE_VERSION} only")
    known = [dashed(field.name) for field in fields(Rules)]
    for name in map(dashed, values):
        if name not in known:
            close = get_close_matches(name, known, 1)
            hint = f"did you mean {close[0]}?" if close else f"the rules are {', '.join(known)}"
            raise UsageError(f"there is no rule {name!r}: {hint}")
    rules = Rules(**values)
    if not rules:
        raise UsageError("it gives no rule: write one a line, as in min-width = 8")
    return rules
