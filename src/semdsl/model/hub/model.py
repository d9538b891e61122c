"""A Hugging Face image-text model as a proposer of programs."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from llguidance import LLTokenizer
from llguidance.hf import from_tokenizer

from semdsl.compiler.raster import Pixels
from semdsl.model.devices import arithmetic, best_device
from semdsl.model.grammars import guidance
from semdsl.model.hub.chat import Chat
from semdsl.model.hub.decoding import Ending, GrammarMask
from semdsl.model.hub.files import read_model
from semdsl.model.loading import locate
from semdsl.model.prompting import TASK, Task
from semdsl.model.proposer import Proposal
from semdsl.runtime.errors import UsageError

#: Images decoded at once. Reading the weights is most of a step's cost, and is shared among them.
BATCH = 16


class HubModel:
    """A `Proposer` over a network and its processor."""

    def __init__(self, name: str, network: Any, processor: Any, task: Task) -> None:
        self.name, self.network, self.task = name, network, task
        self.chat = Chat(processor, task)
        self.tile, self.line_widths = min(task.size), task.line_widths

    @classmethod
    def load(
        cls, model: str | Path, task: Task | None = None, *, trust_remote_code: bool = False
    ) -> "HubModel":
        """A whole model or a LoRA adapter, from a folder or the hub, on the best device."""
        device, name = best_device(), str(model)
        read = read_model(name, arithmetic("auto", device), trust_remote_code=trust_remote_code)
        task = task or Task.read(locate(name, trust_remote_code))
        return cls(name, read.network.to(device).eval(), read.processor, task)

    def save(self, folder: Path | str, weights: dict[str, torch.Tensor] | None = None) -> None:
        """Write a folder that transformers and servers load. A loaded adapter is merged in."""
        self.network.save_pretrained(folder, state_dict=weights)
        self.chat.processor.save_pretrained(folder)
        Path(folder, TASK).write_text(json.dumps(self.task.as_json(), indent=2) + "\n")

    def propose(
        self,
        images: Sequence[Pixels],
        *,
        constrained: bool = True,
        temperature: float = 0.0,
        seed: int = 0,
    ) -> list[Proposal]:
        """A proposal for each grey image, in that image's own pixels."""
        if not temperature >= 0:
            raise UsageError(f"the temperature is 0 or more, not {temperature}")
        device = self.network.device
        with torch.random.fork_rng(
            [] if device.type == "cpu" else [device], device_type=device.type
        ):
            torch.manual_seed(seed)
            return [
                proposal
                for start in range(0, len(images), BATCH)
                for proposal in self._decode(
                    images[start : start + BATCH], constrained, temperature
                )
            ]

    def _decode(
        self, images: Sequence[Pixels], constrained: bool, temperature: float
    ) -> list[Proposal]:
        tokenizer, task = self.chat.processor.tokenizer, self.task
        masks = []
        if constrained:
            masks = [GrammarMask(self._vocabulary, guidance(task.form, task.size), len(images))]
        ending = Ending(
            tokenizer, self._ends, masks[0].finished if masks else [False] * len(images)
        )
        # A model's own settings for chat, such as a penalty on repeats, would distort numbers.
        sampling = {"temperature": temperature, "top_k": 0, "top_p": 1.0} if temperature else {}
        device, questions = self.network.device, self.chat.questions(images)
        if device.type == "cpu":
            # Only when there is a mask does transformers pack the heads that share keys, and
            # without that the CPU's bf16 attention takes six times as long for each token.
            questions = self.chat.padded(questions)
        self.network.generate(
            **{name: each.to(device) for name, each in questions.items()},
            **sampling,
            do_sample=bool(temperature),
            num_beams=1,
            repetition_penalty=1.0,
            no_repeat_ngram_size=0,
            use_cache=True,
            synced_gpus=False,
            max_new_tokens=task.max_tokens,
            eos_token_id=sorted(self._ends),
            pad_token_id=self.chat.end,
            logits_processor=masks,
            stopping_criteria=[ending],
        )
        proposals = []
        for image, answer in zip(images, ending.answers, strict=True):
            ended = answer[-1] in self._ends
            text = tokenizer.decode(
                answer[: len(answer) - ended], clean_up_tokenization_spaces=False
            )
            proposals.append(task.proposal(text, image, tokens=len(answer), truncated=not ended))
        return proposals

    @cached_property
    def _ends(self) -> set[int]:
        own = self.network.generation_config.eos_token_id
        return {self.chat.end, *(own if isinstance(own, list) else [own])} - {None}

    @cached_property
    def _vocabulary(self) -> LLTokenizer:
        return from_tokenizer(self.chat.processor.tokenizer, eos_token=self.chat.end)
