"""Who is who: keep each person's number through crossings and absences, and find newcomers."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from crossface.faces.face import Face
from crossface.faces.finding import find_faces, refit, search
from crossface.faces.frame import same_head
from crossface.faces.hints import Landmarks
from crossface.faces.tracking.appearance import Memory, appearance
from crossface.faces.tracking.track import Track
from crossface.io.images import Image, Source, load
from crossface.io.recordings import USUAL_RATE
from crossface.runtime.models import Models, ModelSource

_SEARCH_INTERVAL = 0.45  # seconds, within which newcomers are found
_LONGEST_ABSENCE = 3.0  # seconds for which a number is kept
_STILL_A_FACE = 0.3  # the mesh network's score
_SURE_FACE = 0.9  # for a face that neither the flow nor the detector vouches for
_ON_COURSE = 0.15  # face heights between where the flow and the networks put a face
_LONGEST_DOUBT = 3.0  # seconds for which the flow alone may carry an unchanged face
_COURSE_WEIGHT = 0.25  # beside the likeness, in choosing among absent people
_SPEED = 4.0  # face heights a second by which an unseen person may leave their course


@dataclass
class _Person:
    track: Track
    memory: Memory


class Tracker:
    """Follows the faces of a recording or a live camera, in any spectrum.

    Args:
        box: Left, top, right and bottom of one face in the first frame, in place of the search.
        landmarks: 5, 68 or 468 points of that face, likewise.
        weights: A file or folder from `crossface train geometry`, or `Models`.
        device: Where the face model runs.

    Example:
        >>> tracker = crossface.Tracker()
        >>> for frame in crossface.frames("drive.mp4"):
        ...     for person, face in tracker.update(frame).items():
        ...         print(frame.time, person, face.box)
    """

    def __init__(
        self,
        *,
        box: ArrayLike | None = None,
        landmarks: Landmarks | None = None,
        weights: ModelSource = None,
        device: str = "auto",
    ) -> None:
        self._models, self._box, self._landmarks = Models.of(weights, device), box, landmarks
        self._people: dict[int, _Person] = {}
        self._shown: list[int] = []
        self._count = 0  # of the numbers given out
        self._time: float | None = None
        self._searched = -np.inf

    def update(self, frame: Source) -> dict[int, Face]:
        """The faces of the next frame by their person's number, from 1. A gap gives none.

        Frames that hold no time are taken to come at 25 a second.
        """
        image, before = load(frame), self._time
        step = 1 / USUAL_RATE
        if image.time is not None and before is not None and image.time > before:
            step = image.time - before
        self._time = now = (image.time or 0.0) if before is None else before + step
        if image.valid is not None and not image.valid.any():
            self._shown = []
            return {}
        shown = self._shown
        faces, strangers = {}, []
        for number in shown:
            face, is_theirs = self._followed(self._people[number], image, now)
            if face and is_theirs:
                faces[number] = face
            elif face and face.score >= _SURE_FACE:
                strangers.append(face)
        is_cut = any(self._people[n].track.has_jumped for n in shown if n not in faces)
        self._drop_hidden(faces, image)
        is_due = now + step - self._searched > _SEARCH_INTERVAL
        is_awaited = any(
            now - p.track.time < _SEARCH_INTERVAL for n, p in self._people.items() if n not in faces
        )
        strangers = _apart(strangers, [*faces.values()])
        if is_due or is_awaited or not faces:
            strangers += self._search(image, [*faces.values(), *strangers], before is None)
            self._searched = now
        faces |= self._numbered(strangers, faces, image, now, is_cut)
        self._people = {
            n: p for n, p in self._people.items() if now - p.track.time <= _LONGEST_ABSENCE
        }
        self._shown = sorted(faces)
        return {number: faces[number] for number in self._shown}

    def _followed(self, person: _Person, image: Image, now: float) -> tuple[Face | None, bool]:
        """The face where a person was, and whether it is surely still theirs."""
        track = person.track
        is_followed = track.follow(image.pixels, now)
        if is_followed and track.is_unchanged and not track.is_due:
            return track.face, True
        seen = refit(image, self._models, track.face.frame)
        if seen.score < _STILL_A_FACE:
            is_carried = is_followed and track.is_unchanged and track.key_age < _LONGEST_DOUBT
            return (track.face, True) if is_carried else (None, False)
        gap = np.linalg.norm(seen.mesh[:, :2].mean(0) - track.centre) / seen.size
        look = appearance(image.heat, seen)
        is_theirs = not track.has_jumped or person.memory.is_surely(look)
        if not (is_followed and gap < _ON_COURSE and is_theirs):
            return seen, False
        if track.is_unchanged:  # or a hand would become part of the person
            person.memory.add(look)
        track.correct(image.pixels, seen)
        return track.face, True

    def _drop_hidden(self, faces: dict[int, Face], image: Image) -> None:
        """Where two tracks meet on one face, it belongs to the person whom it resembles."""
        for one in list(faces):
            for other in list(faces):
                if one < other and one in faces and _one_face(faces[one], faces[other]):
                    look = appearance(image.heat, faces[one])
                    del faces[min(one, other, key=lambda n: self._people[n].memory.likeness(look))]

    def _search(self, image: Image, known: list[Face], is_first: bool) -> list[Face]:
        if self._box is None and self._landmarks is None:
            return search(image, self._models, known, precise=True)
        if is_first:
            return find_faces(image, box=self._box, landmarks=self._landmarks, weights=self._models)
        if known or not (person := self._people.get(1)):
            return []
        face = refit(image, self._models, person.track.face.frame)
        return (
            [face]
            if face.score >= _STILL_A_FACE
            else search(image, self._models, known, precise=True)
        )

    def _numbered(
        self,
        strangers: list[Face],
        present: dict[int, Face],
        image: Image,
        now: float,
        is_cut: bool,
    ) -> dict[int, Face]:
        """Give each face the number of the absent person who fits it best, or a new one.

        People come back half hidden, so a rough likeness will do, unless the picture has jumped.
        """
        looks, costs = [appearance(image.heat, face) for face in strangers], []
        awaited = set()
        for number in self._people.keys() - present.keys():
            person = self._people[number]
            track, away = person.track, now - person.track.time
            courses = track.centre + np.outer((0, 0.5, 1), away * track.velocity)
            for index, face in enumerate(strangers):
                gap = np.linalg.norm(courses - face.mesh[:, :2].mean(0), axis=1).min()
                off_course = gap / (face.size * (1 + _SPEED * away))
                is_alike = person.memory.is_surely if is_cut else person.memory.may_be
                if off_course < 1 and any(_overlap(face, other) for other in present.values()):
                    awaited.add(index)  # too much of it may be hidden to call it a newcomer
                if off_course < 1 and is_alike(looks[index]):
                    cost = _COURSE_WEIGHT * off_course - person.memory.likeness(looks[index])
                    costs.append((cost, number, index))
        numbers: dict[int, int] = {}
        for _, number, index in sorted(costs):
            if index not in numbers and number not in numbers.values():
                numbers[index] = number
        is_hinted = self._box is not None or self._landmarks is not None
        for index, face in enumerate(strangers):
            track = Track(image.pixels, face, now)
            if index in numbers:
                self._people[numbers[index]].track = track
            elif index not in awaited and not (is_hinted and self._count):
                numbers[index] = self._count = self._count + 1
                self._people[self._count] = _Person(track, Memory(looks[index]))
        return {number: strangers[index] for index, number in numbers.items()}


def _one_face(a: Face, b: Face) -> bool:
    return same_head(a.frame, b.frame)


def _overlap(a: Face, b: Face) -> bool:
    return math.hypot(a.frame.x - b.frame.x, a.frame.y - b.frame.y) < (a.size + b.size) / 2


def _apart(faces: list[Face], known: list[Face]) -> list[Face]:
    kept: list[Face] = []
    for face in faces:
        if not any(_one_face(face, other) for other in [*known, *kept]):
            kept.append(face)
    return kept
