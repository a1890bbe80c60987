"""Small operations on float32 planes that the methods share."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from crossface.runtime.threads import keep_freed_memory

Plane = np.ndarray
LEVEL = 1 / 255  # one step of an 8-bit image
_COARSE = 200  # pixels; the coarse grid's shorter side is below this
_WIDEST_KERNEL = 3.0  # a sigma in pixels, past which blurring a smaller copy is quicker
_CACHED = 30_000  # pixels

keep_freed_memory()  # or faulting each plane in would cost as much as its arithmetic


def by_rows(formula: Callable[..., Plane], *planes: Plane, into: Plane) -> Plane:
    """A formula of each pixel alone, a few rows at a time so that its steps stay in the cache."""
    step = max(_CACHED // into.shape[1], 1)
    for start in range(0, len(into), step):
        rows = slice(start, start + step)
        into[rows] = formula(*(plane[rows] for plane in planes))
    return into


def ramp(plane: Plane | float, low: float, high: float) -> Plane:
    """0 up to `low`, 1 from `high`, and a smooth step between."""
    share = np.subtract(plane, low, dtype=np.float32) * np.float32(1 / (high - low))
    share = share.clip(0, 1)
    return share * share * (3 - 2 * share)


def blur(plane: Plane, sigma: float) -> Plane:
    """A Gaussian blur whose cost does not grow with `sigma`."""
    small = plane
    while sigma > _WIDEST_KERNEL:
        small, sigma = halved(small), sigma / 2
    size = 2 * math.ceil(2.5 * sigma) + 1
    small = cv2.GaussianBlur(small, (size, size), sigma, borderType=cv2.BORDER_REPLICATE)
    return resized(small, plane)


def blur_within(plane: Plane, weight: Plane, sigma: float) -> Plane:
    """The local mean of the pixels that have `weight`, which the others do not leak into."""
    weight = weight + np.float32(1e-4)
    return blur(plane * weight, sigma) / blur(weight, sigma)


def opened(plane: Plane, width: float) -> Plane:
    """Without the bright things that are narrower than `width`. Edges stay where they are."""
    return cv2.morphologyEx(plane, cv2.MORPH_OPEN, _square(width))


def closed(plane: Plane, width: float) -> Plane:
    """Without the dark things that are narrower than `width`."""
    return cv2.morphologyEx(plane, cv2.MORPH_CLOSE, _square(width))


def _square(width: float) -> np.ndarray:
    return np.ones((int(width) | 1,) * 2, np.uint8)


def slope(plane: Plane) -> Plane:
    """Gradient magnitude per pixel, by Sobel's operator."""
    across, down = (cv2.Sobel(plane, -1, x, 1 - x, scale=1 / 8) for x in (1, 0))
    # cv2.magnitude rounds differently as an array's address changes, so runs would differ.
    return np.sqrt(across * across + down * down)


def resized(plane: Plane, like: Plane) -> Plane:
    if plane.shape[:2] == like.shape[:2]:
        return plane
    return cv2.resize(plane, (like.shape[1], like.shape[0]))


def halved(plane: Plane) -> Plane:
    size = (plane.shape[1] + 1) // 2, (plane.shape[0] + 1) // 2
    is_even = plane.shape[0] % 2 == plane.shape[1] % 2 == 0  # else the area filter is slow
    return cv2.resize(plane, size, interpolation=cv2.INTER_AREA if is_even else cv2.INTER_LINEAR)


def coarse(plane: Plane) -> Plane:
    """Local means on the small grid where everything smooth is worked out."""
    while min(plane.shape[:2]) >= _COARSE:
        plane = halved(plane)
    return plane


def bands(plane: Plane, count: int) -> list[Plane]:
    """Burt and Adelson's Laplacian pyramid: `count` octaves, the finest first, then the rest."""
    found = []
    for _ in range(count):
        rest = cv2.pyrDown(plane)
        found.append(plane - cv2.pyrUp(rest, dstsize=plane.shape[::-1]))
        plane = rest
    return [*found, plane]


def collapsed(pyramid: Sequence[Plane]) -> Plane:
    """The inverse of `bands`."""
    plane = pyramid[-1]
    for band in pyramid[-2::-1]:
        plane = cv2.pyrUp(plane, dstsize=band.shape[::-1])
        plane += band
    return plane


def quantiles(plane: Plane, weight: Plane | None, *shares: float) -> list[float]:
    """Weighted quantiles, of every third row and column."""
    values = plane[::3, ::3].ravel()
    if weight is None:
        return np.sort(values)[(np.array(shares) * (values.size - 1)).astype(int)].tolist()
    weight = weight[::3, ::3].ravel()
    if (counts := weight > 0).any():  # most pixels have none, and need no sorting
        values, weight = values[counts], weight[counts]
    order = np.argsort(values)
    mass = np.cumsum(weight[order] + 1e-9, dtype=float)
    return np.interp(np.multiply(shares, mass[-1]), mass, values[order]).tolist()


def mean_of(plane: Plane, weight: Plane) -> float:
    return float((plane * weight).sum() / (weight.sum() + 1e-6))
