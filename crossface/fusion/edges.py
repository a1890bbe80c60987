"""Give the lit image, at each place, the edges of whichever source shows more there."""

from functools import lru_cache

import cv2
import numpy as np

from crossface.fusion.filters import LEVEL, Plane, blur, cells, nearby_max, ramp, resized, slope
from crossface.fusion.lighting import Lighting

_THERMAL_VOTE = 0.9  # below 1, so that a tie goes to the visible image
_STEEPEST = 7 * LEVEL  # the slope towards which thermal edges on a body are compressed
_POOL = 2  # slopes are compared over this sigma, in pixels of the grid
_REACH = 1 / 16  # how far a changed edge shifts brightness, as a share of the shorter side
_HALO = 1.5 * LEVEL  # the most shading that changed edges may leave on flat ground


def choose_edges(
    grey: Plane, heat: Plane, grey_slopes: Plane, heat_slopes: Plane, lighting: Lighting
) -> tuple[Plane, Plane, Plane]:
    """The fused image, and how strongly it holds the detail of `grey` and of `heat`."""
    contrast = lighting.light**0.75
    seen = contrast * blur(grey_slopes, _POOL)
    felt = _THERMAL_VOTE * blur(heat_slopes, _POOL)
    # A thermal edge beside a strong visible one is the same edge, misaligned: a ghost.
    claimed = np.maximum(seen, 0.7 * nearby_max(seen, 7) - 3 * LEVEL)
    heat_wins = ramp(felt / (claimed + 0.01 * LEVEL), 0.85, 1.15)
    # On a lit warm body the visible features are the person, so heat may add but never replace.
    body = resized(ramp(blur(cells(lighting.warmth), 3), 0.15, 0.4), grey)
    body *= ramp(grey, 20 * LEVEL, 50 * LEVEL) * (1 - lighting.glare)
    replaced = heat_wins * (1 - body)
    # The light's faint edges would only blur visible texture; its sharp ones must stay sharp.
    of_lit = ramp(blur(lighting.edges, 1), 7 * LEVEL, 21 * LEVEL) * (1 - replaced)
    of_grey = (1 - of_lit - replaced) * contrast
    of_heat = np.minimum(heat_wins, 1 - of_lit) / (1 + body * felt / _STEEPEST)

    change = integrate([(grey, of_grey), (heat, of_heat), (lighting.lit, of_lit - 1)])
    share = _halo_free_share(change, np.maximum(seen, felt))
    still_lit = 1 - share * (1 - of_lit)
    return (
        lighting.lit + share * change,
        share * of_grey + still_lit * lighting.light,
        share * of_heat + still_lit * lighting.glare,
    )


def _halo_free_share(change: Plane, slopes: Plane) -> Plane:
    """How much of `change` can be kept before it shades ground that both sources show flat."""
    flat = 1 - ramp(slopes, 0.5 * LEVEL, 1.2 * LEVEL)
    shading = cells(slope(change) * flat) * (_REACH * min(change.shape))
    worst = nearby_max(blur(shading, 1.5), 9)
    return resized(blur(_HALO / np.maximum(worst, _HALO), 2), change)


def integrate(terms: list[tuple[Plane, Plane]]) -> Plane:
    """The u that minimises |∇u - Σ weight ∇plane|² + (u / reach)² over (plane, weight) terms."""
    height, width = terms[0][0].shape
    # OpenCV's DCT needs even sizes, and is quick on those with small factors.
    rows, columns = (2 * cv2.getOptimalDFTSize((size + 1) // 2) for size in (height, width))
    across = sum(np.diff(plane, axis=1) * (w[:, 1:] + w[:, :-1]) for plane, w in terms) / 2
    down = sum(np.diff(plane, axis=0) * (w[1:] + w[:-1]) for plane, w in terms) / 2
    sources = np.zeros((rows, columns), np.float32)
    sources[:height, 1:width] += across
    sources[:height, : width - 1] -= across
    sources[1:height, :width] += down
    sources[: height - 1, :width] -= down
    spectrum = cv2.dct(sources) * _response(rows, columns, _REACH * min(height, width))
    return cv2.idct(spectrum)[:height, :width]


@lru_cache(maxsize=4)
def _response(rows: int, columns: int, reach: float) -> Plane:
    down, across = (2 - 2 * np.cos(np.pi * np.arange(size) / size) for size in (rows, columns))
    return (1 / (down[:, None] + across + reach**-2)).astype(np.float32)
