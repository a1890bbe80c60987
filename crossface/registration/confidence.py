"""How likely a result is to be right."""

import numpy as np

from crossface.registration.dense import Result


def features(result: Result, disagreement: float | None) -> list[float]:
    return [result.agreement, result.sharpness, result.overlap, disagreement or 0]


def confidence(result: Result, disagreement: float | None = None) -> float:
    """`disagreement` is that of the two face meshes, where there are two."""
    return float(1 / (1 + np.exp(-40 * (result.agreement - 0.1))))
