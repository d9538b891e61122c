"""Training images: a program drawn exactly, as a thresholded scan would show it, or in grey."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from semdsl.augment.families.sketch import Dice
from semdsl.augment.look import PRESETS
from semdsl.augment.sem import simulate
from semdsl.compiler.raster import Pixels, render
from semdsl.dsl.expansion import copies
from semdsl.dsl.nodes import Program, Wire
from semdsl.model.compact.layouts import layout, with_vias
from semdsl.model.training.examples import Example

#: Shares of the images. The rest are exact.
ROUGH_SHARE, GREY_SHARE = 0.40, 0.16
#: The share of binary images with flipped pixels, and the most that are flipped.
SALTED_SHARE, MOST_SALT = 0.15, 0.04

_LOOKS = ("metal", "rims", "resist")
#: The line width in pixels that the presets suit.
_LOOK_WIDTH = 11


def example(dice: Dice, side: int) -> Example:
    """A square program and an image of it."""
    kind = dice.random()
    # Blur would close narrow spaces, and the program could then not be told from its image.
    openness = dice.uniform(0.25, 0.9) * (kind < GREY_SHARE + ROUGH_SHARE)
    program = layout(dice, side, openness)
    random = np.random.default_rng(dice.whole(0, 2**48))
    widths = sorted(int(s.width) for s in copies(program.statements) if isinstance(s, Wire))
    width = widths[len(widths) // 3] if widths else _LOOK_WIDTH
    if kind < GREY_SHARE:
        return _grey(dice, random, program, width)
    if kind < GREY_SHARE + ROUGH_SHARE:
        program = with_vias(dice, program, (0.5, 0.85))  # Their glow swells the wires.
        image = _roughened(dice, random, render(program), min(width, 30), openness)
    else:
        image = render(program)
    if dice.chance(SALTED_SHARE):
        count = int(image.size * MOST_SALT * dice.random() ** 2)
        image.ravel()[random.integers(image.size, size=count)] ^= 255
    return Example(image, program)


def _grey(dice: Dice, random: np.random.Generator, program: Program, width: int) -> Example:
    """A simulated scan. Half of them have dim tracks among many glaring vias."""
    zoom = min(width / _LOOK_WIDTH, 2) * dice.uniform(0.6, 1.4)
    if dice.chance(0.5):
        look = PRESETS[_LOOKS[dice.whole(0, len(_LOOKS) - 1)]].zoomed(zoom)
        return Example(simulate(program, look, random), program)
    look = PRESETS["delayered"].zoomed(zoom)
    look = look.clipped(
        wire=look.ground + dice.uniform(25, 90),
        via=dice.uniform(180, 300),
        halo=dice.uniform(0, 60),
        detector_noise=dice.uniform(0, 5),
        shot_noise=dice.uniform(0, 0.3),
    )
    program = with_vias(dice, program, (0.35, 0.65))
    return Example(simulate(program, look, random), program)


def _roughened(
    dice: Dice, random: np.random.Generator, image: Pixels, width: int, openness: float
) -> Pixels:
    """Round corners, wandering lines and ragged edges, all in proportion to the line width."""
    side = len(image)

    def waves(length: float, height: float) -> NDArray[np.float32]:
        knots = random.standard_normal((int(side / length) + 2,) * 2, np.float32) * height
        return np.asarray(Image.fromarray(knots).resize((side, side), Image.Resampling.BILINEAR))

    blur = max(width * dice.uniform(0.05, min(0.55 * openness, 0.33)), 0.6)
    soft = ndimage.gaussian_filter(image, blur, output=np.float32, mode="nearest", truncate=2.5)
    if dice.chance(0.6):
        drift = width * dice.uniform(0, 0.09)
        rows, columns = (
            np.rint(at + waves(5 * width, drift)).astype(np.intp).clip(0, side - 1)
            for at in np.ogrid[:side, :side]
        )
        soft = soft[rows, columns]
    swell = waves(dice.uniform(1.5, 5) * width, dice.uniform(0, 24))
    level = dice.uniform(112, 130) + swell + waves(dice.uniform(1.5, 4), dice.uniform(0, 16))
    bright: Pixels = (soft > level.clip(30, 200)) * np.uint8(255)
    return bright if dice.chance(0.8) else ndimage.uniform_filter(bright, 3)
