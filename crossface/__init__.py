"""Faces across spectra: NIR to colour, and visible-thermal registration and fusion."""

import os

import lazy_loader

# ONNX Runtime starts to report usage as soon as it is imported, unless this is set first.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__version__ = "0.4.0"

# The names in __init__.pyi load on first use, so that `import crossface` costs nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
