"""The components of a mask, with what is needed to keep or drop each."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from semdsl.imaging.components import runs
from semdsl.imaging.filters import Field, Mask


class Blobs:
    """Each array has an entry per component, and costs time in proportion to the mask's runs."""

    def __init__(self, mask: Mask, *, diagonal: bool = True) -> None:
        found = runs(mask, diagonal=diagonal)
        self.shape, self.count = found.shape, found.count
        self._owners, self._rows = found.labels - 1, found.rows
        self._starts, self._stops = found.spans.T.astype(np.intp)
        self.area = self._total(1)

    def _total(self, per_run: NDArray[np.floating] | int) -> NDArray[np.float64]:
        weights = (self._stops - self._starts) * per_run
        return np.bincount(self._owners, weights, self.count).astype(np.float64)

    @cached_property
    def centres(self) -> NDArray[np.float64]:
        """Rows of x, y."""
        sums = self._total((self._starts + self._stops) / 2), self._total(self._rows + 0.5)
        return np.column_stack(sums) / self.area[:, None]

    @cached_property
    def boxes(self) -> NDArray[np.intp]:
        """Rows of left, top, right, bottom."""
        boxes = np.zeros((4, self.count), np.intp)
        boxes[:2] = max(self.shape)
        np.minimum.at(boxes[0], self._owners, self._starts)
        np.minimum.at(boxes[1], self._owners, self._rows)
        np.maximum.at(boxes[2], self._owners, self._stops)
        np.maximum.at(boxes[3], self._owners, self._rows + 1)
        return boxes.T

    @property
    def sizes(self) -> NDArray[np.intp]:
        """Rows of width, height."""
        return self.boxes[:, 2:] - self.boxes[:, :2]

    @property
    def cut(self) -> Mask:
        """Rows of whether each meets the frame's left, top, right and bottom."""
        return np.equal(self.boxes, (0, 0, self.shape[1], self.shape[0]))

    def pixels(self, chosen: Mask) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The flat index of every pixel of the chosen components, and the component of each."""
        picked = np.flatnonzero(chosen[self._owners])
        lengths = self._stops[picked] - self._starts[picked]
        firsts = self._rows[picked] * self.shape[1] + self._starts[picked]
        offsets = np.repeat(firsts - (np.cumsum(lengths) - lengths), lengths)
        return offsets + np.arange(len(offsets)), np.repeat(self._owners[picked], lengths)

    def paint(self, mask: Mask, chosen: Mask, value: bool) -> None:
        """Set or clear the chosen components in a C-contiguous mask."""
        if chosen.any():
            mask.reshape(-1)[self.pixels(chosen)[0]] = value

    def highest(self, image: NDArray[np.generic], chosen: Mask) -> Field:
        """The image's maximum over each chosen component; minus infinity for the rest."""
        return self._reduce(np.maximum, -np.inf, image, chosen)

    def lowest(self, image: NDArray[np.generic], chosen: Mask) -> Field:
        """The image's minimum over each chosen component; infinity for the rest."""
        return self._reduce(np.minimum, np.inf, image, chosen)

    def _reduce(
        self, pick: np.ufunc, start: float, image: NDArray[np.generic], chosen: Mask
    ) -> Field:
        places, owners = self.pixels(chosen)
        picked = np.full(self.count, start, np.float32)
        pick.at(picked, owners, image.reshape(-1)[places].astype(np.float32))
        return picked
