"""The regions of a face, each an outline through mesh points."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import cv2
import numpy as np

from crossface.errors import UsageError
from crossface.faces.topology import MIRROR, OVAL, POINTS, SHAPE, TRIANGLES, UV

MOST_REGIONS = 500
_LEAST_AREA = 1e-5  # of the flattened face


def _sides(name: str, right: list[int]) -> dict[str, list[int]]:
    """The person's own sides. Their right is on the left of the image."""
    return {f"{name}_left": MIRROR[right].tolist(), f"{name}_right": right}


# fmt: off
REGIONS: dict[str, list[int]] = {
    "face": OVAL,
    "forehead": [109, 10, 338, 337, 9, 108],
    **_sides("inner_canthus", [173, 190, 189, 245, 128, 232, 112]),
    **_sides("periorbital", [226, 113, 225, 224, 223, 222, 221, 189, 244, 233, 232, 231, 230, 229,
                             228, 31]),
    **_sides("cheek", [50, 101, 36, 206, 207, 187]),
    "nose_tip": [51, 5, 281, 440, 1, 220],
    "nostrils": [64, 218, 237, 1, 457, 438, 294, 327, 393, 164, 167, 98],
    "upper_lip": [165, 167, 164, 393, 391, 269, 267, 0, 37, 39],
    "chin": [83, 18, 313, 421, 428, 199, 208, 201],
}
# fmt: on


@dataclass(frozen=True, eq=False)
class Regions:
    """Named outlines, laid end to end: region i is `points[starts[i]:starts[i + 1]]`."""

    names: tuple[str, ...]
    points: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, own: Mapping[str, Sequence[int]] | None = None) -> Regions:
        """The standard regions, and a user's `own`, which replace any of the same name."""
        if not isinstance(own, Mapping | None) or len(own or ()) > MOST_REGIONS:
            raise UsageError(f"regions are up to {MOST_REGIONS} names, each with its mesh points")
        outlines = REGIONS | {name: _outline(name, points) for name, points in (own or {}).items()}
        starts = np.cumsum([0, *map(len, outlines.values())])
        return cls(tuple(outlines), np.concatenate(list(outlines.values())), starts)

    def on(self, mesh: np.ndarray) -> Regions:
        """These regions for one pose. The face's oval would leave out a profile, so it grows."""
        if self.points[: self.starts[1]].tolist() != OVAL:
            return self
        hull = cv2.convexHull(mesh[:, :2].astype(np.float32), returnPoints=False).ravel()
        starts = np.append(0, self.starts[1:] + len(hull) - len(OVAL))
        return Regions(self.names, np.append(hull, self.points[len(OVAL) :]), starts)

    def outlines(self, mesh: np.ndarray) -> list[np.ndarray]:
        """Each region's corners on a face, as x and y."""
        return np.split(mesh[self.points, :2], self.starts[1:-1])

    def facing(self, mesh: np.ndarray) -> np.ndarray:
        """The cosine between each region's normal and the camera; below 0 if seen from behind."""
        return self._cosines(mesh) * np.sign(self._frontal)

    @cached_property
    def is_face(self) -> np.ndarray:
        return np.array(self.names) == "face"

    @cached_property
    def frontal(self) -> np.ndarray:
        """`facing`, for the mean face seen from the front."""
        return np.abs(self._frontal)

    @cached_property
    def _frontal(self) -> np.ndarray:
        return self._cosines(SHAPE)

    @cached_property
    def _following(self) -> np.ndarray:
        return np.concatenate(
            [np.roll(part, -1) for part in np.split(self.points, self.starts[1:-1])]
        )

    def _cosines(self, mesh: np.ndarray) -> np.ndarray:
        """An outline's normal is the sum of the cross products of its successive corners."""
        normals = np.add.reduceat(
            np.cross(mesh[self.points], mesh[self._following]), self.starts[:-1]
        )
        return normals[:, 2] / (np.linalg.norm(normals, axis=1) + 1e-12)


def _outline(name: str, given: Sequence[int]) -> list[int]:
    """Points in order are an outline. Others get their hull, and one or two their surroundings."""
    if not re.fullmatch(r"\w[\w .-]{0,59}", str(name)):
        raise UsageError(f"a region's name is up to 60 letters, digits or _, not {name!r}")
    if not len(given) or not all(isinstance(n, Integral) and 0 <= int(n) < POINTS for n in given):
        raise UsageError(f"region {name} needs mesh points from 0 to {POINTS - 1}")
    points = np.array(list(dict.fromkeys(given)))
    if is_spot := len(points) < 3:
        points = np.unique(TRIANGLES[np.isin(TRIANGLES, points).any(1)])
    if is_spot or _crosses_itself(UV[points]):
        points = points[cv2.convexHull(UV[points], returnPoints=False).ravel()]
    if cv2.contourArea(UV[points]) < _LEAST_AREA:
        raise UsageError(f"the points of region {name} lie on one line; add one to the side")
    return points.tolist()


def _crosses_itself(corners: np.ndarray) -> bool:
    """Whether two edges cross, each having the other's ends on opposite sides."""
    start = corners.astype(np.float64) @ (1, 1j)
    end = np.roll(start, -1)
    along = (end - start).conj()[:, None]
    sides = (along * (start - start[:, None])).imag * (along * (end - start[:, None])).imag
    return bool(((sides < -1e-15) & (sides.T < -1e-15)).any())
