"""Visible and thermal images fused into one."""

from crossface.fusion.pipeline import METHODS, OUTPUTS, fuse

__all__ = ["METHODS", "OUTPUTS", "fuse"]
