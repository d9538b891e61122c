"""What the training loop needs of a model."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from torch import Tensor, nn
from torch.optim import Optimizer

from semdsl.compiler.raster import Pixels
from semdsl.model.proposer import Proposal
from semdsl.model.training.settings import Settings

Tensors = dict[str, Tensor]
Item = TypeVar("Item", contravariant=True)


class Learner(Protocol[Item]):
    """A model in training. It learns from `Example`s, or from items of a kind of its own."""

    @property
    def network(self) -> nn.Module:
        """Its parameters that need gradients are what learns, and what a checkpoint holds."""

    def identity(self) -> dict[str, Any]:
        """What a resumed run must have in common with the first, as JSON takes it."""

    def optimizers(self, settings: Settings) -> Sequence[Optimizer]:
        """New ones, with each group's rate at its peak."""

    @property
    def collate(self) -> Callable[[Sequence[Item]], tuple[Tensors, int]]:
        """Makes a batch on the CPU, and counts the tokens in it that are to be learned."""

    def loss(self, network: nn.Module, batch: Tensors) -> Tensor:
        """The sum over those tokens, from one call of `network`, which wraps the learner's own."""

    def propose(self, images: Sequence[Pixels]) -> list[Proposal]:
        """Free, greedy decoding with the present weights."""

    def save(self, folder: Path, weights: Tensors) -> None:
        """Write the model into an empty folder. `weights` is the network's state, on the CPU."""
