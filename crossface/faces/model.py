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
    works_beside: bool  # whether a search may propose on one thread and examine on another

    @classmethod
    def of(cls, models: Models) -> Self:
        held = models.names("geometry") | {"detector", "mesher"}
        # These run beside each other in a search, and would only fight over more threads.
        beside = {"light_detector", "detector"} if "light_detector" in held else ()
        networks: dict[str, Any] = {
            name: partial(_run, models, name, int(name in beside)) if name in held else None
            for name in _BUILD
        }
        return cls(**networks, works_beside=bool(beside) and models.device in ("auto", "cpu"))


def _run(models: Models, name: str, threads: int, batch: np.ndarray) -> list[np.ndarray]:
    return models.network("geometry", name, _BUILD[name], threads)(batch)


def _module(name: str) -> Any:
    from crossface.faces.networks import NETWORKS  # only CUDA needs torch

    return NETWORKS[name]()


_BUILD = {
    name: partial(_module, name) for name in ("detector", "mesher", "refiner", "light_detector")
}
