"""The result of registering two point sets: a smooth map of their space, and its file."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crossface.geometry.affine import apply, as_points, gaussian
from crossface.registration.transforms import storage

FORMAT = "crossface-point-transform"


@dataclass(frozen=True, eq=False)
class PointRegistration:
    """fixed = affine(moving) + the sum of weight * exp(-|moving - centre|^2 / (2 width^2)).

    Attributes:
        affine: D x (D + 1). It is the whole map of a rigid, similarity or affine fit.
        centres: K x D, of the bend's Gaussians.
        weights: K x D. They are 0 where there is no bend.
        width: Of the Gaussians, in the moving set's unit.
        method: What made the map.
        confidence: The share of the smaller set that ends on the other.
        notes: Anything to know about the result.

    Example:
        >>> match = crossface.register_points("moving.csv", "fixed.csv")
        >>> match.save("map.json")
        >>> PointRegistration.load("map.json").inverse([[10.0, 20.0]])
    """

    affine: np.ndarray
    centres: np.ndarray
    weights: np.ndarray
    width: float
    method: str = "given"
    confidence: float = 1.0
    notes: tuple[str, ...] = ()

    def transform(self, points: ArrayLike) -> np.ndarray:
        """Map any points from the moving set's space to the fixed set's."""
        moving = as_points(points, len(self.affine))
        rows = moving.reshape(-1, len(self.affine))
        bend = [
            gaussian(block, self.centres, self.width) @ self.weights
            for block in np.array_split(rows, len(rows) // 4096 + 1)
        ]
        return apply(self.affine, moving) + np.concatenate(bend).reshape(moving.shape)

    def inverse(self, points: ArrayLike) -> np.ndarray:
        """Map points of the fixed set's space back, by Newton's method with step halving."""
        fixed = as_points(points, len(self.affine))
        goal, linear = fixed.reshape(-1, len(self.affine)), self.affine[:, :-1]
        if not self.weights.any():
            return ((goal - self.affine[:, -1]) @ np.linalg.pinv(linear).T).reshape(fixed.shape)
        # Start from whichever centre lands nearest: the affine part alone can be far off.
        landed = self.transform(self.centres)
        reach = np.ptp(landed) + 1e-300
        found = self.centres[gaussian(goal, landed, 10 * reach).argmax(axis=1)]
        stride = np.ones((len(goal), 1))
        steps = np.eye(len(linear)) * self.width * 1e-5
        for _ in range(60):
            miss = goal - self.transform(found)
            if not (np.abs(miss) > 1e-10 * reach).any():
                break
            slope = np.stack([self.transform(found + s) - goal + miss for s in steps], axis=-1)
            move = (np.linalg.pinv(np.nan_to_num(slope)) @ miss[..., None])[..., 0] @ steps
            trial = found + stride * move
            closer = ((goal - self.transform(trial)) ** 2).sum(1) < (miss**2).sum(1)
            found = np.where(closer[:, None], trial, found)
            stride = np.where(closer[:, None], np.minimum(2 * stride, 1), stride / 2)
        return found.reshape(fixed.shape)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the JSON file that docs/formats/points.md describes."""
        order = ("method", "confidence", "notes", "affine", "width", "centres", "weights")
        storage.save(path, FORMAT, {key: getattr(self, key) for key in order})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> PointRegistration:
        """Read a file that `save` wrote, in this or any earlier release."""
        return storage.load(path, FORMAT, cls._from_content)

    @classmethod
    def _from_content(cls, content: dict[str, Any]) -> PointRegistration:
        dimensions = len(content["affine"])
        affine = storage.array(content, "affine", dimensions, dimensions + 1)
        centres = storage.array(content, "centres", 0, dimensions)
        weights = storage.array(content, "weights", *centres.shape)
        width = float(storage.array(content, "width"))
        if width <= 0:
            raise ValueError("its width is not positive")
        return cls(affine, centres, weights, width, *storage.provenance(content))
