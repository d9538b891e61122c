"""Calibration: the look under which the programs of real images simulate to those images."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from semdsl.augment.calibrate_noise import fit_noise
from semdsl.augment.calibrate_signal import Mask, Patch, first_guess, fit_signal
from semdsl.augment.look import Look
from semdsl.augment.sem import layers
from semdsl.augment.sem_filters import blur
from semdsl.compiler.geometry import lower
from semdsl.compiler.raster import render
from semdsl.dsl.nodes import Program
from semdsl.fit.pipeline import Fit, fit_image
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
#: A program is wrong where it misses by about this many line widths. Less is roughness.
WRONG_SIZE = 0.2
#: Pixel sizes further apart than this ratio are different magnifications.
SAME_MAGNIFICATION = 1.1
#: The first pass takes rough edges for blur. The second knows their roughness.
PASSES = 2


def calibrate(images: ImageSource | Sequence[ImageSource], reading: Reading | None = None) -> Look:
    """The look of real images, all taken with the same settings, through their reconstructions."""
    sources = list(images) if isinstance(images, list | tuple) else [images]
    if not sources:
        raise UsageError("calibration needs at least one image")
    chosen = np.linspace(0, len(sources) - 1, min(len(sources), MOST_IMAGES)).round().astype(int)
    patches: list[Patch] = []
    foreign: list[Grey] = [np.empty(0, np.uint8)]
    sizes: dict[float, str] = {}
    for index in track(chosen, len(chosen), "reconstructing"):
        found = fit_image(sources[index], reading or Reading(), subpixel=True)
        scan = found.micrograph
        if scan.pixel_size:
            sizes[float(scan.pixel_size)] = scan.name
            _check_magnification(sizes)
        if found.segmentation.foreign is not None:
            foreign.append(scan.grey[found.segmentation.foreign])
        patches += _reconstructed_patches(found, len(chosen))
    if not patches:
        where = scan.name if len(sources) == 1 else f"{len(sources)} images"
        raise SemdslError(f"{where}: found no wires or vias to calibrate on")
    look, particles = _fit(patches), np.concatenate(foreign, dtype=np.float64)
    if len(particles):  # The upper quartile, since a particle's outline takes in some ground.
        look = look.clipped(particle=round(np.quantile(particles, 0.75)))
    return look


def fit_look(pairs: Iterable[tuple[Grey, Program]]) -> Look:
    """The look of grey images whose programs are known, and aligned with them."""
    pairs = list(pairs)
    patches = [p for grey, program in pairs for p in _patches(grey, program, len(pairs))]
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


def _reconstructed_patches(found: Fit, image_count: int) -> list[Patch]:
    left, top = found.placement.margin

    def upright(scan: NDArray[Any]) -> NDArray[Any]:
        """Nearest pixels, since interpolation would smooth the noise."""
        return found.placement.straighten(scan)[top : top + len(scan), left : left + scan.shape[1]]

    seen = found.segmentation
    known = np.ones_like(seen.mask) if seen.foreign is None else ~seen.foreign
    grey = upright(found.micrograph.grey)
    return _patches(grey, found.program, image_count, (upright(seen.mask), upright(known)))


def _patches(
    grey: Grey, program: Program, image_count: int, seen: tuple[Mask, Mask] | None = None
) -> list[Patch]:
    """This image's share of the pixels to fit. `seen` is its conductor, and where that is known."""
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
        wires, vias = layers(geometry, window=window)
        patch = Patch(grey[part].astype(np.float32), wires, vias, np.ones(wires.shape, bool))
        if edges[x, y] >= FEWEST_EDGES:
            patch = _trusted(patch, *((each[part] for each in seen) if seen else ()))
            if min(np.sum(patch.valid & s) for s in (patch.inside, ~patch.inside)) >= FEWEST_EDGES:
                patches.append(patch)
    return patches


def _trusted(patch: Patch, conductor: Mask | None = None, known: Mask | None = None) -> Patch:
    """Leave out the frame, foreign matter and what the program gets wrong, each with a margin."""
    width = _line_width([patch])
    doubtful = np.ones_like(patch.valid)
    doubtful[1:-1, 1:-1] = False
    if conductor is not None and known is not None:
        rounded = patch.sample(Look().clipped(rounding=width)).conductor > 0.5
        wrong = ((conductor != patch.inside) & (conductor != rounded)).astype(np.float32)
        doubtful |= ~known | (blur(wrong, max(WRONG_SIZE * width, 1.5)) > 0.5)
    margin = min(round(width / 2), min(patch.grey.shape) // 8)
    return replace(patch, valid=~ndimage.maximum_filter(doubtful, 2 * margin + 1))


def _edge_count(mask: NDArray[np.generic]) -> int:
    return int(
        np.count_nonzero(mask[1:] != mask[:-1]) + np.count_nonzero(mask[:, 1:] != mask[:, :-1])
    )


def _line_width(patches: Sequence[Patch]) -> float:
    """The median, over the pattern's pixels, of the shorter of the two runs through each."""
    widths = []
    for patch in patches:
        inside = patch.inside
        widths.append(np.minimum(_run_lengths(inside), _run_lengths(inside.T).T)[inside])
    return float(np.median(np.concatenate(widths)))


def _run_lengths(inside: Mask) -> NDArray[np.int64]:
    starts = np.ones(inside.shape, bool)
    starts[:, 1:] = inside[:, 1:] != inside[:, :-1]
    runs = np.cumsum(starts).reshape(inside.shape)
    return np.asarray(np.bincount(runs.ravel())[runs])


def _fit(patches: Sequence[Patch]) -> Look:
    look = first_guess(patches, _line_width(patches))
    for _ in track(range(PASSES), PASSES, "fitting"):
        look = fit_noise(patches, fit_signal(patches, look))
    return look.clipped(**{name: round(value, 2) + 0.0 for name, value in asdict(look).items()})
