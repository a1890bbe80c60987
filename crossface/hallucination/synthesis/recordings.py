"""Turn the NIR faces of a recording into colour, steadily, without a network for every frame."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from crossface.faces import Face
from crossface.faces.crops import crop_matrix
from crossface.faces.finding import refit
from crossface.faces.hints import Landmarks
from crossface.faces.spectra import refuse_thermal
from crossface.faces.topology import SHAPE
from crossface.faces.tracking import Tracker
from crossface.geometry.affine import compose
from crossface.geometry.similarity import similarity
from crossface.hallucination.colouring import Head, composite, refuse_colour
from crossface.hallucination.guides import FACE_SIDE
from crossface.hallucination.synthesis.exposure import Exposure
from crossface.hallucination.synthesis.painting import TO_FACE, Painting, face_level, paint
from crossface.hallucination.synthesis.parsing import bust_matrix, unit_cut
from crossface.hallucination.synthesis.textures import TexturePrior, texture_prior
from crossface.io.images import Image, Source, load
from crossface.io.recordings import USUAL_RATE
from crossface.io.threads import ahead, on_every_core
from crossface.runtime.models import Models, ModelSource

_LONGEST_WAIT, _SHORTEST_WAIT = 0.3, 0.05  # seconds between a person's paintings
_CHANGE = 0.07  # of the face's brightness, over an eye's area: a blink, a word or a glance
_NEW_VIEW = 0.35  # likewise: a cut or a quick turn, which outdates the masks too
_FEATURES = np.s_[52:132, 44:116]  # of the generator's square
_STILL_A_FACE = 0.3  # the mesh network's score
_FORGOTTEN = 5.0  # seconds, by when the tracker has given up a number


@dataclass
class _Person:
    prior: TexturePrior
    painting: Painting
    nir: np.ndarray  # the features when last painted
    painted: float  # when the generator last ran
    parsed: float  # and the parser


class _Tracked(NamedTuple):
    image: Image
    plane: np.ndarray
    faces: dict[int, Face]
    time: float


class _Painted(NamedTuple):
    image: Image
    plane: np.ndarray
    faces: dict[int, Face]
    heads: list[Head]
    crop: tuple[np.ndarray, int] | None


class _Drawn(NamedTuple):
    colour: Image
    matte: Image | None
    faces: dict[int, Face]


class Hallucinator:
    """Colours the frames of a recording or a live camera, one after another.

    Each person keeps one complexion. Their painting follows the head from frame to frame, and
    the networks renew it when the eyes or the mouth change, and three times a second anyway.

    Args:
        texture: As for `hallucinate`. From a folder, each person draws their own.
        skin_tone: Without a texture, a step from 1 (light) to 9 (dark). The default is 5.
        seed: Fixes the draws from a folder of textures.
        crop: Give one person's aligned crop: the largest face's, for as long as it is in view.
        matte: Keep the last frame's matte in `matte`.
        box: Left, top, right and bottom of one face in the first frame, in place of the search.
        landmarks: 5, 68 or 468 points of that face, likewise.
        weights: A file or folder from `crossface train synthesis`, or `Models`.
        device: "auto", "cpu", "cuda" or "cuda:N".

    Attributes:
        faces: The last frame's faces, by their person's number.
        matte: With `matte`, an `Image` that is 255 on skin and hair, and 0 where nothing changed.

    Example:
        >>> hallucinator = crossface.Hallucinator(skin_tone=3)
        >>> colour = hallucinator.colour(crossface.frames("drive.mp4"))
        >>> crossface.write_frames("colour.mp4", colour)
    """

    def __init__(
        self,
        texture: Source | None = None,
        *,
        skin_tone: int | None = None,
        seed: int = 0,
        crop: str | None = None,
        matte: bool = False,
        box: ArrayLike | None = None,
        landmarks: Landmarks | None = None,
        weights: ModelSource = None,
        device: str = "auto",
    ) -> None:
        self._models = Models.of(weights, device, "synthesis")
        self._prior = partial(texture_prior, texture, skin_tone, models=self._models)
        self._prior(seed)  # a wrong texture fails here, and not at the first face
        self._seed, self._crop, self._wants_matte = seed, crop, matte
        self._blank = crop_matrix(SHAPE, crop)[1] if crop else None
        self._tracker = Tracker(box=box, landmarks=landmarks, weights=self._models)
        self._people: dict[int, _Person] = {}
        self._cropped: int | None = None
        self._exposure = Exposure()
        self._clock, self._is_checked = -1 / USUAL_RATE, False
        self.faces: dict[int, Face] = {}
        self.matte: Image | None = None

    def update(self, frame: Source) -> Image:
        """The next frame as RGB, with its time and the mark of synthesis. A gap stays grey."""
        return self._given(self._drawn(self._painted(self._tracked(frame))))

    def colour(self, frames: Iterable[Source]) -> Iterator[Image]:
        """`update` for each frame, faster: its steps work on successive frames, on threads."""
        painted = map(self._painted, ahead(map(self._tracked, frames)))
        return map(self._given, on_every_core(self._drawn, painted))

    def _tracked(self, frame: Source) -> _Tracked:
        image, before = load(frame), self._clock
        is_timed = image.time is not None and image.time > before
        self._clock = image.time if image.time is not None and is_timed else before + 1 / USUAL_RATE
        if not self._is_checked:
            refuse_colour(image)
        plane = self._exposure.steady(image, self._clock - before)
        faces = self._tracker.update(Image(plane, image.name, time=image.time))
        if faces and not self._is_checked:
            refuse_thermal(image, [*faces.values()])
            self._is_checked = True
        return _Tracked(image, plane, faces, self._clock)

    def _painted(self, tracked: _Tracked) -> _Painted:
        image, plane, faces, now = tracked
        self._people = {n: p for n, p in self._people.items() if now - p.painted < _FORGOTTEN}
        shown, crop = sorted(faces, key=lambda number: faces[number].size), None
        if self._crop and faces:
            self._cropped = self._cropped if self._cropped in faces else shown[-1]
            shown, crop = [self._cropped], crop_matrix(faces[self._cropped].mesh, self._crop)
        elif self._blank:
            plane = np.zeros((self._blank, self._blank), np.uint8)
        return _Painted(
            image, plane, faces, [self._head(n, faces, plane, now) for n in shown], crop
        )

    def _drawn(self, painted: _Painted) -> _Drawn:
        """The one step that needs no earlier frame."""
        image, plane, faces, heads, crop = painted
        pixels = composite(plane, heads, crop, self._wants_matte)
        result = partial(Image, name=image.name, time=image.time, synthesised=True)
        if not self._wants_matte:
            return _Drawn(result(pixels), None, faces)
        colour, matte = cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), cv2.extractChannel(pixels, 3)
        return _Drawn(result(colour), result(matte), faces)

    def _given(self, drawn: _Drawn) -> Image:
        colour, self.matte, self.faces = drawn
        return colour

    def _head(self, number: int, faces: dict[int, Face], plane: np.ndarray, now: float) -> Head:
        face, person = faces[number], self._people.get(number)
        square = unit_cut(plane, compose(TO_FACE, bust_matrix(face)), FACE_SIDE)
        level = face_level(square)
        nir = cv2.blur(square[_FEATURES], (3, 3)) / level
        kept, parsed = None, now
        if person and now - person.parsed < _LONGEST_WAIT:
            change = cv2.blur(cv2.absdiff(nir, person.nir), (9, 5)).max()
            if change < _CHANGE or now - person.painted < _SHORTEST_WAIT:
                return Head(face, person.painting, level)
            if change < _NEW_VIEW:
                kept, parsed = person.painting, person.parsed
        prior = person.prior if person else self._prior(self._seed + number - 1)
        others = [other for other in faces.values() if other is not face]
        seen = self._looked_at(face, plane) if person else face
        painting, _ = paint(plane, seen, others, prior, self._models, kept)
        painting = painting.after(person.painting) if person else painting
        self._people[number] = _Person(prior, painting, nir, now, parsed)
        return Head(face, painting, level)

    def _looked_at(self, face: Face, plane: np.ndarray) -> Face:
        """The face with this frame's lids, gaze and lips. The tracker follows only the head."""
        seen = refit(Image(plane), self._models, face.frame)
        if seen.score < _STILL_A_FACE:
            return face
        size, rotation, shift = similarity(seen.mesh, face.mesh)
        mesh, irises = (size * points @ rotation.T + shift for points in (seen.mesh, seen.irises))
        return replace(face, mesh=mesh, irises=irises)
