"""A point set as the curve or surface that it samples, and how tightly another lies on it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from crossface.registration.frgls.shape_context import thin

_SAMPLE = 3000  # points whose neighbourhoods give the normals
_PROBES = 600
# In set radii: a smooth warp brings almost any shape this near another, and none need be nearer.
_CHANCE, _EXACT = 0.025, 0.0005


class Surface:
    """Normalised points with their normals. Between its points, it is taken to be flat."""

    def __init__(self, points: np.ndarray) -> None:
        self.points, self.tree = points, KDTree(points, balanced_tree=False)
        self.sample = points[thin(len(points), _SAMPLE)]
        self.probes = points[thin(len(points), _PROBES)]
        self._coarse = self.tree if len(points) <= _SAMPLE else KDTree(self.sample)
        self._normals = np.full(self.sample.shape, np.nan)

    @cached_property
    def spacing(self) -> float:
        """How far it is to the second neighbour, which even a random sample keeps steady."""
        return float(np.median(self.tree.query(self.probes[::4], k=3)[0][:, 2]))

    @cached_property
    def roughness(self) -> float:
        """How far its own points lie off it, as noise and curvature put them."""
        neighbours = self.points[self.tree.query(self.probes, k=2)[1][:, 1]]
        return float(
            np.median(np.abs(((neighbours - self.probes) * self.normals(neighbours)).sum(1)))
        )

    def normals(self, points: np.ndarray) -> np.ndarray:
        """At any points on it, with either sign. Each is found when it is first asked for."""
        index = self._coarse.query(points)[1]
        new = np.unique(index[np.isnan(self._normals[index, 0])])
        if len(new):
            count = int(np.clip(len(self.sample) // 40, min(4, len(self.sample)), 14))
            near = self.sample[self._coarse.query(self.sample[new], k=count)[1]]
            near = near - near.mean(axis=1, keepdims=True)
            self._normals[new] = np.linalg.eigh(near.transpose(0, 2, 1) @ near)[1][..., 0]
        return self._normals[index]

    def nearest(self, points: np.ndarray) -> Contact:
        partners = self.points[self.tree.query(points, eps=0.2)[1]]
        return Contact.of(partners - points, self.normals(partners), self.spacing)


class Contact(NamedTuple):
    """From points to their nearest neighbours on a surface."""

    offset: np.ndarray
    normal: np.ndarray
    across: np.ndarray  # the offset along the normal
    along: np.ndarray  # and the length of the rest
    distance: np.ndarray  # to the surface, which ends a little past its last points

    @staticmethod
    def of(offset: np.ndarray, normal: np.ndarray, spacing: float) -> Contact:
        across = np.einsum("...d,...d", offset, normal)
        along = np.sqrt(np.maximum(np.einsum("...d,...d", offset, offset) - across**2, 0))
        beyond = np.maximum(along - 1.5 * spacing, 0)
        return Contact(offset, normal, across, along, np.hypot(across, beyond))


def tightness(distance: np.ndarray) -> np.ndarray:
    """The mean log of how much nearer than by chance points lie, from 0 to 3.9.

    A point without a partner counts 0, so a close fit of one part can beat a loose fit of all.
    """
    return np.log(_CHANCE / np.clip(distance, _EXACT, _CHANCE)).mean(axis=-1)


class Overlap(NamedTuple):
    """How far probes of each of two sets lie from the other."""

    moving: np.ndarray
    fixed: np.ndarray

    @staticmethod
    def of(moved: np.ndarray, fixed: Surface) -> Overlap:
        ours = Surface(moved)
        return Overlap(fixed.nearest(ours.probes).distance, ours.nearest(fixed.probes).distance)

    @property
    def shares(self) -> list[float]:
        """Of each set, the part that lies on the other, the lesser first."""
        return sorted(float(np.mean(distance < 2 * _CHANCE)) for distance in self)

    @property
    def tightness(self) -> float:
        """That of whichever set lies better on the other, since it may be only a part."""
        return float(max(map(tightness, self)))
