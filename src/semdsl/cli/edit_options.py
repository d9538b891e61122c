"""The options of `semdsl edit`, read into edits and a selection."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from itertools import product
from typing import Any

from semdsl.cli.options import rectangle
from semdsl.compiler import edits
from semdsl.compiler.selection import Selection
from semdsl.dsl.nodes import Number, exact
from semdsl.runtime.errors import SemdslError, UsageError

#: More files than this from one program is a slip in the step.
MAX_SERIES = 10_000

_LENGTH = re.compile(r"\s*([-+]?(?:[0-9]{1,12}\.?[0-9]{0,20}|\.[0-9]{1,20}))\s*(px|nm)?\s*", re.I)
_SWEEPS = (*edits.QUANTITIES, "bias-SIZE", "extend", "shift-x", "shift-y", "scale")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The options as typed. They become pixels only once a program's SCALE is known."""

    caps: dict[Any, str | None]
    sets: list[str]
    biases: list[str]
    extend: str | None
    shift: str | None
    flip: Any
    turn: int | None
    scale: str | None
    crop: str | None
    lines: list[str]
    region: str | None
    with_width: str | None
    net: str | None
    only: Any

    def steps(self, scale: Number | None) -> list[edits.Edit]:
        """The edits, in the order that `--help` gives."""
        found: list[edits.Edit] = []
        for ends, text in self.caps.items():
            if text is not None:
                flag = "--caps" if ends == "both" else f"--{ends}-cap"
                length, width = _lengths(text, flag, "LENGTH,WIDTH", scale)
                found.append(edits.Caps(length, width, ends))
        found += (edits.Set(*_size(text, "--set", scale)) for text in self.sets)
        found += (edits.Bias(*_size(text, "--bias", scale)) for text in self.biases)
        if self.extend is not None:
            found.append(edits.Extend(*_lengths(self.extend, "--extend", "LENGTH", scale)))
        if self.shift is not None:
            found.append(edits.Shift(*_lengths(self.shift, "--shift", "DX,DY", scale)))
        if self.flip is not None:
            found.append(edits.Flip(self.flip))
        if self.turn is not None:
            found.append(edits.Turn(self.turn))
        if self.scale is not None:
            found.append(edits.Scale(_factor(self.scale)))
        if window := rectangle(self.crop, "--crop"):
            found.append(edits.Crop(*window))
        return found

    def selection(self, scale: Number | None) -> Selection | None:
        """What to edit, or None for everything."""
        given: dict[str, Any] = {"kind": self.only} if self.only else {}
        if self.lines:
            given["lines"] = _Lines([*_line_ranges(",".join(self.lines))])
        if self.region is not None:
            given["region"] = _lengths(self.region, "--region", "X,Y,WIDTH,HEIGHT", scale)
        if self.net is not None:
            given["net"] = _lengths(self.net, "--net", "X,Y", scale)
        if self.with_width is not None:
            widths = [
                _pixels(part, "--with-width", scale) for part in self.with_width.split(":", 1)
            ]
            given["width"] = widths[0], widths[-1]
        return Selection(**given) if given else None


def series(recipe: Recipe, sweeps: list[str]) -> dict[str, Recipe]:
    """A recipe for each step, under the tag for its file's name. Wrong options are refused here."""
    swept = [_sweep(text) for text in sweeps]
    names = [name for name, _ in swept]
    if len(set(names)) < len(names):
        raise UsageError("--sweep names the same thing twice")
    if math.prod(len(values) for _, values in swept) > MAX_SERIES:
        raise UsageError(f"the sweeps would write more than {MAX_SERIES:,} files for each program")
    steps = {}
    for values in product(*(values for _, values in swept)):
        chosen = dict(zip(names, values, strict=True))
        tag = "".join(f"_{name}={value}" for name, value in chosen.items())
        steps[tag] = _with(recipe, chosen)
        if not steps[tag].steps(1):
            raise UsageError("name an edit, as in --set width=8, --bias width=-1 or --turn 90")
    recipe.selection(1)
    return steps


def _with(recipe: Recipe, values: dict[str, str]) -> Recipe:
    """The recipe with the values of one step of a sweep."""
    changes: dict[str, Any] = {name: values[name] for name in ("extend", "scale") if name in values}
    if "shift-x" in values or "shift-y" in values:
        changes["shift"] = f"{values.get('shift-x', 0)},{values.get('shift-y', 0)}"
    for name in changes:
        if getattr(recipe, name) is not None:
            raise UsageError(f"--{name} cannot be both given and swept")
    sets = [f"{q}={values[q]}" for q in edits.QUANTITIES if q in values]
    biases = [f"{q}={values[f'bias-{q}']}" for q in edits.QUANTITIES if f"bias-{q}" in values]
    return replace(recipe, sets=recipe.sets + sets, biases=recipe.biases + biases, **changes)


def _sweep(text: str) -> tuple[str, list[str]]:
    """The name and its values, from the first to the last inclusive, all written alike."""
    name, _, rest = text.partition("=")
    name = _name(name)
    if name not in _SWEEPS and name.removeprefix("bias-") not in edits.QUANTITIES:
        raise UsageError(f"--sweep takes one of {', '.join(_SWEEPS)}; got {name!r}")
    parts = [match for part in rest.split(":") if (match := _LENGTH.fullmatch(part))]
    units = {part[2].lower() for part in parts if part[2]}
    if len(parts) != 3 or rest.count(":") != 2 or len(units) > 1 or not Decimal(parts[2][1]):
        raise UsageError(f"--sweep takes NAME=FROM:TO:STEP, as in width=8:14:0.5; got {text!r}")
    first, last, step = (Decimal(part[1]) for part in parts)
    count = int(abs((last - first) / step)) + 1
    step = step.copy_sign(last - first)
    unit = "nm" * (units == {"nm"})
    return name, [f"{first + k * step:f}{unit}" for k in range(min(count, MAX_SERIES + 1))]


def _name(text: str) -> str:
    return text.strip().lower().replace("_", "-").replace("via-radius", "radius")


def _size(text: str, flag: str, scale: Number | None) -> tuple[Any, Number]:
    name, equals, value = text.partition("=")
    if not equals or _name(name) not in edits.QUANTITIES:
        sizes = ", ".join(edits.QUANTITIES)
        raise UsageError(f"{flag} takes SIZE=NUMBER, where SIZE is one of {sizes}; got {text!r}")
    return _name(name), _pixels(value, flag, scale)


def _lengths(text: str, flag: str, form: str, scale: Number | None) -> list[Number]:
    parts = text.split(",") if "," in text else text.split()
    if len(parts) != len(form.split(",")):
        raise UsageError(f"{flag} takes {form}; got {text!r}")
    return [_pixels(part, flag, scale) for part in parts]


def _pixels(text: str, flag: str, scale: Number | None) -> Number:
    match = _LENGTH.fullmatch(text)
    if match is None:
        raise UsageError(f"{flag} takes numbers such as 8, -0.5 or 140nm; got {text!r}")
    value = Decimal(match[1])
    if (match[2] or "").lower() == "nm":
        if scale is None:
            raise SemdslError(f"{flag} is in nanometres, but the program has no SCALE")
        return exact(value / scale)
    if exact(value) != value:
        raise UsageError(f"{flag}: numbers have at most three decimals; got {text!r}")
    return exact(value)


def _factor(text: str) -> Fraction:
    if re.fullmatch(r"\s*[0-9]*\.?[0-9]+(/0*[1-9][0-9]*)?\s*", text[:40]) and len(text) <= 40:
        top, _, bottom = text.partition("/")
        return Fraction(top) / Fraction(bottom or 1)
    raise UsageError(f"--scale takes a positive factor, as in 2, 0.5 or 1/3; got {text!r}")


def _line_ranges(text: str) -> Iterator[range]:
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:[-:]\s*([0-9]{1,9})\s*)?", part)
        if match is None:
            raise UsageError(f"--line takes lines such as 4 or 2,7-9; got {text!r}")
        yield range(int(match[1]), int(match[2] or match[1]) + 1)


@dataclass(frozen=True)
class _Lines:
    """Ranges of lines, which may be far longer than any file."""

    ranges: list[range]

    def __contains__(self, line: object) -> bool:
        return any(line in lines for lines in self.ranges)
