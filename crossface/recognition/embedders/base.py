"""What every recogniser offers: aligned crops in, unit vectors out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from importlib.resources import files
from typing import TYPE_CHECKING, Protocol

import cv2
import numpy as np

from crossface.errors import InputError
from crossface.io.images import read, to_rgb8
from crossface.recognition.embedders.preprocessing import Preprocessing

if TYPE_CHECKING:
    from torch import nn

# Where each kind of crop lies in scikit-image's portrait: left, top and side.
_PORTRAIT_CROPS = {"arcface": (162, 42, 126), "paper": (176, 73, 98)}


class Croppable(Protocol):
    """The part of `crossface.faces.Face` that a recogniser needs."""

    def crop(self, pixels: np.ndarray, kind: str) -> np.ndarray: ...


class Recogniser(ABC):
    name: str
    preprocessing: Preprocessing
    size: tuple[int, int]  # the width and height that the network takes

    @property
    def crop(self) -> str:
        """The alignment that it was trained on."""
        return "paper" if self.preprocessing.is_grey else "arcface"

    @abstractmethod
    def module(self) -> nn.Module:
        """The network in torch, from a batch of preprocessed crops to their features."""

    @abstractmethod
    def features(self, crop: np.ndarray) -> np.ndarray:
        """The network's output for one aligned uint8 RGB crop."""

    def embed(self, crops: Iterable[np.ndarray]) -> np.ndarray:
        """N x D unit vectors for faces that are already aligned."""
        vectors = np.array([self.features(to_rgb8(crop)).ravel() for crop in crops], np.float32)
        lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
        if vectors.size and not (np.isfinite(lengths) & (lengths > 0)).all():
            raise InputError(f"{self.name} gave an embedding that is zero or not finite")
        return vectors / lengths

    def embed_faces(self, faces: Iterable[tuple[np.ndarray, Croppable]]) -> np.ndarray:
        """N x D unit vectors for pairs of an image and a face in it."""
        return self.embed(face.crop(pixels, self.crop) for pixels, face in faces)

    @cached_property
    def fingerprint(self) -> np.ndarray:
        """Its embedding of one fixed portrait, which knows it under any file name or precision.

        Saved galleries hold this, so the portrait and its crops must never change.
        """
        left, top, side = _PORTRAIT_CROPS[self.crop]
        portrait = read(str(files("skimage") / "data" / "astronaut.png"))
        crop = portrait[top : top + side, left : left + side]
        return self.embed([cv2.resize(crop, (112, 112), interpolation=cv2.INTER_AREA)])[0]
