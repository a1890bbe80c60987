"""Where a head is in an image, and the upright square crop around it."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from crossface.faces.topology import POINTS, SHAPE
from crossface.geometry.similarity import similarity

HEAD_SPAN = 2.0  # face heights across a crop that holds hair, ears and neck
HEAD_SIDE = 256
MESH_SPAN = 1.6  # the same for the mesh network, which gives more of its pixels to the face
MESH_SIDE = 128


def head_rotation(mesh: np.ndarray) -> np.ndarray:
    """The rotation that turns the mean face to face as `mesh` does."""
    return similarity(SHAPE[:POINTS], mesh[:POINTS])[1]


@dataclass(frozen=True)
class Frame:
    """The head's centre, the face's height in pixels, and its clockwise roll in radians."""

    x: float
    y: float
    size: float
    roll: float

    @classmethod
    def of(cls, mesh: np.ndarray) -> Self:
        size, rotation, centre = similarity(SHAPE[:POINTS], mesh[:POINTS])
        roll = np.arctan2(-rotation[0, 1], rotation[1, 1])
        return cls(float(centre[0]), float(centre[1]), size, float(roll))

    def resized(self, before: tuple[int, ...], after: tuple[int, ...]) -> Self:
        """This head, when an image of shape `before` is resized to the shape `after`."""
        down, across = after[0] / before[0], after[1] / before[1]
        x, y = (self.x + 0.5) * across - 0.5, (self.y + 0.5) * down - 0.5
        return type(self)(x, y, self.size * down, self.roll)

    def turned(self, shape: tuple[int, ...], turns: int) -> Self:
        """This head, after `np.rot90` has turned an image of `shape` by `turns`."""
        (height, width), x, y = shape[:2], self.x, self.y
        for _ in range(turns % 4):
            x, y, height, width = y, width - 1 - x, width, height
        return type(self)(x, y, self.size, self.roll - turns * math.pi / 2)

    def matrix(self, side: int, span: float) -> np.ndarray:
        """The 2 x 3 map from the image to a crop of `side` pixels and `span` face heights."""
        scale = side / (span * self.size)
        cos, sin = scale * np.cos(self.roll), scale * np.sin(self.roll)
        linear = np.array([[cos, sin], [-sin, cos]])
        return np.column_stack([linear, (side - 1) / 2 - linear @ (self.x, self.y)])


def exposed(crop: np.ndarray) -> np.ndarray:
    """A crop with its brightest pixel at 1, as every face network takes it."""
    return crop / max(float(crop.max()), 1e-6)


def same_head(a: Frame, b: Frame) -> bool:
    """Whether two frames are one face, or the smaller is an ear, mouth or curl of the larger."""
    small, large = sorted((a.size, b.size))
    reach = 0.45 if small > 0.55 * large else 0.75
    return math.hypot(a.x - b.x, a.y - b.y) < reach * large


def same_crop(a: Frame, b: Frame) -> bool:
    """Whether two frames are so close that a network would see no more in one than in the other."""
    turn = abs((a.roll - b.roll + math.pi) % math.tau - math.pi)
    apart = math.hypot(a.x - b.x, a.y - b.y) / b.size
    return apart < 0.09 and abs(math.log(a.size / b.size)) < 0.14 and turn < 0.22
