"""Take the lamp's reflections off spectacles. Tinted like skin, they would look like blemishes."""

import cv2
import numpy as np

from crossface.faces.skin import atlas

_BURNT = 0.92  # of full scale
_ABOVE = 1.18  # times its surroundings, so that an overexposed face is no glare
_HALO = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (6, 6))


def without_glare(nir: np.ndarray, uv_map: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A face from 0 to 1 with its glare filled in from around, and how much of each pixel was."""
    glare = np.zeros_like(nir)
    if nir.max() < _BURNT:
        return nir, glare
    lenses = cv2.resize(atlas.seen(atlas.lenses(), uv_map), nir.shape) > 0.5
    burnt = lenses & (nir > _BURNT) & (nir > _ABOVE * cv2.blur(nir, (31, 31)))
    burnt = cv2.erode(burnt.view(np.uint8), np.ones((2, 2)))  # a glint on the frame may stay
    if not burnt.any():
        return nir, glare
    halo = cv2.dilate(burnt, _HALO, anchor=(2, 2))
    filling = cv2.inpaint(cv2.convertScaleAbs(nir, alpha=255), halo, 3, cv2.INPAINT_NS)
    glare = (1.5 * cv2.blur(halo.astype(np.float32), (3, 3))).clip(max=1)
    return np.minimum(nir, cv2.blur(filling, (3, 3)) / np.float32(255) + (1 - glare)), glare
