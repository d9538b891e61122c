"""SEM simulation: a program, a look and a seed give an image and its exact labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from semdsl.augment.look import DEFAULT, Look, LookSource, load_look
from semdsl.augment.sem_filters import Field
from semdsl.augment.sem_shape import roughen, round_corners
from semdsl.augment.sem_signal import Sample, signal
from semdsl.compiler.geometry import Geometry, lower
from semdsl.compiler.raster import Pixels, coverage
from semdsl.dsl.nodes import Program
from semdsl.runtime.errors import LimitError, UsageError
from semdsl.runtime.kernels import kernel

Seed: TypeAlias = int | Sequence[int] | np.random.Generator

#: Simulation holds some 40 bytes a pixel, so this many pixels take 2.7 GB.
SIMULATED_PIXELS = 2**26
HALF_COVERED = np.float32(128) / np.float32(255)


@dataclass(frozen=True, eq=False)
class Exposure:
    """A simulated image, with what it shows."""

    image: Pixels
    signal: Field  #: grey levels before scan jitter, noise and clipping
    sample: Sample  #: coverage after rounding, pull-back and roughness

    @property
    def clean(self) -> Pixels:
        """The image's twin without noise or scan jitter."""
        return np.rint(self.signal).clip(0, 255).astype(np.uint8)

    @property
    def mask(self) -> Pixels:
        """Wires and vias as simulated, 255 on 0. Particles are no part of it."""
        return _label(self.sample.conductor)

    @property
    def via_mask(self) -> Pixels:
        """Vias as simulated, 255 on 0."""
        return np.zeros_like(self.image) if self.sample.vias is None else _label(self.sample.vias)


def simulate(
    program: Program | Geometry,
    look: LookSource = DEFAULT,
    seed: Seed = 0,
    *,
    scale: float = 1,
    window: tuple[int, int, int, int] | None = None,
) -> Pixels:
    """An SEM image of a program. `look` is a `Look`, a preset's name or a file.

    `scale` and `window` are those of `render`. A look's lengths are in pixels of the canvas.
    """
    look = load_look(look)
    wires, vias = layers(program, scale=scale, window=window)
    return expose(wires, vias, look=look if scale == 1 else look.zoomed(scale), seed=seed).image


def layers(
    program: Program | Geometry,
    *,
    scale: float = 1,
    window: tuple[int, int, int, int] | None = None,
) -> tuple[Pixels, Pixels]:
    """The coverage of a program's wires, and of its vias, to draw on and pass to `expose`."""
    geometry = lower(program)
    width, height = window[2:] if window else (geometry.width, geometry.height)
    _check_size(width * scale, height * scale)
    return (
        coverage(geometry, scale=scale, window=window, layer="wires"),
        coverage(geometry, scale=scale, window=window, layer="vias"),
    )


def expose(
    wires: Pixels,
    vias: Pixels | None = None,
    particles: Pixels | None = None,
    *,
    look: LookSource = DEFAULT,
    seed: Seed = 0,
) -> Exposure:
    """Simulate layers given as coverage from 0 to 255.

    Random draws depend on the seed and the size alone, so with one seed, two images differ only
    where their layers do.
    """
    look = load_look(look)
    shaping, lighting, scanning = np.random.default_rng(seed).spawn(3)
    sample = manufacture(wires, vias, particles, look=look, rng=shaping)
    grey = signal(sample, look, lighting)
    return Exposure(scan(grey, look, scanning), grey, sample)


def manufacture(
    wires: Pixels,
    vias: Pixels | None = None,
    particles: Pixels | None = None,
    *,
    look: Look,
    rng: np.random.Generator,
) -> Sample:
    """The drawn layers after rounding, pull-back and roughness."""
    for layer in (wires, vias, particles):
        if layer is not None and (layer.dtype != np.uint8 or layer.ndim != 2):
            raise UsageError(f"a layer is a 2-D uint8 array, not {layer.ndim}-D {layer.dtype}")
        if layer is not None and (layer.shape != wires.shape or not layer.size):
            raise UsageError(f"layers need one size, not 0: got {wires.shape} and {layer.shape}")
    _check_size(wires.shape[1], wires.shape[0])
    vias = np.zeros(wires.shape, np.uint8) if vias is None else np.ascontiguousarray(vias)
    drawn = [np.maximum(round_corners(wires, vias, look.rounding, look.pull_back), vias)]
    if vias.any():
        drawn.append(vias)
    made = roughen([_fraction(layer) for layer in drawn], rng, look.roughness, look.correlation)
    foreign = _fraction(particles) if particles is not None and particles.any() else None
    return Sample(made[0], made[1] if made[1:] else None, foreign)


def scan(grey: Field, look: Look, rng: np.random.Generator) -> Pixels:
    """What the detector records of a signal: jittered, noisy and clipped to 8 bits."""
    shifts = rng.normal(0, look.jitter, len(grey))
    noise = np.zeros_like(grey)
    if look.detector_noise or look.shot_noise:
        rng.standard_normal(dtype=np.float32, out=noise)
    if look.streak_x or look.streak_y:
        _streak(noise, look.streak_x, look.streak_y)
    image = np.empty(grey.shape, np.uint8)
    dark = min(look.ground, look.wire)
    _record(image, grey, noise, shifts, dark, look.detector_noise**2, look.shot_noise)
    return image


def _check_size(width: float, height: float) -> None:
    if SIMULATED_PIXELS < width * height < math.inf:
        raise LimitError(
            f"a simulated image of {width:,.0f} x {height:,.0f} is over the limit of "
            f"{SIMULATED_PIXELS:,} pixels: draw a part of it with --window"
        )


def _fraction(cover: Pixels) -> Field:
    return np.divide(cover, 255, dtype=np.float32, order="C")


def _label(cover: Field) -> Pixels:
    """Pixels over half covered. As in `render`, an exact half counts on top and left edges only."""
    inside = cover > 0.5
    rows, columns = np.divmod(np.flatnonzero(cover == HALF_COVERED), cover.shape[1])
    after = cover[np.minimum(rows + 1, len(cover) - 1), columns]
    after += cover[rows, np.minimum(columns + 1, cover.shape[1] - 1)]
    before = cover[np.maximum(rows - 1, 0), columns] + cover[rows, np.maximum(columns - 1, 0)]
    inside[rows, columns] = after > before
    return inside.view(np.uint8) * np.uint8(255)


@kernel
def _streak(noise: Field, along_x: float, along_y: float) -> None:
    """Give white noise these correlations between neighbours, and keep its variance."""
    fresh_x, fresh_y = math.sqrt(1 - along_x**2), math.sqrt(1 - along_y**2)
    for j in range(len(noise)):
        row = noise[j]
        value = float(row[0])
        for i in range(1, len(row)):
            value = along_x * value + fresh_x * row[i]
            row[i] = value
        if j:
            for i in range(len(row)):
                row[i] = along_y * noise[j - 1, i] + fresh_y * row[i]


@kernel
def _record(
    image: Pixels,
    grey: Field,
    noise: Field,
    shifts: np.ndarray,
    dark: float,
    variance: float,
    shot: float,
) -> None:
    last = grey.shape[1] - 1
    for j in range(len(grey)):
        row, whole = grey[j], math.floor(shifts[j])
        part = shifts[j] - whole
        for i in range(last + 1):
            level = (1 - part) * row[min(max(i + whole, 0), last)]
            level += part * row[min(max(i + whole + 1, 0), last)]
            level += noise[j, i] * math.sqrt(variance + shot * max(level - dark, 0.0))
            image[j, i] = int(min(max(level + 0.5, 0.0), 255.0))
