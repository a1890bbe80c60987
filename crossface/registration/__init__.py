"""Visible onto thermal, and one point set onto another."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crossface.errors import UsageError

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


def check_method(method: str) -> None:
    if method not in METHODS:
        raise UsageError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
