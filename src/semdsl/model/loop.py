"""The loop: propose, parse, lint, render, compare, correct, and ask again about what is left."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, product
from numbers import Integral

import numpy as np

from semdsl.compiler.raster import Pixels, render
from semdsl.compiler.transform import Orientation, moved
from semdsl.dsl.nodes import Program, Shape, Statement
from semdsl.eval.account import Account, Round
from semdsl.eval.scores import Scores
from semdsl.eval.sides import Side
from semdsl.fit.pipeline import Target
from semdsl.fit.polish import Polished, normal, polish
from semdsl.fit.survey import survey, typical_width
from semdsl.imaging.filters import Mask
from semdsl.imaging.vias import discs
from semdsl.model.proposer import Proposal, Proposer
from semdsl.model.tiling import Tile, check_size, join, tiles, zoom_for
from semdsl.runtime.errors import UsageError
from semdsl.runtime.progress import track

ROUNDS = 4
MAX_ROUNDS, MAX_SAMPLES = 32, 64
#: The first sample is greedy, and the others are drawn at this temperature.
TEMPERATURE = 0.7
#: Tiles to a call of the model. Between calls, progress is shown.
BATCH = 64
#: Thin things are shown again up to about this many times as large, at four times the tiles.
CLOSER = 2

#: A model that is asked the same again says the same, so each round shows it another of these.
_TURNS = [Orientation(*turn[::-1]) for turn in product((1, -1), (1, -1), (False, True))]


@dataclass(frozen=True)
class Loop:
    """A model, and how it is asked. `semdsl.reconstruct` describes the settings."""

    proposer: Proposer
    rounds: int = ROUNDS
    samples: int = 1
    constrained: bool = True
    raw: bool = False
    seed: int = 0

    def run(
        self, targets: Sequence[Target], *, invert: bool = False, detail: float = 1.0
    ) -> list[tuple[tuple[Statement, ...], Account]]:
        """The statements for each target's canvas. The model reads all their tiles together."""
        works = [_Work(self, target, invert, detail) for target in targets]
        for number in range(self.rounds + 1):
            views = [(work, work.views(number)) for work in works if not work.is_finished]
            shown = [tile.pixels for _, layers in views for tile in chain(*layers)]
            answers = zip(*(self._ask(shown, number, k) for k in range(self.samples)), strict=True)
            for work, layers in views:
                work.take(number, [[(tile, next(answers)) for tile in layer] for layer in layers])
        return [work.result() for work in works]

    def _ask(self, images: list[Pixels], number: int, sample: int) -> Iterator[Proposal]:
        starts = range(0, len(images), BATCH)
        seed = (self.seed * (MAX_ROUNDS + 1) + number) * MAX_SAMPLES + sample
        for start in track(starts, len(starts), f"round {number}"):
            yield from self.proposer.propose(
                images[start : start + BATCH],
                constrained=self.constrained,
                temperature=TEMPERATURE if sample else 0.0,
                seed=seed,
            )


def check_settings(rounds: int, samples: int, seed: int) -> None:
    """Refuse settings that are out of range, before a model is loaded."""
    for name, value, least, most in (
        ("rounds", rounds, 0, MAX_ROUNDS),
        ("samples", samples, 1, MAX_SAMPLES),
        ("seed", seed, 0, 2**20),
    ):
        if not isinstance(value, Integral) or not least <= value <= most:
            raise UsageError(f"{name} is a whole number from {least} to {most:,}, not {value}")


#: For each tile of one picture, the model's samples.
_Answers = list[tuple[Tile, tuple[Proposal, ...]]]


class _Work:
    """One image on its way through the loop. Positions are those of the target's mask."""

    def __init__(self, loop: Loop, target: Target, invert: bool, detail: float) -> None:
        self.loop, self.target, self.detail = loop, target, detail
        self.picture, self.ground = _picture(target, loop.raw, invert)
        self.line_width = typical_width(survey(target.mask)[1])
        self.zoom = zoom_for(self.line_width, loop.proposer.line_widths)
        check_size(target.mask.shape, loop.proposer.tile, self.zoom)
        self.first: list[Proposal] = []
        self.proposed: tuple[Statement, ...] = ()
        self.best: tuple[Statement, ...] = ()
        self.offers: list[list[Shape]] = []
        self.written: set[Shape] = set()
        self.latest: Polished | None = None
        self.rounds: list[Round] = []

    @property
    def is_finished(self) -> bool:
        left = self.latest
        return left is not None and not (left.bare.any() or left.flawed.any() or len(left.vias))

    def views(self, number: int) -> list[list[Tile]]:
        """The tiles of each picture that this round asks about."""
        if number == 0:
            return [list(tiles(self.picture, self.loop.proposer.tile, self.zoom))]
        side, turn = self.loop.proposer.tile, _TURNS[(number - 1) % len(_TURNS)]
        return [
            list(tiles(np.where(part, self.picture, self.ground), side, zoom, turn))
            for part, zoom in self._questions(number)
        ]

    def _questions(self, number: int) -> Iterator[tuple[Mask, Fraction]]:
        """The parts of the image to show by themselves, each with a zoom that suits it."""
        latest = self.latest
        # On a wire, a via hides in the binarized image.
        vias = self.target.vias if latest is None else latest.vias
        parts = [] if vias is None else [discs(vias.round(), self.picture.shape)]
        if latest is not None and number % 2:
            parts += latest.bare, latest.flawed
        elif latest is not None:  # Every other round, the flawed nets show only what they lack.
            parts.append(latest.bare)
            height, width = self.picture.shape
            drawn = render(Program(width, height, latest.shapes))
            yield np.where(drawn, False, latest.flawed), self.zoom
        for part in filter(np.any, parts):
            line_width = max(typical_width(survey(part)[1]), self.line_width / CLOSER)
            yield part, zoom_for(line_width, self.loop.proposer.line_widths)

    def take(self, number: int, layers: list[_Answers]) -> None:
        """Learn from one round's answers."""
        for answers, k in product(layers, range(self.loop.samples)) if self.loop.rounds else ():
            offer = join(chain.from_iterable(tile.read(each[k].program) for tile, each in answers))
            self.offers.append(offer)
            self.written.update(map(normal, offer))
        if number == 0:
            self.best = self.proposed = self._own_output(layers[0])
            dice = self._dice(self.best)
        else:
            target, dice = self.target, self.rounds[-1].dice
            self.latest = polish(
                self.offers, target.mask, target.vias, detail=self.detail, unseen=target.unseen
            )
            self.offers = [list(self.latest.shapes)]
            if (reached := self._dice(self.latest.shapes)) >= dice:
                self.best, dice = self.latest.shapes, reached
        counts = [len(each.program.statements) for _, samples in chain(*layers) for each in samples]
        self.rounds.append(Round(len(counts), sum(counts), dice))

    def _own_output(self, answers: _Answers) -> tuple[Statement, ...]:
        """The best sample for each tile, with nothing done to it but to put it in its place."""
        self.first = [_best_sample(tile, samples) for tile, samples in answers]
        pairs = [(tile, best.program) for (tile, _), best in zip(answers, self.first, strict=True)]
        if len(pairs) == 1 and self.zoom == 1 and pairs[0][0].pixels.shape == self.picture.shape:
            return pairs[0][1].statements
        return tuple(join(chain.from_iterable(tile.read(program) for tile, program in pairs)))

    def _dice(self, statements: tuple[Statement, ...]) -> float:
        drawn = self.target.placement.render(self.target.fit(self._on_canvas(statements)).program)
        return Scores(Side(drawn > 0), Side(self.target.segmentation.mask)).dice

    def _on_canvas(self, statements: tuple[Statement, ...]) -> tuple[Statement, ...]:
        left, top = self.target.placement.margin
        return tuple(moved(each, -left, -top) for each in statements) if left else statements

    def result(self) -> tuple[tuple[Statement, ...], Account]:
        """The best statements, and how they came about."""
        own = {*self.written, *self.proposed}
        proposed = self.target.fit(self._on_canvas(self.proposed)).program
        return self._on_canvas(self.best), Account(
            model=self.loop.proposer.name,
            proposed=proposed,
            origins=tuple("model" if each in own else "refined" for each in self.best),
            rounds=tuple(self.rounds),
            zoom=float(self.zoom),
            tokens=sum(each.tokens for each in self.first),
            faults=tuple(chain.from_iterable(each.faults for each in self.first)),
            truncated=sum(each.truncated for each in self.first),
        )


def _picture(target: Target, raw: bool, invert: bool) -> tuple[Pixels, np.uint8]:
    """What the model is shown, with conductor bright, and its grey level for bare ground."""
    if not raw:
        return target.mask * np.uint8(255), np.uint8(0)
    grey = np.rint(target.micrograph.grey).astype(np.uint8)
    grey = 255 - grey if invert else grey
    bare = grey[~target.segmentation.mask]
    ground = np.uint8(np.median(bare) if len(bare) else 0)
    if target.unseen is not None:
        grey = np.where(target.unseen, ground, target.placement.straighten(grey))
    return grey, ground


def _best_sample(tile: Tile, samples: tuple[Proposal, ...]) -> Proposal:
    """The sample whose rendering is most like the tile."""
    if len(samples) == 1:
        return samples[0]
    light = tile.pixels - np.float32(tile.pixels.mean())
    return max(samples, key=lambda each: (light[render(each.program) > 0].sum(), each.executable))
