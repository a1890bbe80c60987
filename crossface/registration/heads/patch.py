"""The map around one head, as every stage of the default method estimates it.

Positions are measured from the head's centre in the thermal image, in face heights. There,

    visible = start(position + basis(position) @ coefficients)

Each stage adds its evidence on the coefficients as normal equations, so a later stage overrules an
earlier one only where it knows better. The prior holds the map to a turn, a zoom and a shift until
the evidence demands more.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from crossface.faces import Face
from crossface.faces.topology import POINTS
from crossface.geometry.affine import about, apply, compose, gaussian, invert

_KNOTS = np.linspace(-1, 1, 5)  # of the bumps, which so reach hair, ears and neck
_WIDTH = _KNOTS[1] - _KNOTS[0]
_BUMPS = len(_KNOTS) ** 2
RANK = 5 + _BUMPS  # x, y and 1, then two depths, then the bumps. Coefficients are RANK x 2
_DOME = 0.4  # the depth of a head, from its outline to its nearest point
_SKULL = 0.6  # the radius of a head whose outline is not known

# Prior deviations, in face heights. Stretch and parallax have Cauchy tails: most rigs have next to
# none, and some a great deal.
FREE_POSE = 0.1  # of the turn and the zoom
_SHIFT = 0.3
_STRETCH = 0.002
_PARALLAX = 0.02  # per face height of depth, so the angle between the cameras
_BEND = 0.007
_NONE = 1e-5


class Evidence(NamedTuple):
    """Normal equations on the coefficients: those of x, then those of y."""

    matrix: np.ndarray
    right: np.ndarray


_NO_EVIDENCE = Evidence(np.zeros((2 * RANK, 2 * RANK)), np.zeros(2 * RANK))


def centre_of(face: Face) -> np.ndarray:
    return np.array([face.frame.x, face.frame.y])


@dataclass(frozen=True, eq=False)
class Site:
    """Where a head is in the thermal image, and its depth, to which parallax is proportional.

    A site with no `mesh` cannot bend, and one with no `down` is a scene rather than a head.
    """

    centre: np.ndarray  # thermal pixels
    size: float
    down: np.ndarray = field(default_factory=lambda: np.zeros(2))  # from brow to chin
    skull: np.ndarray = field(default_factory=lambda: np.eye(2, 3) / _SKULL)  # to the unit disc
    mesh: np.ndarray | None = None  # position and depth

    @classmethod
    def of(cls, face: Face) -> Site:
        frame = face.frame
        centre, back = centre_of(face), np.sort(face.mesh[:, 2])[POINTS * 4 // 5]
        outline = (face.silhouette - centre) / frame.size
        unit = np.linalg.inv(np.linalg.cholesky(2 * np.cov(outline.T) + 1e-4 * np.eye(2)))
        return cls(
            centre,
            frame.size,
            np.array([-np.sin(frame.roll), np.cos(frame.roll)]),
            about(unit, outline.mean(axis=0), (0, 0)),
            (face.mesh[::6] - (*centre, back)) / frame.size,
        )

    @classmethod
    def middle(cls, shape: tuple[int, ...]) -> Site:
        """What stands in for a head in an image with none."""
        return cls((np.array(shape[1::-1]) - 1) / 2, min(shape) / 2)

    def seen_through(self, affine: np.ndarray) -> Site:
        """Where a head that only one camera found should be in the other's image."""
        down = affine[:, :2] @ self.down
        size = self.size * float(np.sqrt(abs(np.linalg.det(affine[:, :2]))))
        return Site(apply(affine, self.centre), size, down / (np.linalg.norm(down) or 1))

    @cached_property
    def frame(self) -> np.ndarray:
        """From a position to thermal pixels."""
        return about(self.size * np.eye(2), (0, 0), self.centre)

    def positions(self, points: np.ndarray) -> np.ndarray:
        return (points - self.centre) / self.size

    def basis(self, positions: np.ndarray) -> np.ndarray:
        """A row for each position: affine terms, the depth of the face and of a dome, and bumps."""
        rows = np.zeros((len(positions), RANK))
        rows[:, :2], rows[:, 2] = positions, 1
        if self.mesh is not None:
            near = gaussian(positions.astype(np.float32), self.mesh[:, :2].astype(np.float32), 0.08)
            rows[:, 3] = near @ self.mesh[:, 2] / (near.sum(axis=1) + 0.02)
            height = 1 - (apply(self.skull, positions) ** 2).sum(axis=1)
            rows[:, 4] = _DOME * np.sqrt(np.logaddexp(0, 8 * height) / 8)  # with a rounded foot
            across, down = np.exp(-0.5 * ((positions.T[:, :, None] - _KNOTS) / _WIDTH) ** 2)
            rows[:, 5:] = (across[:, :, None] * down[:, None]).reshape(len(rows), _BUMPS)
        return rows


@dataclass(frozen=True, eq=False)
class Patch:
    site: Site
    start: np.ndarray  # 2 x 3, from a position to visible pixels
    pose: float = FREE_POSE  # how far the start's turn and zoom may be off
    coefficients: np.ndarray = field(default_factory=lambda: np.zeros((RANK, 2)))
    evidence: Evidence = _NO_EVIDENCE

    @property
    def affine(self) -> np.ndarray:
        """The affine part of the map, from thermal to visible pixels."""
        update = np.eye(2, 3) + self.coefficients[:3].T
        return compose(compose(self.start, update), invert(self.site.frame))

    @property
    def parallax(self) -> float:
        """Roughly the angle between the two views of the head, in radians."""
        return float(np.linalg.norm(self.coefficients[3:5]))

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.start[:, :2]) < 0)

    def to_visible(self, points: np.ndarray) -> np.ndarray:
        """Map thermal pixels to visible ones."""
        positions = self.site.positions(points)
        return apply(self.start, positions + self.site.basis(positions) @ self.coefficients)

    def solve(self, more: Evidence, near: np.ndarray, *, bends: bool = True) -> np.ndarray:
        """The likeliest coefficients under more evidence, with the prior as it is `near` some."""
        matrix = self.evidence.matrix + more.matrix + self._prior(near, bends)
        right = (self.evidence.right + more.right)[:, None]
        return cv2.solve(matrix, right, flags=cv2.DECOMP_CHOLESKY)[1].reshape(2, RANK).T

    def _prior(self, near: np.ndarray, bends: bool) -> np.ndarray:
        """The precision matrix. A heavy tail is a precision that falls as its terms grow."""
        (xx, yx), (xy, yy) = near[:2].tolist()
        shown = ((xx - yy) ** 2 + (xy + yx) ** 2) / 4
        if self.pose < FREE_POSE:  # a start already holds the cameras' stretch
            shown = min(shown, self.pose**2 / 4)
        stretch = 3 / (_STRETCH**2 + shown)
        same, cross = (self.pose**-2 + stretch) / 4, (self.pose**-2 - stretch) / 4
        diagonal = np.full(RANK, (_BEND if bends else _NONE) ** -2)
        diagonal[:3] = same, same, _SHIFT**-2
        if bends:
            diagonal[3:5] = 3 / (_PARALLAX**2 + (near[3:5] ** 2).sum() / 2)
        precision = np.diag(np.concatenate([diagonal, diagonal]))
        precision[0, RANK + 1] = precision[RANK + 1, 0] = cross  # zoom, and the ratio of the axes
        precision[1, RANK] = precision[RANK, 1] = -cross  # turn, and shear
        return precision
