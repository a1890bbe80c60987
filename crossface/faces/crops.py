"""Canonical face crops."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from crossface.errors import UsageError
from crossface.faces.frame import Frame
from crossface.faces.topology import five_points
from crossface.geometry.resampling import cut
from crossface.geometry.similarity import similarity

if TYPE_CHECKING:
    from crossface.faces.face import Face

# kind: (side, row of the eyes, rows from the eyes to the mouth). PACH takes these from LightCNN.
_UPRIGHT = {"paper": (128, 40, 48), "144": (144, 48, 48), "256": (256, 80.5, 96)}
_ARCFACE = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655],
     [70.7299, 92.2041]]
)  # fmt: skip
CROPS = (*_UPRIGHT, "arcface")


def crop_matrix(mesh: np.ndarray, kind: str) -> tuple[np.ndarray, int]:
    """The 2 x 3 map from the image to a canonical crop, and the crop's side."""
    points = five_points(mesh)[:, :2]
    if kind == "arcface":
        scale, rotation, shift = similarity(points, _ARCFACE)
        return np.column_stack([scale * rotation, shift]), 112
    if kind not in _UPRIGHT:
        raise UsageError(f"unknown crop {kind!r}; use one of {', '.join(CROPS)}")
    side, eye_row, drop = _UPRIGHT[kind]
    # The head's own roll, because the line between the eyes vanishes in profile.
    linear = Frame.of(mesh).matrix(1, 1)[:, :2]
    eyes, mouth = points[:2].mean(0), points[3:].mean(0)
    linear *= drop / np.linalg.norm(linear @ (mouth - eyes))
    return np.column_stack([linear, ((side - 1) / 2, eye_row) - linear @ eyes]), side


def crop_face(pixels: np.ndarray, face: Face, kind: str = "paper") -> np.ndarray:
    """Cut out a face in a canonical alignment.

    Args:
        pixels: The image that the face was found in, or any array on its grid.
        face: From `find_faces`.
        kind: "144" is PACH's alignment, "paper" its central 128 pixels, and "256" that at twice
            the size. "arcface" is the 112-pixel five-point template of most recognisers.

    Returns:
        A square with the type and channels of `pixels`, black beyond their edge.

    Example:
        >>> crop_face(pixels, crossface.find_faces(pixels)[0], "arcface").shape
        (112, 112, 3)
    """
    return cut(pixels, *crop_matrix(face.mesh, kind), cv2.BORDER_CONSTANT)
