"""The face model's networks, as one weights file holds them."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from crossface.runtime.batching import Network
from crossface.runtime.models import Models


@dataclass(frozen=True)
class FaceModel:
    """Each network is loaded when it is first called. Those that may be None are optional."""

    detector: Network
    mesher: Network
    refiner: Network | None
    light_detector: Network | None
    is_on_cpu: bool

    @classmethod
    def of(cls, models: Models) -> Self:
        held = models.names("geometry") | {"detector", "mesher"}
        networks: dict[str, Any] = {
            name: partial(_run, models, name) if name in held else None for name in _BUILD
        }
        return cls(**networks, is_on_cpu=models.device in ("auto", "cpu"))


def _run(models: Models, name: str, batch: np.ndarray) -> list[np.ndarray]:
    threads = 1 if name == "light_detector" else 0  # it works beside the others
    return models.network("geometry", name, _BUILD[name], threads)(batch)


def _module(name: str) -> Any:
    from crossface.faces.networks import NETWORKS  # only CUDA needs torch

    return NETWORKS[name]()


_BUILD = {
    name: partial(_module, name) for name in ("detector", "mesher", "refiner", "light_detector")
}
