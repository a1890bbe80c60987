"""Small operations on float32 planes that the methods share."""

from collections.abc import Callable

import cv2
import numpy as np

Plane = np.ndarray
LEVEL = 1 / 255  # one step of an 8-bit image
_CELLS = 48
_CACHED = 30_000  # pixels


def by_rows(formula: Callable[..., Plane], *planes: Plane, into: Plane) -> Plane:
    """A formula of each pixel alone, a few rows at a time so that its steps stay in the cache."""
    step = max(_CACHED // into.shape[1], 1)
    for start in range(0, len(into), step):
        rows = slice(start, start + step)
        into[rows] = formula(*(plane[rows] for plane in planes))
    return into


def ramp(plane: Plane, low: float, high: float) -> Plane:
    """0 up to `low`, 1 from `high`, and a smooth step between."""
    share = ((plane - np.float32(low)) * np.float32(1 / (high - low))).clip(0, 1)
    return share * share * (3 - 2 * share)


def blur(plane: Plane, sigma: float) -> Plane:
    size = 2 * round(2.5 * sigma) + 1
    return cv2.GaussianBlur(plane, (size, size), sigma)


def nearby_max(plane: Plane, size: int) -> Plane:
    return cv2.dilate(plane, np.ones((size, size), np.uint8))


def slope(plane: Plane) -> Plane:
    """Gradient magnitude per pixel, by Sobel's operator."""
    across, down = (cv2.Sobel(plane, -1, x, 1 - x, scale=1 / 8) for x in (1, 0))
    # cv2.magnitude rounds differently as an array's address changes, so runs would differ.
    return np.sqrt(across * across + down * down)


def resized(plane: Plane, like: Plane) -> Plane:
    return cv2.resize(plane, (like.shape[1], like.shape[0]))


def cells(plane: Plane) -> Plane:
    """Local means on a 48 x 48 grid, for judgements that scale with the frame."""
    while min(plane.shape) >= 2 * _CELLS:
        plane = cv2.pyrDown(plane)
    return cv2.resize(plane, (_CELLS, _CELLS))


def ranks(plane: Plane, *shares: float) -> list[float]:
    """Quantiles, for shares below 1."""
    values = np.sort(plane, axis=None)
    return [float(values[int(share * values.size)]) for share in shares]


def mean_of(plane: Plane, weight: Plane) -> float:
    return float((plane * weight).sum() / (weight.sum() + 1e-6))
