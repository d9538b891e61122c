"""A stand-in for a model, which reads perfectly and then makes known mistakes."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from semdsl.compiler.raster import Pixels
from semdsl.dsl.expansion import copies
from semdsl.dsl.nodes import NO_CAP, Move, Program, Shape, Via, Wire
from semdsl.fit.fitter import fit_mask
from semdsl.model.proposer import Proposal, read_proposal
from semdsl.model.tokens import TEXT


@dataclass
class Scripted:
    """A `Proposer`. The same image gets the same answer, unless the temperature is above 0."""

    shift: int = 0  #: each number is off by up to this many pixels
    dropped: float = 0  #: the share of statements that it leaves out
    invented: int = 0  #: statements that have nothing to do with the image
    capless: bool = False
    repeats: int = 0  #: times that it writes its last line again, before it is cut off
    preamble: str = ""  #: prose before the program
    name: str = "scripted"
    tile: int = 256
    line_widths: tuple[int, int] = (6, 16)
    shown: list[Pixels] = field(default_factory=list)
    calls: list[dict[str, object]] = field(default_factory=list)

    def propose(
        self,
        images: Sequence[Pixels],
        *,
        constrained: bool = True,
        temperature: float = 0.0,
        seed: int = 0,
    ) -> list[Proposal]:
        self.shown += images
        self.calls.append({"constrained": constrained, "temperature": temperature})
        salt = bytes(f"{seed if temperature else 0}", "ascii")
        return [self._answer(image, random.Random(salt + image.tobytes())) for image in images]

    def _answer(self, image: Pixels, dice: random.Random) -> Proposal:
        height, width = image.shape
        true = copies(fit_mask(image > (int(image.min()) + int(image.max())) // 2).statements)
        shapes = [self._damaged(shape, dice) for shape in true if dice.random() >= self.dropped]
        for _ in range(self.invented):
            moves = Move("H", dice.randint(10, 90)), Move("V", dice.randint(10, 90))
            shapes.append(Wire(dice.randrange(width), dice.randrange(height), 9, moves))
        text = self.preamble + str(Program(width, height, tuple(shapes)))
        last = text.splitlines(keepends=True)[-1]
        text += last * self.repeats + last[:-2] * (self.repeats > 0)
        tokens = len(text.split())
        return read_proposal(text, TEXT, (width, height), tokens=tokens, truncated=self.repeats > 0)

    def _damaged(self, shape: Shape, dice: random.Random) -> Shape:
        def off() -> int:
            return dice.randint(-self.shift, self.shift)

        shape = replace(shape, x=shape.x + off(), y=shape.y + off())
        if isinstance(shape, Via):
            return replace(shape, radius=max(shape.radius + off() // 2, 1))
        moves = tuple(Move(axis, length + off()) for axis, length in shape.moves)
        shape = replace(shape, width=max(shape.width + off(), 1), moves=moves)
        return replace(shape, start_cap=NO_CAP, end_cap=NO_CAP) if self.capless else shape
