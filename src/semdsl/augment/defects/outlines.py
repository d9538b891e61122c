"""The shapes of defects, as fields that are positive inside and measure pixels near the outline.

Each takes grids `u`, across the edge that it sits on, and `v`, along it.
"""

import math

import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float64]

#: An outline wanders by this share of the defect's size: no two real defects are alike.
WOBBLE = 0.07


def ripples(u: Field, v: Field, wavelength: float, rng: np.random.Generator) -> Field:
    """A smooth random field of mean 0 and variance 1."""
    waves = 6
    angles, phases = rng.uniform(0, 2 * np.pi, (2, waves, 1, 1))
    numbers = 2 * np.pi / wavelength * rng.uniform(0.5, 1.5, (waves, 1, 1))
    field: Field = np.sin(numbers * (u * np.cos(angles) + v * np.sin(angles)) + phases).sum(0)
    return field * math.sqrt(2 / waves)


def band(
    u: Field,
    v: Field,
    length: float,
    size: float,
    overlap: float,
    least: float,
    rng: np.random.Generator,
) -> Field:
    """A strip from u = 0 to `length` and `overlap` beyond, `size` wide, waisted or bulging."""
    along = np.clip(u / length, 0, 1) * 2 - 1
    flare = rng.uniform(-0.25, 0.8)
    centre = rng.uniform(-0.3, 0.3) * (u - length / 2)
    centre += rng.uniform(-0.1, 0.1) * length * along**2
    half = size / 2 * (1 + flare * (along**2 - 0.3)) + WOBBLE * size * ripples(
        u, v, 1.5 * size, rng
    )
    sides = np.maximum(half, least / 2) - np.abs(v - centre)
    field: Field = np.minimum(sides, np.minimum(u, length - u) + overlap)
    return field


def mound(
    u: Field, v: Field, height: float, size: float, overlap: float, rng: np.random.Generator
) -> Field:
    """A hump `size` long that rises to u = `height`, blunt or pointed, sunk by `overlap`."""
    across = np.abs(v - rng.uniform(-0.3, 0.3) * u + WOBBLE * size * ripples(u, v, size, rng))
    profile = np.clip(1 - (2 * across / size) ** 2, 0, 1) ** rng.uniform(0.35, 1.3)
    field: Field = np.minimum(np.minimum(height * profile - u, u + overlap), size / 2 - across)
    return field


def blob(u: Field, v: Field, size: float, rng: np.random.Generator) -> Field:
    """A lumpy oval round the origin, `size` across on average."""
    angle, stretch = rng.uniform(0, np.pi), rng.uniform(1, 1.4)
    long, short = u * np.cos(angle) + v * np.sin(angle), v * np.cos(angle) - u * np.sin(angle)
    radius: Field = np.hypot(long / stretch, short * stretch)
    return size / 2 - radius + WOBBLE * size * ripples(u, v, 0.7 * size, rng)


def cover(field: Field) -> Field:
    """How much of each pixel lies inside an outline."""
    return np.clip(0.5 + field, 0, 1)
