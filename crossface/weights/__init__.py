"""The bundled safetensors, and the loader that runs them."""

from crossface.weights.batching import Network
from crossface.weights.files import FOLDER, Location, Weights, read_weights
from crossface.weights.runtime import (
    has_network,
    load_network,
    open_session,
    pick_device,
    set_gpu_owner,
    set_threads,
)

__all__ = [
    "FOLDER",
    "Location",
    "Network",
    "Weights",
    "has_network",
    "load_network",
    "open_session",
    "pick_device",
    "read_weights",
    "set_gpu_owner",
    "set_threads",
]
