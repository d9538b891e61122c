"""An SEM image as the rest of semdsl sees it, and the options for reading one."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.raster import Window
from semdsl.dsl.nodes import Number

#: Grey values as displayed, from 0 (black) to 255 (white). Deeper images keep their fractions.
Grey: TypeAlias = NDArray[np.uint8] | NDArray[np.float32]


@dataclass(frozen=True)
class Reading:
    """How to read an image. Every command that takes SEM images takes these options."""

    invert: bool = False  #: dark is conductor (trenches, holes)
    crop: tuple[int, int, int, int] | None = None  #: x, y, width, height; else less the data bar
    pixel_size: Number | float | None = None  #: nanometres; else from the instrument's tags
    threshold: float | None = None  #: a fixed grey level in place of automatic segmentation
    page: int = 1  #: of a file with several


@dataclass(frozen=True, eq=False)
class Micrograph:
    """A loaded image. Its grey values are never inverted: segmentation does that."""

    frame: Grey  #: the whole image, data bar included
    crop: Window  #: the part of the frame that is scan
    pixel_size: Number | None = None  #: nanometres
    name: str = "<array>"

    @property
    def grey(self) -> Grey:
        """The scan alone."""
        x, y, width, height = self.crop
        return self.frame[y : y + height, x : x + width]


ImageSource: TypeAlias = str | PathLike[str] | NDArray[Any] | Micrograph
