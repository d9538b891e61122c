"""A contact sheet: a data set's first images at a glance, with their defects boxed."""

import math
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw

from semdsl.augment.dataset.sample import Sample
from semdsl.imaging.save import encode_png

COLUMNS, MOST = 6, 24
TILE, CAPTION, GUTTER = 256, 18, 6

#: Large images take long to make, so the sheet stops once it has seen this many pixels.
MOST_PIXELS = 2**25

#: Orange and blue stay apart for colour-blind readers, and from any grey.
PAPER, INK, DEFECT, NEAR_MISS = (40, 44, 52), (225, 225, 225), (255, 120, 0), (70, 170, 255)


def contact_sheet(samples: Iterable[Sample]) -> bytes:
    """A PNG of the first samples. Defects have orange boxes, and near misses blue ones."""
    tiles, seen = [], 0
    for sample in samples:
        tiles.append(_tile(sample))
        seen += sample.image.size
        if len(tiles) == MOST or seen >= MOST_PIXELS:
            break
    columns = max(min(COLUMNS, len(tiles)), 1)
    width, height = TILE + GUTTER, max((tile.height for tile in tiles), default=0) + GUTTER
    size = columns * width + GUTTER, math.ceil(len(tiles) / columns) * height + GUTTER
    sheet = Image.new("RGB", size, PAPER)
    for number, tile in enumerate(tiles):
        row, column = divmod(number, columns)
        sheet.paste(tile, (GUTTER + column * width, GUTTER + row * height))
    return encode_png(np.asarray(sheet))


def _tile(sample: Sample) -> Image.Image:
    grey = sample.image if sample.image.dtype == np.uint8 else (sample.image >> 8).astype(np.uint8)
    zoom = TILE / max(grey.shape)
    size = max(round(grey.shape[1] * zoom), 1), max(round(grey.shape[0] * zoom), 1)
    resampling = Image.Resampling.NEAREST if zoom >= 1 else Image.Resampling.BOX
    tile = Image.new("RGB", (TILE, size[1] + CAPTION), PAPER)
    tile.paste(Image.fromarray(grey).resize(size, resampling))
    pen = ImageDraw.Draw(tile)
    for defect in sample.defects:
        x, y, width, height = (value * zoom for value in defect.box)
        colour = DEFECT if defect.is_defect else NEAR_MISS
        pen.rectangle((x - 4, y - 4, x + width + 3, y + height + 3), outline=colour, width=2)
    kinds = ", ".join(defect.kind for defect in sample.defects)
    source = sample.source.replace("\\", "/").rpartition("/")[2]
    pen.text((0, size[1] + 3), "   ".join(filter(None, (str(sample.index), kinds, source))), INK)
    return tile
