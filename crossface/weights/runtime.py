"""Run a trained network: ONNX Runtime on the CPU, torch in half precision on CUDA."""

import os
import re
import shutil
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from crossface.errors import UsageError
from crossface.weights.files import Location, locate, read_weights

if TYPE_CHECKING:
    import onnxruntime

# Takes float32 batches and returns a list of them.
Network = Callable[..., list[np.ndarray]]

_threads = 0


def set_threads(count: int) -> None:
    """Limit the CPU threads of networks loaded from now on. Zero means every core."""
    global _threads
    _threads = count


@cache
def pick_device(device: str) -> str:
    """Resolve "auto", and check any other name. Without a driver, torch is never imported."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise UsageError(f"unknown device {device!r}; use auto, cpu, cuda or cuda:N")
    has_driver = shutil.which("nvidia-smi") or Path("/dev/nvidiactl").exists()
    if device == "cpu" or (device == "auto" and not has_driver):
        return "cpu"
    import torch

    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if device == "auto":
        return "cuda" if count else "cpu"
    if int(device.partition(":")[2] or 0) >= count:
        raise UsageError(f"there is no {device}: torch sees {count} GPUs; pass --device cpu")
    return device


def load_network(
    kind: str, name: str, build: Callable[[], Any], path: Location, device: str
) -> Network:
    """The network `name` of a `kind` weights file. `build` makes its torch module, for CUDA."""
    file = locate(kind, path)
    changed = file.stat().st_mtime_ns if file.exists() else 0
    return _load(kind, name, build, file, pick_device(device), (changed, _threads, os.getpid()))


@lru_cache(maxsize=12)
def _load(
    kind: str, name: str, build: Callable[[], Any], file: Path, device: str, _state: tuple
) -> Network:
    weights = read_weights(kind, file)
    if device == "cpu":
        session = open_session(weights.graphs[name], weights.of(name))
        names = [given.name for given in session.get_inputs()]
        return lambda *batches: session.run(None, dict(zip(names, batches, strict=True)))
    from crossface.weights.modules import on_cuda, restore

    return on_cuda(restore(build(), weights.of(name)), device)


def open_session(
    model: str | bytes, tensors: dict[str, np.ndarray] | None = None
) -> "onnxruntime.InferenceSession":
    """A CPU session for an ONNX file or graph. `tensors` are those that the graph leaves out."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # The default counts the machine's cores, not those that a scheduler gave this process.
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
    options.intra_op_num_threads = _threads or min(allowed, 8)
    options.log_severity_level = 3
    # A thread that spins after one network has finished would take a core from the next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if tensors:
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(tensor) for tensor in tensors.values()]
        options.add_external_initializers(list(tensors), values)
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
