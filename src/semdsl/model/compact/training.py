"""Training the compact model on a stream of generated images, with checkpoints and exact resume."""

import json
import math
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from semdsl.augment.families.sketch import Dice
from semdsl.compiler.raster import render
from semdsl.eval.scores import score
from semdsl.runtime.errors import SemdslError, UsageError, needs_extra
from semdsl.runtime.progress import track

with needs_extra("vlm"):
    import torch
    from torch.nn import functional

from semdsl.model.compact.lessons import IGNORED, STAGES, Batch, make_batch
from semdsl.model.compact.model import (
    WEIGHTS,
    CompactModel,
    device_named,
    read_tensors,
    write_tensors,
)
from semdsl.model.compact.network import Network, cells_under
from semdsl.model.compact.scans import example

#: All that a run needs in order to go on: full-precision weights and the optimizers' state.
CHECKPOINT = "checkpoint.safetensors"
_CHECKPOINT_FORMAT = "semdsl-compact-checkpoint"

WARMUP_STEPS = 60
#: The learning rate holds, then falls to zero over this share of the steps.
DECAY_SHARE = 0.6
WEIGHT_DECAY = 0.03
#: The pointers' losses are means over many easy cells and steps, so they are small.
START_WEIGHT, STOP_WEIGHT = 10.0, 4.0


@dataclass(frozen=True)
class Plan:
    """A training run. The defaults are those of the shipped weights."""

    steps: int = 10_000
    batch: int = 32
    seed: int = 0
    learning_rate: float = 3e-3
    check_every: int = 500  #: steps between checkpoints, each with a validation
    validation: int = 96  #: images decoded freely at each

    def __post_init__(self) -> None:
        for name in ("steps", "batch", "learning_rate", "check_every", "validation"):
            if not 0 < (value := getattr(self, name)) < math.inf:
                raise UsageError(f"{name.replace('_', ' ')} must be more than 0, not {value}")

    def rate(self, step: int) -> float:
        """The learning rate of a step, counted from 0."""
        left = (self.steps - step) / (DECAY_SHARE * self.steps)
        return self.learning_rate * min((step + 1) / WARMUP_STEPS, 1, left)


def train(
    out: Path | str,
    plan: Plan | None = None,
    *,
    resume: bool = False,
    device: str = "cpu",
    stop_after: int | None = None,
) -> Path:
    """Train into a folder, and return the file of the weights that decoded best.

    `stop_after` pauses at that step. With `resume` the run goes on from its last checkpoint, just
    as if it had not stopped; of its plan, only the steps and the checks may change.
    """
    out, plan = Path(out), plan or Plan()
    run = _Run(plan, device_named(device))
    if resume:
        run.restore(out / CHECKPOINT)
    elif (out / CHECKPOINT).exists() or (out / WEIGHTS).exists():
        raise UsageError(f"{out} already holds a training run: resume it, or choose another folder")
    else:
        run.save(out / CHECKPOINT)  # A folder that cannot be written fails now, not in an hour.
    last = min(plan.steps, stop_after or plan.steps)
    losses = []
    for step in track(range(run.step, last), last - run.step, "training"):
        losses.append(run.learn(make_batch(plan.seed, step, plan.batch)))
        if run.step % plan.check_every == 0 or run.step == last:
            model = CompactModel(run.network)
            dice = validate(model, plan.validation)
            if dice >= run.best:
                run.best = dice
                model.save(out / WEIGHTS, {**run.notes(), "validation_dice": f"{dice:.4f}"})
            run.save(out / CHECKPOINT)
            token, start, stop = map(fmean, zip(*losses, strict=True))
            losses.clear()
            print(
                f"step {run.step}: loss {token:.3f} on tokens, {start:.4f} on starts, "
                f"{stop:.4f} on stops; Dice {dice:.4f} by free decoding",
                file=sys.stderr,
            )
    return out / WEIGHTS


def validate(model: CompactModel, count: int) -> float:
    """The mean Dice of programs decoded freely from whole images that no batch holds."""
    dice = Dice("validation")
    programs, images = zip(*(example(dice, model.tile) for _ in range(count)), strict=True)
    pairs = zip(model.propose(images), programs, strict=True)
    return fmean(score(render(proposal.program), render(truth)).dice for proposal, truth in pairs)


def losses_on(network: Network, batch: Batch) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The mean losses on tokens, on starts and on stops."""
    given = batch._make(map(network.tensor, batch))
    device = network.device.type
    with torch.autocast(device, torch.bfloat16, enabled=_has_bfloat16(device)):
        features = network.encoder(given.pixels)
        starts = torch.stack([network.start(features, given.progress[k]) for k in range(STAGES)])
        stops = network.stop(given.step_views, *given.step_states.unbind(1))
        together = given.statements[:, None, :, None] == given.statements[:, None, None, :]
        cells, tables = cells_under(features, given.places), network.decoder.tables()
        logits = network.decoder(given.views, cells, given.states, together.tril(), tables)
    either = functional.binary_cross_entropy_with_logits
    token_loss = functional.cross_entropy(
        logits.flatten(0, 1).float(), given.labels.flatten(), ignore_index=IGNORED, reduction="sum"
    )
    taught = given.ended >= 0
    stop_loss = either(stops[taught].float(), given.ended[taught], reduction="sum")
    return (
        token_loss / (given.labels != IGNORED).sum().clamp(min=1),
        either(starts.float(), given.starts),
        stop_loss / taught.sum().clamp(min=1),
    )


def _has_bfloat16(device: str) -> bool:
    """Whether the hardware computes in bfloat16. Emulated, it is far slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()


class _Run:
    """A network, its optimizers and how far they have got."""

    def __init__(self, plan: Plan, device: torch.device) -> None:
        self.plan, self.step, self.best = plan, 0, 0.0
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(plan.seed % 2**64)
            self.network = Network().to(device)
        layers = [m for m in self.network.modules() if isinstance(m, torch.nn.Linear)]
        matrices = [layer.weight for layer in layers if layer.out_features > 1]
        others = [p for p in self.network.parameters() if all(p is not m for m in matrices)]
        self.optimizers = (
            torch.optim.Muon(matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0, fused=True),
        )

    def learn(self, batch: Batch) -> list[float]:
        """Take one step, and return its losses."""
        token, start, stop = losses = losses_on(self.network, batch)
        total = token + START_WEIGHT * start + STOP_WEIGHT * stop
        if not total.isfinite():
            raise SemdslError(f"training diverged at step {self.step}: lower the learning rate")
        self.network.zero_grad()
        torch.autograd.backward(total)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = self.plan.rate(self.step)
            optimizer.step()
        self.step += 1
        return [loss.item() for loss in losses]

    def notes(self) -> dict[str, str]:
        return {"plan": json.dumps(asdict(self.plan)), "step": str(self.step)}

    def save(self, path: Path) -> None:
        tensors = dict(self.network.state_dict())
        for number, optimizer in enumerate(self.optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{key}": value for key, value in state.items()}
        write_tensors(path, tensors, _CHECKPOINT_FORMAT, {**self.notes(), "best": repr(self.best)})

    def restore(self, path: Path) -> None:
        tensors, notes = read_tensors(path, _CHECKPOINT_FORMAT)
        before = Plan(**json.loads(notes["plan"]))
        for name in ("batch", "seed", "learning_rate"):
            if (value := getattr(before, name)) != getattr(self.plan, name):
                raise UsageError(
                    f"{path.parent} was trained with {name.replace('_', ' ')} {value}: "
                    "resume it with the same"
                )
        self.step = int(notes["step"])
        # A score on other images is nothing to beat.
        self.best = float(notes["best"]) if before.validation == self.plan.validation else 0.0
        self.network.load_state_dict({k: v for k, v in tensors.items() if "/" not in k})
        for number, optimizer in enumerate(self.optimizers):
            states: dict[int, dict[str, Any]] = {}
            for name, value in tensors.items():
                if name.startswith(f"{number}/"):
                    _, index, key = name.split("/")
                    states.setdefault(int(index), {})[key] = value
            optimizer.load_state_dict({**optimizer.state_dict(), "state": states})
