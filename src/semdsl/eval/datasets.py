"""The images that a method is tried on, and what its programs are held against."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from semdsl.dsl.nodes import Program
from semdsl.dsl.parser import SUFFIXES as PROGRAM_SUFFIXES
from semdsl.eval.sides import SUFFIXES as LABEL_SUFFIXES
from semdsl.imaging.load import SUFFIXES as IMAGE_SUFFIXES
from semdsl.imaging.micrograph import ImageSource
from semdsl.runtime.errors import SemdslError
from semdsl.runtime.files import collect

#: Beside a folder `images`, the first of these folders holds the labels.
LABEL_FOLDERS = ("programs", "tracks", "labels", "masks")
#: The splits that `generate` makes, the most suitable first.
SPLITS = ("test", "train")


@dataclass(frozen=True, eq=False)
class Case:
    """One image. Without a `truth`, the reference is the image itself, binarized."""

    name: str
    image: ImageSource | Callable[[], ImageSource]
    truth: Path | Program | None = None
    truth_vias: Path | None = None
    group: str | None = None  #: such as a family, for a report to break its figures down by


def cases_in(path: Path, labels: Path | None = None, vias: Path | None = None) -> list[Case]:
    """The cases of an image, a folder of images, a labelled set, or MIIC as it unpacks.

    `labels` and `vias` are folders whose files pair with the images by name.
    """
    if normal := _miic(path):
        # The test images without anomalies are the usual benchmark. MIIC's masks are of anomalies.
        return _paired([normal], labels, vias)
    root = next((path / split for split in SPLITS if (path / split).is_dir()), path)
    if (root / "images").is_dir():
        found = next((root / name for name in LABEL_FOLDERS if (root / name).is_dir()), None)
        beside = root / "vias" if not labels and found and (root / "vias").is_dir() else None
        return _paired([root / "images"], labels or found, vias or beside)
    if classes := [root / name for name in ("normal", "defect") if (root / name).is_dir()]:
        # Here the programs lack the defects that the images and masks show.
        masks = root / "masks" if (root / "masks").is_dir() else None
        return _paired(classes, labels or masks, vias)
    return _paired([path], labels, vias)


def _miic(path: Path) -> Path | None:
    """The folder of normal test images, which an archive may have put a level or two down."""
    patterns = ("normal_img", *(depth * "*/" + "Anomaly_test/normal_img" for depth in range(3)))
    return next((found for each in patterns for found in sorted(path.glob(each))), None)


def programs_in(folder: Path) -> dict[str, Path]:
    """A folder's programs by name. Other models' answers are often saved as plain text."""
    return by_stem([folder], {*PROGRAM_SUFFIXES, ".dsl", ".txt"})


def by_stem(places: list[Path], suffixes: Collection[str]) -> dict[str, Path]:
    """Files, and those in folders, by their names without the ending."""
    files: dict[str, Path] = {}
    for file in collect(places, suffixes):
        file.stat()  # A mistyped name should be reported as that.
        if (other := files.setdefault(file.stem, file)) != file:
            raise SemdslError(f"{other} and {file} have the same name: move one, or name the files")
    return files


def _paired(places: list[Path], labels: Path | None, vias: Path | None) -> list[Case]:
    if vias and not labels:
        raise SemdslError(f"{vias}: via masks go with labels: give --labels too")
    truths, discs = (by_stem([each], LABEL_SUFFIXES) if each else {} for each in (labels, vias))
    cases = []
    for name, image in by_stem(places, IMAGE_SUFFIXES).items():
        if name.endswith(".overlay") and image not in places:
            continue
        if labels and name not in truths:
            raise SemdslError(f"{image}: there is no label of this name in {labels}")
        group = image.parent.name if len(places) > 1 else None
        cases.append(Case(name, image, truths.get(name), discs.get(name), group))
    return cases
