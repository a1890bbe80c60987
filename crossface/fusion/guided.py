"""Two-scale fusion with guided filtering (Li, Kang and Hu 2013), at that paper's settings."""

import cv2
import numpy as np

from crossface.fusion.filters import Plane

_BASE = (45, 0.3)  # the radius and regulariser that smooth each layer's weights
_DETAIL = (7, 1e-6)


def guided_filter(guide: Plane, plane: Plane, radius: int, regulariser: float) -> Plane:
    """He, Sun and Tang's filter: `plane` as a linear function of `guide` in each window."""

    def mean(values: Plane) -> Plane:
        return cv2.blur(values, (2 * radius + 1,) * 2, borderType=cv2.BORDER_REFLECT)

    guide_mean, plane_mean = mean(guide), mean(plane)
    variance = np.maximum(mean(guide * guide) - guide_mean**2, 0)
    gain = (mean(guide * plane) - guide_mean * plane_mean) / (variance + regulariser)
    return mean(gain) * guide + mean(plane_mean - gain * guide_mean)


def _saliency(plane: Plane) -> Plane:
    edges = np.abs(cv2.Laplacian(plane, -1, borderType=cv2.BORDER_REPLICATE))
    return cv2.GaussianBlur(edges, (11, 11), 5, borderType=cv2.BORDER_REPLICATE)


def guided_fusion(grey: Plane, heat: Plane) -> Plane:
    """F_G: the fused base layer plus the fused detail layer."""
    heat_wins = (_saliency(heat) > _saliency(grey)).astype(np.float32)

    def heat_share(radius: int, regulariser: float) -> Plane:
        of_heat = guided_filter(heat, heat_wins, radius, regulariser).clip(1e-6, 1)
        of_grey = guided_filter(grey, 1 - heat_wins, radius, regulariser).clip(1e-6, 1)
        return of_heat / (of_heat + of_grey)

    difference = heat - grey
    base = cv2.blur(difference, (31, 31), borderType=cv2.BORDER_REPLICATE)
    return grey + heat_share(*_BASE) * base + heat_share(*_DETAIL) * (difference - base)
