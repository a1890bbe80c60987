"""Where a head is in an image, and the upright square crop around it."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from crossface.faces.rigid import similarity
from crossface.faces.topology import POINTS, SHAPE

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

    def matrix(self, side: int, span: float) -> np.ndarray:
        """The 2 x 3 map from the image to a crop of `side` pixels and `span` face heights."""
        scale = side / (span * self.size)
        cos, sin = scale * np.cos(self.roll), scale * np.sin(self.roll)
        linear = np.array([[cos, sin], [-sin, cos]])
        return np.column_stack([linear, (side - 1) / 2 - linear @ (self.x, self.y)])


def scale_of(matrix: np.ndarray) -> float:
    return float(np.hypot(matrix[0, 0], matrix[0, 1]))


def moved(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """2-D or 3-D points under a 2 x 3 similarity. Depth is scaled with the rest."""
    flat = points[:, :2] @ matrix[:, :2].T + matrix[:, 2]
    return np.column_stack([flat, points[:, 2:] * scale_of(matrix)])


def footprint(matrix: np.ndarray, side: int, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns of an image that a crop draws on, with a margin for filtering."""
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * (side + 5.0) - 3
    corners = moved(corners, cv2.invertAffineTransform(matrix))
    limit = np.array(shape[1::-1])
    low = np.clip(np.floor(corners.min(0)) - 2, 0, limit - 1).astype(int)
    high = np.clip(np.ceil(corners.max(0)) + 3, low + 1, limit).astype(int)
    return slice(low[1], high[1]), slice(low[0], high[0])


def cut(
    pixels: np.ndarray, matrix: np.ndarray, side: int, border: int = cv2.BORDER_CONSTANT
) -> np.ndarray:
    """The crop that `matrix` maps to, averaged down first so that it does not alias."""
    rows, columns = footprint(matrix, side, pixels.shape)
    part = pixels[rows, columns]
    back = cv2.invertAffineTransform(matrix)
    back[:, 2] -= (columns.start, rows.start)
    scale = scale_of(matrix)
    if scale < 0.7:
        before = np.array(part.shape[1::-1])
        after = np.maximum(np.round(before * scale * 1.3), 1).astype(int)
        part = cv2.resize(part, after.tolist(), interpolation=cv2.INTER_AREA)
        back[:, 2] += 0.5
        back *= (after / before)[:, None]
        back[:, 2] -= 0.5
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_CUBIC if scale > 1 else cv2.INTER_LINEAR)
    return cv2.warpAffine(part, back, (side, side), flags=flags, borderMode=border)
