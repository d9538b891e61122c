"""Connected components, worked out on runs of set pixels rather than pixel by pixel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semdsl.runtime.kernels import kernel

_ONES = np.bitwise_count(np.arange(256)).astype(np.int64)
_LOWEST_BIT = np.array([(byte & -byte).bit_length() - 1 for byte in range(256)], np.int64)


@dataclass(frozen=True, eq=False)
class Runs:
    """A mask's horizontal runs of set pixels in reading order, each with its component."""

    shape: tuple[int, int]
    firsts: NDArray[np.int64]  #: the runs of row j are those from firsts[j] to firsts[j + 1]
    spans: NDArray[np.int32]  #: rows of first column, and the column after the last
    labels: NDArray[np.int32]  #: from 1, in order of first appearance
    count: int  #: of components

    @property
    def rows(self) -> NDArray[np.int64]:
        """The row of each run."""
        return np.repeat(np.arange(self.shape[0]), np.diff(self.firsts))


def runs(mask: NDArray[Any], *, diagonal: bool = True) -> Runs:
    """The runs of a mask of booleans or integers. Corners connect unless `diagonal` is off."""
    bits = np.ascontiguousarray(np.packbits(mask, axis=1, bitorder="little"))
    firsts = _count_runs(bits)
    spans = np.empty((firsts[-1], 2), np.int32)
    labels = np.arange(len(spans), dtype=np.int32)
    _find_runs(bits, spans.reshape(-1))
    count = _connect(firsts, spans, int(diagonal), labels)
    return Runs((mask.shape[0], mask.shape[1]), firsts, spans, labels, count)


def label(mask: NDArray[Any], *, diagonal: bool = True) -> tuple[NDArray[np.int32], int]:
    """Each pixel's component (0 where unset) and their number, as `scipy.ndimage.label` gives."""
    found = runs(mask, diagonal=diagonal)
    image = np.zeros(found.shape, np.int32)
    _fill(image, found.firsts, found.spans, found.labels)
    return image, found.count


@kernel
def _count_runs(bits: NDArray[np.uint8]) -> NDArray[np.int64]:
    firsts = np.empty(len(bits) + 1, np.int64)
    firsts[0] = count = 0
    for j in range(bits.shape[0]):
        carry = np.int64(0)
        for k in range(bits.shape[1]):
            byte = np.int64(bits[j, k])
            count += _ONES[byte & ~(byte << 1 | carry) & 255]
            carry = byte >> 7
        firsts[j + 1] = count
    return firsts


@kernel
def _find_runs(bits: NDArray[np.uint8], edges: NDArray[np.int32]) -> None:
    """Write the columns at which each row turns on and off."""
    count = 0
    for j in range(bits.shape[0]):
        carry = np.int64(0)
        for k in range(bits.shape[1]):
            byte = np.int64(bits[j, k])
            changes = (byte ^ (byte << 1 | carry)) & 255
            carry = byte >> 7
            while changes:
                edges[count] = 8 * k + _LOWEST_BIT[changes]
                count += 1
                changes &= changes - 1
        if carry:
            edges[count] = 8 * bits.shape[1]
            count += 1


@kernel
def _connect(
    firsts: NDArray[np.int64], spans: NDArray[np.int32], reach: int, parents: NDArray[np.int32]
) -> int:
    """Join runs that touch, by union-find, then turn `parents` into labels. Returns their count."""
    for j in range(1, len(firsts) - 1):
        above, here = firsts[j - 1], firsts[j]
        while above < firsts[j] and here < firsts[j + 1]:
            if (
                spans[above, 0] < spans[here, 1] + reach
                and spans[here, 0] < spans[above, 1] + reach
            ):
                a, b = parents[above], parents[here]
                while parents[a] != a:
                    parents[a] = parents[parents[a]]
                    a = parents[a]
                while parents[b] != b:
                    parents[b] = parents[parents[b]]
                    b = parents[b]
                parents[a] = parents[b] = min(a, b)
            if spans[above, 1] < spans[here, 1]:
                above += 1
            else:
                here += 1
    count = 0
    for run in range(len(parents)):  # A parent comes before its children, so it has its label.
        if parents[run] == run:
            count += 1
            parents[run] = count
        else:
            parents[run] = parents[parents[run]]
    return count


@kernel
def _fill(
    image: NDArray[np.int32],
    firsts: NDArray[np.int64],
    spans: NDArray[np.int32],
    labels: NDArray[np.int32],
) -> None:
    for j in range(len(image)):
        for run in range(firsts[j], firsts[j + 1]):
            value = labels[run]
            # Unsigned columns spare the check for negative indices.
            for i in range(np.uint32(spans[run, 0]), np.uint32(spans[run, 1])):
                image[j, i] = value
