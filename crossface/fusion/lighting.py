"""Heat as light on the visible image. A gain keeps the local contrast that identifies a face."""

from dataclasses import dataclass

import cv2
import numpy as np

from crossface.fusion.filters import (
    LEVEL,
    Plane,
    cells,
    mean_of,
    nearby_max,
    ramp,
    ranks,
    resized,
    slope,
)
from crossface.fusion.trust import find_glare

BLACK = 20 * LEVEL  # added before any gain, so that black too can be lit
_NOSE_TO_SKIN = (0.55, 0.95)  # the part of the thermal range over which the light rises
_SWING = 0.5  # the light on the warm parts before highlights are spared, over the thermal range
_MOST_GAIN = 1.5  # more would change a dark complexion past recognition
_COLD_RATIO = 2.2  # how much brighter warm skin is than a cold patch within it
_COLD_SIZE = 0.4  # the largest such patch, as a share of the shorter side


@dataclass(frozen=True)
class Lighting:
    """The lit image, and what it is made of."""

    lit: Plane
    light: Plane  # the gain on the visible image
    glare: Plane | float  # 0..1, where the heat itself is drawn
    edges: Plane  # the slope that the light adds
    warmth: Plane  # 0..1, where the light falls
    ambient: float  # the heat of the coldest parts
    spots: Plane  # 0..1 on small hot things


def light_by_heat(grey: Plane, heat: Plane) -> Lighting:
    """Brighten what is warm, darken cold patches within it, and draw the heat where it glares."""
    ambient, hot = ranks(heat, 0.01, 0.999)
    span = max(hot - ambient, 24 * LEVEL)  # the floor keeps a flat image's noise from shining
    warmth = ramp(heat, *(ambient + share * span for share in _NOSE_TO_SKIN))
    gain = min(_SWING * span / (mean_of(grey, warmth) + BLACK), _MOST_GAIN) * (1 - grey)
    glare, warmest = find_glare(grey, heat)
    # Bright skin has no room for gain, so there the contrast comes from darkening the cold.
    dip = (1 - (1 + gain) / _COLD_RATIO).clip(0, 1) * _enclosed_cold(warmth) * (1 - glare)
    light = (1 + warmth * gain) * (1 - dip)
    lifted = grey + BLACK
    return Lighting(
        # The warmest of the glare stays white, and so does an evenly cold sky or wall.
        lit=lifted * light - BLACK + glare * (heat - warmest),
        light=light,
        glare=glare,
        edges=slope(warmth) * lifted * (gain + dip),
        warmth=warmth,
        ambient=ambient,
        spots=_hot_spots(heat, span),
    )


def light_spots(fused: Plane, spots: Plane) -> tuple[Plane, Plane]:
    """Light hot things too small for the first light, such as far people. Also gives the gain."""
    gain = spots * (1 - fused).clip(0, 1)
    return fused + gain * (np.maximum(fused, 0) + 3 * BLACK), 1 + gain


def _hot_spots(heat: Plane, span: float) -> Plane:
    """Small things far warmer than their surroundings, and than is usual in this scene."""
    # An opening removes them; its wider second half keeps large warm bodies free of a rim.
    surroundings = nearby_max(-nearby_max(-cells(heat), 7), 9)
    excess = heat - resized(surroundings, heat)
    usual = max(ranks(excess, 0.97)[0], 0.15 * span)
    return ramp(excess, usual, usual + 0.45 * span)


def _enclosed_cold(warmth: Plane) -> Plane:
    """Cold patches with warmth on all four sides: a nose, but not the wall beside a neck."""
    small = cv2.pyrDown(warmth)
    line = np.ones((1, int(_COLD_SIZE * min(small.shape)) | 1), np.uint8)
    across, down = (cv2.morphologyEx(small, cv2.MORPH_CLOSE, k) for k in (line, line.T))
    return resized(ramp(np.minimum(across, down) - small, 0.1, 0.9), warmth)
