"""Images and programs as the tensors that a model's own processor and chat template make."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch.nn.functional import pad

from semdsl.compiler.raster import Pixels
from semdsl.model.prompting import Task
from semdsl.model.training.examples import Example
from semdsl.model.training.learner import Tensors
from semdsl.runtime.errors import SemdslError

#: The label of a position that takes no part in the loss.
IGNORED = -100


@dataclass(frozen=True)
class Chat:
    """One question and one answer. Images are framed to one size, so prompts have one length."""

    processor: Any
    task: Task

    @cached_property
    def end(self) -> int:
        """The token that ends an answer in the template, which is not always the tokenizer's."""
        tokenizer, mark = self.processor.tokenizer, "CANVAS 1 1"
        answer = {"role": "assistant", "content": [{"type": "text", "text": mark}]}
        after = self.processor.apply_chat_template([self._question, answer]).rpartition(mark)[2]
        added = tokenizer.added_tokens_decoder
        special = (token for token in self.tokens(after) if token in added and added[token].special)
        return int(next(special, tokenizer.eos_token_id))

    @property
    def _question(self) -> dict[str, Any]:
        content = [{"type": "image"}, {"type": "text", "text": self.task.prompt}]
        return {"role": "user", "content": content}

    def tokens(self, text: str) -> list[int]:
        return list(self.processor.tokenizer.encode(text, add_special_tokens=False))

    def questions(self, images: Sequence[Pixels]) -> Tensors:
        """All that the network takes, up to where its answer starts."""
        pictures = (Image.fromarray(self.task.framed(image)).convert("RGB") for image in images)
        text = self.processor.apply_chat_template([self._question], add_generation_prompt=True)
        start = self.processor.tokenizer.bos_token
        made = self.processor(
            text=[text] * len(images),
            images=[[picture] for picture in pictures],
            add_special_tokens=not (start and text.startswith(start)),
            return_tensors="pt",
        )
        return dict(made)

    def padded(self, questions: Tensors) -> Tensors:
        """The same questions after one masked token."""
        return questions | {
            name: pad(questions[name], (1, 0), value=self.end if name == "input_ids" else 0)
            for name in filter(_is_by_token, questions)
        }

    def __call__(self, examples: Sequence[Example]) -> tuple[Tensors, int]:
        """A training batch, whose labels are the programs and their end tokens, and their count."""
        for _, program in examples:
            if (size := (program.width, program.height)) != self.task.size:
                raise SemdslError(
                    "training images must have one size, not {} x {} and {} x {}".format(
                        *self.task.size, *size
                    )
                )
        batch = self.questions([example.image for example in examples])
        answers = [[*self.tokens(self.task.answer(program)), self.end] for _, program in examples]
        longest = max(map(len, answers))
        labels = torch.tensor([each + [IGNORED] * (longest - len(each)) for each in answers])
        prompts = batch["input_ids"]
        tails = {
            "input_ids": labels.where(labels != IGNORED, self.end),
            "attention_mask": labels != IGNORED,
        }
        for name in filter(_is_by_token, batch):
            # Others, such as Qwen3-VL's mm_token_type_ids, mark text with 0.
            tail = tails.get(name, torch.zeros_like(labels))
            batch[name] = torch.cat([batch[name], tail.to(batch[name].dtype)], dim=1)
        batch["labels"] = torch.cat([torch.full_like(prompts, IGNORED), labels], dim=1)
        return batch, sum(map(len, answers))


def _is_by_token(name: str) -> bool:
    """Whether an input of the network has a value for each token."""
    return name in ("input_ids", "attention_mask") or name.endswith("token_type_ids")
