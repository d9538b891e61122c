"""The one interface of every model: images in, proposed programs out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from semdsl.compiler.raster import Pixels
from semdsl.dsl.diagnostics import Diagnostic
from semdsl.dsl.nodes import Program
from semdsl.dsl.parser import salvage
from semdsl.model.tokens import Form


@dataclass(frozen=True)
class Proposal:
    """What a model wrote for one image."""

    text: str  #: as written, in the model's form
    program: Program  #: the sound statements, each once, on a canvas of the image's size
    executable: bool  #: whether the text was a whole program with no fault
    faults: tuple[Diagnostic, ...]  #: in the text's translation, which has the same lines
    tokens: int
    truncated: bool  #: whether the model was cut off before it had finished


class Proposer(Protocol):
    """A model that reads images and writes programs."""

    @property
    def name(self) -> str:
        """What reports call it."""

    @property
    def tile(self) -> int:
        """The side in pixels of the images it reads best. Smaller ones are read too."""

    @property
    def line_widths(self) -> tuple[int, int]:
        """The least and greatest line width that it reads well, in pixels."""

    def propose(
        self,
        images: Sequence[Pixels],
        *,
        constrained: bool = True,
        temperature: float = 0.0,
        seed: int = 0,
    ) -> list[Proposal]:
        """A proposal for each grey image (metal bright), in that image's own pixels.

        At temperature 0 decoding is greedy and `seed` plays no part.
        """


def read_proposal(
    text: str, form: Form, size: tuple[int, int], *, tokens: int, truncated: bool = False
) -> Proposal:
    """Check what a model wrote for an image of (width, height), and keep what is sound."""
    # A line that was cut off may parse, with a number that lacks its last digits.
    whole = text[: text.rfind("\n") + 1] if truncated else text
    program, faults, _ = salvage(form.translate(whole), "<model>")
    once = tuple(dict.fromkeys(program.statements))
    executable = not faults and not truncated
    return Proposal(text, Program(*size, once), executable, tuple(faults), tokens, truncated)
