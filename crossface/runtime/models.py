"""Which trained models to use, and where to run them."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from crossface.errors import UsageError
from crossface.runtime.batching import Network
from crossface.runtime.networks import held_networks, load_network
from crossface.runtime.weights import Location, kinds_in

Kind = Literal["geometry", "alignment", "synthesis"]


@dataclass(frozen=True)
class Models:
    """The weights of each model and their device. What is left as None is the bundled one.

    Attributes:
        geometry: The face model, as a file or a run's folder from `crossface train geometry`.
        alignment: Likewise for PACH's first stage.
        synthesis: Likewise for its second.
        device: "auto", "cpu", "cuda" or "cuda:N".

    Example:
        >>> models = Models(geometry="runs/faces", synthesis="runs/mine")
        >>> colour = crossface.hallucinate("nir.png", weights=models)
    """

    geometry: Location = None
    alignment: Location = None
    synthesis: Location = None
    device: str = "auto"

    @staticmethod
    def of(weights: ModelSource, device: str = "auto", *others: Kind) -> Models:
        """What a call's `weights` and `device` mean. It uses the face model and the `others`."""
        if isinstance(weights, Models):
            return weights if device == "auto" else replace(weights, device=device)
        used, chosen = {"geometry", *others}, dict[str, Any]()
        given = weights if isinstance(weights, list | tuple) else [weights]
        for path in (path for path in given if path is not None):
            if not isinstance(path, str | os.PathLike):
                raise UsageError(f"weights are a path, several paths or Models, not {path!r}")
            if not (kinds := kinds_in(Path(path)) & used):
                wanted = others[0] if others else "geometry"
                raise UsageError(
                    f"{path} does not hold {' or '.join(sorted(used))} weights; "
                    f"pass the {wanted}.safetensors that `crossface train {wanted}` wrote"
                )
            if twice := kinds & chosen.keys():
                raise UsageError(f"{path} holds {min(twice)} weights, as does one before; give one")
            chosen |= dict.fromkeys(kinds, path)
        return Models(**chosen, device=device)

    def network(self, kind: Kind, name: str, build: Callable[[], Any], threads: int = 0) -> Network:
        """One network of a model. `build` makes its torch module, which only CUDA needs."""
        # The CPU is done with a frame's faces long before a GPU has started.
        device = "cpu" if (kind, self.device) == ("geometry", "auto") else self.device
        return load_network(kind, name, build, getattr(self, kind), device, threads)

    def names(self, kind: Kind) -> set[str]:
        """The networks that a model's weights hold."""
        return held_networks(kind, getattr(self, kind))


ModelSource = Models | Location | Sequence[str | os.PathLike[str]]
