"""A picture of a program with its design-rule violations marked."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from semdsl.compiler.geometry import lower
from semdsl.compiler.lint import RULES
from semdsl.compiler.raster import Pixels, coverage
from semdsl.dsl.diagnostics import Diagnostic
from semdsl.dsl.nodes import Program

#: Small canvases are enlarged, by a whole factor, up to the first; large ones shrunk to the second.
ENLARGED_SIDE, LONGEST_SIDE = 1024, 4096
#: A mark is this much larger than its place all round, so that even a point can be seen.
MARK_MARGIN = 3
GROUND, WIRE, VIA = 20, 105, 165
LEGEND_ROW, LEGEND_WIDTH = 22, 260

#: Okabe and Ito's colours, which colour-blind readers can tell apart, and white.
_COLOURS = "#d55e00", "#56b4e9", "#f0e442", "#009e73", "#cc79a7", "#e69f00", "#0072b2", "#ffffff"
_KEY = {
    rule.code: (rule.title, colour)
    for rule, colour in zip({r.code: r for r in RULES.values()}.values(), _COLOURS, strict=True)
}


def overlay(program: Program, diagnostics: Sequence[Diagnostic]) -> Pixels:
    """RGB pixels: the layout in grey, a coloured box on each violation, and a legend below."""
    longest = max(program.width, program.height)
    scale = ENLARGED_SIDE // longest or min(LONGEST_SIDE / longest, 1)
    geometry = lower(program)
    layout = Image.fromarray(coverage(geometry, scale=scale, layer="wires"))
    layout = layout.point(lambda share: GROUND + share * (WIRE - GROUND) / 255)
    layout.paste(VIA, mask=Image.fromarray(coverage(geometry, scale=scale, layer="vias")))
    layout = layout.convert("RGB")
    draw = ImageDraw.Draw(layout, "RGBA")
    counts: Counter[str] = Counter()
    # Backwards, so that the wide marks of density do not cover the fine ones of width and space.
    for found in sorted(diagnostics, key=lambda found: found.code, reverse=True):
        if found.place and found.code in _KEY:
            counts[found.code] += 1
            x0, y0, x1, y1 = (min(max(value, 0), longest) * scale for value in found.place)
            mark = x0 - MARK_MARGIN, y0 - MARK_MARGIN, x1 + MARK_MARGIN, y1 + MARK_MARGIN
            colour = _KEY[found.code][1]
            draw.rectangle(mark, colour + ("40" if found.span else "10"), colour, 2)
    return np.asarray(_with_legend(layout, counts))


def _with_legend(layout: Image.Image, counts: Counter[str]) -> Image.Image:
    entries = [
        (f"{code} {title}: {counts[code]:,}", colour)
        for code, (title, colour) in _KEY.items()
        if counts[code]
    ] or [("no violations", "#ffffff")]
    width = max(layout.width, LEGEND_WIDTH)
    columns = width // LEGEND_WIDTH
    rows = -(-len(entries) // columns)
    page = Image.new("RGB", (width, layout.height + LEGEND_ROW * rows + LEGEND_ROW // 2))
    page.paste(layout)
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(LEGEND_ROW * 3 // 4)
    for k, (text, colour) in enumerate(entries):
        row, column = divmod(k, columns)
        corner = column * LEGEND_WIDTH + 8, layout.height + row * LEGEND_ROW + LEGEND_ROW // 4
        draw.text(corner, text, colour, font)
    return page
