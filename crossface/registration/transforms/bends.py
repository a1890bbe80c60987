"""How steep a bend may be, so that its map cannot fold."""

import numpy as np

MAX_SLOPE = 0.7


def steepest(bend: np.ndarray, spacing: float) -> float:
    """The largest singular value of the bend's Jacobian, which peaks at a corner of a cell."""
    across, down = np.diff(bend, axis=1), np.diff(bend, axis=0)
    u = np.stack([across[:-1], across[1:]])[:, None]
    v = np.stack([down[:, :-1], down[:, 1:]])[None]
    turn = np.hypot(u[..., 0] + v[..., 1], u[..., 1] - v[..., 0])
    shear = np.hypot(u[..., 0] - v[..., 1], u[..., 1] + v[..., 0])
    return float((turn + shear).max() / (2 * spacing))
