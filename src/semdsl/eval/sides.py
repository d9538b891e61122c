"""Masks, programs and grey images as the two sides of a comparison, on the same pixels."""

import sys
from dataclasses import dataclass, replace
from io import BufferedReader
from os import SEEK_CUR, PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from semdsl.compiler.geometry import UNIT, lower
from semdsl.compiler.raster import Window, render
from semdsl.dsl.nodes import Program
from semdsl.dsl.parser import SUFFIXES as PROGRAM_SUFFIXES
from semdsl.dsl.parser import read_program
from semdsl.eval.vias import Discs, discs_in
from semdsl.fit.placement import Placement
from semdsl.imaging.decode import SIGNATURE_BYTES, image_format
from semdsl.imaging.load import SUFFIXES as IMAGE_SUFFIXES
from semdsl.imaging.load import load
from semdsl.imaging.micrograph import Grey, ImageSource, Micrograph, Reading
from semdsl.imaging.segmentation import Segmentation
from semdsl.runtime.errors import LimitError, SemdslError
from semdsl.runtime.files import STREAM, display_name, read_bytes

SUFFIXES = frozenset({*PROGRAM_SUFFIXES, *IMAGE_SUFFIXES})

Scorable: TypeAlias = ImageSource | Program | Segmentation
ViaSource: TypeAlias = ImageSource | ArrayLike


@dataclass(frozen=True, eq=False)
class Side:
    """One side of a comparison."""

    mask: NDArray[np.bool_]
    kind: Literal["mask", "program", "binarized image"] = "mask"
    vias: Discs | None = None  #: None where it cannot tell vias from wires
    program: Program | None = None


@dataclass(frozen=True, eq=False)
class _Opened:
    """A side before the region to compare is settled. A grey image is not yet segmented."""

    name: str
    content: Side | Micrograph
    size: tuple[int, int]
    recorded: Window | None = None  #: where a program says that it lies in its scan
    scan: Window | None = None  #: an image less its data bar, if it has one


def read_side(source: Scorable, reading: Reading) -> Program | Segmentation | Micrograph:
    """Read a path. A file that is not named like an image is one only if it starts like one."""
    if isinstance(source, Program | Segmentation):
        return source
    if isinstance(source, str | PathLike) and Path(source).suffix.lower() not in IMAGE_SUFFIXES:
        path = Path(source)
        if image_format(_first_bytes(path)) is None:
            return read_program(path)
    return load(source, Reading(page=reading.page))


def _first_bytes(path: Path) -> bytes:
    """The start of an input, which is left unread."""
    if path != STREAM:
        return read_bytes(path, SIGNATURE_BYTES) if path.is_file() else b""
    stream = cast(BufferedReader, sys.stdin.buffer)
    if not stream.seekable():
        return stream.peek(SIGNATURE_BYTES)
    start = stream.read(SIGNATURE_BYTES)
    stream.seek(-len(start), SEEK_CUR)
    return start


def aligned(
    predicted: Scorable | None,
    truth: Scorable,
    predicted_vias: ViaSource | None,
    truth_vias: ViaSource | None,
    reading: Reading,
) -> tuple[Side, Side]:
    """Both sides on the region that they share. None stands for an empty prediction."""
    opened = [_open(truth, "the reference", reading)]
    if predicted is not None:
        opened.append(_open(predicted, "the prediction", reading))
    region = _region(opened, reading)
    # Beside a grey scan a mask is a label, white on black. With none, it is itself the scan.
    flip = reading.invert and not any(isinstance(side.content, Micrograph) for side in opened)
    sides = [
        _cut(side, region, vias, reading, flip)
        for side, vias in zip(opened, (truth_vias, predicted_vias), strict=False)
    ]
    if predicted is None:
        return Side(np.zeros_like(sides[0].mask), vias=np.empty((0, 3))), sides[0]
    return sides[1], sides[0]


def _open(source: Scorable, role: str, reading: Reading) -> _Opened:
    name = _name(source, role)
    if isinstance(source, np.ndarray) and source.dtype == bool and source.ndim == 2 and source.size:
        return _Opened(name, Side(source.copy()), _size(source))
    content = read_side(source, reading)
    if isinstance(content, Segmentation):
        side = Side(content.mask, "binarized image", content.vias)
        return _Opened(name, side, _size(side.mask))
    if isinstance(content, Program):
        try:
            side, recorded = _drawn(content)
        except LimitError as error:
            raise LimitError(f"{name}: {error}") from None
        return _Opened(name, side, _size(side.mask), recorded)
    size = _size(content.frame)
    scan = content.crop if content.crop[2:] != size else None
    mask = _as_mask(content.frame, content.grey)
    return _Opened(name, content if mask is None else Side(mask), size, scan=scan)


def _name(source: object, role: str) -> str:
    if isinstance(source, str | PathLike):
        return display_name(Path(source))
    named = source.source if isinstance(source, Program) else source
    return str(getattr(named, "name", role))


def _drawn(program: Program) -> tuple[Side, Window | None]:
    geometry = lower(program)
    vias = geometry.discs / UNIT
    placement = Placement.of(program)
    if placement is None:
        return Side(render(geometry) > 0, "program", vias, program), None
    vias[:, :2] = placement.to_frame(vias[:, :2]) - placement.crop[:2]
    return Side(placement.render(geometry) > 0, "program", vias, program), placement.crop


def _as_mask(frame: Grey, scan: Grey) -> NDArray[np.bool_] | None:
    """The brighter pixels of an image whose scan has no more than two grey values."""
    low, high = scan.min(), scan.max()
    if low == high:
        return frame >= 128
    if np.count_nonzero(scan == low) + np.count_nonzero(scan == high) < scan.size:
        return None
    return np.asarray(frame >= high)


def _size(pixels: NDArray[Any]) -> tuple[int, int]:
    return pixels.shape[1], pixels.shape[0]


def _region(sides: list[_Opened], reading: Reading) -> Window:
    """The part of the scan to compare. Each side is either just that part, or a whole frame."""
    records = {side.recorded for side in sides if side.recorded}
    if len(records) > 1:
        raise SemdslError(f"{sides[1].name} and {sides[0].name} record different crops of the scan")
    if stated := (Window(*reading.crop) if reading.crop else next(iter(records), None)):
        return stated
    sizes = {side.size for side in sides}
    for side in sides:
        # A mask keeps all its rows unless the other side shows that they were left out.
        cut = isinstance(side.content, Micrograph) or len(sizes) > 1
        if cut and side.scan and sizes <= {side.size, side.scan[2:]}:
            return side.scan
    if len(sizes) > 1:
        truth, predicted = (f"{side.name} is {side.size[0]} x {side.size[1]}" for side in sides)
        raise SemdslError(f"{predicted}, but {truth}: the sizes must match, or give --crop")
    return Window(0, 0, *sides[0].size)


def _cut(
    opened: _Opened, region: Window, vias: ViaSource | None, reading: Reading, flip: bool
) -> Side:
    x, y, width, height = region
    if opened.recorded:
        x, y = x - opened.recorded.x, y - opened.recorded.y
    elif opened.size == (width, height):
        x = y = 0
    if not (0 <= x <= opened.size[0] - width and 0 <= y <= opened.size[1] - height):
        raise SemdslError(
            f"{opened.name} is {opened.size[0]} x {opened.size[1]} and does not cover the crop "
            f"{','.join(map(str, region))} (x, y, width, height)"
        )
    part = np.s_[y : y + height, x : x + width]
    side = opened.content
    if isinstance(side, Micrograph):
        from semdsl.imaging.segment import segment

        found = segment(replace(side, crop=Window(x, y, width, height)), reading)
        mask, discs = found.mask, found.vias + np.array([x, y, 0])
        # A fixed threshold does not look for vias.
        side = Side(mask, "binarized image", discs if reading.threshold is None else None)
    else:
        mask = ~side.mask[part] if flip and side.kind == "mask" else side.mask[part]
    listed = side.vias
    if vias is not None:
        listed, via_mask = _read_vias(vias, opened)
        mask = mask if via_mask is None else mask | via_mask[part]
    moved = None if listed is None else listed - np.array([x, y, 0])
    return replace(side, mask=np.ascontiguousarray(mask), vias=moved)


def _read_vias(vias: ViaSource, owner: _Opened) -> tuple[Discs, NDArray[np.bool_] | None]:
    name = _name(vias, f"the vias of {owner.name}")
    if not isinstance(vias, str | PathLike | Micrograph):
        vias = np.asarray(vias)
        if vias.shape[:2] != owner.size[::-1] and (not vias.size or vias.shape[1:] == (3,)):
            return vias.astype(np.float64).reshape(-1, 3), None
    frame = load(vias).frame
    if _size(frame) != owner.size:
        raise SemdslError(
            f"{name}: a via mask must be {owner.size[0]} x {owner.size[1]}, like {owner.name}; "
            f"this is {frame.shape[1]} x {frame.shape[0]}"
        )
    mask = frame > frame.max() / 2
    return discs_in(mask), mask
