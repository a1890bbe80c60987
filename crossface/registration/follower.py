"""A steady map through a recording: registered now and then, and eased in between."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from crossface.errors import RegistrationError
from crossface.faces.hints import Landmarks
from crossface.faces.spectra import settle_pair
from crossface.geometry.affine import lattice
from crossface.io import images
from crossface.io.recordings.recording import USUAL_RATE
from crossface.registration.fitting import gap, match_views
from crossface.registration.heads.from_start import CALIBRATED, Start
from crossface.registration.heads.head import View
from crossface.registration.methods import MIN_CONFIDENCE, check_confidence
from crossface.registration.pipeline import finder, register_settled
from crossface.registration.transforms.image import Registration, Transform
from crossface.runtime.blas import one_blas_thread
from crossface.runtime.models import Models, ModelSource

# Seconds between two registrations. A change is spread over the shortest.
_SETTLED, _AT_REST, _MOVING = 1.0, 0.5, 0.25
_LONGEST_WAIT = 4.0  # between tries that find no face, each of which searches by shape
_NOISE = 0.015  # face heights. A smaller change is averaged, and a larger one followed
_MEMORY = 8  # registrations in that average
_UNSEEN = 0.5  # thermal pixels. The map stays as it is until it would move by more


class Follower:
    """Registers the frames of a fixed rig, in order, at a small cost for most of them.

    The map follows each head's parallax, but not its relief, which would lag as the head turns.
    Frames in which nothing can be registered keep the last map.

    Args:
        transform: The rig's map, or its file. It is kept, and judged on the first frames that can.
        refine: Start from `transform`, and follow the heads.
        min_confidence: A registration below this is not used. As for `register`.
        vis_box: The face in the first visible frame, in place of the search for it.
        ir_box: Likewise in the first thermal frame.
        vis_landmarks: Likewise, as points.
        ir_landmarks: Likewise, as points.
        palette: How the thermal frames show heat, where they do not tell.
        weights: Of the face model, as for `find_faces`.
        device: Likewise.

    Attributes:
        failure: Why no frame has been registered yet, or None.
        reading: How the thermal frames are read, as settled by the first that is registered.

    Example:
        >>> follower = Follower()
        >>> for vis, ir in zip(crossface.frames("vis.mp4"), crossface.frames("ir.mp4")):
        ...     if match := follower.update(vis, ir):
        ...         warped = match.warp(vis)
    """

    def __init__(
        self,
        transform: Transform | None = None,
        *,
        refine: bool = False,
        min_confidence: float | None = None,
        vis_box: ArrayLike | None = None,
        ir_box: ArrayLike | None = None,
        vis_landmarks: Landmarks | None = None,
        ir_landmarks: Landmarks | None = None,
        palette: str | None = None,
        weights: ModelSource = None,
        device: str = "auto",
    ) -> None:
        check_confidence(min_confidence)
        models = Models.of(weights, device)
        self.failure: RegistrationError | None = None
        self._known = None if transform is None else Registration.of(transform)
        self._refine, self._min_confidence = refine, min_confidence
        self._find, self.reading = finder(models), images.Reading(palette)
        self._finders = finder(models, vis_box, vis_landmarks), finder(models, ir_box, ir_landmarks)
        self._frames, self._averaged = 0, 0
        self._registered, self._wait = -np.inf, _AT_REST
        self._shown: Registration | None = None
        self._mean: Registration | None = None
        self._easing: tuple[Registration, Registration] | None = None

    @one_blas_thread
    def update(self, vis: images.Source, ir: images.Source) -> Registration | None:
        """The map for the next pair of frames.

        Args:
            vis: The visible frame.
            ir: The thermal frame, whose `time` is the clock. With none, 25 frames are a second.

        Returns:
            The same object for as long as the map stands, so its tables are made once. None until
            a frame has been registered. Its `heads` and faces are those of an earlier frame.

        Raises:
            RegistrationError: The frames contradict a `transform` that is to be kept.
        """
        vis, ir = images.load(vis, "the visible array"), images.load(ir, "the thermal array")
        now = self._frames / USUAL_RATE if ir.time is None else ir.time
        self._frames += 1
        if self._shown:
            self._shown.check_shapes(vis, ir)
        if self._easing:
            share = min(abs(now - self._registered) / _MOVING, 1)
            self._shown = _between(*self._easing, share)
            self._easing = self._easing if share < 1 else None
        if abs(now - self._registered) >= self._wait:
            self._registered = now
            if self._averaged:
                self._follow(vis, ir)
            else:
                self._begin(vis, ir)
        return self._shown

    def _begin(self, vis: images.Image, ir: images.Image) -> None:
        """Register in full, as for a still."""
        pair = settle_pair(vis, ir, self.reading, *self._finders, any_spectrum=True)
        self._finders = self._find, self._find
        kept = self._known and not self._refine
        try:
            match = register_settled(
                *pair,
                transform=self._known,
                refine=self._refine,
                min_confidence=self._min_confidence,
            )
        except RegistrationError as error:
            if kept:
                raise
            self.failure = error
            self._wait = min(2 * self._wait, _LONGEST_WAIT) if not pair[1].faces else _AT_REST
            return
        self.failure, self._wait, self.reading = None, _AT_REST, pair[1].reading
        if self._known and match.confidence < self._least:  # which could not be checked
            self._shown = self._shown or match
        elif kept:
            self._shown, self._wait = match, np.inf
        else:
            thermal = View(pair[1].image.heat, pair[1].faces)
            straight = match_views(View(vis.heat, pair[0].faces), thermal, _start(match))
            self._averaged = 1
            self._mean = replace(straight, confidence=match.confidence, notes=match.notes)
            self._show(self._mean)

    def _follow(self, vis: images.Image, ir: images.Image) -> None:
        """The thermal faces and the rig are enough to find the parallax."""
        assert self._mean
        ir, self._wait = self.reading.apply(ir), _AT_REST
        if not (faces := self._find(ir)):
            return
        thermal = View(ir.heat, faces)
        match = match_views(View(vis.grey, []), thermal, _start(self._mean))
        if match.confidence < self._least:  # a camera may have been knocked
            match = match_views(View(vis.grey, self._find(vis)), thermal, _start(self._mean))
        if match.confidence < self._least:
            return
        heads = [head for head in match.heads if head.registered] or match.heads
        if max(gap(self._mean, match, head) for head in heads) > _NOISE:
            self._averaged, self._wait = 0, _MOVING
        elif 2 * self._averaged >= _MEMORY:
            self._wait = _SETTLED
        self._averaged = min(self._averaged + 1, _MEMORY)
        self._mean = _between(self._mean, match, 1 / self._averaged)
        self._show(self._mean)

    def _show(self, wanted: Registration) -> None:
        if self._shown is None or self._shown.mirrored != wanted.mirrored:
            self._shown = wanted
            return
        heads = [head.centre for head in wanted.heads]
        points = np.vstack([heads, lattice(2, 2) * wanted.ir_shape[::-1]])
        if np.abs(self._shown.transform(wanted.inverse(points)) - points).max() > _UNSEEN:
            self._easing = self._shown, wanted

    @property
    def _least(self) -> float:
        return MIN_CONFIDENCE if self._min_confidence is None else self._min_confidence


def _start(match: Registration) -> Start:
    return Start(match.matrix, CALIBRATED, bends=False)


def _between(first: Registration, second: Registration, share: float) -> Registration:
    """The map that lies `share` of the way from the first to the second, and tells of that."""
    if share == 1:
        return second
    mixed = Registration.sampled(
        first.vis_shape,
        first.ir_shape,
        lambda points: (1 - share) * first.inverse(points) + share * second.inverse(points),
        affine=(1 - share) * first.matrix + share * second.matrix,
    )
    fields = ("affine", "perspective", "bend", "origin", "spacing")
    return replace(second, **{name: getattr(mixed, name) for name in fields})
