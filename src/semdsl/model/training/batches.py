"""Which examples each process sees at each step. Nothing is kept, so a run resumes anywhere."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Dataset

from semdsl.model.training.examples import Examples
from semdsl.model.training.learner import Tensors
from semdsl.model.training.settings import Settings
from semdsl.runtime.batch import Failure
from semdsl.runtime.errors import EXPECTED, describe

Passes = list[tuple[Tensors, int]]


@dataclass(frozen=True)
class Batches(Dataset[Passes | Failure]):
    """`batches[step]` is what one process needs for the passes of a step."""

    examples: Examples[Any]
    collate: Callable[[Sequence[Any]], tuple[Tensors, int]]
    settings: Settings
    process: int
    processes: int

    def __getitem__(self, step: int) -> Passes | Failure:
        passes = self.settings.accumulation
        first = (step * self.processes + self.process) * passes
        try:
            return [self._batch(number) for number in range(first, first + passes)]
        except EXPECTED as error:
            return Failure(describe(error))  # Raised in a worker, it would gain a traceback.

    def _batch(self, number: int) -> tuple[Tensors, int]:
        places = range(number * self.settings.batch, (number + 1) * self.settings.batch)
        return self.collate([self.examples[self._index(place)] for place in places])

    def _index(self, place: int) -> int:
        if (count := self.examples.count) is None:
            return place
        return int(_shuffled(count, self.settings.seed, place // count)[place % count])


@lru_cache(2)
def _shuffled(count: int, seed: int, epoch: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(count)
