"""What our own layout files remember of their program: layouts have no canvas and no pixels."""

import re
from decimal import Decimal
from typing import NamedTuple

from semdsl.compiler.formats.options import Layer
from semdsl.compiler.transform import Point

_DECIMAL = r"[0-9]{1,30}(?:\.[0-9]{1,30})?"
_STAMP = re.compile(
    rf"SEMDSL1_([1-9][0-9]{{0,6}})x([1-9][0-9]{{0,6}})_({_DECIMAL})(nm|px)"
    rf"_(-?{_DECIMAL})_(-?{_DECIMAL})_L([0-9]+)D([0-9]+)_L([0-9]+)D([0-9]+)"
)


class Stamp(NamedTuple):
    """Kept as a GDSII file's library name, or an OASIS file's property. It draws nothing."""

    width: int
    height: int
    pixel_size: Decimal
    has_scale: bool  #: whether the program stated its pixel size
    origin: Point
    layer: Layer
    via_layer: Layer

    def __str__(self) -> str:
        size, x, y = (f"{Decimal(n).normalize():f}" for n in (self.pixel_size, *self.origin))
        layers = "".join(f"_L{number}D{kind}" for number, kind in (self.layer, self.via_layer))
        unit = "nm" if self.has_scale else "px"
        return f"SEMDSL1_{self.width}x{self.height}_{size}{unit}_{x}_{y}{layers}"


def read_stamp(name: str) -> Stamp | None:
    """The stamp in a library's name, if it has one."""
    match = _STAMP.fullmatch(name)
    if match is None or not Decimal(match[3]):
        return None
    width, height, size, unit, x, y, *rest = match.groups()
    layers = Layer(*map(int, rest[:2])), Layer(*map(int, rest[2:]))
    origin = Decimal(x), Decimal(y)
    return Stamp(int(width), int(height), Decimal(size), unit == "nm", origin, *layers)
