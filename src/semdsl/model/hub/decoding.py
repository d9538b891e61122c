"""Holding `generate` to the grammar, and stopping it when it goes round in circles."""

from collections import Counter
from typing import Any

import numpy as np
import torch
from llguidance import LLMatcher, LLTokenizer
from torch import Tensor

from semdsl.runtime.errors import SemdslError

#: A model that writes one line this often is in a loop, and would stay in it to the last token.
REPEATS = 4


class GrammarMask:
    """A logits processor that leaves each sequence only the tokens which its grammar allows."""

    def __init__(self, tokenizer: LLTokenizer, grammar: str, sequences: int) -> None:
        matcher = LLMatcher(tokenizer, grammar, log_level=0)
        self.matchers = [matcher.deep_copy() for _ in range(sequences)]
        self.started = False
        self.finished = [False] * sequences  #: these are fed padding, which is no part of a program

    def __call__(self, tokens: Tensor, scores: Tensor) -> Tensor:
        allowed = np.ones(scores.shape, bool)
        for row, last in enumerate(tokens[:, -1].tolist()):
            if self.finished[row]:
                continue
            matcher = self.matchers[row]
            if self.started:
                matcher.consume_token(last)
            bits = np.frombuffer(matcher.compute_bitmask(), np.uint8)
            allowed[row] = np.unpackbits(bits, count=scores.shape[1], bitorder="little")
            if matcher.is_error():  # It never raises, and from here on would allow only the end.
                problem = matcher.get_error().partition("\n")[0]
                raise SemdslError(f"this model's tokens do not fit the grammar: {problem}")
        self.started = True
        return scores.masked_fill(~torch.from_numpy(allowed).to(scores.device), -torch.inf)


class Ending:
    """A stopping criterion: a sequence ends at an end token, or is cut off in a loop."""

    def __init__(self, tokenizer: Any, ends: set[int], finished: list[bool]) -> None:
        self.tokenizer, self.ends, self.finished = tokenizer, ends, finished
        self.answers: list[list[int]] = [[] for _ in finished]  #: with the end token, if it came

    def __call__(self, tokens: Tensor, scores: Tensor, **_: Any) -> Tensor:
        for row, last in enumerate(tokens[:, -1].tolist()):
            if not self.finished[row]:
                self.answers[row].append(last)
                self.finished[row] = last in self.ends or self._loops(self.answers[row])
        return torch.tensor(self.finished, device=tokens.device)

    def _loops(self, answer: list[int]) -> bool:
        if "\n" not in self.tokenizer.decode(answer[-1:]):
            return False
        lines = self.tokenizer.decode(answer).split("\n")[:-1]
        # Blank lines and the ENDs of several REPEATs are alike with no loop.
        counts = Counter(line for line in lines if len(line.split()) > 1)
        return max(counts.values(), default=0) >= REPEATS
