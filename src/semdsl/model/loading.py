"""From what `--model` and `--endpoint` say to a model that proposes programs."""

import os
from functools import cache
from pathlib import Path

from semdsl.model.proposer import Proposer
from semdsl.runtime.errors import SemdslError, UsageError, needs_extra

#: What the shipped model is called wherever a model is named.
SHIPPED = "compact"

#: Seconds to wait for one answer: a few thousand tokens from a server without a GPU.
TIMEOUT = 300.0

#: All that is fetched of a model on the hub: no pickles, and no code unless it is trusted.
_FETCHED = ["*.json", "*.safetensors", "*.txt", "*.jinja", "*.model"]


def load_proposer(
    model: str | Path | None = None,
    *,
    endpoint: str | None = None,
    form: str | None = None,
    max_tokens: int | None = None,
    timeout: float = TIMEOUT,
    trust_remote_code: bool = False,
) -> Proposer:
    """The shipped model, or the one in a folder, on the Hugging Face hub, or behind `endpoint`.

    With an endpoint, `model` is the server's name for it, and may be left out if there is only one.
    `form` and `max_tokens` default to what `train vlm` recorded in the model's folder.
    """
    from semdsl.model.prompting import Task

    if endpoint is not None:
        from semdsl.model.endpoint import ServedModel
        from semdsl.model.endpoint_client import Client

        task = Task.read(Path(model) if model else None, form, max_tokens)
        return ServedModel(Client(endpoint, timeout), str(model) if model else None, task)
    with needs_extra("vlm"):
        from semdsl.model.compact.model import CompactModel, is_compact
        from semdsl.model.devices import best_device

        folder = None if model in (None, SHIPPED) else locate(str(model), trust_remote_code)
        if folder is None or is_compact(folder):
            if form not in (None, "compact") or max_tokens is not None:
                raise UsageError("--form and --max-tokens are not for the compact model")
            return CompactModel.load(folder, device=str(best_device()))
        from semdsl.model.hub.model import HubModel

        task = Task.read(folder, form, max_tokens)
        return HubModel.load(str(model), task, trust_remote_code=trust_remote_code)


def locate(model: str, trust_remote_code: bool = False) -> Path:
    """Where a model is on disk. One that is named as on the hub is downloaded, once."""
    path = Path(model).expanduser()
    if path.exists():
        return path
    owner, *rest = model.split("/")
    # A slip in the name of a folder is not sent to the hub.
    if len(rest) != 1 or not owner or owner.startswith("~") or os.path.lexists(owner):
        raise SemdslError(f"{model}: no such folder. A model on the hub is named as OWNER/NAME")
    return _fetch(model, trust_remote_code)


@cache
def _fetch(model: str, trust_remote_code: bool) -> Path:
    from huggingface_hub import snapshot_download

    patterns = [*_FETCHED, "*.py"] if trust_remote_code else _FETCHED
    try:
        return Path(snapshot_download(model, allow_patterns=patterns, ignore_patterns="*/*"))
    except Exception as error:  # Its HTTP library's errors come through as they are.
        raise SemdslError(
            f"{model}: no such folder, and the hub did not give it: {first_line(error)}"
        ) from None


def first_line(error: Exception) -> str:
    """Of a library's message, which may run to a page."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
