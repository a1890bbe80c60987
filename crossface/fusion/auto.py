"""The default method: heat lights the visible image, and fills in the edges that it lacks.

Everything is decided on a small grid, as a local mix `a * visible + b * thermal + c`. Only that
mix is computed at full size, so time and memory are linear in the pixels.
"""

import cv2
import numpy as np

from crossface.fusion.edges import choose_edges
from crossface.fusion.filters import Plane, ranks, slope
from crossface.fusion.lighting import BLACK, light_by_heat, light_spots
from crossface.fusion.trust import noise_level, visible_trust

_GRID_PIXELS = 130_000
_DIMMEST = 0.85  # how far the whole picture may dim to make room for highlights


def auto_fusion(grey: Plane, heat: Plane) -> tuple[Plane, Plane]:
    """Fused brightness, and the gain with which the visible image's chroma should follow it."""
    greys, heats = [grey, cv2.pyrDown(grey)], [heat, cv2.pyrDown(heat)]
    while greys[-1].size > _GRID_PIXELS:
        greys.append(cv2.pyrDown(greys[-1]))
        heats.append(cv2.pyrDown(heats[-1]))

    def enlarged(plane: Plane) -> Plane:
        for finer in greys[-2::-1]:
            plane = cv2.pyrUp(plane, dstsize=finer.shape[::-1])
        return plane

    of_grey, of_heat, offset, saturation = _mix(greys[-2:], heats[-2:])
    fused = enlarged(offset)
    cv2.accumulateProduct(enlarged(of_grey), grey, fused)
    cv2.accumulateProduct(enlarged(of_heat), heat, fused)
    return fused, enlarged(saturation)


def _mix(greys: list[Plane], heats: list[Plane]) -> tuple[Plane, Plane, Plane, Plane]:
    """a, b, c and the chroma's gain, from each source at twice the grid's size and on the grid."""
    (fine_grey, grey), (fine_heat, heat) = greys, heats
    slopes = cv2.pyrDown(slope(fine_grey))
    noise = noise_level(fine_grey, slopes)
    slopes = np.maximum(slopes - 0.55 * noise, slope(grey) / 2)  # 0.55: the slope of unit noise

    lighting = light_by_heat(grey, heat)
    heat_slopes = cv2.pyrDown(slope(fine_heat))
    fused, of_grey, of_heat = choose_edges(grey, heat, slopes, heat_slopes, lighting)
    fused, gain = light_spots(fused, lighting.spots)

    trust = visible_trust(grey, noise)
    share = trust * max(1 / max(ranks(fused, 0.999)[0], 1), _DIMMEST)
    saturation = share * (np.maximum(fused, 0) + BLACK) / (grey + BLACK)
    # In a lit frame a black corner stays black, unless something in it is warmer than ambient.
    fused = share * fused + (1 - trust) * (heat - lighting.ambient * float(trust.mean()))
    detail = share * gain
    of_grey, of_heat = detail * of_grey, detail * of_heat + (1 - trust)
    return of_grey, of_heat, fused - of_grey * grey - of_heat * heat, saturation
