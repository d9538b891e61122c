"""Layers and lengths, as callers give them to layout import and export."""

import re
from decimal import Decimal
from typing import NamedTuple, TypeAlias

from semdsl.runtime.errors import UsageError

LayerName: TypeAlias = str | int | tuple[int, int]
Length: TypeAlias = int | float | Decimal | str

#: From a femtometre to a kilometre: far past any layout, and well within exact arithmetic.
SHORTEST, LONGEST = Decimal("1e-6"), Decimal("1e12")

NANOMETRES_IN = {"nm": 1, "um": 1000, "µm": 1000, "μm": 1000, "mm": 1_000_000}


class Layer(NamedTuple):
    """A layer and data type, as in 68/20."""

    number: int
    datatype: int = 0

    def __str__(self) -> str:
        return f"{self.number}/{self.datatype}"


class NoLayer(UsageError):
    """No layer was named. `layers` has the number of shapes on each that the cell has."""

    def __init__(self, message: str, layers: dict[Layer, int]) -> None:
        super().__init__(message)
        self.layers = layers


def layer_of(name: LayerName) -> Layer:
    """A layer from "68/20", (68, 20), or a number alone for data type 0."""
    text = "/".join(map(str, name)) if isinstance(name, tuple) else str(name)
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:[/:,]\s*([0-9]{1,9})\s*)?", text)
    if match is None:
        raise UsageError(f"a layer is a number and a data type, as in 68/20; got {text!r}")
    return Layer(int(match[1]), int(match[2] or 0))


def nanometres(length: Length, what: str, *, signed: bool = False) -> Decimal:
    """A length in nanometres, from a number of them or from text such as "1.5um"."""
    text = str(length).strip().lower()
    factor = NANOMETRES_IN.get(text[-2:])
    try:
        value = Decimal(text[:-2] if factor else text) * (factor or 1)
        if abs(value) <= LONGEST and (signed or value >= SHORTEST):
            return Decimal(f"{value.normalize():f}")
    except ArithmeticError:
        pass
    kind = "a length" if signed else "a positive length"
    raise UsageError(f"{what} must be {kind}, as in 5, 0.8nm or 1.5um; got {str(length)!r}")
