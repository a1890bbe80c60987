"""One person's face over time: moved by optical flow, corrected now and then by the networks."""

from dataclasses import replace

import cv2
import numpy as np

from crossface.faces.face import Face
from crossface.faces.topology import POINTS
from crossface.faces.tracking.motion import KeyFrame, Motion

# Seconds between the networks' looks at a face that only moves. It doubles from the first, since
# a new face must be learnt before a cut to another can be noticed.
_FIRST_INTERVAL, _KEY_INTERVAL = 0.5, 2.0
_DRIFT = 0.025  # of likeness lost since the key frame, as by a turn, after which they look sooner
_MOST_STRAYS = 0.15  # of the face; more is a new expression, or something in front of it
_UNCHANGED = 0.8  # likeness to the key frame, below which the networks look at once
_FOLLOWED = 0.5  # likeness below which the flow has lost the face
_JUMP = 0.08  # of likeness lost in one frame by every part: a cut, a flash, or a slow camera
# A Kalman filter's variances, in units of one look's: at first, and what each key frame adds.
_FIRST_VARIANCE, _PER_KEY = 0.02, 0.0005
_TURN = 0.02  # face heights of parallax that make the flow as doubtful as one look
_SURPRISE = 0.8  # of a point's uncertainty; a larger correction is motion that the flow missed
_SPEED_MEMORY = 0.2  # seconds
_MEAN = np.full(POINTS, 1 / POINTS)


class Track:
    """Only the networks' error is smoothed, and never the motion, so nothing lags."""

    def __init__(self, pixels: np.ndarray, face: Face, time: float) -> None:
        self.face, self.time = face, time
        self.velocity = np.zeros(2)  # pixels a second
        self._interval = _FIRST_INTERVAL
        self._step = np.eye(3)  # from the frame before the last to the last
        self._variance, self._best_likeness, self.has_jumped = _FIRST_VARIANCE, 0.0, False
        self._rekey(pixels)

    @property
    def centre(self) -> np.ndarray:
        return _MEAN @ self.face.mesh[:, :2]

    def follow(self, pixels: np.ndarray, time: float) -> bool:
        """Move the face into a new frame. False if the flow loses it."""
        self.has_jumped = True
        for guess in (self._step @ self._moved, self._moved):
            motion = self._key.motion(pixels, guess)
            if motion.likeness >= _FOLLOWED:
                self.has_jumped = motion.best_likeness < self._best_likeness - _JUMP
                self._best_likeness = motion.best_likeness
                self._move(motion, time)
                return True
        return False

    @property
    def is_unchanged(self) -> bool:
        """Whether the face is still the key frame's, only moved."""
        is_rigid = self._strays <= _MOST_STRAYS
        return is_rigid and self._likeness >= _UNCHANGED and not self.has_jumped

    @property
    def key_age(self) -> float:
        """Seconds since the networks' last look."""
        return self.time - self._key_time

    @property
    def is_due(self) -> bool:
        return self.key_age >= self._interval or self._drift > 1

    @property
    def _drift(self) -> float:
        """Counted from the best likeness since the key frame, which noise keeps under 1."""
        return (max(self._peak, _UNCHANGED) - self._likeness) / _DRIFT

    def correct(self, pixels: np.ndarray, seen: Face) -> None:
        """Weigh what the networks see against where the flow has carried the face."""
        carried, fresh = (np.vstack([face.mesh, face.irises]) for face in (self.face, seen))
        # Only a change of shape earns the networks a say: they take a cooling nose for motion.
        flat = cv2.transform(self._key.face.mesh[None, :, :2], self._moved[:2])[0]
        turn = ((carried[:POINTS, :2] - flat) ** 2).sum(1).mean() / (_TURN * seen.size) ** 2
        change = turn + self._strays / _MOST_STRAYS + (not self.is_unchanged)
        self._variance += _PER_KEY + change
        self._variance /= 1 + self._variance  # which is also the gain
        squares = ((fresh - carried)[:POINTS, :2] ** 2).sum(1)
        missed = 1 - (_SURPRISE * seen.uncertainty) ** 2 / np.maximum(squares, 1e-12)
        missed *= min(change, 1)
        gain = np.ones(len(fresh))  # irises dart about on their own
        gain[:POINTS] = np.maximum(missed, self._variance)
        points = carried + gain[:, None] * (fresh - carried)
        self.face = replace(seen, mesh=points[:POINTS], irises=points[POINTS:])
        self._interval = min(2 * self._interval, _KEY_INTERVAL)
        self._rekey(pixels)

    def _rekey(self, pixels: np.ndarray) -> None:
        self._key, self._key_time = KeyFrame(pixels, self.face), self.time
        self._moved, self._strays, self._likeness = np.eye(3), 0.0, 1.0
        self._back, self._peak = np.eye(3), 0.0

    def _move(self, motion: Motion, time: float) -> None:
        before, elapsed, key = self.centre, time - self.time, self._key.face
        self._step = motion.similarity @ self._back
        self._moved, self._strays, self._likeness = (
            motion.similarity,
            motion.strays,
            motion.likeness,
        )
        self._back = cv2.invert(motion.similarity)[1]
        self._peak = max(self._peak, motion.likeness)
        person = replace(key.person, matrix=key.person.matrix @ self._back)
        points = motion.points
        self.face = replace(key, mesh=points[:POINTS], irises=points[POINTS:], person=person)
        if elapsed > 0:
            share = min(1.0, elapsed / _SPEED_MEMORY)
            self.velocity += share * ((self.centre - before) / elapsed - self.velocity)
        self.time = time
