"""A picture of a fit: the program's outline on the image, beside what the two disagree on."""

import numpy as np
from PIL import Image, ImageDraw

from semdsl.compiler.raster import Pixels
from semdsl.eval.distances import boundary
from semdsl.eval.reconstruction import Reconstruction

#: From Okabe and Ito's palette, which stays distinct under the common colour blindnesses.
WIRE, VIA = (86, 180, 233), (240, 228, 66)
MISSED, EXTRA, UNEXPLAINED = (230, 159, 0), (0, 114, 178), (255, 80, 200)
AGREED = (110, 110, 110)
GUTTER = 8


def overlay(result: Reconstruction) -> Pixels:
    """Two RGB panels side by side, each in the original image's own pixels."""
    frame = np.rint(result.micrograph.frame).astype(np.uint8)
    x, y, width, height = result.micrograph.crop
    scan = np.s_[y : y + height, x : x + width]
    fit = np.repeat(frame[:, :, None], 3, axis=2)
    fit[scan][boundary(result.placement.render(result.program, "wires") > 0)] = WIRE
    fit[scan][boundary(result.placement.render(result.program, "vias") > 0)] = VIA

    residual = np.zeros_like(fit)
    seen, drawn = result.segmentation.mask, result.rendered > 0
    palette = np.array([(0, 0, 0), MISSED, EXTRA, AGREED], np.uint8)
    residual[scan] = palette[seen + np.uint8(2) * drawn]
    residual[scan][result.unexplained.mask] = UNEXPLAINED
    marked = Image.fromarray(residual)
    pen = ImageDraw.Draw(marked)
    for left, top, across, down in result.unexplained.places:
        pen.rectangle((left - 2, top - 2, left + across + 1, top + down + 1), outline=UNEXPLAINED)
    gutter = np.full((len(frame), GUTTER, 3), 255, np.uint8)
    return np.hstack([fit, gutter, np.asarray(marked)])
