"""The networks behind a measurement, named in a form that can be sent to workers."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from crossface.faces import Face, find_faces
from crossface.recognisers import Recogniser, load_recogniser

_load_recogniser = lru_cache(maxsize=1)(load_recogniser)


@dataclass(frozen=True)
class Models:
    recogniser: Path | None = None
    preprocess: str = "auto"
    weights: Path | None = None
    device: str = "auto"

    def embedder(self) -> Recogniser:
        return _load_recogniser(self.recogniser, preprocess=self.preprocess, device=self.device)

    def faces(self, pixels: np.ndarray, smallest: float = 0) -> list[Face]:
        return find_faces(pixels, smallest=smallest, weights=self.weights, device=self.device)
