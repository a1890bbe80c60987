"""PACH: give a face another's pose, and turn NIR faces into colour."""

from crossface.hallucination.colouring import hallucinate
from crossface.hallucination.posing import align

__all__ = ["align", "hallucinate"]
