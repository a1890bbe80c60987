"""Faces across spectra: NIR to colour, and visible-thermal registration and fusion."""

import os
from typing import TYPE_CHECKING

from crossface.errors import CrossfaceError
from crossface.lazy import on_demand

if TYPE_CHECKING:
    from crossface.faces import find_faces
    from crossface.fusion import fuse
    from crossface.hallucination import align, hallucinate
    from crossface.registration import register, register_points

# ONNX Runtime starts to report usage as soon as it is imported, unless this is set first.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__version__ = "0.2.0"
__all__ = [
    "CrossfaceError",
    "align",
    "find_faces",
    "fuse",
    "hallucinate",
    "register",
    "register_points",
]

# Loaded on first use, so that `import crossface` costs nothing.
_HOMES = {
    "align": "hallucination",
    "find_faces": "faces",
    "fuse": "fusion",
    "hallucinate": "hallucination",
    "register": "registration",
    "register_points": "registration",
}
__getattr__ = on_demand(__name__, _HOMES)
