"""A Hugging Face image-text model as a learner: all its weights, or LoRA adapters."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from semdsl.compiler.raster import Pixels
from semdsl.dsl.nodes import Wire, shapes
from semdsl.model.devices import arithmetic, best_device
from semdsl.model.hub.chat import IGNORED, Chat
from semdsl.model.hub.files import read_model
from semdsl.model.hub.model import HubModel
from semdsl.model.loading import locate
from semdsl.model.prompting import Task
from semdsl.model.proposer import Proposal
from semdsl.model.training.examples import Example, Examples
from semdsl.model.training.learner import Tensors
from semdsl.model.training.settings import Settings
from semdsl.runtime.errors import SemdslError, UsageError

#: Examples looked at for the image size, the line widths and the length of programs.
SURVEYED = 64

#: An answer is cut off at this many times the longest of those.
LENGTH_MARGIN = 2


class HubLearner:
    """A `Learner` that fine-tunes `base` for examples like these.

    `lora` is the rank of adapters on the linear layers; 0 trains the weights themselves.
    `recompute` saves memory by working activations out again for the backward pass.
    """

    def __init__(
        self,
        base: str,
        examples: Examples[Example],
        settings: Settings,
        *,
        form: str | None = None,
        lora: int = 0,
        freeze_vision: bool = False,
        recompute: bool = False,
        trust_remote_code: bool = False,
    ) -> None:
        task = Task.read(locate(base, trust_remote_code), form)
        # Weights that learn need 32 bits, or small updates are rounded away.
        dtype = arithmetic(settings.precision, best_device()) if lora else torch.float32
        network, processor, source, is_adapter = read_model(
            base, dtype, trust_remote_code=trust_remote_code
        )
        if lora and is_adapter:
            raise UsageError(f"{base} is an adapter: merge it into its base first, or drop --lora")
        task = _fitted(Chat(processor, task), examples)
        self._context = getattr(network.config.get_text_config(), "max_position_embeddings", 0)
        network.requires_grad_(True)
        if freeze_vision:
            if (vision := network.get_encoder(modality="image")) is network:
                raise UsageError(f"{base}: cannot tell which part is its vision encoder")
            vision.requires_grad_(False)
        if recompute:
            network.activation_checkpointing_enable()
            network.disable_input_require_grads()  # It would run a frozen encoder backwards.
        if lora:
            torch.manual_seed(settings.seed)
            network = _with_adapters(network, lora, source)
        self.network: nn.Module = network
        self.model = HubModel(base, network, processor, task)
        self.collate = self.model.chat
        self._identity = {"base": source, "lora": lora, "freeze_vision": freeze_vision}

    def identity(self) -> dict[str, Any]:
        return self._identity | self.model.task.as_json()

    def optimizers(self, settings: Settings) -> list[torch.optim.Optimizer]:
        """AdamW, with no decay of biases and norms."""
        weights = [weight for weight in self.network.parameters() if weight.requires_grad]
        groups = [
            {"params": [each for each in weights if each.ndim > 1], "weight_decay": settings.decay},
            {"params": [each for each in weights if each.ndim <= 1], "weight_decay": 0.0},
        ]
        return [torch.optim.AdamW(groups, settings.rate, fused=True)]

    def loss(self, network: nn.Module, batch: Tensors) -> Tensor:
        labels = batch["labels"]
        if 0 < self._context < labels.shape[1]:
            raise SemdslError(
                f"an example has {labels.shape[1]:,} tokens, and the model reads {self._context:,} "
                "at most: use smaller images, or --form compact"
            )
        # Logits are large, so none are worked out for the prompt.
        answers = labels[:, (labels != IGNORED).any(0)]
        inputs = {name: tensor for name, tensor in batch.items() if name != "labels"}
        logits = network(**inputs, use_cache=False, logits_to_keep=answers.shape[1] + 1).logits
        logits = logits[:, -answers.shape[1] - 1 : -1].flatten(0, 1).float()
        return nn.functional.cross_entropy(logits, answers.flatten(), reduction="sum")

    def propose(self, images: Sequence[Pixels]) -> list[Proposal]:
        return self.model.propose(images)

    def save(self, folder: Path, weights: Tensors) -> None:
        self.model.save(folder, weights)
        (folder / "README.md").unlink(missing_ok=True)  # peft's blank form for a model card.


def _fitted(chat: Chat, examples: Examples[Example]) -> Task:
    """The task that these examples set."""
    count = min(examples.count or SURVEYED, SURVEYED)
    programs = [examples[index].program for index in range(count)]
    drawn = (shape for program in programs for shape, _ in shapes(program.statements))
    widths = [shape.width for shape in drawn if isinstance(shape, Wire)] or [*chat.task.line_widths]
    longest = max(len(chat.tokens(chat.task.answer(program))) + 1 for program in programs)
    return replace(
        chat.task,
        size=(programs[0].width, programs[0].height),
        line_widths=(max(math.floor(min(widths)), 1), math.ceil(max(widths))),
        max_tokens=LENGTH_MARGIN * longest,
        wording="",
    )


def _with_adapters(network: Any, rank: int, source: str) -> Any:
    """Adapters on every linear layer that is not frozen, but the one that gives the logits."""
    from peft import LoraConfig, get_peft_model

    targets = [
        name
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear)
        and layer.weight.requires_grad
        and layer is not network.get_output_embeddings()
    ]
    adapted = get_peft_model(
        network, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets)
    )
    adapted.peft_config["default"].base_model_name_or_path = source
    return adapted
