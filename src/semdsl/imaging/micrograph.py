"""An SEM image as the rest of semdsl sees it, and the options for reading one."""

from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.raster import Window
from semdsl.dsl import limits
from semdsl.dsl.nodes import Number
from semdsl.runtime.errors import UsageError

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

    def __post_init__(self) -> None:
        if self.crop is not None and not (
            len(self.crop) == 4
            and all(isinstance(number, Integral) for number in self.crop)
            and min(self.crop[:2]) >= 0
            and min(self.crop[2:]) > 0
        ):
            raise UsageError(
                "the crop is four whole numbers, x and y from 0, then a positive width and "
                f"height; got {self.crop}"
            )
        if self.pixel_size is not None and not 0 < float(self.pixel_size) <= limits.MAGNITUDE:
            raise UsageError(
                f"the pixel size is in nanometres, above 0 and up to {limits.MAGNITUDE:,}; "
                f"got {self.pixel_size}"
            )
        if self.threshold is not None and not 0 <= self.threshold <= 255:
            raise UsageError(
                "the threshold is a grey level from 0 to 255, whatever the image's depth; "
                f"got {self.threshold}"
            )
        if not isinstance(self.page, Integral) or self.page < 1:
            raise UsageError(f"pages are counted from 1; got {self.page}")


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
