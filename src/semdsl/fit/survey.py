"""A first look at each net of a mask: its cross-sections, its width and how crisp it is."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.geometry import Integers
from semdsl.fit.board import HOLE
from semdsl.imaging.components import label, runs
from semdsl.runtime.kernels import kernel

#: A corner is sharp if the outline runs straight for this many pixels on both sides of it.
#: Discs, slopes and noise make steps of one or two.
ARM = 3


class Net(NamedTuple):
    """One connected part of a mask."""

    number: int
    sections: Integers  #: its runs along rows and along columns, each a box of pixels
    area: int
    width: int  #: the median section: most sections cut across a wire rather than along it
    sharp_corners: int

    def bounds(self) -> list[int]:
        """Its x0, y0, x1, y1."""
        low, high = self.sections[:, :2].min(axis=0), self.sections[:, 2:].max(axis=0)
        return [*low.tolist(), *high.tolist()]


def survey(mask: NDArray[np.bool_]) -> tuple[NDArray[np.int32], list[Net]]:
    """Each pixel's net, and the nets."""
    owner, count = label(mask)
    across, down = runs(mask), runs(np.ascontiguousarray(mask.T))
    sections = np.empty((len(across.spans) + len(down.spans), 4), np.int64)
    rows, columns = sections[: len(across.spans)], sections[len(across.spans) :]
    rows[:, 0::2], rows[:, 1] = across.spans, across.rows
    columns[:, 1::2], columns[:, 0] = down.spans, down.rows
    rows[:, 3], columns[:, 2] = rows[:, 1] + 1, columns[:, 0] + 1
    numbers = owner[sections[:, 1], sections[:, 0]]
    lengths = (sections[:, 2] - sections[:, 0]) * (sections[:, 3] - sections[:, 1])
    areas = np.bincount(numbers, lengths, count + 1).astype(np.int64) // 2
    ends = np.cumsum(np.bincount(numbers, minlength=count + 1))
    by_length = np.sort(numbers.astype(np.int64) << 32 | lengths)
    widths = by_length[(ends[:-1] + ends[1:] - 1) // 2] & 0xFFFFFFFF
    corners = _sharp_corners(owner, rows, count)
    sections = sections.take(np.argsort(numbers, kind="stable"), axis=0)
    facts = zip(
        *(part.tolist() for part in (ends[:-1], ends[1:], areas[1:], widths, corners[1:])),
        strict=True,
    )
    return owner, [
        Net(number, sections[start:end], area, width, sharp)
        for number, (start, end, area, width, sharp) in enumerate(facts, 1)
    ]


def typical_width(nets: list[Net]) -> int:
    """The width of the net that holds the median pixel."""
    remaining = sum(net.area for net in nets) / 2
    for net in sorted(nets, key=lambda net: net.width):
        remaining -= net.area
        if remaining <= 0:
            return net.width
    return 0


@kernel
def owner_at(owner: NDArray[np.int32], x: int, y: int) -> int:
    """The net at a pixel; 0 for ground, and beyond the frame."""
    inside = 0 <= x < owner.shape[1] and 0 <= y < owner.shape[0]
    return max(int(owner[y, x]), 0) if inside else 0


@kernel
def mark_holes(owner: NDArray[np.int32], sections: Integers, width: int) -> int:
    """Mark the ground between two sections on one line as `HOLE`, unless it is a shallow dent.

    Returns how many pixels it marked.
    """
    marked = 0
    for k in range(1, len(sections)):
        before, after = sections[k - 1], sections[k]
        dx = int(before[1] == after[1] and before[3] == after[3] == after[1] + 1)
        dy = int(before[0] == after[0] and before[2] == after[2] == after[0] + 1)
        x, y = before[2] - dy, before[3] - dx
        gap = dx * (after[0] - x) + dy * (after[1] - y)
        depth = max(min(width // 2, gap // 4), ARM)
        for step in range(gap):
            i, j = x + step * dx, y + step * dy
            if owner[j, i] > 0:
                break
            sides = owner_at(owner, i - depth * dy, j - depth * dx)
            sides += owner_at(owner, i + depth * dy, j + depth * dx)
            if sides == 0 and owner[j, i] == 0 and depth <= step < gap - depth:
                owner[j, i] = HOLE
                marked += 1
    return marked


@kernel
def is_sharp(owner: NDArray[np.int32], x: int, y: int) -> bool:
    """Whether the outline has a sharp corner at the top left of pixel (x, y)."""
    up = down = left = right = True
    for k in range(ARM):
        up = up and owner_at(owner, x - 1, y - 1 - k) != owner_at(owner, x, y - 1 - k)
        down = down and owner_at(owner, x - 1, y + k) != owner_at(owner, x, y + k)
        left = left and owner_at(owner, x - 1 - k, y - 1) != owner_at(owner, x - 1 - k, y)
        right = right and owner_at(owner, x + k, y - 1) != owner_at(owner, x + k, y)
    return (up or down) and (left or right)


@kernel
def _sharp_corners(owner: NDArray[np.int32], rows: Integers, count: int) -> Integers:
    """How many each net has. Those that the frame makes say nothing about it."""
    corners = np.zeros(count + 1, np.int64)
    for k in range(len(rows)):
        row = rows[k, 1]
        for x in (rows[k, 0], rows[k, 2]):
            for y, beyond in ((row, row - 1), (row + 1, row + 1)):
                inside = 0 < x < owner.shape[1] and 0 < y < owner.shape[0]
                if inside and owner[beyond, x - 1] == owner[beyond, x]:
                    corners[owner[row, rows[k, 0]]] += is_sharp(owner, x, y)
    return corners
