"""Writing a data set to a folder, so that a killed run resumes to the same bytes.

Every file is drafted in a hidden work folder and then moved into place. A batch of samples is done
when its part of the metadata is there; the parts are joined, and the work folder goes, at the end.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from semdsl.augment.dataset import records
from semdsl.augment.dataset.records import Row
from semdsl.augment.dataset.sample import Maker, Sample
from semdsl.runtime.batch import Failure, run
from semdsl.runtime.errors import SemdslError, UsageError
from semdsl.runtime.files import STREAM

#: Of the folder's layout and its settings file.
FORMAT = 1

SETTINGS, METADATA, COCO, SHEET = "settings.json", "metadata.jsonl", "coco.json", "sheet.png"
WORK = ".unfinished"

#: What file browsers leave in any folder that they show.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


class Written(NamedTuple):
    """The outcome of a run."""

    samples: int  #: in the data set
    resumed: int  #: of those, how many an earlier run had finished
    failures: list[str]  #: why others could not be made, each reason once


@dataclass(frozen=True)
class _Split:
    """Consecutive samples that share a folder. Calling it writes the batch that starts there."""

    maker: Maker
    root: Path
    name: str
    indices: range
    clean: bool

    @cached_property
    def folder(self) -> Path:
        return self.root / self.name

    @property
    def starts(self) -> range:
        return self.indices[:: self.maker.batch]

    def _batch(self, start: int) -> tuple[range, Path]:
        stop = min(start + self.maker.batch, self.indices.stop)
        return range(start, stop), self.root / WORK / f"{start}-{stop}.jsonl"

    def __call__(self, start: int) -> Written:
        indices, part = self._batch(start)
        if part.exists() and self._holds((row for row, _ in _read(part)), len(indices)):
            return Written(len(indices), len(indices), [])
        failures: dict[str, None] = {}
        # Stage by stage, not sample by sample: each stage then stays in the processor's caches.
        samples = list(_successes(self.maker.samples(indices), failures))
        stored = [
            records.stored(s, labelled=self.maker.labelled, clean=self.clean) for s in samples
        ]
        for _, files in stored:
            for name, content in files.items():
                # A file that is there is whole, and may have been corrected by its owner since.
                if not _has_content(path := f"{self.folder}/{name}"):
                    _put(self.root, path, [content])
        lines = [
            f"{json.dumps(row)}\t{json.dumps(records.annotations(sample))}\n".encode()
            for sample, (row, _) in zip(samples, stored, strict=True)
        ]
        _put(self.root, part, lines)
        return Written(len(lines), 0, list(failures))

    def _holds(self, rows: Iterable[bytes], count: int) -> bool:
        """Whether there are this many rows, and every file that they name."""
        for row in map(json.loads, rows):
            count -= 1
            if not all(_has_content(f"{self.folder}/{name}") for name in records.files_of(row)):
                return False
        return count == 0

    def is_finished(self) -> bool:
        try:
            with (self.folder / METADATA).open("rb") as lines:
                whole = self._holds(lines, len(self.indices))
        except (OSError, ValueError):
            return False
        return whole and (not self.maker.labelled or (self.folder / COCO).exists())

    def _lines(self) -> Iterator[list[bytes]]:
        return chain.from_iterable(_read(self._batch(start)[1]) for start in self.starts)

    def _entries(self) -> Iterator[tuple[Row, list[Row]]]:
        return ((json.loads(row), json.loads(found)) for row, found in self._lines())

    def join(self) -> None:
        """Write the files that list every sample."""
        if self.maker.labelled:
            for label in "normal", "defect":
                (self.folder / label).mkdir(parents=True, exist_ok=True)
            _put(self.root, self.folder / COCO, map(str.encode, records.coco(self._entries)))
        _put(self.root, self.folder / METADATA, (row + b"\n" for row, _ in self._lines()))


def write_dataset(
    maker: Maker,
    out: Path | str,
    count: int,
    *,
    test: int = 0,
    clean: bool = False,
    jobs: int = 1,
    sheet: Callable[[Iterator[Sample]], bytes] | None = None,
) -> Written:
    """Write the first `count` samples of a recipe to a folder, or finish doing so.

    With `test`, that many of the last go to `test/` and the others to `train/`. `clean` adds
    noise-free twins. `sheet` makes a contact sheet from as many samples as it cares to take.
    """
    root = Path(out)
    if not 0 <= test < count:
        raise UsageError(
            f"a data set needs at least 1 sample, and more than the {test} for testing"
        )
    spans = {"train": range(count - test), "test": range(count - test, count)}
    splits = [
        _Split(maker, root, name, indices, clean)
        for name, indices in (spans if test else {"": range(count)}).items()
    ]
    header = {"format": FORMAT, "semdsl": version("semdsl"), "count": count, "test": test}
    settings = json.loads(json.dumps(header | {"clean": clean} | maker.settings()))
    _check_folder(root, settings)
    if (
        not (root / WORK).exists()
        and all(split.is_finished() for split in splits)
        and (sheet is None or (root / SHEET).exists())
    ):
        return Written(count, count, [])
    # The first samples come first, so that settings which cannot work leave no folder behind.
    failures: dict[str, None] = {}
    samples = _successes(maker.samples(range(count)), failures)
    if (first := next(samples, None)) is None:
        return Written(0, 0, list(failures))
    picture = sheet(chain([first], samples)) if sheet else None
    (root / WORK).mkdir(parents=True, exist_ok=True)
    _put(root, root / SETTINGS, [json.dumps(settings, indent=2).encode(), b"\n"])
    if picture:
        _put(root, root / SHEET, [picture])
    made = resumed = 0
    for split in splits:
        label = f"{split.name or 'samples'}, in batches of {maker.batch}"
        for _, result in run(split, split.starts, label=label, jobs=jobs):
            if isinstance(result, Failure):
                raise SemdslError(result.message)
            made, resumed = made + result.samples, resumed + result.resumed
            failures |= dict.fromkeys(result.failures)
        split.join()
    # Orphans of a killed run may still be drafting here; what they leave does no harm.
    shutil.rmtree(root / WORK, ignore_errors=True)
    return Written(made, resumed, list(failures))


def _successes(results: Iterable[Sample | Failure], failures: dict[str, None]) -> Iterator[Sample]:
    """The samples among the results. The reasons for the others become keys of `failures`."""
    for result in results:
        if isinstance(result, Failure):
            failures[result.message] = None
        else:
            yield result


def _check_folder(root: Path, settings: dict[str, Any]) -> None:
    """Refuse a folder unless it is new, empty, or holds these settings' samples."""
    if root == STREAM or (root.exists() and not root.is_dir()):
        raise UsageError(f"{root} is not a folder: a data set needs one")
    if not root.exists() or {entry.name for entry in root.iterdir()} <= {WORK, *_LITTER}:
        return
    try:
        old = json.loads((root / SETTINGS).read_bytes())
        old["semdsl"], old["count"] + 0
    except (OSError, ValueError, LookupError, TypeError):
        raise SemdslError(f"{root}: it holds other files: name a new or empty folder") from None
    # More samples only add to a set, unless they would move its test samples into training.
    grows = old["count"] < settings["count"] and not settings["test"]
    for key, value in settings.items():
        if old.get(key) != value and not (key == "count" and grows):
            was, now = json.dumps(old.get(key)), json.dumps(value)
            change = f"{key} {was}, not {now}" if len(was + now) < 80 else f"another {key!r}"
            raise SemdslError(
                f"{root}: it holds a different data set, with {change}: name another folder"
            )


def _read(part: Path) -> list[list[bytes]]:
    """For each sample of a batch, the JSON of its metadata and that of its annotations."""
    return [line.split(b"\t") for line in part.read_bytes().splitlines()]


def _has_content(path: str) -> bool:
    """Plain strings here and below: `Path` objects would take a tenth of a sample's time."""
    try:
        return os.stat(path).st_size > 0  # noqa: PTH116
    except FileNotFoundError:
        return False


def _put(root: Path, path: Path | str, content: Iterable[bytes]) -> None:
    """Write a file whole or not at all, leaving no draft outside the work folder."""
    draft = f"{root}/{WORK}/{os.getpid()}.draft"
    try:
        with open(draft, "wb") as file:  # noqa: PTH123
            file.writelines(content)
        try:
            os.replace(draft, path)  # noqa: PTH105
        except FileNotFoundError:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(draft).replace(path)
    except OSError as error:
        raise SemdslError(f"{path}: cannot write: {error.strerror or error}") from None
