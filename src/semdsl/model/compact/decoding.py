"""Running the network: one statement after another, for many images in step."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray

from semdsl.compiler.geometry import lower
from semdsl.compiler.raster import Pixels, paint
from semdsl.compiler.transform import reach
from semdsl.dsl.nodes import Program, Shape
from semdsl.model.compact.network import START_RADIUS, Network, cells_under
from semdsl.model.compact.pen import STEPS, Pen, Slot
from semdsl.model.compact.sight import CELL, CLOSE, OVERSHOOT, PASSING, Sight
from semdsl.model.tokens import compact_line

#: The program ends when no cell has better odds than these (as a logit) of starting a statement.
#: On generated images, lower ones add statements and no Dice.
LEAST_START = -1.5
#: A model is cut off after a token for this many pixels. Wires 3 px wide take one for about 25.
PIXELS_PER_TOKEN = 8
#: The tokens allowed however small the image.
LEAST_TOKENS = 256
#: Steps along a wire that are looked at in one go. Most moves end within them.
STRIDE = 24
#: The line written for a statement with a token that means nothing where it stands.
MALFORMED = "?\n"


@dataclass
class Draft:
    """What is written for one image."""

    image: int
    random: np.random.Generator
    lines: list[str] = field(default_factory=list)
    tokens: int = 0
    truncated: bool = False
    cell: tuple[int, int] = (0, 0)  #: the row and column where the last statement started


@torch.inference_mode()
def decode(
    network: Network,
    images: Sequence[Pixels],
    seeds: Sequence[Sequence[int]],
    *,
    constrained: bool,
    temperature: float,
) -> list[Draft]:
    """Write the statements of images of one size."""
    drafts = [Draft(image, np.random.default_rng(seed)) for image, seed in enumerate(seeds)]
    writer = _Writer(network, Sight(images), constrained, temperature)
    writing = [(draft, pen) for draft in drafts if (pen := writer.open(draft))]
    while writing:
        going = []
        for (draft, pen), token in zip(writing, writer.next_tokens(writing), strict=True):
            draft.tokens += 1
            if well_formed := pen.allowed(circling=True)[token]:
                pen.take(token)
            if well_formed and not pen.shape:
                going.append((draft, pen))
                continue
            writer.close(draft, pen.shape)
            if following := writer.open(draft):
                going.append((draft, following))
        writing = going
        writer.travel([(draft, pen) for draft, pen in writing if pen.slot == Slot.STOP])
    return drafts


class _Writer:
    """The network's three heads, and what they share while a batch is written."""

    def __init__(
        self, network: Network, sight: Sight, constrained: bool, temperature: float
    ) -> None:
        self.network, self.sight = network, sight
        self.constrained, self.temperature = constrained, temperature
        count = len(sight.pixels)
        # One image at a time, its maps stay in the processor's cache.
        self.features = torch.cat([network.encoder(network.tensor(p[None])) for p in sight.pixels])
        self.tables, self.cache = network.decoder.tables(), network.decoder.empty_cache(count)
        self.budget = max(sight.width * sight.height // PIXELS_PER_TOKEN, LEAST_TOKENS)
        self.starts = np.empty((count, *sight.cells), np.float32)
        self.barred = np.zeros(self.starts.shape, np.bool_)
        for image in range(count):
            self._look(image, *map(range, sight.cells))

    def _look(self, image: int, rows: range, columns: range) -> None:
        """Ask the start pointer afresh about some cells."""
        wider = (range(r.start - START_RADIUS, r.stop + START_RADIUS) for r in (rows, columns))
        progress = self.network.tensor(self.sight.progress(image, 0, *wider)[None])
        cells = np.s_[image : image + 1, rows.start : rows.stop, columns.start : columns.stop]
        logits = self.network.start(self.features[cells], progress).cpu().numpy()
        self.starts[cells] = np.where(self.barred[cells], -np.inf, logits)

    def open(self, draft: Draft) -> Pen | None:
        """A pen where the next statement starts, unless the program is finished."""
        starts = self.starts[draft.image]
        best = starts.argmax()
        if not starts.flat[best] > LEAST_START:
            return None
        if draft.tokens >= self.budget:
            draft.truncated = True
            return None
        if self.temperature:
            likely = np.flatnonzero(starts > LEAST_START)
            best = likely[self._shaken(starts.flat[likely], draft).argmax()]
        row, column = divmod(int(best), starts.shape[1])
        draft.cell = row, column
        return Pen(column * CELL + CELL // 2, row * CELL + CELL // 2)

    def _shaken(self, logits: NDArray[np.floating], draft: Draft) -> NDArray[np.floating]:
        """Logits whose greatest is a sample at the temperature."""
        return logits + self.temperature * draft.random.gumbel(size=logits.shape)

    def next_tokens(self, writing: list[tuple[Draft, Pen]]) -> list[int]:
        network = self.network
        table = np.array(
            [(d.image, p.x, p.y, p.heading, 0, p.count, *p.state()) for d, p in writing], np.int64
        )
        views = network.tensor(self.sight.views(CLOSE, table[:, :5].copy())[:, None])
        earlier = np.arange(table[:, 5].max() + 1) <= table[:, 5, None, None, None]
        rows = network.tensor(table[:, None])
        logits = network.decoder(
            views,
            cells_under(self.features, rows),
            rows[..., 6:],
            network.tensor(earlier),
            self.tables,
            (self.cache, rows[:, 0, 0], rows[:, 0, 5]),
        )
        scores = logits[:, 0].cpu().numpy()
        if self.temperature:
            scores = np.array(
                [self._shaken(s, d) for s, (d, _) in zip(scores, writing, strict=True)]
            )
        if self.constrained:
            scores = np.where([pen.allowed() for _, pen in writing], scores, -np.inf)
        return [int(token) for token in scores.argmax(1)]

    def travel(self, moving: list[tuple[Draft, Pen]]) -> None:
        """Move each pen to the first step at which the stop pointer says that its move is over."""
        network, sight = self.network, self.sight
        steps = np.arange(STRIDE)
        while moving:
            pens = np.array([(d.image, p.x, p.y, p.heading, 0, p.width) for d, p in moving])
            places = np.repeat(pens[:, None, :5], STRIDE, 1)
            directions = np.array(STEPS)[pens[:, 3], None]
            places[..., 1:3] += directions * CELL * np.arange(STRIDE)[:, None]
            views = sight.views(PASSING, places.reshape(-1, 5)).reshape(len(pens), STRIDE, -1)
            logits = network.stop(*map(network.tensor, (views, pens[:, 5:], steps)))
            frame = np.maximum(directions, 0) * (sight.width, sight.height)
            gone = ((places[..., 1:3] - frame) * directions).sum(2) >= OVERSHOOT
            ended = (logits.cpu().numpy() > 0) | gone
            for (_, pen), row in zip(moving, ended, strict=True):
                pen.advance(CELL * (int(row.argmax()) if row.any() else STRIDE))
            moving = [each for each, row in zip(moving, ended, strict=True) if not row.any()]
            steps = steps + STRIDE

    def close(self, draft: Draft, shape: Shape | None) -> None:
        """Write a statement down and draw it, so that the model sees what it has done."""
        draft.lines.append(compact_line(shape) if shape else MALFORMED)
        if not (shape and self._draw(draft.image, shape)):
            # Nothing has changed, so the model would write the same again, for ever.
            rows, columns = (slice(max(at - 1, 0), at + 2) for at in draft.cell)
            near = draft.image, rows, columns
            self.barred[near], self.starts[near] = True, -np.inf

    def _draw(self, image: int, shape: Shape) -> bool:
        """Draw a shape, and say whether it added anything."""
        sight = self.sight
        x0, y0, x1, y1 = (max(int(edge) // CELL, 0) for edge in reach(shape))
        window = sight.ages[image, y0 * CELL : (y1 + 1) * CELL, x0 * CELL : (x1 + 1) * CELL]
        before = np.count_nonzero(window)
        geometry = lower(Program(sight.width, sight.height, (shape,)))
        paint(sight.ages[image], geometry.boxes, geometry.discs, 0, 0)
        if np.count_nonzero(window) == before:
            return False
        rows, columns = (
            range(max(low - START_RADIUS - 1, 0), min(high + START_RADIUS + 1, cells))
            for low, high, cells in zip((y0, x0), (y1, x1), sight.cells, strict=True)
        )
        self._look(image, rows, columns)
        return True
