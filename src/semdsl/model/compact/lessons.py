"""Training batches: what the pen sees as it writes a known program, and what it should do."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semdsl.augment.families.sketch import Dice
from semdsl.compiler.geometry import Integers
from semdsl.dsl.nodes import Shape
from semdsl.model.compact.network import START_RADIUS
from semdsl.model.compact.sight import CELL, CLOSE, PASSING, Sight
from semdsl.model.compact.targets import corners_of, masks_of, shuffled, tile_of, visible
from semdsl.model.compact.teacher import Teacher, vagueness
from semdsl.model.training.examples import Example

#: Tile sides in pixels. The model is local, so small tiles teach it to read large images.
SIDES = (113, 128)
#: The age of what is given as drawn. Statements count down from it.
OLDEST = 255
#: Stages of drawing, for each image, at which the start pointer is taught.
STAGES = 2
#: A bend is a place to start too, but with odds that let every end go first.
CORNER_ODDS = 0.45


class Batch(NamedTuple):
    """Inputs and labels for the three heads. Statements are packed into rows of `CONTEXT`."""

    pixels: NDArray[np.int8]
    progress: NDArray[np.float32]
    starts: NDArray[np.float32]
    step_views: NDArray[np.int8]
    step_states: Integers  #: width, steps taken
    ended: NDArray[np.float32]  #: negative for padding
    views: NDArray[np.int8]
    places: Integers
    states: Integers
    statements: Integers  #: which statement each token belongs to
    labels: Integers


def make_batch(examples: Sequence[Example]) -> Batch:
    """A batch from one tile of each example. It depends on nothing but their images."""
    dice = Dice(f"batch {[zlib.crc32(example.image.tobytes()) for example in examples]}")
    count = len(examples)
    side = min(dice.whole(*SIDES), *(min(example.image.shape) for example in examples))
    images, programs = zip(*(tile_of(dice, example, side) for example in examples), strict=True)
    sight, teacher = Sight(images), Teacher(dice)
    rows, columns = (range(-START_RADIUS, cells + START_RADIUS) for cells in sight.cells)
    starts = np.zeros((STAGES, count, *sight.cells), np.float32)
    progress = np.empty((STAGES, count, len(rows), len(columns), 2), np.float32)
    for image, program in enumerate(programs):
        given, asked = shuffled(dice, visible(program)[: OLDEST // 2])
        for index, mask in reversed(list(enumerate(masks_of(program, given + asked)))):
            sight.ages[image][mask] = OLDEST - max(index - len(given) + 1, 0)
        for index, shape in enumerate(asked):
            teacher.write(shape, image, OLDEST - 1 - index)
        # Knowing when to stop matters most, so late stages get more than their share.
        late = len(asked) - dice.whole(0, min(len(asked), 2))
        for stage, done in enumerate((dice.whole(0, len(asked) - 1), late)):
            progress[stage, image] = sight.progress(image, OLDEST - 1 - done, rows, columns)
            for shape in asked[done:]:
                _mark_ends(starts[stage, image], shape, side)
    steps, ended = teacher.steps_taught()
    table = teacher.packed()
    places = np.ascontiguousarray(table[..., :5])
    return Batch(
        np.ascontiguousarray(sight.pixels),
        progress,
        starts,
        sight.views(PASSING, np.ascontiguousarray(steps[:, :5])),
        steps[:, 5:],
        ended,
        sight.views(CLOSE, places.reshape(-1, 5)).reshape(*places.shape[:2], -1),
        places,
        table[..., 5:-2],
        table[..., -2],
        table[..., -1],
    )


def _mark_ends(starts: NDArray[np.float32], shape: Shape, side: int) -> None:
    corners, centres = corners_of(shape), (np.arange(len(starts)) + 0.5) * CELL
    for point in corners:
        peak = 1 if point in (corners[0], corners[-1]) else CORNER_ODDS
        # The peak is as high wherever the point falls in its cell.
        across, down = (
            np.exp(-0.5 * (away - away.min()) / vagueness(shape) ** 2)
            for away in ((centres - min(max(at, 0), side - 1)) ** 2 for at in point)
        )
        np.maximum(starts, np.outer(peak * down, across), out=starts)
