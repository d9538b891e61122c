"""What manufacture does to a drawn shape: round corners, short line ends, rough edges.

All of it works on coverage, so shapes of any origin go through. Straight edges keep their mean
position exactly, however narrow the line or the space.
"""

import math

import numpy as np

from semdsl.augment.sem_filters import Field, random_field
from semdsl.compiler.raster import Pixels
from semdsl.runtime.kernels import kernel

#: Roughness bends the plane. Across an edge the bend changes over this many sigmas of roughness:
#: slowly enough not to fold the plane, and fast enough that a line's two edges are independent.
ACROSS_SIGMAS = 5
ACROSS_LEAST = 4.0  # px
#: A line end retreats by at most this share of the straight run behind it.
PULL_BACK_SHARE = 1 / 3
#: Two edges that each cover half a pixel meet in a corner that covers a quarter: above this.
NOTCH = 48


def round_corners(wires: Pixels, vias: Pixels, radius: float, pull_back: float) -> Pixels:
    """Wires with arcs for corners and shortened ends. An end that lies on a via stays put."""
    if radius == pull_back == 0:
        return wires
    rounded = wires.copy()
    _round_corners(rounded, wires.copy(), vias, radius, pull_back)
    return rounded


def roughen(
    layers: list[Field], rng: np.random.Generator, sigma: float, length: float
) -> list[Field]:
    """Move every edge by a random amount of this sigma and correlation length, layers together."""
    if sigma == 0:
        return layers
    across = max(ACROSS_SIGMAS * sigma, ACROSS_LEAST)
    for dx, dy in ((1, 0), (0, 1)):
        shifts = random_field(rng, layers[0].shape, *((across, length) if dx else (length, across)))
        shifts -= shifts.mean(axis=dy, keepdims=True)  # A line across the image keeps its width.
        shifts *= sigma
        moved = [np.empty_like(layer) for layer in layers]
        for out, layer in zip(moved, layers, strict=True):
            _slide(out, layer, shifts, dx, dy)
        layers = moved
    return layers


@kernel
def _cover(image: Pixels, x: int, y: int, outer: bool) -> int:
    """Coverage by wire for an outer corner, and by ground for an inner one, out of 255."""
    value = int(image[min(max(y, 0), image.shape[0] - 1), min(max(x, 0), image.shape[1] - 1)])
    return value if outer else 255 - value


@kernel
def _edge(
    image: Pixels, x: int, y: int, dx: int, dy: int, out_x: int, out_y: int, outer: bool
) -> tuple[int, float, bool]:
    """Follow a straight edge from a corner pixel, with the outside towards (out_x, out_y).

    Gives its length, its distance from that pixel's centre, and whether it ends by turning the
    same way as it began.
    """
    length, turns = 0, False
    while 0 <= x + length * dx < image.shape[1] and 0 <= y + length * dy < image.shape[0]:
        i, j = x + length * dx, y + length * dy
        turns = _cover(image, i, j, outer) < 128
        if turns or _cover(image, i + out_x, j + out_y, outer) >= 128:
            break
        length += 1
    i, j = x + length // 2 * dx, y + length // 2 * dy
    covered = _cover(image, i, j, outer) + _cover(image, i + out_x, j + out_y, outer)
    return length, covered / 255 - 0.5, turns


@kernel
def _corners(wires: Pixels) -> list[tuple[int, int, int, int, bool]]:
    """Each corner pixel, the directions in which its edges run, and whether it is an outer one."""
    found = []
    for j in range(wires.shape[0] - 1):
        above, below = wires[j], wires[j + 1]
        for i in range(wires.shape[1] - 1):
            a, b, c, d = above[i] > 127, above[i + 1] > 127, below[i] > 127, below[i + 1] > 127
            if a ^ b ^ c ^ d:  # One of the four differs from the rest.
                outer = a + b + c + d == 1
                right, down = int(outer in (b, d)), int(outer in (c, d))
                found.append((i + right, j + down, 2 * right - 1, 2 * down - 1, outer))
    return found


@kernel
def _round_corners(out: Pixels, wires: Pixels, vias: Pixels, radius: float, pull: float) -> None:
    # Where two edges each cover over half of a pixel, their corner may cover less. Fill that notch.
    for x, y, sx, sy, outer in _corners(wires):
        beyond = _cover(wires, x + sx, y, not outer) + _cover(wires, x, y + sy, not outer)
        if beyond == 0 and _cover(wires, x, y, not outer) > NOTCH:
            wires[y, x] = 127 if outer else 128
    for x, y, sx, sy, outer in _corners(wires):
        _cut_corner(out, wires, vias, x, y, sx, sy, outer, radius, pull)


@kernel
def _cut_corner(
    out: Pixels,
    wires: Pixels,
    vias: Pixels,
    x: int,
    y: int,
    sx: int,
    sy: int,
    outer: bool,
    radius: float,
    pull: float,
) -> None:
    """Round the corner at pixel (x, y), whose edges run off in the directions sx and sy."""
    run_x, gap_y, turns_x = _edge(wires, x, y, sx, 0, 0, -sy, outer)
    run_y, gap_x, turns_y = _edge(wires, x, y, 0, sy, -sx, 0, outer)
    if min(run_x, run_y) < 2:  # A step in a slanted or curved edge.
        return
    back_x = back_y = 0.0
    if outer and turns_y and run_x > run_y and vias[y + run_y // 2 * sy, x] < 128:
        run = _edge(wires, x, y + (run_y - 1) * sy, sx, 0, 0, sy, outer)[0]
        back_x = min(pull, PULL_BACK_SHARE * min(run, run_x)) if run > run_y else 0.0
    if outer and turns_x and run_y > run_x and vias[y, x + run_x // 2 * sx] < 128:
        run = _edge(wires, x + (run_x - 1) * sx, y, 0, sy, sx, 0, outer)[0]
        back_y = min(pull, PULL_BACK_SHARE * min(run, run_y)) if run > run_x else 0.0
    # Each corner takes half an edge at most, and leaves a thin bend or a narrow gap intact.
    radius = min(radius, run_x / 2 - back_x, run_y / 2 - back_y)
    depth = 0
    while depth < radius and _cover(wires, x + depth * sx, y + depth * sy, outer) >= 128:
        depth += 1
    if depth < radius / 2:
        radius = 2.0 * depth
    radius = max(radius, 0.0)
    reach_x = run_x // 2 + 1 if back_y else min(math.ceil(radius + back_x) + 1, run_x)
    reach_y = run_y // 2 + 1 if back_x else min(math.ceil(radius + back_y) + 1, run_y)
    for v in range(-1, reach_y):
        for u in range(-1, reach_x):
            p, q = radius + back_x - gap_x - u, radius + back_y - gap_y - v
            if p > 0 and q > 0:
                inside = radius - math.sqrt(p * p + q * q)
            elif (back_x and p > -0.5) or (back_y and q > -0.5):
                inside = radius - max(p, q)
            else:
                continue
            kept = int(min(max(inside + 0.5, 0.0), 1.0) * 255 + 0.5)
            i, j = x + u * sx, y + v * sy
            out[j, i] = min(out[j, i], kept) if outer else max(out[j, i], 255 - kept)


@kernel
def _slide(out: Field, cover: Field, shifts: Field, dx: int, dy: int) -> None:
    """Resample coverage at a shift along one axis. Unlike interpolation, it keeps edges sharp."""
    height, width = cover.shape
    last = (width - 1) * dx + (height - 1) * dy
    flat, step = cover.reshape(-1), dx + dy * width
    for j in range(height):
        for i in range(width):
            along = i * dx + j * dy
            start, place = j * width + i - along * step, along + shifts[j, i]
            k = math.floor(place)
            first = flat[start + min(max(k, 0), last) * step]
            second = flat[start + min(max(k + 1, 0), last) * step]
            if first == second and (first == 0 or first == 1):
                out[j, i] = first
                continue
            before = flat[start + min(max(k - 1, 0), last) * step]
            after = flat[start + min(max(k + 2, 0), last) * step]
            out[j, i] = (
                first
                - _leading(before, first, second, place - k)
                + _leading(first, second, after, place - k)
            )


@kernel
def _leading(before: float, cover: float, after: float, share: float) -> float:
    """The cover in the first `share` of a pixel: it lies against the fuller neighbour."""
    packed = min(cover, share) if before > after else max(cover + share - 1, 0.0)
    lean = abs(before - after)
    return lean * packed + (1 - lean) * cover * share
