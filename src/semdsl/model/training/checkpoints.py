"""The state of a run on disk: its settings as JSON, and the rest as one safetensors file."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from semdsl.model.training.sharding import gathered, part_of
from semdsl.runtime.errors import SemdslError
from semdsl.runtime.files import atomic, write

#: Of a run's files.
FORMAT = 1

RUN, CHECKPOINT, LOG = "run.json", "checkpoint.safetensors", "log.jsonl"

Record = dict[str, Any]


def begin(folder: Path, identity: dict[str, Any]) -> None:
    """Mark a folder as that of a run."""
    write(folder / RUN, json.dumps({"format": FORMAT} | identity, indent=2) + "\n")


def read_history(folder: Path, identity: dict[str, Any]) -> list[Record]:
    """The record of each step that the run in a folder has behind it. Refuses any other run."""
    if not (folder / RUN).exists():
        if folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
            raise SemdslError(f"{folder}: it holds other files: name a new or empty folder")
        return []
    if not (folder / CHECKPOINT).exists():
        if (folder / LOG).exists():
            raise SemdslError(f"{folder}: it holds a model but no checkpoint: name another folder")
        return []  # It stopped before it had anything to lose, perhaps for a batch too large.
    try:
        old = json.loads((folder / RUN).read_bytes())
        if old["format"] > FORMAT:
            raise SemdslError(f"{folder}: written by a later version of semdsl")
        changes = [
            (f"{key} {json.dumps(was)}, not {json.dumps(value)}", f"other {part}")
            for part, settings in json.loads(json.dumps(identity)).items()
            for key, value in settings.items()
            if (was := old[part].get(key)) != value
        ]
        with safe_open(folder / CHECKPOINT, "pt") as file:
            history = list(json.loads(file.get_tensor("history").numpy().tobytes()))
    except (SafetensorError, ValueError, LookupError, TypeError):
        raise SemdslError(f"{folder}: its {RUN} or {CHECKPOINT} is damaged") from None
    for exactly, briefly in changes:
        raise SemdslError(
            f"{folder}: it holds a different run, with {exactly if len(exactly) < 80 else briefly}"
            ": repeat its options to resume it, or name another folder"
        )
    return history


@dataclass(frozen=True)
class Checkpoint:
    """Saves and restores all that changes in training."""

    folder: Path
    network: nn.Module
    optimizers: Sequence[Optimizer]

    def save(self, history: list[Record], *, writes: bool) -> None:
        """Every process calls this, and one writes."""
        tensors = self._weights()
        for number, optimizer in enumerate(self.optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"state/{number}/{index}/{key}": each for key, each in state.items()}
        tensors = gathered(tensors, keep=writes)
        if writes:
            text = bytearray(json.dumps(history).encode())
            tensors["history"] = torch.frombuffer(text, dtype=torch.uint8)
            for stale in self.folder.glob(f".{'[0-9a-f]' * 12}.part"):
                stale.unlink()  # A killed run's draft, which may be gigabytes.
            with atomic(self.folder / CHECKPOINT) as draft:
                try:
                    save_file(tensors, draft)
                except SafetensorError as error:
                    raise OSError(str(error)) from None
            write(self.folder / LOG, "".join(json.dumps(record) + "\n" for record in history))

    def restore(self) -> None:
        with safe_open(self.folder / CHECKPOINT, "pt") as file, torch.no_grad():
            names = set(file.keys())
            for name, weight in self._weights().items():
                if name not in names or file.get_slice(name).get_shape() != list(weight.shape):
                    raise SemdslError(f"{self.folder}: the checkpoint is of another model")
                weight.copy_(part_of(file.get_tensor(name), weight))
            for number, optimizer in enumerate(self.optimizers):
                weights = [weight for group in optimizer.param_groups for weight in group["params"]]
                state: dict[int, dict[str, Tensor]] = {}
                for name in sorted(name for name in names if name.startswith(f"state/{number}/")):
                    index, key = name.split("/")[2:]
                    value = part_of(file.get_tensor(name).clone(), weights[int(index)])
                    state.setdefault(int(index), {})[key] = value
                optimizer.load_state_dict(optimizer.state_dict() | {"state": state})

    def _weights(self) -> dict[str, Tensor]:
        """Frozen weights are the base model's, and are not stored again."""
        named = self.network.named_parameters(remove_duplicate=False)
        buffers = self.network.state_dict().keys() - dict(named).keys()
        learning = [pair for pair in self.network.named_parameters() if pair[1].requires_grad]
        kept = [pair for pair in self.network.named_buffers() if pair[0] in buffers]
        return {f"weights/{name}": tensor for name, tensor in [*learning, *kept]}
