"""The bundled safetensors, and the loader that runs them."""

from crossface.weights.files import FOLDER, Location, Weights, read_weights
from crossface.weights.runtime import Network, load_network, open_session, pick_device, set_threads

__all__ = [
    "FOLDER",
    "Location",
    "Network",
    "Weights",
    "load_network",
    "open_session",
    "pick_device",
    "read_weights",
    "set_threads",
]
