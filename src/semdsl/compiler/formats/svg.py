"""A program as SVG, one element for each WIRE and VIA."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from semdsl.compiler.geometry import UNIT, Integers, lower
from semdsl.dsl.nodes import NO_COMMENTS, Program, Wire


def svg_text(program: Program) -> str:
    """A picture of the canvas in pixel units, white on black, fit for a file or an HTML page.

    Each WIRE and VIA is one `<path>`, which draws all its copies. Its `class` is "wire" or "via",
    `data-statement` its index in `Geometry.shapes`, `data-line` its line if it was read from text,
    and its `<title>` the statement. The ground is the `<rect>` of class "ground".
    """
    geometry = lower(program)
    count = len(geometry.shapes)
    width, height = program.width, program.height
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" fill="#fff">',
        f'<rect class="ground" width="{width}" height="{height}" fill="#000"/>',
    ]
    boxes = _by_statement(geometry.boxes, geometry.box_owners, count)
    discs = _by_statement(geometry.discs, geometry.disc_owners, count)
    for index, (shape, its_boxes, its_discs) in enumerate(
        zip(geometry.shapes, boxes, discs, strict=True)
    ):
        outline = "".join(f"M{x0} {y0}H{x1}V{y1}H{x0}z" for x0, y0, x1, y1 in its_boxes)
        outline += "".join(
            f"M{x} {y}m-{r} 0a{r} {r} 0 0 1 {r}-{r}a{r} {r} 0 1 1-{r} {r}z" for x, y, r in its_discs
        )
        labels = f'class="{"wire" if isinstance(shape, Wire) else "via"}" data-statement="{index}"'
        if program.source is not None and shape.span is not None:
            labels += f' data-line="{program.source.locate(shape.span.start)[0]}"'
        text = str(Program(1, 1, (replace(shape, comments=NO_COMMENTS),))).splitlines()[1]
        lines.append(f'<path {labels} d="{outline}"><title>{text}</title></path>')
    return "\n".join([*lines, "</svg>\n"])


def _by_statement(rows: Integers, owners: Integers, count: int) -> Iterator[list[list[str]]]:
    order = np.argsort(owners, kind="stable")
    values, places = np.unique(rows[order], return_inverse=True)
    words = np.array([f"{value / UNIT:.15g}" for value in values.tolist()], object)
    table = words[places.reshape(rows.shape)]
    for start, end in pairwise(np.searchsorted(owners[order], np.arange(count + 1)).tolist()):
        yield table[start:end].tolist()
