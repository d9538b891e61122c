"""The settings of a generated data set, and its samples as a stream."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import count
from typing import Any

import numpy as np

from semdsl.augment.dataset.flaws import Flaws, check_share
from semdsl.augment.dataset.sample import Sample, sample_rng
from semdsl.augment.defects import NoRoomError, Placing, draw
from semdsl.augment.defects.pattern import least_gap
from semdsl.augment.families import FAMILIES, PAPER_FAMILIES, check_family, generate_program
from semdsl.augment.look import Look, LookSource, load_look
from semdsl.compiler.raster import Pixels
from semdsl.compiler.rules import Rules
from semdsl.dsl.nodes import Number, Program
from semdsl.runtime.errors import SemdslError, UsageError

#: Programs tried for a sample whose defects find no room in the first.
ATTEMPTS = 40

#: A unit of work has about this many pixels: 64 images of the usual size, a twentieth of a second.
BATCH_PIXELS = 2**22

#: Under a calibrated look, lines have these shares of the width that it was calibrated on, and
#: spaces at least the third. Its blur would turn much finer wiring to mush.
LOOK_WIDTHS, LOOK_SPACE = (0.8, 1.25), 0.6

_GROUPS = {"all": FAMILIES, "paper": PAPER_FAMILIES}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What decides a data set. `recipe[i]` is sample i, and iterating never ends."""

    #: Names, "paper" or "all", as a list or with commas. They take turns.
    family: str | Sequence[str] = "all"
    #: Programs to vary in place of a family, by name. They take turns.
    sources: Mapping[str, Program | str] = field(default_factory=dict, repr=False)
    size: tuple[int, int] = (256, 256)
    seed: int = 0
    salt: float = 0  #: the chance of each pixel being set to white
    look: LookSource | None = None  #: simulate SEM images; None draws white on black
    rules: Rules | None = None
    line_widths: tuple[int, int] | None = None  #: least and greatest, in place of the family's
    scale: Number | None = None  #: nanometres per pixel of generated programs
    flaws: Flaws | None = None

    def __post_init__(self) -> None:
        given = self.family
        names = given.replace(",", " ").split() if isinstance(given, str) else given
        families = [
            check_family(family)
            for name in names or [""]
            for family in _GROUPS.get(name.lower(), [name.lower()])
        ]
        object.__setattr__(self, "family", tuple(families))
        object.__setattr__(self, "look", None if self.look is None else load_look(self.look))
        object.__setattr__(self, "sources", {k: str(v) for k, v in self.sources.items()})
        check_share("the salt", self.salt)
        if self.seed < 0:
            raise UsageError(f"the seed is a whole number from 0 up, not {self.seed}")
        if min(self.size) < 1:
            raise UsageError(f"the size must be positive, not {self.size[0]} x {self.size[1]}")
        rules = self.rules or Rules()
        in_nanometres = any(rules.quantity(name)[1] not in ("", "px") for name in rules.given)
        if in_nanometres and not (self.scale or self.sources):
            raise UsageError(
                "rules in nm need the nanometres per pixel: give --pixel-size (scale=)"
            )
        if self.sources and (self.line_widths or self.scale):
            raise UsageError("varied programs keep their own line widths and pixel size")

    def __getitem__(self, index: int) -> Sample:
        if index < 0:
            raise IndexError("samples are numbered from 0 and have no end")
        rng = sample_rng(self.seed, index)
        wanted = self.flaws.choose(rng) if self.flaws else []
        placing = self.flaws.placing if self.flaws else Placing()
        for attempt in range(ATTEMPTS):
            source, program = self._program(index, attempt)
            try:
                drawing = draw(
                    program,
                    wanted,
                    look=self.look,
                    seed=rng,
                    placing=placing,
                    faithful=self.flaws is not None,
                )
            except NoRoomError as error:
                obstacle = error
                continue
            image = _salted(drawing.image, self.salt, rng)
            return Sample(
                index, image, drawing.mask, source, program, drawing.clean, drawing.defects
            )
        raise SemdslError(
            f"sample {index}: in each of {ATTEMPTS} programs, {obstacle}. "
            "Try another family, look or size, or other defects"
        )

    def __iter__(self) -> Iterator[Sample]:
        return self.stream()

    def stream(self, start: int = 0, stop: int | None = None, step: int = 1) -> Iterator[Sample]:
        """Samples without files. Loader k of n takes `stream(k, step=n)`."""
        return map(
            self.__getitem__, count(start, step) if stop is None else range(start, stop, step)
        )

    def samples(self, indices: range) -> Iterator[Sample]:
        return map(self.__getitem__, indices)

    @property
    def batch(self) -> int:
        return min(max(BATCH_PIXELS // math.prod(self.size), 1), 256)

    @property
    def labelled(self) -> bool:
        return self.flaws is not None

    def settings(self) -> dict[str, Any]:
        """All that decides the samples, as JSON takes it. Sources stand as their SHA-256."""
        rules = self.rules or Rules()
        return {
            "family": None if self.sources else self.family,
            "sources": [
                [name, hashlib.sha256(str(text).encode()).hexdigest()]
                for name, text in self.sources.items()
            ],
            "size": self.size,
            "seed": self.seed,
            "salt": self.salt,
            "look": asdict(self.look) if isinstance(self.look, Look) else None,
            "rules": {name: "{}{}".format(*rules.quantity(name)) for name in rules.given},
            "line_widths": self.line_widths,
            "scale": self.scale and float(self.scale),
            "defects": self.flaws and self.flaws.settings(),
        }

    def _program(self, index: int, attempt: int) -> tuple[str, Program]:
        number = index + (attempt << 64)  # Another attempt is no other sample's program.
        if self.sources:
            from semdsl.augment.dataset.variation import vary

            name = list(self.sources)[(index + attempt) % len(self.sources)]
            return name, vary(
                name, str(self.sources[name]), self.seed, number, self.size, self.rules
            )
        family = self.family[(index + attempt) % len(self.family)]
        widths, space = self.line_widths, 0.0
        if isinstance(look := self.look, Look):
            # Two rough edges seldom come 4 sigma nearer, and what is left must show.
            space = least_gap(look.blur) + 4 * look.roughness
            if look.line_width and not widths:
                low, high = (max(round(share * look.line_width), 2) for share in LOOK_WIDTHS)
                widths, space = (low, high), max(space, LOOK_SPACE * look.line_width)
        return family, generate_program(
            family,
            self.seed,
            number,
            self.size,
            self.rules,
            line_widths=widths,
            space=space,
            scale=self.scale,
        )


def _salted(image: Pixels, rate: float, rng: np.random.Generator) -> Pixels:
    """A copy in which each pixel is white with the given chance, independently of the others."""
    salted = image.copy()
    if rate > 0.2:
        salted[rng.random(image.shape) < rate] = 255
    elif rate:
        # A Poisson shower hits each pixel with just that chance, for one number a grain.
        grains = rng.poisson(-math.log1p(-rate) * image.size)
        salted.reshape(-1)[rng.integers(image.size, size=grains)] = 255
    return salted
