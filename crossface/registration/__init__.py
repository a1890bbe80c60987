"""Visible onto thermal, and one point set onto another."""

from typing import TYPE_CHECKING

from crossface.errors import UsageError
from crossface.lazy import on_demand

if TYPE_CHECKING:
    from crossface.registration.pipeline import register
    from crossface.registration.point_sets import register_points
    from crossface.registration.point_transform import PointRegistration
    from crossface.registration.preview import checkerboard
    from crossface.registration.transform import Registration

METHODS = ("auto", "fr-gls", "cpd", "smm", "rgf")
MIN_CONFIDENCE = 0.5  # below this, `register` refuses a pair
__all__ = [
    "METHODS",
    "MIN_CONFIDENCE",
    "PointRegistration",
    "Registration",
    "checkerboard",
    "register",
    "register_points",
]

# Loaded on first use, so that applying a stored transform never imports Numba.
_HOMES = {
    "PointRegistration": "point_transform",
    "Registration": "transform",
    "checkerboard": "preview",
    "register": "pipeline",
    "register_points": "point_sets",
}
__getattr__ = on_demand(__name__, _HOMES)


def check_method(method: str) -> None:
    if method not in METHODS:
        raise UsageError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
