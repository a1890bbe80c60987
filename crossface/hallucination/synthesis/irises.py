"""Give the irises of the generator's picture their colour."""

import cv2
import numpy as np

from crossface.hallucination.synthesis.retouching import LUMA
from crossface.hallucination.synthesis.textures import iris_masks

_USUAL_IRIS = np.array([78, 58, 45])  # brown, as most are


def painted_irises(
    colour: np.ndarray, nir: np.ndarray, eyes: np.ndarray, irises: np.ndarray, cheek: float
) -> tuple[np.ndarray, np.ndarray]:
    """`iris_masks`, where the generator agrees: the mesh leaves a shut eye ajar."""
    (disc, ring), luma = iris_masks(eyes, irises), cv2.transform(colour, LUMA[None])
    lid = np.float32(cheek) * cv2.max(nir, 1)  # a pupil that glows stays lighter, too
    between = max(round(irises[::5, 0].mean()), 0)
    for eye in (np.s_[:, :between], np.s_[:, between:]):
        level = np.vdot(luma[eye], disc[eye]) / (np.vdot(lid[eye], disc[eye]) + 1e-6)
        darkest_lid = 0.62 + 0.006 * disc[eye].sum()  # an eye that the mesh opens wide is open
        for mask in (disc, ring):
            mask[eye] *= np.clip((darkest_lid - level) / 0.08, 0, 1)
    return disc, ring


def glowing(nir: np.ndarray) -> np.ndarray:
    """Within an iris: near a pupil that the lamp lights up, whose edge must not show through."""
    return ((cv2.dilate(nir, np.ones((5, 5))) - 0.85) / 0.15).clip(0, 1)


def with_irises(
    colour: np.ndarray, disc: np.ndarray, ring: np.ndarray, wanted: np.ndarray | None
) -> np.ndarray:
    """With the `wanted` colour, or else a brown that is no lighter than the generator's."""
    if ring.sum() < 1:
        return colour
    luma = cv2.transform(colour, LUMA[None])
    painted = np.average(luma, weights=ring**3) + 1e-3
    if wanted is None:
        wanted = _USUAL_IRIS * min(255 * painted / (_USUAL_IRIS @ LUMA), 1)
    # The rim stays darker than the ring, and so does the pupil, even if it glows in the NIR.
    shade = (luma / painted).clip(max=1.3) * (1 - 0.5 * (disc - ring))
    tinted = shade[..., None] * wanted / 255
    return cv2.blendLinear(tinted.astype(np.float32), colour, disc, 1 - disc)
