"""Search an image for heads, from the largest to the smallest."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np

from crossface.faces.detector import CLOSE_SIZE, SURE_SIZE, Proposal, look_closer, propose, pyramid
from crossface.faces.face import Face
from crossface.faces.frame import Frame, same_crop, same_head
from crossface.faces.mesh import fit_mesh
from crossface.faces.model import FaceModel
from crossface.runtime.batching import Network

_FINEST = 0.5  # the scale at which a face of 16 px is just above the detector's smallest
_LEAST_SIZE = 12  # pixels; below this a button makes as good a face as any
_FEW_PLACES = 200  # faces that would tile the image; a smaller face needs more evidence
_WORTH_A_MESH, _WORTH_RETRIES = 0.15, 1.5  # the detector's odds, after its closer look
_FAINT, _UNLIKELY, _POSSIBLE, _CLEAR = 0.25, 0.3, 0.45, 0.7  # its probabilities there
_ACCEPT = 0.6
_SURE = 0.97  # a face that scores less is checked once more, and hides no other
_SEEN_AGAIN = 0.6  # the detector's probability then, on the crop that the mesh calls for
_TIGHT_UNCERTAINTY = 0.03  # face heights
_AROUND = 56  # pixels of a level that the detector needs on each side of a head
_QUARTER = math.pi / 2


class Search:
    """The detector proposes heads on a pyramid, and the mesh network confirms each."""

    def __init__(self, model: FaceModel, grey: np.ndarray, precise: bool) -> None:
        self._model, self._grey, self._precise = model, grey, precise
        self._levels = pyramid(grey, _FINEST)

    def faces(self, known: Sequence[Face], smallest: float) -> list[Face]:
        """The faces that are not yet `known`, down to `smallest` times the largest one's size."""
        faces = self._scan(known, smallest, turns=0)
        if not faces:
            return self._tight_crop()
        turns = {round(face.frame.roll / _QUARTER) % 4 for face in faces}
        if 0 not in turns and len(turns) == 1:  # the camera is turned; upright heads are easier
            faces = self._scan(faces, smallest, turns.pop())
        return [face for face in faces[len(known) :] if face.size >= smallest * _largest(faces)]

    def _scan(self, known: Sequence[Face], smallest: float, turns: int) -> list[Face]:
        """`known`, then what the detector adds with the pyramid turned by some quarter turns."""
        sure, doubtful = list(known), list[Face]()
        for level, proposals in self._levels_and_proposals(sure, smallest, turns):
            for probability, frame in proposals:
                is_worth_it = (probability > _FAINT or not sure) and _is_new(frame, sure)
                face = self._examined(frame, sure) if is_worth_it else None
                if not (face and _is_new(face.frame, sure)):
                    continue
                if face.score > _SURE:
                    sure.append(face)
                elif not sure or self._is_seconded(frame, level, turns):
                    doubtful.append(face)
            if SURE_SIZE * len(self._grey) / len(level) < smallest * _largest(sure):
                break
        # These come last, or a shirt that is taken for a face could hide the real one above it.
        for face in sorted(doubtful, key=lambda face: -face.score):
            sure += [face] if _is_new(face.frame, sure) else []
        return sure

    def _levels_and_proposals(
        self, sure: list[Face], smallest: float, turns: int
    ) -> Iterator[tuple[np.ndarray, list[Proposal]]]:
        """The detector's until a face is `sure`, and from then on the light one's."""
        light, finest = self._model.light_detector, self._levels[-1]
        with ThreadPoolExecutor(1) as pool:
            begun = None  # the finest level takes as long as a large face does
            if light and self._model.is_on_cpu and cv2.getNumThreads() > 1 and not smallest:
                begun = pool.submit(self._proposals, light, finest, turns)
            for level in self._levels:
                if begun and sure and level is finest:
                    yield level, begun.result()
                else:
                    detector = light if light and sure else self._model.detector
                    yield level, self._proposals(detector, level, turns)

    def _proposals(self, detector: Network, level: np.ndarray, turns: int) -> list[Proposal]:
        turned = np.rot90(level, turns)
        found = propose(detector, turned)
        shapes = level.shape, self._grey.shape
        return [
            Proposal(p, frame.turned(turned.shape, -turns).resized(*shapes)) for p, frame in found
        ]

    def _is_seconded(self, frame: Frame, level: np.ndarray, turns: int) -> bool:
        """Whether the full detector would have proposed this head too."""
        if not self._model.light_detector:
            return True
        frame = frame.resized(self._grey.shape, level.shape)
        left, top = (max(round(at) - _AROUND, 0) // 16 * 16 for at in (frame.x, frame.y))
        part = np.rot90(level[top : top + 2 * _AROUND + 16, left : left + 2 * _AROUND + 16], turns)
        frame = replace(frame, x=frame.x - left, y=frame.y - top)
        seen = (
            each.frame.turned(part.shape, -turns) for each in propose(self._model.detector, part)
        )
        return any(same_head(frame, other) for other in seen)

    def _examined(self, first: Frame, sure: list[Face]) -> Face | None:
        """The face at a proposal. The detector's cheap looks save the mesh network's dear ones."""
        look = self._best_look(first, _FAINT if sure else 0)
        if look.probability < _POSSIBLE or not _is_new(look.frame, sure):
            return None
        if not same_crop(first, look.frame):
            again = self._look(look.frame)
            if sure and again.probability < _UNLIKELY:  # a first face is worth any number of tries
                return None
            look = max(look, again, key=lambda each: each.probability)
        return self._confirmed(first, look)

    def _look(self, frame: Frame) -> Proposal:
        """A closer look by the detector, in the coarsest level that has the detail."""
        whole = self._grey
        enough = CLOSE_SIZE / frame.size * len(whole)
        grey = next((level for level in self._levels if len(level) > enough), whole)
        frame = frame.resized(whole.shape, grey.shape)
        probability, seen = look_closer(self._model.detector, grey, frame)
        return Proposal(probability, seen.resized(grey.shape, whole.shape))

    def _best_look(self, frame: Frame, least: float = 0) -> Proposal:
        """Likewise, and at other rolls if in doubt: a roll is harder to tell than a place."""
        looks = [self._look(frame)]
        if least <= looks[0].probability < _CLEAR:
            looks += [self._look(replace(frame, roll=roll)) for roll in (0, _QUARTER, -_QUARTER)]
        return max(looks, key=lambda look: look.probability)

    def _confirmed(self, first: Frame, closer: Proposal) -> Face | None:
        """The face, if the two networks together believe in it."""
        for frame in self._starts(first, closer):
            face = fit_mesh(self._model.mesher, self._grey, frame, precise=self._precise)
            agreed = math.sqrt(_odds(face.score) * _odds(closer.probability))
            score = agreed / (agreed + self._chances(face.frame))
            if score < _ACCEPT or face.score < 0.5 or face.size < _LEAST_SIZE:
                continue
            # In a collar or a bush, the two networks seldom see the same face.
            if score > _SURE or self._look(face.frame).probability > _SEEN_AGAIN:
                return face.changed(score=score)
        return None

    def _starts(self, first: Frame, closer: Proposal) -> Iterator[Frame]:
        """Crops for the mesh network, which gives up on a faint face if the crop is a bit off."""
        odds = _odds(closer.probability) / self._chances(closer.frame)
        if closer.frame.size < _LEAST_SIZE:
            return
        if odds >= _WORTH_A_MESH:
            yield closer.frame
        if odds >= _WORTH_RETRIES:
            # Most cameras are upright or on their side.
            yield replace(first, roll=round(first.roll / _QUARTER) * _QUARTER)
            yield self._best_look(closer.frame).frame

    def _chances(self, frame: Frame) -> float:
        """The more places a face of this size could be, the more look like one by chance."""
        return max(self._grey.size / frame.size**2 / _FEW_PLACES, 1)

    def _tight_crop(self) -> list[Face]:
        """The face that fills the image, if one does. With no outline, the detector misses it."""
        height, width = self._grey.shape
        if not (height >= SURE_SIZE and 0.6 < width / height < 1.4):
            return []
        frame = Frame(width / 2, 0.45 * height, height, 0)
        face = fit_mesh(self._model.mesher, self._grey, frame, precise=self._precise)
        sure = face.score > 0.98 and face.relative_uncertainty < _TIGHT_UNCERTAINTY
        return [face] if sure and face.size > 0.7 * height else []


def _is_new(frame: Frame, faces: list[Face]) -> bool:
    return not any(same_head(frame, face.frame) for face in faces)


def _largest(faces: list[Face]) -> float:
    return max((face.size for face in faces), default=0)


def _odds(probability: float) -> float:
    return probability / (1 - probability + 1e-6)
