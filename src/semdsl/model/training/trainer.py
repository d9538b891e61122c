"""The training loop, in one process or in several under `accelerate launch`."""

import math
import shutil
import sys
import time
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

import numpy as np
import torch
from accelerate import (  # type: ignore[import-untyped]
    Accelerator,
    DistributedDataParallelKwargs,
    DistributedType,
)
from torch.utils.data import DataLoader

from semdsl.eval.scores import score
from semdsl.model.devices import arithmetic, best_device
from semdsl.model.training import sharding
from semdsl.model.training.batches import Batches, Passes
from semdsl.model.training.checkpoints import Checkpoint, Record, begin, read_history
from semdsl.model.training.examples import Example, Examples
from semdsl.model.training.learner import Learner
from semdsl.model.training.settings import Settings
from semdsl.runtime.batch import Failure
from semdsl.runtime.errors import SemdslError, UsageError
from semdsl.runtime.progress import track

Item = TypeVar("Item")

#: Checks in a run, unless told otherwise: a killed run loses a tenth of its work at most.
CHECKS = 10

#: Validation images decoded at once.
DECODED_TOGETHER = 16


def train(
    learner: Learner[Item],
    examples: Examples[Item],
    out: Path | str,
    settings: Settings,
    *,
    validation: Examples[Example] | None = None,
    check_every: int | None = None,
    stop_after: int | None = None,
    workers: int = 0,
    shard: bool = False,
) -> list[Record]:
    """Train into the folder `out`, or go on from its checkpoint. Gives a record of each step.

    Every `check_every` steps the model decodes the validation examples and a checkpoint is saved.
    `out` holds the model with the best Dice so far, or without validation the latest.
    `stop_after` pauses the run at that step. `workers` processes prepare the batches.
    `shard` divides weights and optimizer state among the processes in place of copying them.
    """
    out = Path(out)
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is not a folder: a training run needs one")
    if examples.count == 0:
        raise UsageError("there are no examples to train on")
    accelerator = _accelerator()
    processes, main = accelerator.num_processes, accelerator.is_main_process
    steps = settings.length(examples.count, processes)
    identity = {
        "model": learner.identity(),
        "settings": asdict(settings) | {"processes": processes},
        "examples": examples.settings(),
        "validation": {"examples": validation.settings() if validation else None},
    }
    history = read_history(out, identity)
    remaining = range(len(history), min(stop_after or steps, steps))
    if not remaining:
        return history
    run = _Run(learner, settings, accelerator, shard=shard and processes > 1)
    checkpoint = Checkpoint(out, learner.network, run.optimizers)
    accelerator.wait_for_everyone()
    if history:
        checkpoint.restore()
        accelerator.print(f"{out}: resuming after step {len(history)}", file=sys.stderr)
    batches = Batches(examples, learner.collate, settings, accelerator.process_index, processes)
    loader = iter(DataLoader(batches, batch_size=None, sampler=remaining, num_workers=workers))
    every, checked = check_every or math.ceil(steps / CHECKS), len(history)
    for step in track(remaining, len(remaining), "steps") if main else remaining:
        started = time.perf_counter()
        if isinstance(passes := next(loader), Failure):
            raise SemdslError(passes.message)
        try:
            record = run.step(step, steps, passes)
        except torch.OutOfMemoryError:
            raise SemdslError(
                "the GPU is out of memory: try a smaller --batch with more --accumulation, "
                "--recompute, --lora, or --shard over several GPUs"
            ) from None
        history.append(record | {"seconds": round(time.perf_counter() - started, 3)})
        if main and step == 0:  # Only now, so that settings which cannot work leave no folder.
            begin(out, identity)
        due = len(history) % every == 0 or len(history) == steps
        if not due and step != remaining[-1]:
            continue
        # A pause is no check: it would give the run one more model to choose from.
        if due and validation and validation.count:
            history[-1] |= run.validate(validation, validation.count)
        if due and best_of(history) is history[-1]:
            run.save_model(out)
        if main:
            print(_summary(history[checked:], steps), file=sys.stderr)
        checkpoint.save(history, writes=main)  # Last: a run killed before this repeats the check.
        checked = len(history)
    accelerator.wait_for_everyone()
    return history


def best_of(history: list[Record]) -> Record:
    """The step whose model is kept. Of equals, the later."""
    return max(reversed(history), key=lambda record: record.get("dice", -1))


def _accelerator() -> Accelerator:
    # Some models, such as LLaVA, never run the last layer of their vision encoder.
    copies = DistributedDataParallelKwargs(find_unused_parameters=True)
    accelerator = Accelerator(
        cpu=best_device().type == "cpu", mixed_precision="no", kwargs_handlers=[copies]
    )
    if accelerator.distributed_type in (DistributedType.DEEPSPEED, DistributedType.FSDP):
        raise UsageError("launch with accelerate's plain --multi_gpu, and give semdsl --shard")
    return accelerator


def _summary(records: list[Record], steps: int) -> str:
    last = records[-1]
    text = f"step {last['step']}/{steps}: loss {fmean(each['loss'] for each in records):.4f}"
    if "dice" in last:
        text += f", validation Dice {last['dice']:.4f}, {last['executable']:.0%} executable"
    return text


class _Run:
    """A learner on its device, with its optimizers."""

    def __init__(
        self, learner: Learner[Any], settings: Settings, accelerator: Accelerator, *, shard: bool
    ) -> None:
        self.learner, self.settings, self.accelerator = learner, settings, accelerator
        self.device, self.sharded = accelerator.device, shard
        if shard:
            sharding.shard(learner.network, self.device, accelerator.num_processes)
        self.wrapped = learner.network if shard else accelerator.prepare_model(learner.network)
        self.optimizers = learner.optimizers(settings)
        self.peaks = [group["lr"] for each in self.optimizers for group in each.param_groups]

    def step(self, step: int, steps: int, passes: Passes) -> Record:
        settings, accelerator = self.settings, self.accelerator
        # Seeded afresh at each step, dropout needs no state in a checkpoint.
        seeds = np.random.SeedSequence([settings.seed, step, accelerator.process_index])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        self.wrapped.train()
        # Every token weighs the same, however the step is divided into passes and processes.
        (tokens,) = self._sums(sum(count for _, count in passes))
        total = torch.zeros((), device=self.device)
        for number, (batch, _) in enumerate(passes, 1):
            later = number < len(passes) and not self.sharded
            with accelerator.no_sync(self.wrapped) if later else nullcontext():
                with self._arithmetic():
                    batch = {name: tensor.to(self.device) for name, tensor in batch.items()}
                    loss = self.learner.loss(self.wrapped, batch) / tokens
                # The processes' gradients are averaged, and should be added.
                torch.autograd.backward(loss * accelerator.num_processes)
            total += loss.detach()
        norm = torch.nn.utils.clip_grad_norm_(self.wrapped.parameters(), settings.clip or math.inf)
        gradient = float(sharding.gathered({"": norm}, keep=True)[""])
        if not math.isfinite(gradient):
            raise SemdslError(f"training diverged at step {step + 1}: try a lower --rate")
        share = settings.rate_share(step, steps)
        groups = (group for each in self.optimizers for group in each.param_groups)
        for group, peak in zip(groups, self.peaks, strict=True):
            group["lr"] = peak * share
        for optimizer in self.optimizers:
            optimizer.step()
            optimizer.zero_grad()
        return {
            "step": step + 1,
            "loss": self._sums(total.item())[0],
            "rate": settings.rate * share,
            "gradient": gradient,
            "tokens": int(tokens),
        }

    def validate(self, examples: Examples[Example], count: int) -> Record:
        """Score what the model writes unaided: a low loss says little of repetition loops."""
        own = range(self.accelerator.process_index, count, self.accelerator.num_processes)
        dice = executable = 0.0
        self.wrapped.eval()
        with sharding.assembled(self.learner.network), torch.no_grad(), self._arithmetic():
            for start in range(0, len(own), DECODED_TOGETHER):
                batch = [examples[index] for index in own[start : start + DECODED_TOGETHER]]
                proposals = self.learner.propose([example.image for example in batch])
                for example, proposal in zip(batch, proposals, strict=True):
                    executable += proposal.executable
                    dice += score(proposal.program, example.program).dice
        dice, executable = self._sums(dice, executable)
        return {"dice": dice / count, "executable": executable / count}

    def save_model(self, out: Path) -> None:
        main = self.accelerator.is_main_process
        weights = sharding.gathered(self.learner.network.state_dict(), keep=main)
        if main:
            draft = out / ".model"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            self.learner.save(draft, weights)
            for file in list(draft.iterdir()):
                file.replace(out / file.name)
            draft.rmdir()

    def _arithmetic(self) -> torch.autocast:
        short = arithmetic(self.settings.precision, self.device) == torch.bfloat16
        return torch.autocast(self.device.type, torch.bfloat16, enabled=short)

    def _sums(self, *values: float) -> list[float]:
        """Each value, added up over the processes."""
        own = torch.tensor(values, dtype=torch.float32, device=self.device)
        return list(self.accelerator.reduce(own, "sum").tolist())
