"""A model behind an OpenAI-compatible server, such as vLLM or llama.cpp's."""

import base64
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

from semdsl.compiler.raster import Pixels
from semdsl.imaging.save import encode_png
from semdsl.model.endpoint_client import Client
from semdsl.model.grammars import gbnf
from semdsl.model.prompting import Task
from semdsl.model.proposer import Proposal

#: Requests in flight: llama.cpp's usual number of slots, so that none times out in its queue.
CONCURRENT = 4

#: Servers keep a seed in 32 bits, and llama.cpp takes the greatest for "choose at random".
SEEDS = 2**31


class ServedModel:
    """A `Proposer` that sends each image to a server. It needs no torch."""

    def __init__(self, client: Client, model: str | None, task: Task) -> None:
        self.client, self.model, self.task = client, model, task
        self.tile, self.line_widths = min(task.size), task.line_widths

    @cached_property
    def name(self) -> str:
        """The name given, or that of the server's only model."""
        if self.model:
            return self.model
        try:
            names = [str(model["id"]) for model in self.client.call("models")["data"]]
        except (LookupError, TypeError):
            raise self.client.error("its list of models is not in OpenAI's format") from None
        if len(names) != 1:
            raise self.client.error("give --model with one of its models:", ", ".join(names))
        return names[0]

    def propose(
        self,
        images: Sequence[Pixels],
        *,
        constrained: bool = True,
        temperature: float = 0.0,
        seed: int = 0,
    ) -> list[Proposal]:
        """A proposal for each grey image, in that image's own pixels."""
        request: dict[str, Any] = {
            "model": self.name,
            "temperature": temperature,
            "max_tokens": self.task.max_tokens,
        }
        if constrained:
            # llama.cpp reads the first and vLLM the second; each passes over the other's.
            grammar = gbnf(self.task.form, self.task.size)
            request |= {"grammar": grammar, "structured_outputs": {"grammar": grammar}}
        requests = [request | {"seed": (seed + index) % SEEDS} for index in range(len(images))]
        pool = ThreadPoolExecutor(CONCURRENT)
        try:
            return list(pool.map(self._ask, images, requests))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _ask(self, image: Pixels, request: dict[str, Any]) -> Proposal:
        png = base64.b64encode(encode_png(self.task.framed(image))).decode()
        content = [
            {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{png}"}},
            {"type": "text", "text": self.task.prompt},
        ]
        messages = [{"role": "user", "content": content}]
        reply = self.client.call("chat/completions", request | {"messages": messages})
        try:
            choice = reply["choices"][0]
            text = "" + (choice["message"]["content"] or "")
            truncated = choice.get("finish_reason") == "length"
            tokens = int((reply.get("usage") or {}).get("completion_tokens", 0))
        except (LookupError, TypeError, AttributeError, ValueError):
            raise self.client.error("its answer is not a chat completion") from None
        proposal = self.task.proposal(text, image, tokens=tokens, truncated=truncated)
        if "grammar" in request and not self._obeys(proposal):
            raise self.client.error(
                "the server ignored the grammar. Use vLLM or llama.cpp, or give --unconstrained "
                "to salvage what it writes. It answered:",
                text,
            )
        return proposal

    def _obeys(self, proposal: Proposal) -> bool:
        header = "CANVAS {} {}\n".format(*self.task.size)
        text = proposal.text.lstrip()
        if proposal.truncated and header.startswith(text):
            return True
        return not proposal.faults and text.startswith(header.rstrip())
