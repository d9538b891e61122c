"""Every fault of a program in one list: its syntax, its language and its design rules."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from semdsl.compiler.offcanvas import OFF_CANVAS, off_canvas
from semdsl.compiler.rules import Rules, dashed, power
from semdsl.dsl import checks, selection
from semdsl.dsl.diagnostics import Diagnostic, in_source_order
from semdsl.dsl.mistakes import PAST_LIMIT
from semdsl.dsl.nodes import Program, Shape
from semdsl.dsl.parser import Salvage, salvage
from semdsl.runtime.errors import SemdslError, describe

if TYPE_CHECKING:
    from semdsl.compiler.drc import Violation

#: The rules were not all checked. It cannot be ignored, or an unchecked layout would pass.
UNCHECKED = "D300"
#: Places listed for one rule. Far fewer are enough to see that the rule or its unit is wrong.
MOST_PLACES = 100_000


class Wording(NamedTuple):
    """How the violations of one rule are reported."""

    code: str
    title: str
    hint: str


RULES = {
    "min_width": Wording("D301", "width", "widen the metal here"),
    "min_space": Wording("D302", "space", "move the edges apart, or close the gap"),
    "min_area": Wording("D303", "area", "enlarge this net, join it to another, or remove it"),
    "min_via_radius": Wording("D304", "via radius", "enlarge the via"),
    "min_via_space": Wording("D305", "via space", "move the vias apart"),
    "min_via_enclosure": Wording(
        "D306", "via enclosure", "centre the via on a wire, and widen the wire or give it a cap"
    ),
    "grid": Wording("D307", "off grid", "move it; a wire's edges are half its width from its line"),
    "min_density": Wording("D308", "density", "add metal"),
    "max_density": Wording("D308", "density", "remove metal"),
}
#: Every code that `select` and `ignore` may name.
CODES = (*selection.CODES, OFF_CANVAS, *dict.fromkeys(rule.code for rule in RULES.values()))


def lint(
    program: Program | str,
    rules: Rules | None = None,
    *,
    select: Sequence[str] = (),
    ignore: Sequence[str] = (),
    name: str = "<text>",
) -> list[Diagnostic]:
    """The faults of a program, or of any text, in source order.

    `select` and `ignore` hold codes or their beginnings. Messages call a text `name`.
    """
    read = salvage(program, name) if isinstance(program, str) else Salvage(program, [])
    return lint_salvage(read, rules, select=select, ignore=ignore)


def lint_salvage(
    read: Salvage, rules: Rules | None, *, select: Sequence[str] = (), ignore: Sequence[str] = ()
) -> list[Diagnostic]:
    """As `lint`, for a text that has been read already."""
    select, ignore = selection.prefixes(select, CODES), selection.prefixes(ignore, CODES)
    program, found = read.program, list(read.faults)
    if any(fault.code == PAST_LIMIT for fault in found):
        return found
    found += checks.check(program)
    unchecked: list[Diagnostic] = []
    if read.has_canvas:
        found += off_canvas(program)
        for fault in _design_faults(program, _chosen(rules or Rules(), select, ignore)):
            (unchecked if fault.code == UNCHECKED else found).append(fault)
    return in_source_order(selection.keep(found, select, ignore)) + unchecked


def _chosen(rules: Rules, select: Sequence[str], ignore: Sequence[str]) -> Rules:
    """The rules whose violations would be reported, since the others need not be checked."""
    off: dict[str, Any] = {
        rule: None
        for rule, wording in RULES.items()
        if not selection.keep([Diagnostic(wording.code, "")], select, ignore)
    }
    return replace(rules, **off)


def _design_faults(program: Program, rules: Rules) -> Iterator[Diagnostic]:
    if not rules:
        return
    from semdsl.compiler.drc import violations
    from semdsl.compiler.geometry import lower

    try:
        geometry = lower(program)
        for rule, group in groupby(
            violations(geometry, rules, MOST_PLACES + 1), attrgetter("rule")
        ):
            in_nanometres = rules.quantity(rule)[1] not in ("px", "")
            scale = float(program.scale) if in_nanometres and program.scale else None
            for violation in islice(group, MOST_PLACES):
                yield _diagnostic(program, geometry.shapes, violation, scale)
            if next(group, None):
                message = f"{dashed(rule)} is broken in more than the {MOST_PLACES:,} places listed"
                hint = "is the rule's value right, and its unit?"
                yield Diagnostic(UNCHECKED, message, hint, source=program.source)
    except (SemdslError, MemoryError) as error:
        cause, _, hint = describe(error).partition(": ")
        yield Diagnostic(UNCHECKED, f"cannot check the rules: {cause}", hint, source=program.source)


def _diagnostic(
    program: Program, drawn: Sequence[Shape], violation: "Violation", scale: float | None
) -> Diagnostic:
    rule, place, measured, required, statements = violation
    code, title, hint = RULES[rule]
    x0, x1 = (min(max(x, 0), program.width) for x in place[::2])
    y0, y1 = (min(max(y, 0), program.height) for y in place[1::2])
    value, limit = _quantities(measured, required, power(rule), scale)
    where = f"at ({round((x0 + x1) / 2, 3):.10g}, {round((y0 + y1) / 2, 3):.10g})"
    if rule == "grid":
        message = f"{value} off the {limit} grid {where}"
    else:
        bound = "maximum" if rule.startswith("max_") else "minimum"
        message = f"{title} is {value} {where}; the {bound} is {limit}"
    if measured == 0 and rule in ("min_width", "min_space"):
        hint = "these corners touch at a point: overlap them, or part them"
    if rule == "min_via_enclosure" and len(statements) == 1:
        hint = "no wire lies under this via: put it on one"
    spans = [span for k in statements if (span := drawn[k].span)]
    if not program.source or len(spans) < len(statements):
        spans = []
        if statements:
            message += f" (statements: {', '.join(str(k + 1) for k in statements)})"
    return Diagnostic(
        code,
        message,
        hint,
        spans[0] if spans else None,
        program.source,
        tuple(spans[1:]),
        place,
        measured,
        required,
        ("fraction", "px", "px2")[power(rule)],
    )


def _quantities(
    measured: float, required: float, dimensions: int, scale: float | None
) -> tuple[str, str]:
    """Both values as text, in nm if there is a scale, with enough decimals to tell them apart."""
    factor = (scale or 1) ** dimensions if dimensions else 100
    unit = f" {'nm' if scale else 'px'}{'2' * (dimensions - 1)}" if dimensions else "%"
    for decimals in range(3 if dimensions == 1 else 1, 10):
        value, limit = round(measured * factor, decimals), round(required * factor, decimals)
        if value != limit:
            break
    return f"{value:.12g}{unit}", f"{required * factor:.12g}{unit}"
