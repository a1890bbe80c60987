"""One training process, or several under `torchrun`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed, nn

from crossface.runtime.networks import pick_device


@dataclass(frozen=True)
class Process:
    device: torch.device
    rank: int = 0
    count: int = 1

    def shared(self, module: nn.Module) -> nn.Module:
        """The module, averaging its gradients with those of the other processes."""
        if self.count == 1:
            return module
        return nn.parallel.DistributedDataParallel(module, forward_sync_buffers=False)

    def agreed(self, value: float) -> float:
        """The first process's value. Clocks differ, but all must stop on the same step."""
        if self.count == 1:
            return value
        tensor = torch.tensor(value, dtype=torch.float64, device=self.device)
        distributed.broadcast(tensor, 0)
        return tensor.item()


@contextmanager
def joined(device: str) -> Iterator[Process]:
    place = torch.device(pick_device(device))
    count = int(os.environ.get("WORLD_SIZE", "1"))
    if count == 1:
        yield Process(place)
        return
    if place.type == "cuda":
        place = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(place)
    distributed.init_process_group("nccl" if place.type == "cuda" else "gloo")
    try:
        yield Process(place, distributed.get_rank(), count)
    finally:
        distributed.destroy_process_group()
