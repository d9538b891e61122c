"""One labelled image, and what a data set needs of whatever makes them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from semdsl.augment.defects.kinds import Defect, defect_mask
from semdsl.compiler.raster import Pixels
from semdsl.dsl.nodes import Program, Wire, shapes
from semdsl.runtime.batch import Failure


@dataclass(frozen=True, eq=False)
class Sample:
    """An image with its labels."""

    index: int
    image: NDArray[np.uint8] | NDArray[np.uint16]
    mask: Pixels  #: the conductor as shown, defects included, 255 on 0
    source: str  #: the family, or the name of the program or image that it was made from
    program: Program | None = None  #: the design, without defects; None for a real image
    clean: Pixels | None = None  #: the image without noise or salt; None for a real image
    defects: tuple[Defect, ...] = ()  #: near misses too

    @property
    def label(self) -> str:
        """Either "defect" or "normal". A hard negative is normal."""
        return "defect" if any(defect.is_defect for defect in self.defects) else "normal"

    @property
    def defect_mask(self) -> Pixels:
        """The pixels of the defects, 255 on 0."""
        return defect_mask(self.defects, self.mask.shape)

    @property
    def line_widths(self) -> list[float]:
        """The true width of each WIRE statement, in order, in pixels."""
        drawn = shapes(self.program.statements if self.program else ())
        return [float(shape.width) for shape, _ in drawn if isinstance(shape, Wire)]


class Maker(Protocol):
    """Makes numbered samples, each of which depends on its number and the settings alone."""

    @property
    def batch(self) -> int:
        """How many samples make a unit of work."""

    @property
    def labelled(self) -> bool:
        """Whether images are to be sorted into normal and defect."""

    def settings(self) -> dict[str, Any]:
        """All that decides the samples, as JSON takes it."""

    def samples(self, indices: range) -> Iterator[Sample | Failure]:
        """The samples with these numbers, or why one cannot be made."""


def sample_rng(seed: int, index: int, *more: int) -> np.random.Generator:
    """The random numbers of one sample."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(index, *more)))
