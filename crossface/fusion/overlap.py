"""The parts of the thermal frame that the visible frame does not reach."""

import cv2
import numpy as np

from crossface.fusion.filters import Plane, blur, mean_of, ramp

_FEATHER = 1 / 16  # of the shorter side: the width over which the visible image fades out
_MOST_LIFT = 0.6  # more would leave the heat too little contrast


def feathered(covered: np.ndarray) -> Plane:
    """0 outside `covered`, rising smoothly to 1 inside it."""
    depth = cv2.distanceTransform(covered.astype(np.uint8), cv2.DIST_L2, 5)
    return covered * ramp(blur(depth, 4), 2, 4 + _FEATHER * min(covered.shape))


def extended_by_heat(fused: Plane, heat: Plane, overlap: Plane) -> Plane:
    """`fused` within the overlap, and heat beyond it.

    A cold background would frame a lit wall in black, so the heat's black level is lifted until
    cold ground is as bright outside the overlap as inside.
    """
    cold = overlap * np.square(np.square(1 - heat))
    lift = mean_of(fused - heat, cold) / max(mean_of(1 - heat, cold), 1e-6)
    beyond = heat + min(max(lift, 0), _MOST_LIFT) * (1 - heat)
    return beyond + overlap * (fused - beyond)
