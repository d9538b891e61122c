"""The compact model as a `Proposer`, and its weights on disk."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from semdsl.compiler.raster import Pixels
from semdsl.model.proposer import Proposal, read_proposal
from semdsl.model.tokens import COMPACT
from semdsl.runtime.errors import LimitError, SemdslError, UsageError, needs_extra
from semdsl.runtime.files import write

with needs_extra("vlm"):
    import safetensors.torch
    import torch
    from safetensors import SafetensorError, safe_open

from semdsl.model.compact.decoding import decode
from semdsl.model.compact.network import Network

#: The weights' name in a training folder, and in the package.
WEIGHTS = "compact.safetensors"
SHIPPED = Path(__file__).with_name(WEIGHTS)

#: A key and value in the weights' metadata. The version changes with the network or its inputs.
FORMAT, VERSION = "semdsl_compact_format", "1"

#: The longest side read in one piece, in pixels. Statements are written one after another, so
#: larger images go faster as a batch of tiles.
LARGEST_SIDE = 2048
#: Pixels decoded in step, which bounds memory: 64 images of 256 px.
BATCH_PIXELS = 2**22


class CompactModel:
    """Reads images of any size up to `LARGEST_SIDE`, and writes the compact form."""

    name = "compact"
    tile = 256
    line_widths = (6, 16)

    def __init__(self, network: Network) -> None:
        self.network = network

    @classmethod
    def load(cls, path: Path | str | None = None, device: str = "cpu") -> "CompactModel":
        """The shipped model, or that in a weights file or a training folder."""
        file = _weights_in(Path(path or SHIPPED))
        with torch.random.fork_rng([]):  # Making a network draws on the caller's generator.
            network = Network()
        try:
            network.load_state_dict(_read_weights(file))
        except RuntimeError:
            raise SemdslError(f"{file}: the weights do not fit the compact model") from None
        return cls(network.to(_device_named(device)))

    def propose(
        self,
        images: Sequence[Pixels],
        *,
        constrained: bool = True,
        temperature: float = 0.0,
        seed: int = 0,
    ) -> list[Proposal]:
        """A proposal for each image. See `Proposer`."""
        if not 0 <= temperature < math.inf:
            raise UsageError(f"the temperature must be 0 or more, not {temperature}")
        by_shape: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
        for index, image in enumerate(images):
            by_shape[_checked(image).shape].append(index)
        proposals = {}
        for (height, width), alike in by_shape.items():
            count = max(BATCH_PIXELS // max(height * width, self.tile**2), 1)
            for indices in (alike[first : first + count] for first in range(0, len(alike), count)):
                drafts = decode(
                    self.network,
                    [images[index] for index in indices],
                    [(seed % 2**64, index) for index in indices],
                    constrained=constrained,
                    temperature=temperature,
                )
                for index, draft in zip(indices, drafts, strict=True):
                    text = f"CANVAS {width} {height}\n" + "".join(draft.lines)
                    proposals[index] = read_proposal(
                        text,
                        COMPACT,
                        (width, height),
                        tokens=draft.tokens,
                        truncated=draft.truncated,
                    )
        return [proposals[index] for index in range(len(images))]


def _checked(image: Pixels) -> Pixels:
    if not isinstance(image, np.ndarray) or image.ndim != 2 or image.dtype != np.uint8:
        raise UsageError("the compact model reads grey images: give 2-D uint8 arrays")
    if not image.size:
        raise UsageError("the image has no pixels")
    if max(image.shape) > LARGEST_SIDE:
        raise LimitError(
            f"an image of {image.shape[1]} x {image.shape[0]} is over the compact model's limit "
            f"of {LARGEST_SIDE} px a side: give it in tiles"
        )
    return image


def _device_named(name: str) -> torch.device:
    """A device that this machine has."""
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise UsageError(f"there is no device {name!r} here: try cpu") from None


def is_compact(path: Path | str) -> bool:
    """Whether a path is meant as a compact model: a safetensors file, or a training folder."""
    file = _weights_in(Path(path))
    return file.suffix == ".safetensors" and file.is_file()


def _weights_in(path: Path) -> Path:
    return path / WEIGHTS if path.is_dir() else path


def write_weights(path: Path, weights: Mapping[str, torch.Tensor]) -> None:
    """Write a network's state in half precision, whole or not at all."""
    halves = {name: value.half() for name, value in weights.items()}
    # One key, since safetensors writes several in no fixed order.
    write(path, safetensors.torch.save(halves, {FORMAT: VERSION}))


def _read_weights(path: Path) -> dict[str, torch.Tensor]:
    if not path.is_file():
        raise SemdslError(f"{path}: no such file")
    try:
        with safe_open(path, "pt") as file:
            version = (file.metadata() or {}).get(FORMAT)
            if version is None:
                raise SemdslError(f"{path}: not the weights of a compact model")
            if version != VERSION:
                raise SemdslError(
                    f"{path}: format version {version}, but this semdsl reads version {VERSION}: "
                    "upgrade semdsl"
                )
            return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise SemdslError(f"{path}: not a whole safetensors file ({error})") from None
