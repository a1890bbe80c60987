"""Tone curves for NIR, whose brightness is in units of the face's own."""

from typing import Any

import cv2
import numpy as np
from numba.extending import register_jitable

from crossface.faces.skin import atlas

_LEAST_MODELLING = 0.085  # what softly lit photos have; see `lacking_contrast`
_MOST_CONTRAST = 0.7


def lacking_contrast(nir: np.ndarray, uv_map: np.ndarray) -> float:
    """What `graded` must add, for the skin of a face to show its shape.

    Night-vision cameras squeeze a lit face into their highlights, and it would look like a mask.
    """
    bare = atlas.seen(atlas.bare_skin(), uv_map) > 0.4
    if not bare.any():
        return 0.0
    log = cv2.log(cv2.resize(nir, bare.shape, interpolation=cv2.INTER_AREA) + 0.05)
    shading = cv2.absdiff(cv2.GaussianBlur(log, (0, 0), 0.8), cv2.GaussianBlur(log, (0, 0), 4))
    modelling = np.percentile(shading[bare], 60) + 1e-6
    return float(np.clip(_LEAST_MODELLING / modelling - 1, 0, _MOST_CONTRAST))


def lacking_relief(contrast: float) -> float:
    """How much of its own correction the nose needs once `graded`. With both it looks sooty."""
    return 1 - (contrast / _MOST_CONTRAST) ** 2


@register_jitable
def graded(nir: Any, contrast: Any) -> Any:
    """A number or an array, steeper by `contrast` about the face's brightness."""
    one = np.float32(1)
    return nir * (one + contrast * (np.minimum(nir, np.float32(1.15)) - one))


@register_jitable
def graded_hair(nir: Any, contrast: Any) -> tuple[Any, Any, Any]:
    """Red, green and blue, of NIR that is `graded` already. Hair needs more, and is redder deep."""
    f = np.float32
    nir = graded(nir, f(0.6) * contrast)
    red = f(0.1) * min(max(f(1) - nir, f(-0.2)), f(0.6))
    return nir * (f(1) + red), nir, nir * (f(1) - red)
