"""Salt and pepper in two-valued images."""

import numpy as np
from numpy.typing import NDArray

from semdsl.imaging.filters import Mask
from semdsl.runtime.kernels import kernel

#: An image is speckled if it has this many lone pixels, and this share of the area around them.
#: Fewer are taken for drawn shapes, or for pinholes where shapes meet.
LEAST_SPECKS, LEAST_SHARE = 5, 2e-4
#: A line one pixel wide is real from this length. At 5% salt, one pixel in 3 million starts one.
THIN_LINE = 5
#: Room for the kernels to look around a pixel.
MARGIN = THIN_LINE

Bits = NDArray[np.uint8]


def despeckle(mask: Mask) -> Mask:
    """The mask without its salt, if it shows salt, and without its pepper, if it shows that."""
    if min(mask.shape) < 3:
        return mask
    salt, pepper = _count_lone(mask.view(np.uint8))
    if max(salt, pepper) < LEAST_SPECKS:
        return mask
    white = np.count_nonzero(mask)
    if salt >= max(LEAST_SPECKS, LEAST_SHARE * (mask.size - white)):
        mask = _desalt(mask)
    if pepper >= max(LEAST_SPECKS, LEAST_SHARE * white):
        mask = ~_desalt(~mask)
    return mask


def _desalt(mask: Mask) -> Mask:
    """Keep what 2 x 2 blocks cover and thin straight lines; then pare off pairs stuck to edges."""
    height, width = mask.shape
    padded = np.zeros((height + 2 * MARGIN, width + 2 * MARGIN), np.bool_)
    inside = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
    padded[inside] = mask
    # On the flattened image, a step of 1 goes along a row and a step of `row` down a column.
    pixels, row = padded.reshape(-1), padded.shape[1]
    solid = _opened(pixels, row, 2)
    kept = solid.copy()
    thin = pixels & ~solid
    _restore_lines(np.flatnonzero(thin), thin, solid, row, kept)
    _pare_pairs(np.flatnonzero(solid & ~_opened(solid, row, 3)), solid, row, kept)
    return np.ascontiguousarray(kept.reshape(padded.shape)[inside])


def _opened(pixels: Mask, row: int, size: int) -> Mask:
    """The pixels that set squares of this size cover."""
    result = pixels.copy()
    for step in (1, row) * (size - 1):
        result[:-step] = result[:-step] & result[step:]
    for step in (1, row) * (size - 1):
        result[step:] = result[step:] | result[:-step]
    return result


@kernel
def _count_lone(mask: Bits) -> tuple[int, int]:
    """The set pixels with no set neighbour, and the unset ones with no unset neighbour."""
    salt = pepper = 0
    for j in range(len(mask) - 2):
        above, here, below = mask[j], mask[j + 1], mask[j + 2]
        for i in range(len(here) - 2):
            around = above[i] + above[i + 1] + above[i + 2] + here[i] + here[i + 2]
            around += below[i] + below[i + 1] + below[i + 2]
            code = np.uint8(2 * around + here[i + 1])
            salt += code == 1
            pepper += code == 16
    return salt, pepper


@kernel
def _restore_lines(places: NDArray[np.intp], thin: Mask, solid: Mask, row: int, kept: Mask) -> None:
    """Salt beside a thin line thickens it in places, so a line may run on through solid pixels."""
    for place in places:
        for along, across in ((1, row), (row, 1)):
            length = 1
            for step in (along, -along):
                at = place + step
                while length < THIN_LINE and (
                    thin[at]
                    or (solid[at] and not (solid[at + 2 * across] or solid[at - 2 * across]))
                ):
                    length += 1
                    at += step
            if length >= THIN_LINE:
                kept[place] = True


@kernel
def _pare_pairs(places: NDArray[np.intp], solid: Mask, row: int, kept: Mask) -> None:
    """Clear two pixels in a row that sit on a straight edge, or span a gap between two."""
    for place in places:
        for along, across in ((1, row), (row, 1)):
            if solid[place - along] or not solid[place + along] or solid[place + 2 * along]:
                continue
            for side in (across, -across):
                edge = True
                for k in range(-2, 4):
                    edge = edge and solid[place + side + k * along]
                # A wire 2 px wide that leaves the edge goes on for more than one row.
                stub = solid[place - side] and not (
                    solid[place - side - along] or solid[place - side + 2 * along]
                )
                if edge and not stub:
                    kept[place] = kept[place + along] = False
