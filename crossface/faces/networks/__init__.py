"""The face model's torch modules, for training and for CUDA. All take grey images from 0 to 1."""

from collections.abc import Callable

from torch import nn

from crossface.faces.networks.detector import Detector, LightDetector
from crossface.faces.networks.mesher import Mesher
from crossface.faces.networks.refiner import Refiner

NETWORKS: dict[str, Callable[[], nn.Module]] = {  # by their names in a weights file
    "detector": Detector,
    "mesher": Mesher,
    "refiner": Refiner,
    "light_detector": LightDetector,
}

__all__ = ["NETWORKS", "Detector", "LightDetector", "Mesher", "Refiner"]
