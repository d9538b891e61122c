"""Reading a model's folder: safetensors only, and none of its code unless that is trusted."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError
from transformers import AutoModelForImageTextToText, AutoProcessor
from transformers.utils import logging

from semdsl.model.loading import first_line, locate
from semdsl.runtime.errors import SemdslError

ADAPTER, ADAPTER_WEIGHTS = "adapter_config.json", "adapter_model.safetensors"


class Pretrained(NamedTuple):
    """A network with its processor, and where it came from."""

    network: Any
    processor: Any
    source: str  #: a name on the hub or an absolute path, which holds from any working folder
    is_adapter: bool  #: whether it is a LoRA adapter, merged into its base


def read_model(model: str, dtype: torch.dtype, *, trust_remote_code: bool = False) -> Pretrained:
    """The model in a folder or on the hub, on the CPU."""
    folder = locate(model, trust_remote_code)
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    trust = {"trust_remote_code": trust_remote_code}
    is_adapter = (folder / ADAPTER).exists()
    try:
        whole = _base_of(folder, trust_remote_code) if is_adapter else folder
        if not (whole / "config.json").is_file() or not any(whole.glob("*.safetensors")):
            raise SemdslError(
                f"{whole}: a model's folder holds config.json and safetensors weights "
                "(pickled ones are never loaded)"
            )
        loaded: Any = AutoModelForImageTextToText.from_pretrained(
            whole, dtype=dtype, use_safetensors=True, output_loading_info=True, **trust
        )
        network, report = loaded
        if missing := sorted(report["missing_keys"]):  # They would be left random.
            raise SemdslError(f"{whole}: {len(missing)} weights are missing, such as {missing[0]}")
        if is_adapter:
            from peft import PeftModel

            network = PeftModel.from_pretrained(network, folder, torch_device="cpu")
            network = network.merge_and_unload()
            vars(network).pop("peft_config", None)
        has_own = any(folder.glob("*processor_config.json"))
        processor = AutoProcessor.from_pretrained(folder if has_own else whole, **trust)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, SafetensorError) as error:
        if "trust_remote_code" in str(error):
            raise SemdslError(
                f"{model}: it runs Python code of its own. Read that, and if you trust it give "
                "--trust-remote-code"
            ) from None
        raise SemdslError(f"{model}: not a usable image-text model: {first_line(error)}") from None
    if not hasattr(processor, "image_processor") or not processor.chat_template:
        raise SemdslError(f"{model}: it has no image processor with a chat template")
    _keep_whole(processor.image_processor)
    is_local = Path(model).expanduser().exists()
    return Pretrained(network, processor, str(folder.resolve()) if is_local else model, is_adapter)


def _keep_whole(images: Any) -> None:
    """SmolVLM and its kin enlarge an image and cut it into 17, which gains a tile no detail."""
    if getattr(images, "do_image_splitting", False):
        images.do_image_splitting = False
        if piece := getattr(images, "max_image_size", None):
            images.size = type(images.size)(**piece)  # llama.cpp goes by this alone.


def _base_of(adapter: Path, trust_remote_code: bool) -> Path:
    if not (adapter / ADAPTER_WEIGHTS).is_file():  # peft would turn to a pickle.
        raise SemdslError(f"{adapter}: no {ADAPTER_WEIGHTS} (pickled weights are never loaded)")
    base = json.loads((adapter / ADAPTER).read_bytes())["base_model_name_or_path"]
    try:
        folder = locate(base, trust_remote_code)
    except SemdslError as error:
        raise SemdslError(f"{adapter / ADAPTER}: the base model {error}") from None
    if (folder / ADAPTER).exists():
        raise SemdslError(f"{adapter / ADAPTER}: the base model {base} is an adapter itself")
    return folder
