"""The motion of the head as a whole, from the moves of some of its points."""

import numpy as np

from crossface.runtime.jit import kernel

_LEAST_SCATTER = 0.15  # pixels; residuals below this are never taken for outliers
_STRAY = 1.2  # pixels by which a point leaves the rigid motion when it blinks or speaks
_STIFFNESS = (1e-9, 1e-4, 1e-4, 0.02)  # the last keeps noise from passing for a turn


@kernel
def rigid_fit(
    basis: np.ndarray, moves: np.ndarray, found: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """Least squares for the points' moves, reweighted by Cauchy's loss.

    Returns the coefficients of `basis` for x and for y, and the weight's share that strays.
    """
    coefficients, squares = np.zeros((4, 2)), np.empty(len(moves))
    coefficients[0, 0], coefficients[0, 1] = _middle(moves[:, 0]), _middle(moves[:, 1])
    for attempt in range(3):
        for i in range(len(moves)):
            dx, dy = _combined(basis[i], coefficients)
            squares[i] = (moves[i, 0] - dx) ** 2 + (moves[i, 1] - dy) ** 2
        if attempt == 2:
            break
        scatter, normal = 4 * max(_middle(squares), _LEAST_SCATTER**2), np.zeros((4, 6))
        for i in range(len(moves)):
            weight = (weights[i] * found[i] + 1e-6) / (1 + squares[i] / scatter)
            for j in range(4):
                for k in range(6):
                    other = basis[i, k] if k < 4 else moves[i, k - 4]
                    normal[j, k] += weight * basis[i, j] * other
        coefficients = _solved(normal)
    kept = total = 0.0
    for i, weight in enumerate(weights):
        kept, total = kept + weight * found[i] * (squares[i] < _STRAY**2), total + weight
    return coefficients, 1 - kept / total


@kernel
def _middle(values: np.ndarray) -> float:
    """The upper median, by counting, since Numba's sort takes seconds to compile."""
    middle = -np.inf
    for value in values:
        below = 0
        for other in values:
            below += other < value
        middle = max(middle, value) if 2 * below <= len(values) else middle
    return middle


@kernel
def _solved(normal: np.ndarray) -> np.ndarray:
    """X of (A + stiffness) X = B, from [A B], by Gauss and Jordan's elimination."""
    for j in range(4):
        normal[j, j] += _STIFFNESS[j]
    for j in range(4):
        for row in range(4):
            factor = 1 - 1 / normal[j, j] if row == j else normal[row, j] / normal[j, j]
            for k in range(6):
                normal[row, k] -= factor * normal[j, k]
    return normal[:, 4:].copy()


@kernel(inline="always")
def _combined(terms: np.ndarray, coefficients: np.ndarray) -> tuple[float, float]:
    x = y = 0.0
    for j in range(4):
        x, y = x + terms[j] * coefficients[j, 0], y + terms[j] * coefficients[j, 1]
    return x, y
