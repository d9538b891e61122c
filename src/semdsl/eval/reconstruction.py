"""A reconstructed program, with how well it explains its image."""

from dataclasses import dataclass, replace
from functools import cached_property

from semdsl.eval.account import Account
from semdsl.eval.scores import Scores, score
from semdsl.eval.unexplained import Unexplained, find_unexplained
from semdsl.fit.pipeline import Fit, fit_image
from semdsl.imaging.micrograph import Reading

#: The other polarity is tried only for a program with more moves and vias per net than wiring
#: has, or a poorer Dice. A plane with trenches or holes in it shows as one or the other.
USUAL_LENGTH_PER_NET, USUAL_DICE = 4, 0.9
#: It is suggested if its program is this many times shorter.
FAR_SHORTER = 1.5
#: Wiring covers less of a scan than this.
MAX_FILL = 0.8


@dataclass(frozen=True, eq=False, repr=False)
class Reconstruction(Fit):
    """What `reconstruct` returns. Anything beyond the program is worked out on first use."""

    reading: Reading
    detail: float
    account: Account | None = None  #: of a model's part in the program; None from the fitter

    @classmethod
    def of(
        cls, fit: Fit, reading: Reading, detail: float, account: Account | None = None
    ) -> "Reconstruction":
        """A fit, with the settings that gave it."""
        parts = fit.program, fit.micrograph, fit.segmentation, fit.placement
        return cls(*parts, reading, detail, account)

    def __repr__(self) -> str:
        size = f"{self.program.moves} moves, {self.program.vias} vias"
        return f"<Reconstruction of {self.micrograph.name}: {size}>"

    @cached_property
    def scores(self) -> Scores:
        """The program against the binarized input."""
        return score(self.program, self.segmentation.mask)

    @cached_property
    def unexplained(self) -> Unexplained:
        """What the image shows and the program does not: particles, diagonals, dirt."""
        return find_unexplained(self)

    @cached_property
    def suggests_inverting(self) -> bool:
        """Whether the other polarity fits, with a far shorter program or where this one fails."""
        if self.account:  # A model's poor program says nothing about the image.
            return False
        length, scores = self.program.moves + self.program.vias, self.scores
        if length <= USUAL_LENGTH_PER_NET * scores.predicted_nets and scores.dice >= USUAL_DICE:
            return False
        reading = replace(self.reading, invert=not self.reading.invert)
        other = fit_image(self.micrograph, reading, detail=self.detail)
        fits = score(other.program, other.segmentation.mask).dice >= USUAL_DICE
        shorter = FAR_SHORTER * (other.program.moves + other.program.vias) <= length
        # All or nothing is a short program too, but no explanation.
        telling = 0 < other.segmentation.mask.mean() < MAX_FILL
        return bool(telling and fits and (shorter or scores.dice < USUAL_DICE))
