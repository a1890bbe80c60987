"""Lucas and Kanade's optical flow from one fixed picture, on a pyramid.

This is the inverse compositional form (Baker and Matthews 2004). All that depends on the fixed
picture is worked out once, which OpenCV would do again for every frame.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from crossface.runtime.jit import kernel

_LEVELS = 3
_WINDOW = 16
_MARGIN = 12  # around each level, into which a window may move
_STEPS, _SETTLED = 8, 0.03  # at most so many steps on a level, down to so many pixels
_FLAT = 0.1  # levels a pixel, squared; a window with less gradient hardly moves


class Flow:
    """Follows some `points` of an 8-bit picture into others of its size."""

    def __init__(self, picture: np.ndarray, points: np.ndarray) -> None:
        corners, filters, targets = [], [], []
        for depth, level in enumerate(_pyramid(picture)):
            corner = np.round(points / 2**depth + _MARGIN - (_WINDOW - 1) / 2).astype(np.int64)
            corner = corner.clip(0, np.subtract(level.shape[::-1], _WINDOW + 1))
            slopes = [cv2.Scharr(level, cv2.CV_32F, x, 1 - x, scale=1 / 32) for x in (1, 0)]
            views = sliding_window_view(np.stack([level, *slopes]), (_WINDOW,) * 2, axis=(1, 2))
            windows = views[:, corner[:, 1], corner[:, 0]].reshape(3, len(points), -1)
            template, gradient = windows[0], windows[1:].swapaxes(0, 1)
            hessian = gradient @ gradient.swapaxes(1, 2) + _FLAT * _WINDOW**2 * np.eye(2)
            descent = np.linalg.inv(hessian).astype(np.float32) @ gradient
            corners.append(corner)
            filters.append(descent.reshape(-1, 2, _WINDOW, _WINDOW))
            targets.append((descent @ template[..., None])[..., 0])
        self._fixed = np.array(corners), np.array(filters), np.array(targets)

    def into(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's move in x and y, and whether it stayed within the picture."""
        return _moves(_pyramid(picture), *self._fixed)


def _pyramid(picture: np.ndarray) -> tuple[np.ndarray, ...]:
    levels = [picture]
    while len(levels) < _LEVELS:
        # Not pyrDown, which wakes OpenCV's threads for a few microseconds of work.
        levels.append(cv2.blur(cv2.blur(levels[-1], (3, 3)), (3, 3))[::2, ::2])
    return tuple(cv2.copyMakeBorder(each, *[_MARGIN] * 4, cv2.BORDER_REPLICATE) for each in levels)


@kernel
def _moves(
    levels: tuple[np.ndarray, ...], corners: np.ndarray, filters: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Repeat p -= H⁻¹ Σ ∇T (I(x + p) - T(x)), where `filters` is H⁻¹ ∇T and `targets` its Σ T."""
    moves, found = np.zeros((corners.shape[1], 2)), np.ones(corners.shape[1], np.bool_)
    for depth in range(len(levels) - 1, -1, -1):
        level = levels[depth]
        for point in range(len(moves)):
            dx, dy = 2 * moves[point, 0], 2 * moves[point, 1]
            for _ in range(_STEPS):
                x, y = corners[depth, point, 0] + dx, corners[depth, point, 1] + dy
                found[point] = 0 <= x < level.shape[1] - _WINDOW and 0 <= y < len(level) - _WINDOW
                if not found[point]:
                    break
                across, down = _filtered(level, x, y, filters[depth, point])
                across, down = across - targets[depth, point, 0], down - targets[depth, point, 1]
                dx, dy = dx - across, dy - down
                if across**2 + down**2 < _SETTLED**2:
                    break
            moves[point, 0], moves[point, 1] = dx, dy
    return moves, found


@kernel
def _filtered(level: np.ndarray, x: float, y: float, filters: np.ndarray) -> tuple[float, float]:
    """Both filters' sums over the window whose corner is at (x, y), read bilinearly."""
    f, u = np.float32, np.uintp  # unsigned indices need no check for wrapping
    left, top = int(x), int(y)
    right, down = f(x - left), f(y - top)
    first, second = f(0), f(0)
    for row in range(_WINDOW):
        upper, lower = level[top + row], level[top + row + 1]
        for column in range(filters.shape[2]):
            at, after = u(left + column), u(left + column + 1)
            above = f(upper[at]) + right * (f(upper[after]) - f(upper[at]))
            below = f(lower[at]) + right * (f(lower[after]) - f(lower[at]))
            value = above + down * (below - above)
            first += value * filters[0, row, u(column)]
            second += value * filters[1, row, u(column)]
    return float(first), float(second)
