"""What is stored of a sample: its files, its line of metadata, and its COCO annotations."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semdsl.augment.dataset.sample import Sample
from semdsl.augment.defects.kinds import DEFECTS, Defect
from semdsl.imaging.save import encode_png

Row = dict[str, Any]


def png(pixels: NDArray[Any]) -> bytes:
    """A PNG of 8-bit or 16-bit grey."""
    if pixels.dtype == np.uint16:
        import imagecodecs

        return bytes(imagecodecs.png_encode(pixels, level=1))
    return encode_png(pixels)


def stored(sample: Sample, *, labelled: bool, clean: bool) -> tuple[Row, dict[str, bytes]]:
    """A sample's metadata, and its files by relative name.

    Hugging Face loads every column that ends in `file_name` as an image.
    """
    stem = f"{sample.index:06}"
    images = {
        "file_name": (sample.label if labelled else "images", sample.image),
        "mask_file_name": ("masks", sample.mask),
    }
    if clean and sample.clean is not None:
        images["clean_file_name"] = "clean", sample.clean
    if labelled:
        images["defect_mask_file_name"] = "defect_masks", sample.defect_mask
    row: Row = {column: f"{folder}/{stem}.png" for column, (folder, _) in images.items()}
    files = {row[column]: png(pixels) for column, (_, pixels) in images.items()}
    height, width = sample.mask.shape
    row |= {"index": sample.index, "source": sample.source, "width": width, "height": height}
    if sample.program is not None:
        text = str(sample.program)
        row |= {"program_file": f"programs/{stem}.semdsl", "program": text}
        row["line_widths"] = sample.line_widths
        files[row["program_file"]] = text.encode()
    if labelled:
        row["label"] = sample.label
        # Text, not lists: Hugging Face refuses a set if one split has only empty lists.
        row["kinds"] = ",".join(defect.kind for defect in sample.defects)
        row["defects"] = json.dumps([defect.record() for defect in sample.defects])
    return row, files


def files_of(row: Row) -> list[str]:
    """The files that a line of metadata names."""
    return [name for column, name in row.items() if column.endswith(("file_name", "_file"))]


def annotations(sample: Sample) -> list[Row]:
    """A sample's defects as COCO has them, without their ids. Near misses are background."""
    height, width = sample.mask.shape
    return [
        {
            "image_id": sample.index,
            "category_id": DEFECTS.index(defect.kind) + 1,
            "bbox": list(defect.box),
            "area": int(defect.pixels.sum()),
            "iscrowd": 0,
            "segmentation": {
                "size": [height, width],
                "counts": _run_lengths(defect, height, width),
            },
        }
        for defect in sample.defects
        if defect.is_defect
    ]


def _run_lengths(defect: Defect, height: int, width: int) -> list[int]:
    """The lengths of unset and set runs in turn, down each column of the image."""
    columns, rows = np.nonzero(np.diff(np.pad(defect.pixels.T, ((0, 0), (1, 1)))))
    turns = (columns + defect.box.x) * height + rows + defect.box.y
    return list(np.diff(turns, prepend=0, append=height * width).tolist())


def coco(entries: Callable[[], Iterable[tuple[Row, list[Row]]]]) -> Iterator[str]:
    """The text of a COCO file, piece by piece. `entries` gives rows with their annotations."""
    categories = [{"id": number, "name": kind} for number, kind in enumerate(DEFECTS, 1)]
    images = (
        {"id": row["index"], **{key: row[key] for key in ("file_name", "width", "height")}}
        for row, _ in entries()
    )
    found = (annotation for _, of_image in entries() for annotation in of_image)
    numbered = ({"id": number, **annotation} for number, annotation in enumerate(found, 1))
    yield '{"info": {"description": "Defects made by semdsl"}'
    for key, items in ("categories", categories), ("images", images), ("annotations", numbered):
        yield f',\n"{key}": ['
        for number, item in enumerate(items):
            yield (",\n" if number else "\n") + json.dumps(item)
        yield "]"
    yield "}\n"
