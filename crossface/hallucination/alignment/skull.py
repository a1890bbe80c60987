"""A rough head behind the mesh: an ellipsoid with ears, on a cylinder."""

import numpy as np
from numpy.typing import ArrayLike

from crossface.faces.frame import HEAD_SPAN
from crossface.faces.topology import POINTS, SHAPE
from crossface.geometry.affine import lattice
from crossface.geometry.similarity import similarity
from crossface.hallucination.alignment.filling import ramp, resized

_EARS = [234, 454]
# In face heights, from between those points.
_SKULL_CENTRE, _SKULL_AXES = (0, -0.2, 0.08), (0.48, 0.66, 0.66)
_PIVOT, _NECK_RADIUS = (0, 0, 0.13), 0.33
_EAR_DEPTH, _EAR_LOBE = 0.19, 0.25  # how far an ear runs back, and down
_EAR_ANGLE = np.radians(30)  # at which it stands off


def yaw_of(mesh: np.ndarray) -> float:
    """Towards the image's right, in radians."""
    across = mesh[_EARS[1]] - mesh[_EARS[0]]
    return float(np.arctan2(across[2], np.hypot(*across[:2])))


def pivot_of(mesh: np.ndarray) -> np.ndarray:
    """The top of the neck, about which the head turns."""
    return _placed(_PIVOT, mesh)


def _placed(points: ArrayLike, mesh: np.ndarray) -> np.ndarray:
    """Points of the head, given in face heights from between the ears, as the picture has them."""
    size, rotation, _ = similarity(SHAPE[:POINTS], mesh)
    return mesh[_EARS].mean(0) + size * np.asarray(points) @ rotation.T


def depth_of_head(places: np.ndarray, mesh: np.ndarray, size: float) -> np.ndarray:
    """Of the skull, or of the neck, which is a cylinder."""
    radius, skull = _on_skull(places, mesh)
    pivot, aside = pivot_of(mesh), size * abs(np.sin(yaw_of(mesh)))
    across = abs(places[:, 0] - pivot[0]) / (_NECK_RADIUS * size)
    neck = pivot[2] - _NECK_RADIUS * size * np.sqrt((1 - across**2).clip(0))
    # Seen from the side, what lies past an outline is behind the head, not beside it.
    skull += aside * (radius - 1).clip(0)
    neck += aside * _NECK_RADIUS * (across - 1).clip(0)
    below = ramp((places[:, 1] - pivot[1]) / size, 0.1, 0.3)
    return _with_ear(skull + below * (neck - skull), places, mesh)


def _with_ear(depth: np.ndarray, places: np.ndarray, mesh: np.ndarray) -> np.ndarray:
    """The nearer ear and the hair above it stand off the skull, or a turn would hide them."""
    size, rotation, _ = similarity(SHAPE[:POINTS], mesh)
    yaw = yaw_of(mesh)
    root = mesh[_EARS[yaw < 0]]
    normal = rotation @ (-np.sign(yaw) * np.cos(_EAR_ANGLE), 0, -np.sin(_EAR_ANGLE))
    offsets = places - root[:2]
    behind = -offsets @ normal[:2] / min(normal[2], -0.1)
    _, down, back = (np.column_stack([offsets, behind]) @ rotation / size).T
    reach = _EAR_DEPTH * np.sqrt((1 - (down.clip(0) / _EAR_LOBE) ** 2).clip(0))
    share = ramp(back, -0.05, 0) * ramp(back - reach, 0.04, -0.02) * ramp(abs(yaw), 0.15, 0.4)
    share *= ramp(down, _EAR_LOBE + 0.05, _EAR_LOBE) * ramp(down, -0.75, -0.3)
    return depth + share * np.minimum(root[2] + behind - depth, 0)


def _on_skull(places: np.ndarray, mesh: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far out each x, y lies, with 1 on the skull's outline, and the depth at which it is met.

    The skull is the ellipsoid p' Q p = 1. Past its outline, the depth is that outline's plane's.
    """
    size, rotation, _ = similarity(SHAPE[:POINTS], mesh)
    centre = _placed(_SKULL_CENTRE, mesh)
    form = rotation / (size * np.array(_SKULL_AXES)) ** 2 @ rotation.T
    offsets = places - centre[:2]
    middle = -offsets @ form[:2, 2] / form[2, 2]
    squared = (offsets @ form[:2, :2] * offsets).sum(1) - form[2, 2] * middle**2
    return np.sqrt(squared), centre[2] + middle - np.sqrt((1 - squared).clip(0) / form[2, 2])


def skull_and_neck(mesh: np.ndarray, target: np.ndarray, side: int) -> np.ndarray:
    """The neck, and the back of the head as far as turning aside brings it into view."""
    places, size = lattice(side // 4, side // 4) * 4 + 1.5, side / HEAD_SPAN
    across, down = ((places - pivot_of(target)[:2]) / size).T
    neck = ramp(abs(across), _NECK_RADIUS, 0.9 * _NECK_RADIUS) * (down > 0) * ramp(down, 0.9, 0.7)
    skull = ramp(_on_skull(places, target)[0], 0.93, 0.87) * (
        abs(yaw_of(target)) > abs(yaw_of(mesh))
    )
    return resized(np.maximum(neck, skull).reshape(side // 4, -1, 1), side)
