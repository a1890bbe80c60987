"""Find the faces in the heat, and read each of their regions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from crossface.errors import CrossfaceError, InputError, NoFaceError, RegistrationError, UsageError
from crossface.faces import Face, find_faces
from crossface.faces.finding import refit
from crossface.faces.frame import same_head
from crossface.faces.hints import Landmarks
from crossface.faces.spectra import Settled, settle_heat
from crossface.faces.tracking import Tracker
from crossface.io import images
from crossface.io.recordings import USUAL_RATE, FrameSource, frames, in_step
from crossface.io.threads import ahead
from crossface.runtime.models import Models, ModelSource
from crossface.thermography.blackbody import Blackbody
from crossface.thermography.gauge import Gauge, refuse_counts
from crossface.thermography.occlusion.covers import NO_BLACKBODY
from crossface.thermography.photo import LEAST_SCORE, Guided, PhotoGuide, guided, photo_weight
from crossface.thermography.regions import Regions
from crossface.thermography.snapshot import Snapshot
from crossface.thermography.subject import Statistics, Subject
from crossface.thermography.window import Window

Tracked = tuple[images.Image | None, images.Image, dict[int, Face]]

_FORGOTTEN = 10.0  # seconds after which the tracker has long given up a person's number
_OFFSET_LASTS = 2.0  # seconds, while something passes in front of the blackbody


class Thermometer:
    """`measure` for a live camera or a long recording, and for what lies behind its rows.

    Args:
        regions: As for `measure`.
        range: As for `measure`.
        blackbody: As for `measure`.
        reading: The palette, emissivity and other conditions.
        weights: As for `measure`.

    Example:
        >>> for snapshot in Thermometer().follow(camera, rate=9):
        ...     print(snapshot.rows())
    """

    def __init__(
        self,
        *,
        regions: Mapping[str, Sequence[int]] | None = None,
        range: tuple[float, float] | None = None,
        blackbody: Blackbody | None = None,
        reading: images.Reading | None = None,
        weights: ModelSource = None,
    ) -> None:
        if range is not None and not (
            np.shape(range) == (2,) and -np.inf < range[0] < range[1] < np.inf
        ):
            raise UsageError(f"a range is a lower and a higher temperature, not {range}")
        if not isinstance(blackbody, Blackbody | None):
            raise UsageError(f"blackbody is a crossface.Blackbody(box, celsius), not {blackbody!r}")
        self.regions, self.range, self.blackbody = Regions.of(regions), range, blackbody
        self._reading, self._models = reading or images.Reading(), Models.of(weights)

    def read(
        self,
        source: images.Source,
        *,
        visible: images.Source | None = None,
        box: ArrayLike | None = None,
        landmarks: Landmarks | None = None,
    ) -> Snapshot:
        """Measure one image. The arguments are those of `measure`.

        Returns:
            Its people, from the largest face down. No face raises `NoFaceError`.
        """
        settled = self._settled(source, box, landmarks)
        image, found, notes = settled.image, settled.faces, list(settled.notes)
        gauge = self._gauge(image)
        if landmarks is None:  # the user's own points stay where they are
            found = list(self._centred(image, found, is_given=box is not None))
        guides = [Guided(face) for face in found]
        is_unsure = image.camera and (not found or any(map(photo_weight, found)))
        if landmarks is None and (visible is not None or is_unsure):
            # A camera's own photo is no input of the user's, so no fault in it fails the image.
            harmless = RegistrationError if visible is not None else CrossfaceError
            try:
                if (photo := image.photo if visible is None else visible) is not None:
                    guides = guided(image, found, photo, self._models)
            except harmless:
                notes.append("the photo does not fit the heat, and was not used")
        guides = guides if box is None else guides[:1]
        if not guides:
            raise NoFaceError(
                f"no face found in {image.name}; pass --box or --landmarks if there is one"
            )
        guides.sort(key=lambda guide: -guide.face.size)
        faces = [guide.face for guide in guides]
        people = {
            number: Subject(self.regions).survey(
                image, guide.face, gauge, 0, _nearer(guide.face, faces), guide.colours
            )
            for number, guide in enumerate(guides, 1)
        }
        applied = self._applied(image, gauge, notes)
        if any(guide.colours is not None for guide in guides):
            applied["photo_weights"] = [round(guide.weight, 2) for guide in guides]
        return Snapshot(image, 0, people, self.regions, gauge, applied)

    def follow(
        self,
        source: FrameSource,
        *,
        visible: FrameSource | None = None,
        rate: float | None = None,
        offset: float = 0.0,
        box: ArrayLike | None = None,
        landmarks: Landmarks | None = None,
    ) -> Iterator[Snapshot]:
        """Measure each frame as it comes, in constant memory. The arguments are those of `measure`.

        Yields:
            A `Snapshot` for each frame, in which people keep their numbers.
        """
        thermal = frames(source, rate=rate)
        pairs: Iterator[tuple[images.Image | None, images.Image]] = ((None, f) for f in thermal)
        if visible is not None:
            pairs = in_step(frames(visible, rate=rate), thermal, offset)
        # An empty room tells neither its unit nor its polarity, so the first face settles both.
        for start, (photo, frame) in enumerate(pairs):
            image = self._reading.apply(frame)
            if box is not None or landmarks is not None or self._shows_face(image):
                settled = self._settled(frame, box, landmarks)
                rest = ((p, settled.reading.apply(f)) for p, f in chain([(photo, frame)], pairs))
                tracker = Tracker(box=box, landmarks=landmarks, weights=self._models)
                tracked: Iterator[Tracked] = ((p, f, tracker.update(f)) for p, f in rest)
                if thermal.count and cv2.getNumThreads() > 1:  # a live camera has no count
                    tracked = ahead(tracked)
                yield from self._followed(tracked, settled, start)
                return
            gauge = Gauge.of(image, self.range)
            yield Snapshot(image, start, {}, self.regions, gauge, self._applied(image, gauge, ()))

    def _followed(
        self, tracked: Iterator[Tracked], settled: Settled, start: int
    ) -> Iterator[Snapshot]:
        gauge, gauged = self._gauge(settled.image), np.inf
        applied = self._applied(settled.image, gauge, settled.notes)
        guide, subjects = PhotoGuide(self._models), dict[int, tuple[Subject, float]]()
        for index, (photo, image, faces) in enumerate(tracked, start):
            time = index / USUAL_RATE if image.time is None else image.time
            if self.blackbody:
                with suppress(InputError):  # someone is in front of it
                    gauge, gauged = self._corrected(gauge, image), time
                    applied = self._applied(image, gauge, settled.notes)
            faces, people = guide.update(image, faces, photo, time), {}
            subjects = {n: s for n, s in subjects.items() if time - s[1] < _FORGOTTEN}
            for number, face in sorted(faces.items()):
                subject = subjects[number][0] if number in subjects else Subject(self.regions)
                subjects[number] = subject, time
                nearer = _nearer(face, faces.values())
                people[number] = subject.survey(image, face, gauge, time, nearer)
            if time - gauged > _OFFSET_LASTS:
                unknown = dict.fromkeys(self.regions.names, Statistics(hidden=NO_BLACKBODY))
                people = {n: replace(survey, regions=unknown) for n, survey in people.items()}
            yield Snapshot(image, index, people, self.regions, gauge, applied)

    def _shows_face(self, image: images.Image) -> bool:
        return bool(find_faces(image, smallest=1, refine=False, weights=self._models))

    def _settled(
        self, source: images.Source, box: ArrayLike | None, landmarks: Landmarks | None
    ) -> Settled:
        find = partial(find_faces, box=box, landmarks=landmarks, weights=self._models)
        return settle_heat(source, self._reading, partial(find, refine=landmarks is not None))

    def _centred(self, image: images.Image, faces: list[Face], is_given: bool) -> Iterator[Face]:
        """A mesh depends on its crop. From its own, it repeats twice as well, or is no face."""
        for face in faces:
            again = refit(image, self._models, face.frame)
            if again.score >= LEAST_SCORE and same_head(again.frame, face.frame):
                yield again
            elif is_given:
                yield face

    def _gauge(self, image: images.Image) -> Gauge:
        gauge = Gauge.of(image, self.range)
        if gauge.clipped:
            refuse_counts(image)
        return self._corrected(gauge, image)

    def _corrected(self, gauge: Gauge, image: images.Image) -> Gauge:
        """The gauge with which the blackbody reads true."""
        if not self.blackbody:
            return gauge
        if gauge.unit != "celsius":
            raise InputError(
                f"{image.name} holds no temperatures for a blackbody to correct; pass its --range"
            )
        gauge = replace(gauge, correction=0)
        seen = gauge(Window.of(image, *self.blackbody.window(image.shape, image.name)).values)
        return replace(gauge, correction=self.blackbody.offset(seen, image.name))

    def _applied(self, image: images.Image, gauge: Gauge, notes: Sequence[str]) -> dict[str, Any]:
        applied: dict[str, Any] = {"heat": image.heat_record() | {"unit": gauge.unit}}
        if gauge.clipped and self.range:
            applied["range"] = list(self.range)
        if self.blackbody:
            offset = round(gauge.correction, 3)
            applied["blackbody"] = self.blackbody.to_record() | {"offset": offset}
        return applied | ({"notes": list(notes)} if notes else {})


def _nearer(face: Face, faces: Iterable[Face]) -> Iterable[Face]:
    """The faces that would hide `face` where they overlap it, since the larger is the nearer."""
    return (other for other in faces if other is not face and other.size > face.size)
