"""FairFace and the London set, with the labels that `teacher/label.py` wrote."""

import logging
from pathlib import Path

import cv2
import numpy as np

from crossface.errors import InputError
from crossface.faces.topology import CORNERS, MIRROR_WITH_IRISES, POINTS, SHAPE
from crossface.geometry.similarity import bent, fitted, similarity
from crossface.io.images import read, to_rgb8
from crossface.training.data.subjects import Subject, framed, in_threads
from crossface.training.teacher.profiles import fit_profile

LONDON_CORNERS = [18, 22, 23, 27, 87, 93]  # among the authors' 189 points
_LONDON_SIDE = 675
_LONDON_WEIGHT = 4.0  # only these show whole heads
_PROFILES = {1: (3, -1), 5: (3, 1), 6: (8, -1), 10: (8, 1)}  # view: (its front, the way it faces)

log = logging.getLogger(__name__)


def held_out(people: list[str]) -> list[str]:
    """The 20 London people that training never sees: every fourth, in order of their numbers."""
    return sorted(set(people))[3::4]


class PublicSets:
    """Turns the teacher's raw labels into subjects."""

    def __init__(self, data: Path, labels: Path) -> None:
        self.data = data
        try:
            with np.load(labels) as file:
                names = file["names"].tolist()
                self.meshes = dict(zip(names, file["meshes"], strict=True))
                self.mirrored = dict(zip(names, file["mirrored"], strict=True))
                self.masks = dict(zip(names, file["masks"], strict=True))
        except (OSError, KeyError, ValueError) as error:
            raise InputError(f"{labels} is not a file that label.py wrote: {error}") from error
        self._correction = np.zeros_like(SHAPE)
        if (marks := data / "london/landmarks.npz").exists():
            self._correction = self._teachers_bias(marks)
        else:
            log.info("Without %s, eye and mouth corners stay where the teacher puts them", marks)

    def subjects(self, *, training: bool = True, every: int = 1) -> list[Subject]:
        """The training faces, or the held-out ones."""
        london = [name for name in self.meshes if name.startswith("london/")]
        unseen = held_out([_view(name)[0] for name in london])
        london = [name for name in london if (_view(name)[0] not in unseen) == training]
        if every > 1:  # in order, every fifth photo would be a profile
            np.random.default_rng(0).shuffle(london)
        folder = "fairface/train/" if training else "fairface/val/"
        fairface = [name for name in self.meshes if name.startswith(folder)]
        found = [*in_threads(self.london, london[::every])]
        found += in_threads(self.fairface, fairface[::every])
        return [subject for subject in found if subject]

    def fairface(self, name: str) -> Subject | None:
        colour = to_rgb8(read(self.data / name))
        mesh = self._mesh(name, len(colour))
        if mesh is None:
            return None
        person = cv2.resize(self.masks[name], colour.shape[:2])
        # The teacher's mask has holes in tight crops; the face is surely part of the person.
        hull = cv2.convexHull(np.round(mesh[:POINTS, :2]).astype(np.int32))
        face = cv2.erode(cv2.fillConvexPoly(np.zeros_like(person), hull, [255]), np.ones((7, 7)))
        person = cv2.GaussianBlur(np.maximum(person, face), (0, 0), 1.5).astype(np.float32)
        person = np.clip(3 * person - 255, 0, 255).astype(np.uint8)
        return framed(colour, person, mesh)

    def london(self, name: str) -> Subject | None:
        colour = to_rgb8(read(self.data / name))
        person = _off_white(colour, cv2.resize(self.masks[name], colour.shape[:2]))
        identity, view = _view(name)
        if view in _PROFILES:
            mesh = self._profile(identity, view, person)
        else:
            mesh = self._mesh(name, len(colour))
        if mesh is None:
            return None
        return framed(colour, person, mesh, identity=identity, weight=_LONDON_WEIGHT)

    def _mesh(self, name: str, width: int) -> np.ndarray | None:
        """The mean of the teacher's two answers, unless they disagree."""
        mesh = self.meshes[name]
        other = self.mirrored[name][MIRROR_WITH_IRISES] * (-1, 1, 1) + (width - 1, 0, 0)
        apart = np.linalg.norm((mesh - other)[:, :2], axis=1).mean() / np.ptp(mesh[:, 1])
        if not apart < 0.035:
            return None
        mesh = (mesh + other) / 2
        size, rotation, _ = similarity(SHAPE, mesh)
        return mesh + size * self._correction @ rotation.T

    def _teachers_bias(self, path: Path) -> np.ndarray:
        """How far the London authors put the corners of eyes and mouth from the teacher's."""
        try:
            with np.load(path) as file:
                marks = {name[:3]: file[name][LONDON_CORNERS] for name in file.files}
        except (OSError, ValueError, IndexError) as error:
            raise InputError(f"cannot read {path}: {error}; see docs/training.md") from error
        moves = []
        for person in sorted(marks.keys() - set(held_out([*marks]))):
            if (mesh := self._mesh(f"london/images/{person}_03.jpg", _LONDON_SIDE)) is not None:
                size, rotation, _ = similarity(SHAPE[:, :2], mesh[:, :2])
                moves.append((marks[person] - mesh[CORNERS, :2]) @ rotation / size)
        anchors = SHAPE[CORNERS]
        field = bent(SHAPE, anchors, np.pad(np.mean(moves, 0), ((0, 0), (0, 1))), 0.012) - SHAPE
        return (field + field[MIRROR_WITH_IRISES] * (-1, 1, 1)) / 2

    def _profile(self, identity: str, view: int, person: np.ndarray) -> np.ndarray | None:
        front, facing = _PROFILES[view]
        names = (f"london/images/{identity}_{front + step:02}.jpg" for step in (0, -1, 1))
        meshes = [mesh for name in names if (mesh := self._mesh(name, len(person))) is not None]
        if not meshes:
            return None
        # The three-quarter views know the depth of the nose and lips better than the front does.
        own = np.mean([fitted(mesh, meshes[0]) for mesh in meshes], 0)
        mesh, misfit = fit_profile(own, person > 127, facing)
        return mesh if misfit < 0.015 else None


def _view(name: str) -> tuple[str, int]:
    identity, view = Path(name).stem.split("_")
    return identity, int(view)


def _off_white(colour: np.ndarray, rough: np.ndarray) -> np.ndarray:
    """Sharpen a rough person mask where the person differs from the plain backdrop."""
    small = cv2.resize(colour, (64, 64), interpolation=cv2.INTER_AREA).astype(np.float32)
    empty = (cv2.dilate(cv2.resize(rough, (64, 64)), np.ones((5, 5))) < 20).astype(np.float32)
    weight = cv2.GaussianBlur(empty, (0, 0), 9)[..., None] + 1e-9
    backdrop = cv2.GaussianBlur(small * empty[..., None], (0, 0), 9) / weight
    differs = np.abs(colour - cv2.resize(backdrop, colour.shape[:2])).max(2)
    near = cv2.dilate(rough, np.ones((15, 15))) > 127
    sure = cv2.erode(rough, np.ones((13, 13)))
    # Shirts are as white as the backdrop, so low in the picture only the teacher can tell.
    low = np.linspace(-7, 3, len(colour)).clip(0, 1)[:, None]
    matte = np.clip((differs - 18) / 30, 0, 1) * near * 255
    person = np.maximum(matte, np.maximum(sure, low * rough)).astype(np.uint8)
    return cv2.erode(person, np.ones((3, 3)))  # or a white fringe would mark every edge
