"""What the training loop needs to train the compact model: examples, losses and optimizers."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from semdsl.augment.families.sketch import Dice
from semdsl.compiler.raster import Pixels
from semdsl.model.compact.lessons import SIDES, make_batch
from semdsl.model.compact.model import WEIGHTS, CompactModel, write_weights
from semdsl.model.compact.network import Network
from semdsl.model.compact.scans import example
from semdsl.model.compact.teacher import IGNORED
from semdsl.model.proposer import Proposal
from semdsl.model.training.examples import Example
from semdsl.model.training.learner import Tensors
from semdsl.model.training.settings import Settings

#: The run that made the shipped weights.
DEFAULTS = Settings(steps=5000, batch=32, rate=3e-3, schedule="flat", warmup=0.018, decay=0.03)

#: The pointers' losses are means over many easy cells and steps, so they are small.
START_WEIGHT, STOP_WEIGHT = 10.0, 4.0


@dataclass(frozen=True)
class Mixture:
    """Generated examples of every family, orientation and kind of image."""

    key: str  #: mixtures with different keys share no example
    side: int
    count: int | None = None

    def __getitem__(self, index: int) -> Example:
        return example(Dice(f"{self.key} {index}"), self.side)

    def settings(self) -> dict[str, Any]:
        return {"mixture": self.key, "side": self.side, "count": self.count}


def stream(seed: int) -> Mixture:
    """Endless small examples to train on."""
    return Mixture(f"training {seed}", SIDES[1])


def validation(count: int) -> Mixture:
    """Examples of the size that the model is used at."""
    return Mixture("validation", CompactModel.tile, count)


def learner(base: Path | None = None, seed: int = 0) -> "CompactLearner":
    """A new model with random weights, or one that starts from those in a file or folder."""
    if base:
        return CompactLearner(CompactModel.load(base).network)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        return CompactLearner(Network())


class CompactLearner:
    """The compact model as a `Learner`. It takes examples of any size, and cuts a tile of each."""

    def __init__(self, network: Network) -> None:
        self.network = network
        weights = nn.utils.parameters_to_vector(network.parameters()).detach()
        self._first_weights = hashlib.sha256(weights.numpy().tobytes()).hexdigest()

    def identity(self) -> dict[str, Any]:
        return {"base": CompactModel.name, "first_weights": self._first_weights}

    def optimizers(self, settings: Settings) -> Sequence[torch.optim.Optimizer]:
        """Muon for the hidden matrices, and AdamW for tables, biases and outputs."""
        layers = [layer for layer in self.network.modules() if isinstance(layer, nn.Linear)]
        matrices = [layer.weight for layer in layers if layer.out_features > 1]
        others = [p for p in self.network.parameters() if all(p is not m for m in matrices)]
        return (
            torch.optim.Muon(
                matrices, settings.rate, settings.decay, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW(others, settings.rate, betas=(0.9, 0.98), weight_decay=0, fused=True),
        )

    def collate(self, examples: Sequence[Example]) -> tuple[Tensors, int]:
        """The three losses are over different things, so a batch counts as one."""
        batch = make_batch(examples)._asdict()
        return {name: torch.from_numpy(array) for name, array in batch.items()}, 1

    def loss(self, network: nn.Module, batch: Tensors) -> Tensor:
        starts, stops, tokens = (logits.float() for logits in network(batch))
        labels, ended = batch["labels"].flatten(), batch["ended"]
        either, taught = functional.binary_cross_entropy_with_logits, ended >= 0
        on_tokens = functional.cross_entropy(
            tokens.flatten(0, 1), labels, ignore_index=IGNORED, reduction="sum"
        )
        on_stops = either(stops[taught], ended[taught], reduction="sum")
        return (
            on_tokens / (labels != IGNORED).sum().clamp(min=1)
            + START_WEIGHT * either(starts, batch["starts"])
            + STOP_WEIGHT * on_stops / taught.sum().clamp(min=1)
        )

    def propose(self, images: Sequence[Pixels]) -> list[Proposal]:
        with torch.autocast(self.network.device.type, enabled=False):  # As it is used.
            return CompactModel(self.network).propose(images)

    def save(self, folder: Path, weights: Tensors) -> None:
        write_weights(folder / WEIGHTS, weights)
