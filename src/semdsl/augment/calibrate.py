"""Calibration: the look under which the programs of real images simulate to those images."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict

import numpy as np
from numpy.typing import NDArray

from semdsl.augment.calibrate_noise import fit_noise
from semdsl.augment.calibrate_signal import Patch, fit_signal
from semdsl.augment.look import Look
from semdsl.compiler.geometry import lower
from semdsl.compiler.raster import coverage, render
from semdsl.dsl.nodes import Program
from semdsl.imaging.micrograph import Grey, ImageSource, Reading
from semdsl.runtime.errors import SemdslError, UsageError
from semdsl.runtime.progress import track

#: Images are cut into patches at most this wide, and those with the most edges are fitted.
PATCH_SIDE = 512
#: About this many pixels are fitted in all, shared among the images. More changes little.
FITTED_PIXELS = 2**20
#: Of more images than this, an evenly spaced choice is read.
MOST_IMAGES = 16
#: With fewer edge pixels than this, there is too little pattern to fit.
FEWEST_EDGES = 32
#: Pixel sizes further apart than this ratio are different magnifications.
SAME_MAGNIFICATION = 1.1
#: The first pass takes rough edges for blur. The second knows their roughness.
PASSES = 2


def calibrate(images: ImageSource | Sequence[ImageSource], reading: Reading | None = None) -> Look:
    """The look of real images, all taken with the same settings, through their reconstructions."""
    from semdsl.eval.reconstruction import reconstruct

    sources = list(images) if isinstance(images, list | tuple) else [images]
    if not sources:
        raise UsageError("calibration needs at least one image")
    chosen = np.linspace(0, len(sources) - 1, min(len(sources), MOST_IMAGES)).round().astype(int)
    patches: list[Patch] = []
    sizes: dict[float, str] = {}
    for index in track(chosen, len(chosen), "reconstructing"):
        found = reconstruct(sources[index], **asdict(reading or Reading()), subpixel=True)
        scan = found.micrograph
        if scan.pixel_size:
            sizes[float(scan.pixel_size)] = scan.name
            _check_magnification(sizes)
        patches += _patches(scan.grey, found.program, found.segmentation.foreign, len(chosen))
    if not patches:
        where = scan.name if len(sources) == 1 else f"{len(sources)} images"
        raise SemdslError(f"{where}: found no wires or vias to calibrate on")
    return _fit(patches)


def fit_look(pairs: Iterable[tuple[Grey, Program]]) -> Look:
    """The look of grey images whose programs are known, and aligned with them."""
    pairs = list(pairs)
    patches = [p for grey, program in pairs for p in _patches(grey, program, None, len(pairs))]
    if not patches:
        raise SemdslError("the programs hold no wires or vias to calibrate on")
    return _fit(patches)


def _check_magnification(sizes: dict[float, str]) -> None:
    fine, coarse = min(sizes), max(sizes)
    if coarse > SAME_MAGNIFICATION * fine:
        raise SemdslError(
            f"{sizes[fine]} has {fine:g} nm pixels and {sizes[coarse]} has {coarse:g} nm: "
            "a look holds for one magnification, so calibrate them apart"
        )


def _patches(
    grey: Grey, program: Program, foreign: NDArray[np.bool_] | None, image_count: int
) -> list[Patch]:
    """This image's share of the pixels to fit."""
    if grey.shape != (program.height, program.width):
        raise UsageError(
            f"an image of shape {grey.shape} does not fit a canvas of "
            f"{program.width} x {program.height}"
        )
    geometry = lower(program)
    share = FITTED_PIXELS // image_count
    side = min(PATCH_SIDE, int(share**0.5))
    height, width = (min(side, size) for size in grey.shape)
    mask = render(geometry)
    edges = {
        (x, y): _edge_count(mask[y : y + height, x : x + width])
        for y in range(0, program.height - height + 1, height)
        for x in range(0, program.width - width + 1, width)
    }
    patches = []
    for x, y in sorted(edges, key=edges.__getitem__, reverse=True)[: share // side**2]:
        part, window = np.s_[y : y + height, x : x + width], (x, y, width, height)
        if edges[x, y] >= FEWEST_EDGES:
            patches.append(
                Patch(
                    grey[part].astype(np.float32),
                    coverage(geometry, window=window, layer="wires"),
                    coverage(geometry, window=window, layer="vias"),
                    np.ones((height, width), bool) if foreign is None else ~foreign[part],
                )
            )
    return patches


def _edge_count(mask: NDArray[np.generic]) -> int:
    return int(
        np.count_nonzero(mask[1:] != mask[:-1]) + np.count_nonzero(mask[:, 1:] != mask[:, :-1])
    )


def _line_width(patches: Sequence[Patch]) -> float:
    """The median, over the pattern's pixels, of the shorter of the two runs through each."""
    widths = []
    for patch in patches:
        inside = np.maximum(patch.wires, patch.vias) > 127
        widths.append(np.minimum(_run_lengths(inside), _run_lengths(inside.T).T)[inside])
    return float(np.median(np.concatenate(widths)))


def _run_lengths(inside: NDArray[np.bool_]) -> NDArray[np.int64]:
    starts = np.ones(inside.shape, bool)
    starts[:, 1:] = inside[:, 1:] != inside[:, :-1]
    runs = np.cumsum(starts).reshape(inside.shape)
    return np.bincount(runs.ravel())[runs]


def _fit(patches: Sequence[Patch]) -> Look:
    look = Look().clipped(line_width=_line_width(patches))
    for _ in track(range(PASSES), PASSES, "fitting"):
        look = fit_noise(patches, fit_signal(patches, look))
    foreign = np.concatenate([patch.grey[~patch.valid] for patch in patches])
    if len(foreign):
        look = look.clipped(particle=float(np.median(foreign)))
    return look.clipped(**{name: round(value, 2) + 0.0 for name, value in asdict(look).items()})
