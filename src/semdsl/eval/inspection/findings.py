"""What an inspection reports."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from semdsl.compiler.raster import Window
from semdsl.eval.align import Alignment
from semdsl.imaging.micrograph import Micrograph

Kind: TypeAlias = Literal["bridge", "break", "missing", "extra", "missing_via", "particle", "spot"]


@dataclass(frozen=True)
class Finding:
    """One place where an image departs from its reference."""

    kind: Kind
    box: Window
    is_defect: bool = True  #: False for a warning
    depth: float | None = None  #: of missing or extra material: pixels from the other's outline
    contrast: float | None = None  #: of a particle, spot or via: grey levels, negative if dark

    def as_dict(self) -> dict[str, Any]:
        """The finding as JSON takes it. `bbox` is x, y, width, height."""
        x, y, width, height = self.box
        record = {"kind": self.kind, "x": x + width / 2, "y": y + height / 2, "bbox": [*self.box]}
        sizes = {"depth": self.depth, "contrast": self.contrast}
        return record | {name: round(size, 1) for name, size in sizes.items() if size is not None}


@dataclass(frozen=True, eq=False)
class Inspection:
    """An image compared with its reference. Boxes are in the pixels of the whole image."""

    micrograph: Micrograph
    reference: str
    alignment: Alignment
    tolerance: float  #: pixels by which an edge may stray, beyond the bias
    bias: float  #: pixels by which the usual edge lies outside the reference's
    findings: tuple[Finding, ...]

    @property
    def defects(self) -> tuple[Finding, ...]:
        """The findings that fail the image."""
        return tuple(finding for finding in self.findings if finding.is_defect)

    @property
    def warnings(self) -> tuple[Finding, ...]:
        """The findings that leave every net as it should be."""
        return tuple(finding for finding in self.findings if not finding.is_defect)

    def as_dict(self) -> dict[str, Any]:
        """The inspection as JSON takes it."""
        return {
            "image": self.micrograph.name,
            "reference": self.reference,
            "alignment": self.alignment.as_dict(),
            "tolerance": round(self.tolerance, 2),
            "bias": round(self.bias, 2) + 0.0,
            "defects": [finding.as_dict() for finding in self.defects],
            "warnings": [finding.as_dict() for finding in self.warnings],
        }


def window(left: float, top: float, right: float, bottom: float) -> Window:
    """The box between these edges."""
    return Window(int(left), int(top), int(right - left), int(bottom - top))
