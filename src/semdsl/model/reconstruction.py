"""`reconstruct`: an image to a program, by the geometric fitter or by a model."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, TypeAlias

from semdsl.dsl.nodes import Number, Statement
from semdsl.eval.account import Account
from semdsl.eval.reconstruction import Reconstruction
from semdsl.fit.pipeline import Target, target_of
from semdsl.imaging.micrograph import ImageSource, Reading
from semdsl.model.loading import TIMEOUT, load_proposer
from semdsl.model.proposer import Proposer
from semdsl.runtime.errors import EXPECTED, SemdslError, UsageError, describe

if TYPE_CHECKING:
    from semdsl.eval.roundtrip import Answer
    from semdsl.model.loop import Loop

Model: TypeAlias = str | PathLike[str] | Proposer | None

METHODS = ("fit", "vlm")
#: A model reads the tiles of several images at once, up to this many pixels together.
BATCH_PIXELS = 2**21

_DEFAULTS = Reading()
_LOADING = ("endpoint", "form", "max_tokens", "timeout", "trust_remote_code")


@dataclass(frozen=True)
class Method:
    """All the settings of `reconstruct` but those for reading. Calling it reconstructs an image."""

    method: str = "fit"
    detail: float = 1.0
    subpixel: bool = False
    straighten: bool = True
    model: Model = None
    endpoint: str | None = None
    rounds: int | None = None
    samples: int = 1
    seed: int = 0
    unconstrained: bool = False
    raw: bool = False
    form: str | None = None
    max_tokens: int | None = None
    timeout: float = TIMEOUT
    trust_remote_code: bool = False

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise UsageError(f"there is no method {self.method!r}: choose {' or '.join(METHODS)}")
        if not 0 < self.detail < math.inf:
            raise UsageError(f"--detail takes a positive number, not {self.detail}")
        if self.method == "vlm":
            from semdsl.model.loop import check_settings

            check_settings(self.rounds or 0, self.samples, self.seed)
            if self.subpixel and self.rounds == 0:
                raise UsageError("--rounds 0 leaves a model's output untouched: drop --subpixel")
            return
        for name in self._changed("model", "rounds", "samples", "unconstrained", "raw", *_LOADING):
            raise UsageError(
                f"--{name.replace('_', '-')} is a setting of a model: add --method vlm"
            )

    def _changed(self, *names: str) -> dict[str, Any]:
        """Those of the settings that are not at their defaults."""
        given = {name: getattr(self, name) for name in names}
        return {name: value for name, value in given.items() if value != getattr(Method, name)}

    def __call__(self, image: ImageSource, reading: Reading = _DEFAULTS) -> Reconstruction:
        return self._read([target_of(image, reading, straighten=self.straighten)], reading)[0]

    def each(
        self, images: Iterable[ImageSource], reading: Reading = _DEFAULTS
    ) -> Iterator[Reconstruction | Exception]:
        """For each image in turn, its result or what is wrong with it. A model is quicker so."""
        waiting: list[Target | Exception] = []
        pixels = 0
        for image in images:
            try:
                target = target_of(image, reading, straighten=self.straighten)
            except EXPECTED as error:
                waiting.append(error)
                continue
            if pixels + target.mask.size > BATCH_PIXELS:
                yield from self._finish(waiting, reading)
                waiting, pixels = [], 0
            waiting.append(target)
            pixels += target.mask.size
        yield from self._finish(waiting, reading)

    def answer(self, image: ImageSource, reading: Reading = _DEFAULTS) -> "Answer":
        """The result as the round-trip harness takes it, with notes on what the model did."""
        from semdsl.eval.roundtrip import Answer

        result = self(image, reading)
        if (account := result.account) is None:
            return Answer(result.program)
        notes: dict[str, float] = {"tokens": account.tokens, "cut_off": bool(account.truncated)}
        if self.rounds != 0:
            notes |= {
                "executable_alone": account.executable,
                "input_dice_alone": account.rounds[0].dice,
                "input_dice": account.rounds[-1].dice,
                "rounds": len(account.rounds) - 1,
                "as_written": account.origins.count("model") / max(len(account.origins), 1),
            }
        elif not account.executable:
            # By itself, a model gets no credit for what can be salvaged.
            fault = account.faults[0].message if account.faults else "it was cut off"
            return Answer(None, f"{account.model} wrote no whole program: {fault}", notes)
        return Answer(result.program, None, notes)

    @cached_property
    def loop(self) -> "Loop":
        """The model in its loop, loaded on first use."""
        from semdsl.model.loop import ROUNDS, Loop

        model, loading = self.model, self._changed(*_LOADING)
        if model is None:
            model = load_proposer(**loading) if loading else _shipped()
        elif isinstance(model, str | PathLike):
            model = load_proposer(fspath(model), **loading)
        rounds = ROUNDS if self.rounds is None else self.rounds
        return Loop(model, rounds, self.samples, not self.unconstrained, self.raw, self.seed)

    def _finish(
        self, waiting: list[Target | Exception], reading: Reading
    ) -> list[Reconstruction | Exception]:
        targets = [each for each in waiting if isinstance(each, Target)]
        done: dict[Target, Reconstruction | Exception] = {}
        try:
            done.update(zip(targets, self._read(targets, reading) if targets else (), strict=True))
        except UsageError:
            raise
        except EXPECTED as error:
            for target in targets:
                done[target] = SemdslError(f"{target.micrograph.name}: {describe(error)}")
        return [done[each] if isinstance(each, Target) else each for each in waiting]

    def _read(self, targets: list[Target], reading: Reading) -> list[Reconstruction]:
        found: Iterable[tuple[tuple[Statement, ...], Account | None]]
        if self.method == "vlm":
            found = self.loop.run(targets, invert=reading.invert, detail=self.detail)
        else:
            found = [(target.fitted(self.detail), None) for target in targets]
        return [
            Reconstruction.of(
                target.fit(statements, subpixel=self.subpixel), reading, self.detail, account
            )
            for target, (statements, account) in zip(targets, found, strict=True)
        ]


@cache
def _shipped() -> Proposer:
    """Kept between calls. A model in a folder is not, since training may replace it."""
    return load_proposer()


def reconstruct(
    image: ImageSource,
    *,
    method: str = "fit",
    invert: bool = False,
    crop: tuple[int, int, int, int] | None = None,
    pixel_size: Number | float | None = None,
    threshold: float | None = None,
    page: int = 1,
    detail: float = 1.0,
    subpixel: bool = False,
    straighten: bool = True,
    model: Model = None,
    endpoint: str | None = None,
    rounds: int | None = None,
    samples: int = 1,
    seed: int = 0,
    unconstrained: bool = False,
    raw: bool = False,
) -> Reconstruction:
    """Turn an SEM image, given as a path or an array, into a program.

    Args:
        method: "fit", the geometric fitter, or "vlm", a model that is corrected by rendering.
        invert: dark is conductor, as in trenches and holes.
        crop: x, y, width and height of the part to read; by default all but the data bar.
        pixel_size: nanometres per pixel; by default from the instrument's tags.
        threshold: binarize at this grey level instead of segmenting automatically.
        page: of a file with several, from 1.
        detail: above 1, less residual and a longer program; below 1, the reverse.
        subpixel: refine edges on the grey levels, to two decimals.
        straighten: undo a rotation of up to 5 degrees, where that matters.
        model: a folder, a hub name or a loaded `Proposer`; by default the compact model.
        endpoint: the URL of an OpenAI-compatible server that runs `model`.
        rounds: of correction, at most; by default 4. 0 gives the model's own output.
        samples: answers to ask for each time, of which the best is kept.
        seed: of all samples but the first, which is greedy.
        unconstrained: let the model write what the grammar forbids, and keep what is sound.
        raw: show the model the grey image, not the binarized one.
    """
    asking = model, endpoint, rounds, samples, seed, unconstrained, raw
    how = Method(method, detail, subpixel, straighten, *asking)
    return how(image, Reading(invert, crop, pixel_size, threshold, page))
