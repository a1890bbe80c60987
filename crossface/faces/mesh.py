"""Fit the mesh to a head whose place is roughly known."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from crossface.faces.face import SIGMA_PER_MEAN_ERROR, Face
from crossface.faces.frame import MESH_SIDE, MESH_SPAN, Frame, exposed, same_crop
from crossface.faces.silhouette import PersonMask
from crossface.faces.topology import MIRROR_WITH_IRISES, POINTS
from crossface.geometry.resampling import cut
from crossface.geometry.similarity import moved, scale_of
from crossface.runtime.batching import Network
from crossface.runtime.logistic import logistic

_PASSES = 3
_WIDER = 1.33
_EVEN_UNCERTAINTY = 0.04  # face heights; it speaks neither for nor against a face
_LOGIT_WEIGHT, _UNCERTAINTY_WEIGHT = 0.4, 6.0


def fit_mesh(mesher: Network, grey: np.ndarray, frame: Frame, *, precise: bool) -> Face:
    """Crop, predict, and crop again for as long as the mesh says that the crop was off."""
    for _ in range(_PASSES):
        face = _predict(mesher, grey, frame, mirrored=False)
        if face.score < 0.05:
            return face
        if precise or same_crop(frame, face.frame):
            break
        frame = face.frame
    if precise:
        face = _predict(mesher, grey, face.frame, mirrored=True)
    if face.person.is_cut_off():  # tall hair, or the back of a head in profile
        wide = replace(face.frame, size=face.size * _WIDER)
        face = face.changed(person=_person(mesher, grey, wide, _crop(grey, wide)))
    return face


@dataclass
class _Mask:
    """The person's logits in a crop. Most callers never ask, so the network runs only then."""

    mesher: Network
    crop: np.ndarray
    logits: np.ndarray | None

    def __call__(self) -> np.ndarray:
        if self.logits is None:
            self.logits = self.mesher(self.crop[None, None])[2][0, 0]
        return self.logits


def _crop(grey: np.ndarray, frame: Frame) -> np.ndarray:
    return exposed(cut(grey, frame.matrix(MESH_SIDE, MESH_SPAN), MESH_SIDE))


def _person(
    mesher: Network,
    grey: np.ndarray,
    frame: Frame,
    crop: np.ndarray,
    logits: np.ndarray | None = None,
) -> PersonMask:
    return PersonMask(
        _Mask(mesher, crop, logits), frame.matrix(MESH_SIDE // 2, MESH_SPAN), grey.shape
    )


def _predict(mesher: Network, grey: np.ndarray, frame: Frame, *, mirrored: bool) -> Face:
    matrix = frame.matrix(MESH_SIDE, MESH_SPAN)
    crop = _crop(grey, frame)
    crops = np.stack([crop, crop[:, ::-1]] if mirrored else [crop])
    meshes, log_errors, masks, presence = mesher(crops[:, None])
    if mirrored:
        meshes[1] = meshes[1, MIRROR_WITH_IRISES] * (-1, 1, 1)
        log_errors[1] = log_errors[1, MIRROR_WITH_IRISES]
        masks[1] = masks[1, :, :, ::-1].copy()
    middle = (MESH_SIDE - 1) / 2
    mesh = meshes.mean(0, dtype=np.float64) * MESH_SIDE + (middle, middle, 0)
    mesh = moved(mesh, cv2.invertAffineTransform(matrix))
    sigma = np.exp(log_errors.mean(0)) * MESH_SIDE * SIGMA_PER_MEAN_ERROR / scale_of(matrix)
    person = _person(mesher, grey, frame, crop, masks.mean(0)[0])
    face = Face(mesh[:POINTS], mesh[POINTS:], sigma[:POINTS], person, 0.0)
    # The face logit is too bold on real images, both ways, but points are sure only on a face.
    log_odds = _LOGIT_WEIGHT * presence.mean() + _UNCERTAINTY_WEIGHT * np.log(
        _EVEN_UNCERTAINTY / face.relative_uncertainty
    )
    return face.changed(score=float(logistic(log_odds)))
