"""Which images of a set get defects or near misses, and of what kinds."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from semdsl.augment.defects.kinds import DEFECTS, check_kinds, near_misses
from semdsl.augment.defects.placement import Placing
from semdsl.runtime.errors import UsageError


@dataclass(frozen=True)
class Flaws:
    """The mix of defects in a data set."""

    kinds: str | Sequence[str] = "all"  #: a list, or text such as "bridge,break"
    rate: float = 0.5  #: the share of images that have defects
    per_image: int = 1  #: defects in each of those
    hard_negatives: float = 0  #: the share of the other images that have a near miss
    placing: Placing = field(default_factory=Placing)

    def __post_init__(self) -> None:
        kinds = tuple(dict.fromkeys(check_kinds(self.kinds, DEFECTS)))
        object.__setattr__(self, "kinds", kinds)
        if not kinds:
            raise UsageError(f"name the defects: all, or any of {', '.join(DEFECTS)}")
        check_share("the share of hard negatives", self.hard_negatives)
        check_share("the defect rate", self.rate)
        if self.per_image < 1:
            raise UsageError(f"a defective image has at least 1 defect, not {self.per_image}")

    def choose(self, rng: np.random.Generator) -> list[Sequence[str]]:
        """What one image gets: for each defect or near miss, the kinds to choose from."""
        if rng.random() < self.rate:
            return [self.kinds] * self.per_image
        return [near_misses(self.kinds)] * (rng.random() < self.hard_negatives)

    def settings(self) -> dict[str, Any]:
        return asdict(self)


def check_share(name: str, value: float) -> None:
    """Refuse a value outside 0 to 1."""
    if not 0 <= value <= 1:
        raise UsageError(f"{name} goes from 0 to 1 (1% is 0.01), not {value:g}")
