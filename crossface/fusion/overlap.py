"""The parts of the thermal frame that the visible frame does not reach."""

import cv2
import numpy as np

from crossface.fusion.filters import LEVEL, Plane, blur, mean_of, nearby_max, ramp

_FEATHER = 1 / 16  # of the shorter side: the width over which the visible image fades out
_BLACK = 3.5 * LEVEL  # JPEG does not keep a margin at exactly 0
_MOST_LIFT = 0.6  # more would leave the heat too little contrast


def without_margin(grey: Plane) -> np.ndarray | None:
    """A mask of the picture within a black margin, as a warp or a letterbox leaves, or None.

    Unlike a shadow or a black backdrop, a margin ends in a step, around a nearly convex picture.
    A mere line along the frame is left as it is.
    """
    if np.mean(np.r_[grey[0], grey[-1], grey[:, 0], grey[:, -1]] < _BLACK) < 0.1:
        return None
    outlines, _ = cv2.findContours(
        (grey >= _BLACK).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    if not outlines:
        return None
    outline = max(outlines, key=cv2.contourArea)
    if cv2.contourArea(outline) <= 0.93 * cv2.contourArea(cv2.convexHull(outline)):
        return None
    picture = cv2.fillPoly(np.zeros(grey.shape, np.uint8), [outline], (1,))
    rim = (nearby_max(1 - picture, 3) & picture) > 0
    if picture.mean() > 0.97 or np.median(nearby_max(grey, 7)[rim]) < 24 * LEVEL:
        return None
    return picture > 0


def feathered(covered: np.ndarray) -> Plane:
    """0 outside `covered`, rising smoothly to 1 inside it."""
    inside, outside = (
        cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 5) for mask in (covered, ~covered)
    )
    width = min(_FEATHER * min(covered.shape), float(outside.max()))  # a sliver needs little
    return covered * ramp(blur(inside, 1 + min(width / 6, 3)), 1.5, 3 + width)


def extended_by_heat(fused: Plane, heat: Plane, overlap: Plane) -> Plane:
    """`fused` within the overlap, and heat beyond it.

    A cold background would frame a lit wall in black, so the heat's black level is lifted until
    cold ground is as bright outside the overlap as inside.
    """
    cold = overlap * np.square(np.square(1 - heat))
    lift = mean_of(fused - heat, cold) / max(mean_of(1 - heat, cold), 1e-6)
    beyond = heat + min(max(lift, 0), _MOST_LIFT) * (1 - heat)
    return beyond + overlap * (fused - beyond)
