"""What a measurement reports. Lengths are in pixels here, and also in nanometres when written."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from semdsl.eval.align import Alignment
from semdsl.fit.edges import Floats
from semdsl.fit.pipeline import Fit

#: Columns of equal length, by name. NaN stands for what could not be measured.
Table: TypeAlias = dict[str, Floats]

#: Each quantity in the summary: its table, its column, and what people call it.
QUANTITIES = {
    "width": ("wires", "width", "line width"),
    "space": ("wires", "space", "space"),
    "pitch": ("wires", "pitch", "pitch"),
    "ler": ("wires", "ler", "edge roughness, 3 sigma"),
    "lwr": ("wires", "lwr", "width roughness, 3 sigma"),
    "via_diameter": ("vias", "diameter", "via diameter"),
    "tip_gap": ("tip_gaps", "gap", "tip-to-tip gap"),
    "epe": ("wires", "epe", "placement error, mean"),
    "epe_worst": ("wires", "epe_worst", "placement error, worst side"),
    "epe_tip": ("wires", "epe_tip", "placement error, line ends"),
    "via_epe": ("vias", "epe", "placement error, via edges"),
    "via_offset": ("vias", "offset", "via offset"),
}
DECIMALS = 3


class Statistic(NamedTuple):
    """A quantity over the wires, vias or gaps. In mean and sigma, wires count by their length."""

    n: int
    mean: float
    sigma: float
    median: float
    min: float
    max: float

    def scaled(self, factor: float) -> "Statistic":
        """In another unit."""
        return Statistic(self.n, *(factor * value for value in self[1:]))


@dataclass(frozen=True, eq=False, repr=False)
class Measurement:
    """The measures of one image. Places, `x` and `y`, are in the whole image's pixels."""

    fit: Fit
    wires: Table  #: a row for each WIRE of `fit.program`
    vias: Table  #: a row for each VIA
    tip_gaps: Table
    sampling: int  #: pixels along a line that were averaged for each reading
    reference: str | None = None
    alignment: Alignment | None = None

    @property
    def pixel_size(self) -> float | None:
        """In nanometres."""
        size = self.fit.micrograph.pixel_size
        return None if size is None else float(size)

    @property
    def roughness_length(self) -> float | None:
        """The mean length of the straight stretches over which roughness was taken."""
        statistic = self._statistic("wires", "roughness_length")
        return statistic.mean if statistic else None

    @property
    def summary(self) -> dict[str, Statistic]:
        """The `QUANTITIES` that the image shows."""
        found = {name: self._statistic(*place[:2]) for name, place in QUANTITIES.items()}
        return {name: statistic for name, statistic in found.items() if statistic}

    def values(self, quantity: str) -> Floats:
        """The values that one of the `QUANTITIES` takes."""
        table, column, _ = QUANTITIES[quantity]
        values: Floats = getattr(self, table).get(column, np.empty(0))
        return values[np.isfinite(values)]

    def _statistic(self, name: str, column: str) -> Statistic | None:
        table = getattr(self, name)
        known = np.isfinite(table.get(column, []))
        if not known.any():
            return None
        values = table[column][known]
        weights = np.maximum(table["length"][known], 1) if "length" in table else None
        mean = float(np.average(values, weights=weights))
        sigma = math.sqrt(np.average((values - mean) ** 2, weights=weights))
        order = np.median(values), values.min(), values.max()
        return Statistic(len(values), mean, sigma, *map(float, order))

    def as_dict(self) -> dict[str, Any]:
        """The measurement as JSON takes it. A length's key ends in its unit."""
        compared = self.alignment and {
            "reference": self.reference,
            "alignment": self.alignment.as_dict(),
        }
        return {
            "image": self.fit.micrograph.name,
            "pixel_size": self.pixel_size,
            "angle": self.fit.angle,
            **(compared or {}),
            **self._written({"sampling": self.sampling, "roughness_length": self.roughness_length}),
            "summary": {
                f"{name}_{unit}": {
                    key: _rounded(value) for key, value in statistic.scaled(size)._asdict().items()
                }
                for name, statistic in self.summary.items()
                for unit, size in self._units.items()
            },
            **{name: list(self._rows(name)) for name in ("wires", "vias", "tip_gaps")},
        }

    def rows(self) -> Iterator[dict[str, Any]]:
        """Every wire, via and gap as a row of one table, for CSV."""
        for name in "wires", "vias", "tip_gaps":
            for row in self._rows(name):
                yield {"image": self.fit.micrograph.name, "feature": name[:-1], **row}

    @property
    def _units(self) -> dict[str, float]:
        return {"px": 1, "nm": self.pixel_size} if self.pixel_size else {"px": 1}

    def _rows(self, name: str) -> Iterator[dict[str, Any]]:
        table = getattr(self, name)
        columns = [column.tolist() for column in table.values()]
        for number, values in enumerate(zip(*columns, strict=True), 1):
            row = dict(zip(table, values, strict=True))
            place = {"x": round(row.pop("x"), 1), "y": round(row.pop("y"), 1)}
            yield {"number": number, **place, **self._written(row)}

    def _written(self, lengths: dict[str, Any]) -> dict[str, float | None]:
        return {
            f"{name}_{unit}": None if length is None else _rounded(length * size)
            for name, length in lengths.items()
            for unit, size in self._units.items()
        }


def _rounded(value: float) -> float | None:
    return round(value, DECIMALS) + 0 if math.isfinite(value) else None
