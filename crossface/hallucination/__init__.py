"""PACH: pose alignment, and NIR faces to colour."""

SIDE = 256
