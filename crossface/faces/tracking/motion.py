"""How a face has moved since a key frame, by optical flow, which costs far less than a network.

Maps are 3 x 3 here, so that they compose by `@`: this runs on every frame.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from crossface.faces.face import Face
from crossface.faces.topology import OVAL, POINTS, SHAPE
from crossface.faces.tracking.flow import Flow
from crossface.faces.tracking.rigid import rigid_fit
from crossface.geometry.affine import apply
from crossface.geometry.resampling import footprint

_SIDE, _SPAN = 112, 1.4  # of the crop that flow is measured on: pixels, and face heights
_BACKWARDS = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
_INNER = np.s_[_SIDE // 4 : 3 * _SIDE // 4, _SIDE // 4 : 3 * _SIDE // 4]
_FROM_INNER = np.array([[1, 0, _SIDE // 4], [0, 1, _SIDE // 4], [0, 0, 1]])
_IS_FIRST = np.indices((_SIDE // 2,) * 2).reshape(2, -1) < _SIDE // 4
# Each inner pixel's share in the whole, and in the upper, left, lower and right half.
_PARTS = np.vstack([np.ones(_IS_FIRST.shape[1]), 2 * _IS_FIRST, 2 * ~_IS_FIRST]).astype(np.float32)
_PARTS /= _PARTS.shape[1]


def _spread(count: int) -> np.ndarray:
    """Mesh points far from each other and from the outline, where the background does not move."""
    flat = SHAPE[:POINTS, :2]
    inside = np.linalg.norm(flat[:, None] - flat[OVAL], axis=2).min(1) > 0.08
    apart, chosen = np.where(inside, np.inf, 0), [1]
    while len(chosen) < count:
        apart = np.minimum(apart, np.linalg.norm(flat - flat[chosen[-1]], axis=1))
        chosen.append(int(apart.argmax()))
    return np.array(chosen)


_ANCHORS = _spread(40)


class Motion(NamedTuple):
    points: np.ndarray  # the mesh and irises, in this frame
    similarity: np.ndarray  # the head's own map from the key frame to this one
    strays: float  # the share of the face that did not move with the rest
    likeness: float  # the correlation of the face here with the key frame's
    best_likeness: float  # the same for its best half, which a hand or a word leaves alone


class KeyFrame:
    """A face's picture when the networks last saw it. Motion from there cannot pile up errors."""

    def __init__(self, pixels: np.ndarray, face: Face) -> None:
        self.face = face
        self._to_crop = np.vstack([face.frame.matrix(_SIDE, _SPAN), (0, 0, 1)])
        self._to_image = np.linalg.inv(self._to_crop)
        crop, points = _crop(pixels, self._to_image), np.vstack([face.mesh, face.irises])
        anchors = apply(self._to_crop[:2], points[_ANCHORS, :2])
        self._flow, self._weights = Flow(_detail(crop), anchors), _texture(crop, anchors)
        self._likeness = _Likeness(crop[_INNER])
        # Seen from afar, a rigid turn moves each point linearly in its x, y and depth.
        middle = points[_ANCHORS].mean(0)
        self._basis = np.column_stack([np.ones(len(points)), (points - middle) / face.size])
        self._anchors = self._basis[_ANCHORS]
        still = np.vstack([middle, face.size * np.eye(3)])  # the coefficients that give `points`
        self._still = np.column_stack([still[:, :2], (1, 0, 0, 0)]) @ self._to_crop.T
        self._depth = still[:, 2]
        self._to_affine = np.linalg.pinv(self._anchors @ self._still) @ self._anchors

    def motion(self, pixels: np.ndarray, guess: np.ndarray) -> Motion:
        """Where the face is now, given a rough map from the key frame."""
        to_image = guess @ self._to_image
        crop, placed = _crop(pixels, to_image), self._still.copy()
        change, strays = rigid_fit(self._anchors, *self._flow.into(_detail(crop)), self._weights)
        placed[:, :2] += change
        affine = (self._to_affine @ placed[:, :2]).T
        back = cv2.warpAffine(crop, affine @ _FROM_INNER, (_SIDE // 2,) * 2, flags=_BACKWARDS)
        similarity = to_image @ _nearest_similarity(affine) @ self._to_crop
        placed = placed @ to_image.T
        placed[:, 2] = self._depth * math.hypot(similarity[0, 0], similarity[0, 1])
        return Motion(self._basis @ placed, similarity, strays, *self._likeness(back))


class _Likeness:
    """The correlation with one picture of a face: as a whole, and in the best of four halves."""

    def __init__(self, face: np.ndarray) -> None:
        centred = face.ravel() - (_PARTS @ face.ravel())[:, None]
        deviation = np.sqrt((_PARTS * centred**2).sum(1, keepdims=True) + 1e-9)
        self._filters = _PARTS * centred / deviation

    def __call__(self, face: np.ndarray) -> tuple[float, float]:
        levels = np.subtract(face.ravel(), 128, dtype=np.float32)
        variance = _PARTS @ (levels * levels) - (_PARTS @ levels) ** 2
        whole, *halves = (self._filters @ levels / np.sqrt(np.maximum(variance, 1e-3))).tolist()
        return whole, max(halves)


def _texture(crop: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """How well each anchor can be followed, from 0 to 1."""
    corners = cv2.blur(cv2.cornerMinEigenVal(crop, 3), (11, 11))
    columns, rows = anchors.round().astype(int).clip(0, _SIDE - 1).T
    texture = np.maximum(corners[rows, columns], 1e-9)
    return texture / (texture + np.median(texture))


def _crop(pixels: np.ndarray, to_image: np.ndarray) -> np.ndarray:
    """8 bits at a standard contrast, so that neither exposure nor a hot cup counts as motion."""
    rows, columns = footprint(cv2.invertAffineTransform(to_image[:2]), _SIDE, pixels.shape)
    part, step = pixels[rows, columns], math.hypot(*to_image[0, :2])
    part = cv2.cvtColor(part, cv2.COLOR_RGB2GRAY) if part.ndim == 3 else part
    # A box on the image's own grid, since a resized one would shift from frame to frame.
    part = cv2.boxFilter(part, cv2.CV_32F, (2 * round(step) + 1,) * 2)
    to_part = to_image[:2] - ((0, 0, columns.start), (0, 0, rows.start))
    grey = cv2.warpAffine(part, to_part, (_SIDE, _SIDE), None, _BACKWARDS, cv2.BORDER_REPLICATE)
    mean, deviation = (value.item() for value in cv2.meanStdDev(grey[_INNER]))
    gain = 36 / max(deviation, 1e-9)
    return cv2.addWeighted(grey, gain, grey, 0, 128 - gain * mean, dtype=cv2.CV_8U)


def _detail(crop: np.ndarray) -> np.ndarray:
    """Without the broad shading, or a nose that cools would pass for one that moves."""
    return cv2.addWeighted(crop, 3, cv2.blur(crop, (7, 7)), -3, 128)


def _nearest_similarity(affine: np.ndarray) -> np.ndarray:
    """Without its shear, and the same at the crop's centre."""
    (a, b, x), (c, d, y) = affine.tolist()
    cos, sin, middle = (a + d) / 2, (c - b) / 2, (_SIDE - 1) / 2
    x, y = x + middle * (a + b - cos + sin), y + middle * (c + d - sin - cos)
    return np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]])
