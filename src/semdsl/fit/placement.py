"""Where a program's canvas lies in the image it was fitted to."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from semdsl.compiler.geometry import UNIT, Geometry, lower
from semdsl.compiler.raster import Layer, Pixels, Window, render
from semdsl.dsl.nodes import Program
from semdsl.runtime.kernels import kernel

_RECORD = re.compile(
    r"# source: crop (\d{1,9}),(\d{1,9}),(\d{1,9}),(\d{1,9}) angle (-?\d\d?\.?\d*)"
)


@dataclass(frozen=True)
class Placement:
    """The canvas has the size of `crop`, and is turned about its centre by `angle`.

    The angle is in degrees, clockwise as displayed: at a positive one, the program's horizontal
    wires run downhill to the right in the image.
    """

    crop: Window
    angle: float = 0.0

    @classmethod
    def of(cls, program: Program) -> "Placement | None":
        """The placement that a program's comment records, unless its canvas has changed since."""
        for comment in program.comments.above:
            if match := _RECORD.fullmatch(comment.strip()):
                crop = Window(*map(int, match.groups()[:4]))
                if (crop.width, crop.height) == (program.width, program.height):
                    return cls(crop, float(match[5]))
        return None

    @property
    def comment(self) -> str:
        """The line that records it."""
        return f"# source: crop {','.join(map(str, self.crop))} angle {self.angle:g}"

    @property
    def margin(self) -> tuple[int, int]:
        """How far the straightened scan's corners reach beyond the canvas, in x and in y."""
        sine = abs(math.sin(math.radians(self.angle)))
        return math.ceil(sine * self.crop.height / 2), math.ceil(sine * self.crop.width / 2)

    def to_frame(self, points: ArrayLike) -> NDArray[np.float64]:
        """Canvas points, with x and y on the last axis, in the original image's pixels."""
        return self._turn(points, self.angle) + self.crop[:2]

    def to_canvas(self, points: ArrayLike) -> NDArray[np.float64]:
        """Points of the original image on the canvas."""
        return self._turn(np.asarray(points) - self.crop[:2], -self.angle)

    def _turn(self, points: ArrayLike, angle: float) -> NDArray[np.float64]:
        centre = np.array(self.crop[2:]) / 2
        cosine, sine = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        turned: NDArray[np.float64] = (points - centre) @ [[cosine, sine], [-sine, cosine]] + centre
        return turned

    def straighten(self, scan: NDArray[Any]) -> NDArray[Any]:
        """The scan's nearest pixels on the canvas and its `margin`; 0 beyond the scan."""
        left, top = self.margin
        upright = np.zeros((scan.shape[0] + 2 * top, scan.shape[1] + 2 * left), scan.dtype)
        _resample(np.ascontiguousarray(scan), upright, math.radians(self.angle))
        return upright

    def interpolate(self, scan: NDArray[np.float32]) -> NDArray[np.float32]:
        """The scan's grey values on the canvas; NaN beyond the scan."""
        if not self.angle:
            return scan
        from scipy.ndimage import affine_transform

        # scipy counts rows before columns, and from the centre of the first pixel.
        start, down, along = self._turn([(0.5, 0.5), (0.5, 1.5), (1.5, 0.5)], self.angle)[:, ::-1]
        axes = np.column_stack([down - start, along - start])
        return np.asarray(affine_transform(scan, axes, start - 0.5, order=1, cval=np.nan))

    def render(self, program: Program | Geometry, layer: Layer = "all") -> Pixels:
        """The program as it lies in the scan."""
        if not self.angle:
            return render(program, layer=layer)
        left, top = self.margin
        geometry = lower(program)
        widened = replace(
            geometry,
            width=geometry.width + 2 * left,
            height=geometry.height + 2 * top,
            boxes=geometry.boxes + np.array([left, top, left, top]) * UNIT,
            discs=geometry.discs + np.array([left, top, 0]) * UNIT,
        )
        scan = np.zeros((geometry.height, geometry.width), np.uint8)
        _resample(render(widened, layer=layer), scan, -math.radians(self.angle))
        return scan


@kernel
def _resample(source: NDArray[Any], target: NDArray[Any], angle: float) -> None:
    """Fill `target` from `source`, whose centre it shares, along axes turned by `angle`."""
    cosine, sine = math.cos(angle), math.sin(angle)
    for j in range(target.shape[0]):
        down = j + 0.5 - target.shape[0] / 2
        for i in range(target.shape[1]):
            along = i + 0.5 - target.shape[1] / 2
            x = along * cosine - down * sine + source.shape[1] / 2
            y = along * sine + down * cosine + source.shape[0] / 2
            if 0 <= x < source.shape[1] and 0 <= y < source.shape[0]:
                target[j, i] = source[int(y), int(x)]
