"""One slowly moving scale for the deep frames of a recording, or the room would flicker."""

import cv2
import numpy as np

from crossface.hallucination.colouring import brightness
from crossface.io.images import Image, to_grey
from crossface.io.images.levels import sample

_MEMORY = 2.0  # seconds
_LAMP_ON = 3  # times the range of levels; the scale then jumps, or all would be white


class Exposure:
    def __init__(self) -> None:
        self._ends: np.ndarray | None = None

    def steady(self, image: Image, step: float) -> np.ndarray:
        """The brightness of a frame that comes `step` seconds after the last."""
        if image.pixels.dtype == np.uint8:
            return brightness(image)
        values = image.pixels.astype(np.float32)
        values = values if values.ndim == 2 else cv2.cvtColor(values, cv2.COLOR_RGB2GRAY)
        shown = to_grey(np.ascontiguousarray(sample(image.pixels, 128)))
        unclipped = (shown > 0) & (shown < 1)
        some = sample(values, 128)[unclipped].astype(float)
        if some.size and some.std() > 0:
            span = some.std() / shown[unclipped].std()
            ends = some.mean() + span * (np.arange(2) - shown[unclipped].mean())  # black and white
            before = self._ends
            if before is None or span > _LAMP_ON * np.ptp(before):
                before = ends
            self._ends = before + min(step / _MEMORY, 1) * (ends - before)
        if self._ends is None:  # blank so far
            return np.zeros_like(values)
        black, white = self._ends.astype(np.float32)
        return ((values - black) / (white - black)).clip(0, 1)
