"""Samples of any depth and colour to grey values from 0 to 255."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from semdsl.imaging.micrograph import Grey
from semdsl.runtime.errors import SemdslError

#: White in a mask and at 8, 12 and 16 bits. Files seldom say which they hold: 12-bit detectors
#: write 16-bit samples, and scripts write any of them as floats.
FULL_SCALES = (1, 255, 4095, 65535)

#: Floats that stay below this share of the next full scale are in some unit of their own.
_DIMMEST_FLOATS = 1 / 16

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601


def to_grey(samples: NDArray[Any]) -> Grey:
    """Grey values of rows of samples, or of rows of grey-alpha, RGB or RGBA pixels.

    The result is C-contiguous, and 8-bit whenever that loses nothing. Transparency shows black.
    """
    if samples.ndim == 2:
        return _rescale(samples)
    colour = samples[..., : 3 if samples.shape[2] >= 3 else 1]
    if all(np.array_equal(colour[..., 0], colour[..., k]) for k in range(1, colour.shape[2])):
        grey = _rescale(colour[..., 0])
    else:
        levels = _rescale(colour)
        luma = levels[..., 0] * _LUMA[0] + levels[..., 1] * _LUMA[1] + levels[..., 2] * _LUMA[2]
        grey = np.rint(luma).astype(np.uint8) if levels.dtype == np.uint8 else luma
    if samples.shape[2] in (2, 4) and (samples[..., -1] != samples[0, 0, -1]).any():
        opacity = _rescale(samples[..., -1]) / np.float32(255)
        # Black shapes on a clear ground would vanish on black: they were drawn for white paper.
        shown: NDArray[Any] = grey * opacity if grey[opacity > 0].any() else 255 * (1 - opacity)
        return np.rint(shown).astype(np.uint8) if grey.dtype == np.uint8 else shown
    return grey


def _rescale(samples: NDArray[Any]) -> Grey:
    if samples.dtype == bool:
        return np.ascontiguousarray(samples * np.uint8(255), np.uint8)
    high = float(samples.max())
    if samples.dtype == np.uint8 and high != 1:
        # A read-only array would make numba compile every kernel a second time.
        return samples if samples.flags.carray else samples.copy()
    low = float(samples.min())
    if not np.isfinite(high - low):
        count = np.count_nonzero(~np.isfinite(samples))
        raise SemdslError(f"{count:,} of its values are NaN or infinite: replace them first")
    white = next((scale for scale in FULL_SCALES if high <= scale), 0)
    floats = samples.dtype.kind == "f"
    if low < 0 or not white or (floats and low < high < white * _DIMMEST_FLOATS):
        stretched = np.subtract(samples, low, dtype=np.float64) * (255 / (high - low or 1))
        return np.ascontiguousarray(stretched, np.float32)
    # An 8-bit image that was widened, by scaling or by shifting, gets its own values back.
    slack = white / 255_000 if floats or white <= 255 else 0.999
    for step in (white / 255, (white + 1) / 256) if white > 255 else (white / 255,):
        if all(_on_steps(part, step, slack) for part in (samples[len(samples) // 2], samples)):
            return np.ascontiguousarray(np.rint(samples / np.float32(step)).clip(0, 255), np.uint8)
    return np.ascontiguousarray(samples * np.float32(255 / white), np.float32)


def _on_steps(samples: NDArray[Any], step: float, slack: float) -> bool:
    steps = samples / np.float32(step)
    return bool(np.abs(steps - np.rint(steps)).max() * step <= slack)
