"""Scaling a layout to pixels without losing area to the language's three decimals."""

from decimal import Decimal
from fractions import Fraction

from semdsl.compiler.formats.outlines import fused
from semdsl.compiler.scaling import Scaling
from semdsl.dsl.nodes import Move, Program, Statement, Wire, exact

#: Edges are written in these steps per pixel, and centre lines and ends in every second one.
_STEPS = 2000


class AreaScaling(Scaling):
    """A wire whose edges can be written, though its centre line cannot, is redrawn as bars."""

    def __init__(self, factor: Fraction) -> None:
        super().__init__(factor)
        self._finer = Scaling(4 * factor)  # A centre line lies half way between two edges.
        self._to_steps = factor * _STEPS

    def inexact(self, wire: Wire) -> list[Statement]:
        """Bars with the wire's area if there are such, else the wire rounded outwards."""
        if self._finer.exactly(wire.x, wire.y, wire.width) is None:
            return super().inexact(wire)
        from semdsl.compiler.geometry import UNIT, lower  # Seldom needed, and it loads numba.

        bars: list[Statement] = []
        for box in lower(Program(1, 1, (wire,))).boxes.tolist():
            edges = [edge * self._to_steps / UNIT for edge in box]
            if any(edge.denominator > 1 for edge in edges) or not (more := _bars(*map(int, edges))):
                return super().inexact(wire)
            bars += more
        return fused(bars)


def _bars(x0: int, y0: int, x1: int, y1: int) -> list[Wire]:
    """A box as one bar, either way round, or as two that overlap by all but a step or so."""
    options = []
    for axis, start, end, low, high in ("H", x0, x1, y0, y1), ("V", y0, y1, x0, x1):
        odd = (low + high) % 4
        sides = {(low, high - odd), (low + -odd % 4, high)}
        if start % 2 == end % 2 == 0 and (not odd or high - low >= 4):
            options.append((len(sides), start - end, axis, start, end, sorted(sides)))
    if not options:
        return []
    *_, axis, start, end, spans = min(options)
    bars = []
    for low, high in spans:
        numbers = start, (low + high) // 2, high - low, end - start
        along, across, width, length = (exact(Decimal(n) / _STEPS) for n in numbers)
        if axis == "H":
            bars.append(Wire(along, across, width, (Move("H", length),)))
        else:
            bars.append(Wire(across, along, width, (Move("V", length),)))
    return bars
