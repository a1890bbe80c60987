"""Run a trained network: ONNX Runtime on the CPU, torch in half precision on CUDA."""

import operator
import os
import re
import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from crossface.errors import UsageError
from crossface.runtime.batching import Batched, Network
from crossface.runtime.weights import Location, locate, network_names, read_for_cpu, read_weights

if TYPE_CHECKING:
    import onnxruntime

_threads = 0
_gpu_owner: Callable[..., Any] = operator.call
_loading = threading.Lock()


def set_threads(count: int) -> None:
    """Limit the CPU threads of networks loaded from now on. Zero means every core."""
    global _threads
    _threads = count


def set_gpu_owner(caller: Callable[..., Any]) -> None:
    """Leave all GPU work to the process that `caller` reaches, which batches it with others'."""
    global _gpu_owner
    _gpu_owner = caller


@cache
def pick_device(device: str) -> str:
    """Resolve "auto", and check any other name. Without a driver, torch is never imported."""
    device = str(device)  # it may be a torch.device
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise UsageError(f"unknown device {device!r}; use auto, cpu, cuda or cuda:N")
    has_driver = shutil.which("nvidia-smi") or Path("/dev/nvidiactl").exists()
    if device == "cpu" or (device == "auto" and not has_driver):
        return "cpu"
    count = _gpu_owner(_count_gpus)
    if device == "auto":
        return "cuda" if count else "cpu"
    if int(device.partition(":")[2] or 0) >= count:
        raise UsageError(f"there is no {device}: torch sees {count} GPUs; pass --device cpu")
    return device


def _count_gpus() -> int:
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def load_network(
    kind: str, name: str, build: Callable[[], Any], path: Location, device: str, threads: int = 0
) -> Network:
    """The network `name` of a `kind` weights file. `build` makes its torch module, for CUDA.

    `threads` is for a network that runs beside other work. Zero means the process's own limit.
    """
    stored, device = _Stored.at(kind, path), pick_device(device)
    if device == "cpu":
        return _on_cpu(stored, name, threads or _threads, os.getpid())
    return partial(_gpu_owner, _run_on_gpu, stored, name, build, device)


def held_networks(kind: str, path: Location) -> set[str]:
    return _names(_Stored.at(kind, path))


@dataclass(frozen=True)
class _Stored:
    """A weights file as it is now, so that a cache notices when training replaces it."""

    kind: str
    file: Path | None
    changed: int

    @classmethod
    def at(cls, kind: str, path: Location) -> Self:
        if path is None:  # the bundled ones stay as they are, and this runs for every crop
            return cls(kind, None, 0)
        file = locate(kind, path)
        return cls(kind, file, file.stat().st_mtime_ns if file.exists() else 0)


@lru_cache(maxsize=12)
def _names(stored: _Stored) -> set[str]:
    return network_names(stored.kind, stored.file)


@lru_cache(maxsize=20)
def _on_cpu(stored: _Stored, name: str, threads: int, _process: int) -> Network:
    session = open_session(*read_for_cpu(stored.kind, stored.file, name), threads)
    names = [given.name for given in session.get_inputs()]
    return lambda *batches: session.run(None, dict(zip(names, batches, strict=True)))


@lru_cache(maxsize=12)
def _on_gpu(stored: _Stored, name: str, build: Callable[[], Any], device: str) -> Network:
    from crossface.runtime.modules import on_cuda, restore

    tensors = read_weights(stored.kind, stored.file).of(name)
    return Batched(on_cuda(restore(build(), tensors), device))


def _run_on_gpu(
    stored: _Stored, name: str, build: Callable[[], Any], device: str, *batches: np.ndarray
) -> list[np.ndarray]:
    with _loading:  # or each thread would load a copy, and share no batch
        network = _on_gpu(stored, name, build, device)
    return network(*batches)


def open_session(
    model: str | bytes, tensors: dict[str, np.ndarray] | None = None, threads: int = 0
) -> onnxruntime.InferenceSession:
    """A CPU session for an ONNX file or graph. `tensors` are those that the graph leaves out."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # The default counts the machine's cores, not those that a scheduler gave this process.
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
    options.intra_op_num_threads = threads or _threads or min(allowed, 8)
    options.log_severity_level = 3
    # A thread that spins after one network has finished would take a core from the next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # So that the 8-bit weights of a float model are unpacked once, and not on every call.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    if tensors:
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(tensor) for tensor in tensors.values()]
        options.add_external_initializers(list(tensors), values)
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
