"""How a general image-text model is asked for a program, and how its answer is read."""

import json
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image

from semdsl.compiler.raster import Pixels
from semdsl.compiler.scaling import Scaling
from semdsl.compiler.transform import within_limits
from semdsl.dsl.nodes import Program
from semdsl.model.proposer import Proposal, read_proposal
from semdsl.model.tokens import TEXT, Form, form_named
from semdsl.runtime.errors import SemdslError, UsageError

#: Of the file that stands beside a fine-tuned model's weights.
FORMAT, TASK = 1, "semdsl.json"

#: Enough for a model that was never tuned. A tuned one depends on these very words, so its
#: folder keeps them.
_WIRES = {
    "text": "WIRE x y width start-cap-length start-cap-width end-cap-length end-cap-width, then "
    "moves H dx or V dy",
    "compact": "a wire as H y x width end-x or V x y width end-y, then more ends as H x or V y, "
    "with CAP length width at a widened end",
}


@dataclass(frozen=True, kw_only=True)
class Task:
    """The terms on which a model reads images. The defaults are the paper's."""

    form: Form = TEXT
    size: tuple[int, int] = (256, 256)  #: of every image that the model sees: width, height
    line_widths: tuple[int, int] = (7, 15)
    max_tokens: int = 4096  #: where an answer is cut off
    wording: str = ""  #: of the prompt, in place of the usual

    def __post_init__(self) -> None:
        if self.max_tokens < 1:
            raise UsageError(f"a model needs at least 1 token, not {self.max_tokens}")

    @classmethod
    def read(
        cls, folder: Path | None, form: str | None = None, max_tokens: int | None = None
    ) -> "Task":
        """The task that the model in a folder was tuned for, if any, with these changes."""
        task = cls._stored(folder / TASK) if folder and (folder / TASK).exists() else cls()
        if form and form != task.form.name:
            task = replace(task, form=form_named(form), wording="")
        return task if max_tokens is None else replace(task, max_tokens=max_tokens)

    @classmethod
    def _stored(cls, path: Path) -> "Task":
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] > FORMAT:
                raise SemdslError(f"{path}: written by a later version of semdsl")
            (width, height), (low, high) = map(int, stored["size"]), map(int, stored["line_widths"])
            if min(width, height, low, high) < 1:
                raise ValueError("sizes must be positive")
            return cls(
                form=form_named(stored["form"]),
                size=(width, height),
                line_widths=(low, high),
                max_tokens=int(stored["max_tokens"]),
                wording=str(stored["prompt"]),
            )
        except (ValueError, LookupError, TypeError) as error:
            raise SemdslError(f"{path}: damaged ({type(error).__name__}: {error})") from None

    def as_json(self) -> dict[str, object]:
        return {
            "format": FORMAT,
            "form": self.form.name,
            "size": self.size,
            "line_widths": self.line_widths,
            "max_tokens": self.max_tokens,
            "prompt": self.prompt,
        }

    @property
    def prompt(self) -> str:
        return self.wording or (
            "Write the program that draws the white shapes, one statement a line, in pixels: "
            f"CANVAS {self.size[0]} {self.size[1]}; {_WIRES[self.form.name]}; VIA x y radius."
        )

    def answer(self, program: Program) -> str:
        """What the model should write. The pixel size is not in the image, so it is left out."""
        return self.form.write(replace(program, scale=None))

    def framed(self, image: Pixels) -> Pixels:
        """The image at the model's size: shrunk if it is larger, then padded with black.

        Left to a processor, any image would be stretched to some size of its own, and the model
        would answer in the pixels of the images that it was trained on.
        """
        if image.ndim != 2 or image.dtype != np.uint8 or not image.size:
            raise UsageError(f"a model reads grey uint8 images, not {image.dtype} {image.shape}")
        if (shrink := self._shrink(image)) > 1:
            width, height = (max(round(side / shrink), 1) for side in image.shape[::-1])
            image = np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.BOX))
        room = (0, self.size[1] - image.shape[0]), (0, self.size[0] - image.shape[1])
        return np.pad(image, room)

    def proposal(self, text: str, image: Pixels, *, tokens: int, truncated: bool) -> Proposal:
        """The answer for `framed(image)`, with its program in the pixels of `image`."""
        height, width = image.shape
        read = read_proposal(text, self.form, (width, height), tokens=tokens, truncated=truncated)
        if (shrink := self._shrink(image)) == 1:
            return read
        kept = []
        for statement in Scaling(shrink)(read.program.statements):
            try:
                within_limits(Program(width, height, (statement,)))
                kept.append(statement)
            except SemdslError:
                continue  # Enlarged, a wild number has left the language's range.
        return replace(read, program=Program(width, height, tuple(kept)))

    def _shrink(self, image: Pixels) -> Fraction:
        return max(Fraction(1), *map(Fraction, image.shape[::-1], self.size))
