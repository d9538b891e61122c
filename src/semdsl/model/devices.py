"""Where a network runs, and in what precision."""

import torch


def best_device() -> torch.device:
    """The accelerator if there is one. `CUDA_VISIBLE_DEVICES` chooses among GPUs, or hides them."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def arithmetic(precision: str, device: torch.device) -> torch.dtype:
    """The type for "bf16" or "fp32". "auto" is bf16 only in hardware: emulated, it is slow."""
    if precision != "auto":
        native = precision == "bf16"
    elif device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
