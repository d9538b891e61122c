"""What decides the course of a training run."""

import math
from dataclasses import dataclass

from semdsl.runtime.errors import UsageError

SCHEDULES = ("cosine", "linear", "flat")
PRECISIONS = ("auto", "bf16", "fp32")

#: The flat schedule falls to zero over this last share of the steps after the warm-up.
FLAT_FALL = 0.6


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Two runs with equal settings, model and examples end with equal weights."""

    steps: int | None = None  #: of the optimizer; in place of `epochs`
    epochs: float | None = None  #: passes over examples that have an end
    batch: int = 8  #: examples in one pass of one process
    accumulation: int = 1  #: passes in one step
    rate: float = 1e-4  #: the learning rate at its peak
    schedule: str = "cosine"  #: one of `SCHEDULES`; each ends at zero
    warmup: float = 0.1  #: the share of the steps over which the rate rises from zero
    decay: float = 0.01  #: of weights
    clip: float = 1.0  #: the greatest norm of the gradient; 0 for no limit
    precision: str = "auto"  #: of the arithmetic; the weights that learn are always 32-bit
    seed: int = 0

    def __post_init__(self) -> None:
        if (self.steps is None) == (self.epochs is None):
            raise UsageError("give the length of the run in either steps or epochs")
        for name in "steps", "epochs", "batch", "accumulation", "rate":
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise UsageError(f"{name} must be above 0, not {value}")
        for name in "decay", "clip", "seed":
            if not 0 <= (value := getattr(self, name)) < math.inf:
                raise UsageError(f"{name} must be 0 or more, not {value}")
        if not 0 <= self.warmup < 1:
            raise UsageError(f"warmup is a share of the steps, from 0 to 1, not {self.warmup}")
        for name, known in ("schedule", SCHEDULES), ("precision", PRECISIONS):
            if (value := getattr(self, name)) not in known:
                raise UsageError(f"there is no {name} {value!r}: choose from {', '.join(known)}")

    def length(self, count: int | None, processes: int = 1) -> int:
        """The number of steps, for this many examples."""
        if self.steps:
            return self.steps
        if count is None or self.epochs is None:
            raise UsageError("an endless stream has no epochs: give --steps, or a --count")
        return math.ceil(self.epochs * count / (self.batch * self.accumulation * processes))

    def rate_share(self, step: int, steps: int) -> float:
        """The share of the peak rate at a step, counted from 0. No step is wasted at 0."""
        rise = min(math.ceil(self.warmup * steps), steps - 1)
        if step < rise:
            return (step + 1) / rise
        left = (steps - step) / (steps - rise)
        if self.schedule == "cosine":
            return (1 - math.cos(math.pi * left)) / 2
        return min(left / FLAT_FALL, 1) if self.schedule == "flat" else left


#: The usual rates for fine-tuning all weights, and for LoRA adapters.
TUNING, TUNING_LORA = Settings(epochs=3, rate=2e-5), Settings(epochs=3, rate=2e-4)

#: The model and settings of arXiv 2606.02434.
PAPER_BASE = "Qwen/Qwen3-VL-8B-Instruct"
PAPER = Settings(
    epochs=3,
    batch=8,
    accumulation=12,
    rate=2e-5,
    schedule="cosine",
    warmup=0.1,
    decay=0.01,
    clip=1.0,
)
