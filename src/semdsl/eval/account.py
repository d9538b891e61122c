"""What came from a model, and what from correcting it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from semdsl.dsl.diagnostics import Diagnostic
from semdsl.dsl.nodes import Program


class Round(NamedTuple):
    """One turn of the loop. Round 0 is the model's own output."""

    tiles: int  #: that the model was asked about, each sample counted
    statements: int  #: that it wrote
    dice: float  #: of the best program so far, against the binarized image


@dataclass(frozen=True, eq=False)
class Account:
    """How a model's program came about. Faults and tokens are those of its first answers."""

    model: str
    proposed: Program  #: the model's own output
    #: For each statement of the result: whether the model wrote it so, or it was corrected.
    origins: tuple[Literal["model", "refined"], ...]
    rounds: tuple[Round, ...]
    zoom: float  #: the factor by which the model saw the image enlarged
    tokens: int
    faults: tuple[Diagnostic, ...]  #: of syntax; the statements round them were kept
    truncated: int  #: answers that were cut off

    @property
    def executable(self) -> bool:
        """Whether the model's first answers were whole programs with no fault."""
        return not (self.faults or self.truncated)

    @cached_property
    def warnings(self) -> list[Diagnostic]:
        """What `lint` says of the model's own output."""
        from semdsl.compiler.lint import lint

        return lint(self.proposed)

    def as_dict(self) -> dict[str, Any]:
        """The figures, for JSON."""
        return {
            "model": self.model,
            "executable": self.executable,
            "faults": [fault.message for fault in self.faults],
            "warnings": len(self.warnings),
            "truncated": self.truncated,
            "tokens": self.tokens,
            "zoom": self.zoom,
            "rounds": [each._asdict() for each in self.rounds],
            "as_written": self.origins.count("model"),
            "refined": self.origins.count("refined"),
            "origins": self.origins,
        }
