"""A picture of an inspection: each finding boxed and named on the image, in its own pixels."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from semdsl.compiler.raster import Pixels
from semdsl.eval.inspection import Inspection

#: Two of Okabe and Ito's colours, which colour-blind readers can tell apart.
DEFECT, WARNING = "#ff6a00", "#56b4e9"
#: A box is this much larger than its finding all round, so that it hides nothing.
MARGIN = 4
#: Lettering grows with the image, to stay legible when it is shown whole.
SMALLEST_TEXT, TEXT_SHARE = 11, 1 / 80


def draw_findings(inspection: Inspection) -> Pixels:
    """RGB pixels: defects in orange and warnings in blue."""
    picture = Image.fromarray(np.rint(inspection.micrograph.frame).astype(np.uint8)).convert("RGB")
    size = max(round(TEXT_SHARE * max(picture.size)), SMALLEST_TEXT)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(size)
    for finding in reversed(inspection.findings):
        x, y, width, height = finding.box
        colour, text = DEFECT if finding.is_defect else WARNING, finding.kind.replace("_", " ")
        left, top, bottom = x - MARGIN, y - MARGIN, y + height + MARGIN
        pen.rectangle((left, top, x + width + MARGIN, bottom), None, colour, size // 8 + 1)
        corner = (
            max(min(left, picture.width - pen.textlength(text, font) - 2), 2),
            top - size - 3 if top > size + 3 else bottom + 1,
        )
        pen.text(corner, text, colour, font, stroke_width=size // 8 + 1, stroke_fill="black")
    return np.asarray(picture)
