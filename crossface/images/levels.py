"""Deep data to 0..1. A file does not say which of its 65,536 levels the camera used."""

import cv2
import numpy as np

_FULL_SCALES = (255, 1023, 4095, 16383, 65535)
_RANKS = np.linspace(0.001, 0.999, 500)
_HOT_SHARE = 0.2  # of the output range, kept for whatever is far hotter than the scene


def sample(pixels: np.ndarray, side: int) -> np.ndarray:
    """An even grid of at most `side` x `side` pixels, none of them blended."""
    height, width = pixels.shape[:2]
    rows, columns = -(-height // side), -(-width // side)
    return pixels[rows // 2 :: rows, columns // 2 :: columns]


def stretch(pixels: np.ndarray) -> np.ndarray:
    """Scale a picture by its bit depth, and sensor counts or temperatures by their own range."""
    values = np.sort(sample(pixels, 128).astype(np.float32), axis=None)
    levels = values[(_RANKS * (values.size - 1)).round().astype(int)].astype(np.float64)
    if scale := _full_scale(pixels, levels):
        return _linear(pixels, 0, scale)
    if levels[0] == levels[-1]:  # blank, but for specks at most
        return _linear(pixels, float(pixels.min()), float(pixels.max()))
    low, knee, high = _scene_range(levels)
    if pixels.ndim == 2:
        pixels = _without_dead_pixels(pixels, low, knee)
    if knee == high:
        return _linear(pixels, low, high)
    # Above the knee, rank stands in for value: a cup and a distant face both keep their detail.
    share = np.clip((knee - low) / (40 * _noise(pixels)), 0.1, 1 - _HOT_SHARE)
    hot = np.unique(levels[levels >= knee])
    unit = _linear(pixels, low, low + (knee - low) / share)
    above = pixels > knee
    unit[above] = np.interp(pixels[above], hot, np.linspace(share, 1, hot.size))
    return unit


def _full_scale(pixels: np.ndarray, levels: np.ndarray) -> float | None:
    """The white level of a picture that starts from black; None for a measurement."""
    bottom, top = levels[0], levels[-1]
    lower, upper = np.interp((0.1, 0.9), _RANKS, levels)
    if pixels.dtype.kind == "f" and bottom >= -0.1 and top <= 1.1:
        return 1 if upper - lower > 0.02 or lower < 0.05 or bottom == top else None
    if pixels.dtype == np.uint16 and not (sample(pixels, 32) % 257).any() and upper > 0:
        return 65535  # widened from 8 bits
    scale = next((scale for scale in _FULL_SCALES if top <= scale), None)
    if scale is None or bottom < 0:
        return None
    is_colour = pixels.ndim == 3 and np.ptp(sample(pixels, 32), axis=2).any()
    fills_scale = lower < 0.2 * scale and upper > 0.5 * scale and not _has_gap(levels)
    return scale if fills_scale or (is_colour and top > 0.1 * scale) else None


def _has_gap(levels: np.ndarray) -> bool:
    return bool(np.diff(levels).max() > 0.4 * (levels[-1] - levels[0]))


def _scene_range(levels: np.ndarray) -> tuple[float, float, float]:
    """The scene's lowest and highest level, then the highest of all, hot objects included."""
    low, knee, high = levels[0], levels[-1], levels[-1]
    # The larger an object is, the further off it must be to count as outside the scene.
    for tail, reach in ((0.25, 12), (0.1, 2)):
        lower, upper = np.interp((tail, 1 - tail), _RANKS, levels)
        spread = upper - lower
        if spread and knee > upper + reach * spread:
            knee = levels[levels <= upper + reach * spread / 2][-1]
        if spread and low < lower - reach * spread:
            low = levels[levels >= lower - reach * spread / 2][0]
    return (low, knee, high) if low < knee else (levels[0], high, high)


def _noise(pixels: np.ndarray) -> float:
    rows = pixels[:: max(1, len(pixels) // 16)].astype(np.float32)
    steps = np.abs(np.diff(rows, axis=1))
    return max(float(np.median(steps)) if steps.size else 0, 1e-12)


def _without_dead_pixels(pixels: np.ndarray, low: float, high: float) -> np.ndarray:
    """Replace lone pixels that are far outside the scene's range by their neighbours' median."""
    margin = (high - low) / 2
    if pixels.min() >= low - margin and pixels.max() <= high + margin:
        return pixels
    far = (pixels < low - margin) | (pixels > high + margin)
    return np.where(far, cv2.medianBlur(pixels, 3), pixels)


def _linear(pixels: np.ndarray, low: float, high: float) -> np.ndarray:
    unit = pixels.astype(np.float32)
    if high == low:
        return np.full_like(unit, 0.5 if low else 0)
    unit -= np.float32(low)
    unit /= np.float32(high - low)
    return unit.clip(0, 1, out=unit)
