"""A data set made by implanting defects in real images."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from semdsl.augment.dataset.flaws import Flaws
from semdsl.augment.dataset.sample import Sample, sample_rng
from semdsl.augment.implant import Host
from semdsl.imaging.micrograph import Reading
from semdsl.runtime.batch import Failure
from semdsl.runtime.errors import EXPECTED, UsageError, describe

#: Samples in a unit of work: enough to share one segmentation, few enough to hold whole frames.
BATCH = 8


@dataclass(frozen=True)
class Implants:
    """`copies` samples from each image: sample i is made from image i // copies."""

    images: Sequence[Path]
    flaws: Flaws
    copies: int = 1
    seed: int = 0
    reading: Reading = field(default_factory=Reading)

    def __len__(self) -> int:
        return len(self.images) * self.copies

    @property
    def batch(self) -> int:
        return BATCH

    @property
    def labelled(self) -> bool:
        return True

    def settings(self) -> dict[str, Any]:
        """All that decides the samples, as JSON takes it. Images stand as their SHA-256."""
        return {
            "images": [[str(path), _digest(path)] for path in self.images],
            "copies": self.copies,
            "seed": self.seed,
            "reading": asdict(self.reading),
            "defects": self.flaws.settings(),
        }

    def samples(self, indices: range) -> Iterator[Sample | Failure]:
        """The samples with these numbers, or why one cannot be made."""
        hosts: dict[Path, Host] = {}
        for index in indices:
            path = self.images[index // self.copies]
            try:
                hosts = {path: hosts.get(path) or Host(path, self.reading)}
                yield self.sample(hosts[path], index, str(path))
            except EXPECTED as error:
                if isinstance(error, UsageError):
                    raise
                yield Failure(describe(error))

    def sample(self, host: Host, index: int, source: str) -> Sample:
        """One sample. An image of more than 8 bits gives 16."""
        rng = sample_rng(self.seed, index)
        made = host.implant(self.flaws.choose(rng), seed=rng, placing=self.flaws.placing)
        image: Any = made.image
        if image.dtype != np.uint8:
            image = np.rint(image * 257).astype(np.uint16)
        return Sample(index, image, made.mask * np.uint8(255), source, defects=made.defects)


def _digest(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None  # It fails by itself, by name, when its turn comes.
