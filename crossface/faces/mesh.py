"""Fit the mesh to a head whose place is roughly known."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from crossface.faces.face import SIGMA_PER_MEAN_ERROR, Face
from crossface.faces.frame import LIGHT_MESH_SIDE, MESH_SIDE, MESH_SPAN, Frame, exposed, same_crop
from crossface.faces.model import FaceModel
from crossface.faces.silhouette import PersonMask
from crossface.faces.topology import MIRROR_WITH_IRISES, POINTS
from crossface.geometry.resampling import cut
from crossface.geometry.similarity import moved, scale_of
from crossface.runtime.batching import Network
from crossface.runtime.logistic import logistic

_PASSES = 3
_WIDER = 1.33
_HOPELESS, _LIKELY = 0.05, 0.95  # scores
_CLEAR = 0.01  # face heights of uncertainty, below which the light network's mesh is kept
_EVEN_UNCERTAINTY = 0.04  # face heights; it speaks neither for nor against a face
_LOGIT_WEIGHT, _UNCERTAINTY_WEIGHT = 0.4, 6.0


def fit_mesh(model: FaceModel, grey: np.ndarray, frame: Frame, *, precise: bool) -> Face:
    """The light network's mesh if the face is clear, and otherwise the full network's."""
    if model.light_mesher and not precise:
        light = _Mesher(model.light_mesher, LIGHT_MESH_SIDE, grey)
        face = light.settled(frame, doubtful=_LIKELY)
        if face.score > _LIKELY and face.relative_uncertainty < _CLEAR:
            return light.with_whole_head(face)
        frame = face.frame if face.score > _LIKELY else frame
    full = _Mesher(model.mesher, MESH_SIDE, grey)
    face = full.predict(frame) if precise else full.settled(frame, doubtful=_HOPELESS)
    if face.score < _HOPELESS:
        return face
    return full.with_whole_head(full.predict(face.frame, mirrored=True) if precise else face)


@dataclass
class _Mask:
    """The person's logits in a crop. Most callers never ask, so the network runs only then."""

    network: Network
    crop: np.ndarray
    logits: np.ndarray | None = None

    def __call__(self) -> np.ndarray:
        if self.logits is None:
            self.logits = self.network(self.crop[None, None])[2][0, 0]
        return self.logits


class _Mesher(NamedTuple):
    """One mesh network, with the side of its crops, on one image."""

    network: Network
    side: int
    grey: np.ndarray

    def settled(self, frame: Frame, doubtful: float) -> Face:
        """Crop, predict, and crop again for as long as the mesh says that the crop was off."""
        for _ in range(_PASSES):
            face = self.predict(frame)
            if face.score < doubtful or same_crop(frame, face.frame):
                break
            frame = face.frame
        return face

    def with_whole_head(self, face: Face) -> Face:
        """Tall hair, or the back of a head in profile, needs the mask of a wider crop."""
        if not face.person.is_cut_off():
            return face
        wide = replace(face.frame, size=face.size * _WIDER)
        return face.changed(person=self._person(wide, self._crop(wide)))

    def _crop(self, frame: Frame) -> np.ndarray:
        return exposed(cut(self.grey, frame.matrix(self.side, MESH_SPAN), self.side))

    def _person(
        self, frame: Frame, crop: np.ndarray, logits: np.ndarray | None = None
    ) -> PersonMask:
        mask = _Mask(self.network, crop, logits)
        return PersonMask(mask, frame.matrix(self.side // 2, MESH_SPAN), self.grey.shape)

    def predict(self, frame: Frame, *, mirrored: bool = False) -> Face:
        side, matrix, crop = self.side, frame.matrix(self.side, MESH_SPAN), self._crop(frame)
        crops = np.stack([crop, crop[:, ::-1]] if mirrored else [crop])
        meshes, log_errors, masks, presence = self.network(crops[:, None])
        if mirrored:
            meshes[1] = meshes[1, MIRROR_WITH_IRISES] * (-1, 1, 1)
            log_errors[1] = log_errors[1, MIRROR_WITH_IRISES]
            masks[1] = masks[1, :, :, ::-1].copy()
        middle = (side - 1) / 2
        mesh = meshes.mean(0, dtype=np.float64) * side + (middle, middle, 0)
        mesh = moved(mesh, cv2.invertAffineTransform(matrix))
        sigma = np.exp(log_errors.mean(0)) * side * SIGMA_PER_MEAN_ERROR / scale_of(matrix)
        person = self._person(frame, crop, masks.mean(0)[0])
        face = Face(mesh[:POINTS], mesh[POINTS:], sigma[:POINTS], person, 0.0)
        # The face logit is too bold on real images, both ways, but points are sure only on a face.
        log_odds = _LOGIT_WEIGHT * presence.mean() + _UNCERTAINTY_WEIGHT * np.log(
            _EVEN_UNCERTAINTY / face.relative_uncertainty
        )
        return face.changed(score=float(logistic(log_odds)))
