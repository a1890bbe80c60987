"""The cheek patch that tells the generator which complexion to paint."""

import numpy as np

from crossface.faces.face import Face
from crossface.faces.frame import Frame, cut, head_rotation
from crossface.faces.topology import CHEEKS
from crossface.images import to_rgb8

PATCH = 15
_SPAN = 0.13  # face heights: 15 pixels of the paper's 128-pixel crop


def cheek_patches(pixels: np.ndarray, mesh: np.ndarray) -> list[np.ndarray]:
    """A 15 x 15 patch of each cheek that faces the camera, the nearer one first."""
    frame = Frame.of(mesh)
    nearest = sorted(CHEEKS, key=lambda point: mesh[point, 2])
    turned = abs(head_rotation(mesh)[2, 0]) > 0.3
    cheeks = (Frame(mesh[i, 0], mesh[i, 1], frame.size, frame.roll) for i in nearest[: 2 - turned])
    return [cut(pixels, cheek.matrix(PATCH, _SPAN), PATCH) for cheek in cheeks]


def cheek_patch(pixels: np.ndarray, face: Face) -> np.ndarray:
    """The better lit of the visible cheeks, as 15 x 15 RGB."""
    return max(cheek_patches(to_rgb8(pixels), face.mesh), key=np.sum)
