"""Images with their programs, by number: from a data set's folder, or made as they are needed."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from semdsl.augment.dataset import Recipe
from semdsl.augment.dataset.folder import METADATA
from semdsl.compiler.raster import Pixels
from semdsl.dsl.nodes import Program
from semdsl.dsl.parser import read_program
from semdsl.imaging.load import load
from semdsl.runtime.errors import SemdslError, UsageError

#: A stream's validation examples start at this number, which no training run reaches.
HELD_OUT = 2**62

Item = TypeVar("Item", covariant=True)


class Example(NamedTuple):
    """What a model sees, and what it should write."""

    image: Pixels
    program: Program


class Examples(Protocol[Item]):
    """Numbered examples, each of which depends on its number and the settings alone."""

    @property
    def count(self) -> int | None:
        """How many there are, or None if they have no end."""

    def __getitem__(self, index: int) -> Item: ...

    def settings(self) -> dict[str, Any]:
        """All that decides the examples, as JSON takes it."""


@dataclass(frozen=True)
class Stream:
    """A recipe's samples from `start` on, with no files."""

    recipe: Recipe
    count: int | None = None
    start: int = 0

    def __getitem__(self, index: int) -> Example:
        sample = self.recipe[self.start + index]
        assert sample.program is not None
        return Example(sample.image.astype(np.uint8, copy=False), sample.program)

    def settings(self) -> dict[str, Any]:
        return self.recipe.settings() | {"count": self.count, "start": self.start}

    def split(self, held_out: int) -> tuple["Stream", "Stream"]:
        """These examples, and that many others for validation."""
        return self, Stream(self.recipe, held_out, HELD_OUT)


@dataclass(frozen=True)
class Folder:
    """The samples of a data set that `semdsl generate` wrote."""

    path: Path
    files: Sequence[tuple[str, str]]  #: of each image and its program

    @classmethod
    def open(cls, path: Path | str) -> "Folder":
        """Of a data set with splits only `train/` is read: `test/` must choose no checkpoint."""
        path = Path(path)
        if not (path / METADATA).exists() and (path / "train").is_dir():
            path /= "train"
        if not (path / METADATA).is_file():
            raise SemdslError(f"{path}: no {METADATA} here: make a data set with semdsl generate")
        files = []
        for number, line in enumerate((path / METADATA).read_bytes().splitlines(), 1):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
                files.append((row["file_name"], row["program_file"]))
                missing = [name for name in files[-1] if not (path / name).is_file()]
            except (ValueError, LookupError, TypeError):
                raise SemdslError(
                    f"{path / METADATA}:{number}: expected JSON with a file_name and a program_file"
                ) from None
            if missing:  # Better known now than hours into the run.
                raise SemdslError(f"{path / METADATA}:{number}: there is no file {missing[0]}")
        return cls(path, files)

    @property
    def count(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> Example:
        image, text = (self.path / name for name in self.files[index])
        grey, program = load(image).frame, read_program(text)
        if grey.shape != (program.height, program.width):
            raise SemdslError(
                f"{text}: the canvas is {program.width} x {program.height}, "
                f"but {image.name} is {grey.shape[1]} x {grey.shape[0]}"
            )
        return Example(grey.round().astype(np.uint8), program)

    def settings(self) -> dict[str, Any]:
        """Names and sizes stand for the files, so that a data set may move between runs."""
        sizes = [(name, (self.path / name).stat().st_size) for pair in self.files for name in pair]
        return {"count": self.count, "files": hashlib.sha256(repr(sizes).encode()).hexdigest()}

    def split(self, held_out: int) -> tuple["Folder", "Folder"]:
        """The examples to train on, and that many of the last for validation."""
        if (cut := self.count - held_out) < 1:
            raise UsageError(
                f"{self.path}: its {self.count} samples leave none to train on "
                f"after {held_out} for validation: lower --validation"
            )
        return Folder(self.path, self.files[:cut]), Folder(self.path, self.files[cut:])
