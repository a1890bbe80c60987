"""The outline of the head, from the network's person mask and the mesh."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from crossface.geometry.similarity import moved
from crossface.runtime.logistic import logistic

_SIDE = 256
_POINTS = 128
_JAW_ANGLES = [58, 288]


@dataclass(frozen=True)
class PersonMask:
    """Logits of "this is the person" on a small grid around one head."""

    draw: Callable[[], np.ndarray]  # which may run a network, the first time
    matrix: np.ndarray  # from the image to the grid
    image_shape: tuple[int, ...]

    @property
    def logits(self) -> np.ndarray:
        return self.draw()

    def is_cut_off(self) -> bool:
        """Whether the head runs off the top or the sides of the grid while still in the image."""
        edge = self.logits > 0
        edge[1:, 1:-1] = edge[len(edge) // 2 :] = False
        places = moved(np.argwhere(edge)[:, ::-1], cv2.invertAffineTransform(self.matrix))
        inside = ((places > 0) & (places < self.image_shape[1::-1])).all(1)
        return bool(inside.sum() > len(edge) // 6)

    def seen(self, matrix: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """The mask, from 0 to 1, in the picture that `matrix` maps the image to."""
        back = self.matrix @ np.vstack([cv2.invertAffineTransform(matrix), (0, 0, 1)])
        flags, border = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR, cv2.BORDER_REPLICATE
        mask = logistic(self.logits)
        return cv2.warpAffine(mask, back, shape[1::-1], flags=flags, borderMode=border)


def head_outline(person: PersonMask, mesh: np.ndarray) -> np.ndarray:
    """The person down to the angle of the jaw, joined with the face and cut at the image's edge."""
    zoom = _SIDE / len(person.logits)
    matrix = person.matrix * zoom
    matrix[:, 2] += (zoom - 1) / 2
    points = moved(mesh[:, :2], matrix)
    mask = (cv2.resize(person.logits, (_SIDE, _SIDE)) > 0).astype(np.uint8)
    neck = int(np.clip(points[_JAW_ANGLES, 1].mean(), 0, _SIDE))
    face = cv2.fillConvexPoly(np.zeros_like(mask), cv2.convexHull(_whole(points)), [1])
    mask[neck:] &= face[neck:]
    mask |= cv2.erode(face, np.ones((15, 15), np.uint8))
    height, width = person.image_shape[:2]
    corners = np.array([[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]])
    inside = cv2.fillConvexPoly(np.zeros_like(mask), _whole(moved(corners, matrix)), [1])
    contours = cv2.findContours(mask & inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    outline = max(contours, key=cv2.contourArea, default=cv2.convexHull(_whole(points)))[::-1, 0]
    closed = np.vstack([outline, outline[:1]])
    along = np.r_[0, np.linalg.norm(np.diff(closed, axis=0), axis=1).cumsum()]
    steps = np.linspace(0, along[-1], _POINTS, endpoint=False)
    even = np.column_stack([np.interp(steps, along, axis) for axis in closed.T])
    return moved(even, cv2.invertAffineTransform(matrix))


def _whole(points: np.ndarray) -> np.ndarray:
    return np.round(points).astype(np.int32)
