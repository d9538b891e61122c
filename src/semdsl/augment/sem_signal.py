"""The signal that a shape gives under the beam, before noise."""

import math
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from semdsl.augment.look import Look
from semdsl.augment.sem_filters import Field, blur, random_field
from semdsl.runtime.kernels import kernel

#: Vias differ in contrast over about this distance, in pixels, plus some of their own blur.
VIA_SPREAD_LENGTH = 12
#: Particles are lumpy: their brightness varies by this share, over this many pixels.
PARTICLE_TEXTURE, PARTICLE_LENGTH = 0.15, 3


class Sample(NamedTuple):
    """Coverage from 0 to 1 of what lies under the beam. None stands for nothing."""

    conductor: Field  #: wires and vias together
    vias: Field | None = None
    particles: Field | None = None


def signal(sample: Sample, look: Look, rng: np.random.Generator | None = None) -> Field:
    """Grey levels, unclipped. Without `rng`, the mean image: no shading, grain or via spread."""
    conductor, vias, particles = sample
    shape = conductor.shape
    # A stream for each effect, so that adding a via or a particle changes nothing elsewhere.
    shading, grain, spread, lumps = rng.spawn(4) if rng else [None] * 4
    if look.bloom:
        conductor = _inset(conductor, -look.bloom)
    seen = blur(conductor, look.blur)
    grey = seen * (look.wire - look.ground)
    grey += look.ground
    if look.skirt:
        height = look.skirt if look.wire >= look.ground else -look.skirt
        grey += height * (blur(conductor, look.skirt_width) - seen)
    if look.glow:
        dark = look.wire < look.ground
        bright = (1 - conductor, 1 - seen) if dark else (conductor, seen)
        grey += look.glow * _rim(*bright, look.blur, look.glow_width)
    if look.shadow:
        grey -= look.shadow * (1 - seen) * blur(conductor, look.shadow_width)
    if look.charging:
        _add_trail(grey, seen, look.charging, 1 - math.exp(-1 / look.charging_length))
    if grain and look.grain:
        grey += look.grain * seen * random_field(grain, shape, look.grain_length, look.grain_length)
    if vias is not None:
        grey += _via_signal(vias, look, spread)
    if particles is not None:
        level = np.full(shape, look.particle, np.float32)
        if lumps:
            texture = random_field(lumps, shape, PARTICLE_LENGTH, PARTICLE_LENGTH)
            level *= 1 + PARTICLE_TEXTURE * texture
        cover = blur(particles, look.blur)
        grey += blur(particles * level, look.blur) - cover * grey
    if shading and look.shading:
        slow = random_field(shading, shape, look.shading_length, look.shading_length)
        slow -= slow.mean()  # The levels hold for the image as a whole.
        slow *= look.shading
        grey += slow
    return grey


def _via_signal(vias: Field, look: Look, rng: np.random.Generator | None) -> Field:
    if look.via_inset:
        vias = _inset(vias, look.via_inset)
    sigma = look.via_blur or look.blur
    seen = blur(vias, sigma)
    grey = seen * (look.via - look.wire)
    if look.ring:
        grey += look.ring * _rim(vias, seen, sigma, look.ring_width)
    if look.halo:
        grey += look.halo * (1 - seen) * blur(vias, look.halo_width)
    if rng and look.via_spread:
        length = VIA_SPREAD_LENGTH + 4 * sigma
        grey *= np.exp(look.via_spread * random_field(rng, vias.shape, length, length))
    return grey


def _inset(cover: Field, distance: float) -> Field:
    """Move edges in, to where a blurred edge has the level that it has at that distance."""
    sigma = math.hypot(distance, 1)
    edge = NormalDist(0, sigma)
    return ((blur(cover, sigma) - edge.cdf(distance)) / edge.pdf(distance) + 0.5).clip(0, 1)


def _rim(cover: Field, seen: Field, sigma: float, width: float) -> Field:
    """A ridge of height 1 just inside an edge. It is 0 on the edge, so it does not move it."""
    return _ridge(cover, seen, sigma, width) / _ridge_height(sigma, width)


def _ridge(cover: Field, seen: Field, sigma: float, width: float) -> Field:
    inside = np.maximum(2 * seen - 1, 0)
    inside *= inside
    inside *= 1 - blur(cover, math.hypot(sigma, width))
    return inside


@lru_cache(16)
def _ridge_height(sigma: float, width: float) -> float:
    step = np.repeat(np.array([[0, 1]], np.float32), math.ceil(4 * sigma) + 2, axis=1)
    return float(_ridge(step, blur(step, sigma), sigma, width).max())


@kernel
def _add_trail(grey: Field, seen: Field, height: float, rate: float) -> None:
    """Charge builds up while the beam is on pattern, and leaks away once it has left."""
    for j in range(len(grey)):
        charge = float(seen[j, 0])
        for i in range(grey.shape[1]):
            charge += rate * (seen[j, i] - charge)
            grey[j, i] += height * (charge - seen[j, i])
