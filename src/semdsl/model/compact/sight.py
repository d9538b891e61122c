"""What the network sees: the image and what is drawn so far, whole or from where the pen is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.geometry import Integers
from semdsl.compiler.raster import Pixels
from semdsl.model.compact.pen import NORTH, SOUTH, WEST
from semdsl.runtime.kernels import kernel

#: The side of a cell of the encoder's map, and the step of a search along a wire, in pixels.
CELL = 4
#: A pen farther than this outside the image sees what it would from here.
OVERSHOOT = 16
#: Room round the image for the farthest tap of such a pen.
MARGIN = OVERSHOOT + 72

#: Grey levels are stretched between these percentiles, which salt and glaring vias don't reach.
_PERCENTILES = (0.02, 0.96)
#: The stretch stops here, so that the noise of a blank image does not become a pattern.
_LEAST_CONTRAST = 48
#: Ground is never brighter than this, so that an image that is all metal stays so.
_BRIGHTEST_GROUND = 160


class Taps(NamedTuple):
    """The pixels of a view, as (along, across) from a pen that heads east."""

    fine: Integers
    coarse: Integers  #: corners of squares, a `CELL` wide, that are averaged
    drawn: Integers

    @property
    def size(self) -> int:
        return len(self.fine) + len(self.coarse) + len(self.drawn)


def _grid(along: Sequence[int], across: Sequence[int]) -> Integers:
    return np.array([(a, b) for b in across for a in along], np.int64)


#: For each token: sharp where an edge is to be placed, and far enough back to take in a cap.
CLOSE = Taps(
    _grid(range(-10, 10), range(-15, 15)),
    _grid(range(-56, 24, 4), [-64, -56, -48, -40, *range(-32, 32, 4), 36, 44, 52, 60]),
    _grid(range(-14, 15, 4), range(-14, 15, 4)),
)
#: For each step along a wire: enough to see a gap, a bend or metal that is already drawn.
PASSING = Taps(
    _grid(range(-6, 6), range(-11, 11)),
    _grid(range(-20, 28, 4), range(-28, 28, 4)),
    _grid(range(-6, 15, 4), (-6, 0, 6)),
)


class Sight:
    """Images of one size, from -127 to 127 with 0 all round, and the statements drawn on them.

    `ages` holds a number for each drawn pixel, greater for earlier statements. A view counts as
    drawn what is older than a given age, so one array serves every step of a training sample.
    """

    def __init__(self, images: Sequence[Pixels]) -> None:
        self.height, self.width = images[0].shape
        shape = len(images), self.height + 2 * MARGIN, self.width + 2 * MARGIN
        self._fine, self._coarse = np.zeros((2, *shape), np.int8)
        self._ages = np.zeros(shape, np.uint8)
        self._offsets: dict[int, Integers] = {}
        # The encoder halves its map once, so the map has an even number of cells each way.
        rows, columns = (-(-side // (2 * CELL)) * 2 for side in images[0].shape)
        self.cells = rows, columns
        mapped = np.s_[:, MARGIN : MARGIN + rows * CELL, MARGIN : MARGIN + columns * CELL]
        inside = np.s_[:, MARGIN : MARGIN + self.height, MARGIN : MARGIN + self.width]
        self.pixels, self.ages = self._fine[mapped], self._ages[inside]
        for image, fine in zip(images, self._fine[inside], strict=True):
            fine[:] = _levels(image)[image]
        _average(self._fine, self._coarse)

    def views(self, taps: Taps, places: Integers) -> NDArray[np.int8]:
        """A view for each row of image, x, y, heading and age."""
        if taps.size not in self._offsets:
            self._offsets[taps.size] = _offsets(taps, self._fine.shape[2])
        seen = np.empty((len(places), taps.size), np.int8)
        planes = self._fine, self._coarse, self._ages
        _gather(*planes, self._offsets[taps.size], len(taps.fine), len(taps.drawn), places, seen)
        return seen

    def progress(self, image: int, age: int, rows: range, columns: range) -> NDArray[np.float32]:
        """For each of some cells, the share that is drawn, and the brightness left undrawn."""
        shares = np.empty((len(rows), len(columns), 2), np.float32)
        _progress(self._fine[image], self._ages[image], age, rows.start, columns.start, shares)
        return shares


def _levels(image: Pixels) -> NDArray[np.int8]:
    """The table that stretches an image's grey levels."""
    if image.max() == 1:  # A mask of ones, which would otherwise pass for a blank image.
        return np.array([-127, 127], np.int8)
    counts = np.bincount(image[::2, ::2].ravel(), minlength=256).cumsum()
    low, high = np.searchsorted(counts, np.multiply(_PERCENTILES, counts[-1]))
    low = min(low, _BRIGHTEST_GROUND)
    stretched = (np.arange(256) - low) / max(high - low, _LEAST_CONTRAST)
    return np.asarray(np.rint(stretched.clip(0, 1) * 254 - 127), np.int8)


def _offsets(taps: Taps, stride: int) -> Integers:
    """For each heading, where the taps lie in a flat plane."""
    along, across = np.concatenate(taps).T
    sides = np.repeat([1, CELL, 1], [len(part) for part in taps])
    offsets = np.empty((4, taps.size), np.int64)
    for heading in range(4):
        forward = -along - sides if heading in (WEST, NORTH) else along
        dx, dy = (forward, across) if heading < SOUTH else (across, forward)
        offsets[heading] = dy * stride + dx
    return offsets


@kernel
def _average(fine: NDArray[np.int8], coarse: NDArray[np.int8]) -> None:
    """The mean of the square whose top left pixel is each pixel that it can be other than 0 at."""
    count, height, width = fine.shape
    columns = np.zeros(width, np.int16)
    for image in range(count):
        for j in range(MARGIN - CELL, height - MARGIN):
            a, b, c, d = fine[image, j], fine[image, j + 1], fine[image, j + 2], fine[image, j + 3]
            for i in range(width):
                columns[i] = a[i] + b[i] + c[i] + d[i]
            row = coarse[image, j]
            for i in range(width - CELL):
                row[i] = (columns[i] + columns[i + 1] + columns[i + 2] + columns[i + 3] + 8) >> 4


@kernel
def _gather(
    fine: NDArray[np.int8],
    coarse: NDArray[np.int8],
    ages: Pixels,
    offsets: Integers,
    fine_taps: int,
    drawn_taps: int,
    places: Integers,
    seen: NDArray[np.int8],
) -> None:
    _, height, width = fine.shape
    sharp, soft, drawn = fine.ravel(), coarse.ravel(), ages.ravel()
    edge, size = MARGIN - OVERSHOOT, seen.shape[1]
    for row in range(len(places)):
        x = min(max(places[row, 1] + MARGIN, edge), width - edge)
        y = min(max(places[row, 2] + MARGIN, edge), height - edge)
        pen = (places[row, 0] * height + y) * width + x
        taps, age, view = offsets[places[row, 3]], places[row, 4], seen[row]
        for tap in range(fine_taps):
            view[tap] = sharp[np.uint64(pen + taps[tap])]
        for tap in range(fine_taps, size - drawn_taps):
            view[tap] = soft[np.uint64(pen + taps[tap])]
        for tap in range(size - drawn_taps, size):
            view[tap] = 127 * (drawn[np.uint64(pen + taps[tap])] > age)


@kernel
def _progress(
    fine: NDArray[np.int8], ages: Pixels, age: int, top: int, left: int, shares: NDArray[np.float32]
) -> None:
    for row in range(shares.shape[0]):
        for column in range(shares.shape[1]):
            y, x = MARGIN + (top + row) * CELL, MARGIN + (left + column) * CELL
            drawn = bright = 0
            for j in range(y, y + CELL):
                for i in range(x, x + CELL):
                    if ages[j, i] > age:
                        drawn += 1
                    else:
                        bright += max(fine[j, i], 0)
            shares[row, column, 0] = drawn / CELL**2
            shares[row, column, 1] = bright / (127 * CELL**2)
