"""The labelled SEM images of a chip's metal 2 (Rothaug, Klix, Auth et al. 2023, CC BY 4.0)."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from benchmarks.common import DATA


class Labelled(NamedTuple):
    name: str
    image: Path
    truth: NDArray[np.bool_]  #: tracks and vias together
    vias: NDArray[np.bool_] | None  #: None where the vias have no labels of their own


def labelled(data: Path = DATA) -> Iterator[Labelled]:
    """Each image with its labels, by name."""
    folder = data / "ic-metal"
    for image in sorted((folder / "images").glob("*.png")):
        tracks = _mask(folder / "tracks" / image.name)
        via_file = folder / "vias" / image.name
        vias = _mask(via_file) if via_file.exists() else None
        yield Labelled(image.stem, image, tracks if vias is None else tracks | vias, vias)


def _mask(path: Path) -> NDArray[np.bool_]:
    with Image.open(path) as image:
        return np.asarray(image.convert("L")) > 127
