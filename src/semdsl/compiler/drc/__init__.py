"""Design-rule checks on merged, exact geometry."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from semdsl.compiler.drc import metal, vias, wires
from semdsl.compiler.drc.layout import Findings, Layout, joined
from semdsl.compiler.geometry import UNIT, Geometry, lower
from semdsl.compiler.nets import owners
from semdsl.compiler.rules import Rules, power
from semdsl.dsl.nodes import Program


class Violation(NamedTuple):
    """One place that breaks a rule. Values are in pixels, square pixels or a share of the area.

    `rule` is a field of `Rules`, `place` is x0, y0, x1, y1, and `statements` are indices into
    `Geometry.shapes`, which lists every WIRE and VIA in source order.
    """

    rule: str
    place: tuple[float, float, float, float]
    measured: float
    required: float
    statements: tuple[int, ...]


def passes(program: Program | Geometry, rules: Rules) -> bool:
    """Whether no rule is broken. Stops at the first that is."""
    return not any(len(found.places) for _, found in _findings(lower(program), rules))


def check(program: Program | Geometry, rules: Rules) -> list[Violation]:
    """Every violation: rule by rule, and from the top of the canvas down."""
    return list(violations(program, rules))


def violations(
    program: Program | Geometry, rules: Rules, most: int | None = None
) -> Iterator[Violation]:
    """As `check`, one at a time, and up to `most` for each rule."""
    geometry = lower(program)
    for rule, (places, measured, involved) in _findings(geometry, rules):
        if not len(places):
            continue
        required = rules.pixels(rule, geometry.scale)
        order = np.lexsort((places[:, 0], places[:, 1]))[:most]
        involved = involved[np.isin(involved[:, 0], order, kind="table")]
        drawn = owners(geometry)
        count = int(drawn.max(initial=0)) + 1
        keys = np.unique(involved[:, 0] * count + drawn[involved[:, 1]])
        statements = (keys % count).tolist()
        starts = keys.searchsorted(np.arange(len(places) + 1) * count)
        columns = (
            zip(*(places[order].T / UNIT).tolist(), strict=True),
            (measured[order] / UNIT ** power(rule)).tolist(),
            starts[order].tolist(),
            starts[order + 1].tolist(),
        )
        for place, value, start, end in zip(*columns, strict=True):
            yield Violation(rule, place, value, required, tuple(statements[start:end]))


def _findings(geometry: Geometry, rules: Rules) -> Iterator[tuple[str, Findings]]:
    layout = Layout(geometry, rules)
    for rule in rules.given:
        rules.exact(rule, geometry.scale)  # A missing SCALE is an error, whatever is drawn.
        if rule in _CHECKS and (len(geometry.discs) or "via" not in rule):
            yield rule, _CHECKS[rule](layout)


def _width(layout: Layout) -> Findings:
    least = layout.length("min_width")
    return joined([wires.too_close(layout, least, inside=True), vias.too_narrow(layout, least)])


def _space(layout: Layout) -> Findings:
    least = layout.length("min_space")
    parts = [wires.too_close(layout, least, inside=False)]
    if len(layout.geometry.discs):
        parts += vias.too_near_wires(layout, least), vias.too_near_vias(layout, least)
    return joined(parts)


def _grid(layout: Layout) -> Findings:
    return joined([wires.edges_off_grid(layout), vias.off_grid(layout)])


_CHECKS: dict[str, Callable[[Layout], Findings]] = {
    "min_width": _width,
    "min_space": _space,
    "min_area": metal.too_small,
    "min_via_radius": vias.too_small,
    "min_via_space": vias.too_crowded,
    "min_via_enclosure": vias.poorly_enclosed,
    "grid": _grid,
    "min_density": partial(metal.off_density, rule="min_density"),
    "max_density": partial(metal.off_density, rule="max_density"),
}
