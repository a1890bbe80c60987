"""What the meshes tell the networks. All meshes here are in pixels of a head crop."""

import numpy as np

from crossface.faces.frame import HEAD_SIDE
from crossface.faces.surface import normals, render, uv_map
from crossface.faces.topology import MIRROR, POINTS, UV

GUIDE_SIDE = HEAD_SIDE // 2


def _halved(mesh: np.ndarray) -> np.ndarray:
    return (mesh[:POINTS] - (0.5, 0.5, 0)) / 2


def shape_guide(mesh: np.ndarray) -> np.ndarray:
    """PACH's UV map, channels first."""
    return np.ascontiguousarray(uv_map(_halved(mesh), GUIDE_SIDE).transpose(2, 0, 1))


def pose_guide(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Nine maps over the target's face.

    They are its UV map, and then, for the source and for its mirror image, the way to the same
    point there (in half crops) and how squarely the camera saw that point.
    """
    source, target = source[:POINTS], target[:POINTS]
    facing = normals(source)[:, 2]
    mirrored = source[MIRROR, :2] * (-1, 1) + (HEAD_SIDE - 1, 0)
    ways = [(points - target[:, :2]) / (HEAD_SIDE / 2) for points in (source[:, :2], mirrored)]
    values = np.column_stack([UV, np.ones(POINTS), ways[0], facing, ways[1], facing[MIRROR]])
    return np.ascontiguousarray(render(_halved(target), values, GUIDE_SIDE).transpose(2, 0, 1))
