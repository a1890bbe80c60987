"""Where the visible image cannot be believed: noise, darkness and glare."""

import cv2
import numpy as np

from crossface.fusion.filters import LEVEL, Plane, blur, cells, nearby_max, ramp, ranks, resized

_PATCH = 5  # in cells; pupils, brows and glints are smaller, and so are believed


def noise_level(grey: Plane, slopes: Plane) -> Plane:
    """The standard deviation of the noise in `grey`, on the grid of its `slopes`.

    Immerkær's filter answers white noise with 4.8 deviations, 8.8 times the slope. Beside the
    slope, it answers the edges and textures of a photograph far more weakly.
    """
    bend = np.array([1, -2, 1], np.float32)
    roughness = blur(cells(np.abs(cv2.sepFilter2D(grey, -1, bend, bend))), 1)
    is_noise = ramp(roughness / (blur(cells(slopes), 1) + 1e-6), 4.5, 7.5)
    return resized(is_noise * roughness / 4.8, slopes)


def visible_trust(grey: Plane, noise: Plane) -> Plane:
    """From 1 where `grey` is usable to 0 where it is black or drowned in noise.

    In a lit frame the limit sits just above black, so that dark skin and hair count as lit.
    """
    light, grain = nearby_max(cells(grey), _PATCH), cells(noise)
    trust = ramp(light - grain, 2 * LEVEL, 8 * LEVEL)
    trust *= ramp(np.mean(light - grain, keepdims=True), 8 * LEVEL, 26 * LEVEL)
    trust *= ramp(light / (grain + 1e-6), 3, 8)
    return resized(blur(trust, 1.5), grey)


def find_glare(grey: Plane, heat: Plane) -> tuple[Plane | float, float]:
    """A soft mask of the wide blown-out regions, and the heat of their warmest parts."""
    wide = nearby_max(-nearby_max(-cells(grey), _PATCH), _PATCH) > 0.96
    if not wide.any():
        return 0.0, 0.0
    near = resized(blur(nearby_max(wide.astype(np.float32), _PATCH), 1), grey)
    return near * ramp(grey, 0.9, 1), ranks(cells(heat)[wide], 0.95)[0]
