"""Sharing a model's weights and optimizer state out among processes, for models past one GPU."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FSDPModule, fully_shard
from torch.distributed.tensor import DTensor, distribute_tensor


def shard(network: nn.Module, device: torch.device, processes: int) -> None:
    """Leave each process a part of every weight. A block is put together only while it runs."""
    mesh = init_device_mesh(device.type, (processes,))
    # Hugging Face models name the classes of their repeated blocks.
    names = {
        name for part in network.modules() for name in getattr(part, "_no_split_modules", ()) or ()
    }
    for block in reversed(list(network.modules())):
        if block is network or type(block).__name__ in names:
            fully_shard(block, mesh=mesh)


@contextmanager
def assembled(network: nn.Module) -> Iterator[None]:
    """Give every process all the weights, so that each may decode for as long as it needs."""
    blocks = [block for block in network.modules() if isinstance(block, FSDPModule)]
    for block in blocks:
        block.set_reshard_after_forward(False, recurse=False)
        block.unshard()
    yield
    for block in blocks:
        block.reshard()
        block.set_reshard_after_forward(block is not network, recurse=False)


def gathered(tensors: Mapping[str, Tensor], keep: bool) -> dict[str, Tensor]:
    """Whole tensors on the CPU, or none where not kept. Every process must call this."""
    whole = {}
    for name, tensor in tensors.items():
        value = tensor.full_tensor() if isinstance(tensor, DTensor) else tensor
        if keep:
            whole[name] = value.detach().cpu().contiguous()
    return whole


def part_of(whole: Tensor, like: Tensor) -> Tensor:
    """This process's share of a tensor that belongs with the parameter `like`."""
    if isinstance(like, DTensor) and whole.shape == like.shape:
        return distribute_tensor(whole, like.device_mesh, like.placements, src_data_rank=None)
    return whole
