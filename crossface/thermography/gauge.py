"""From an image's own values to the numbers in the table."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from crossface.errors import InputError
from crossface.io.images import Image

_CLIPPED = 0.005  # of a picture's scale, at each end
_FILLED = 0.25  # of its scale; deep data that spans less is raw counts, and no picture


@dataclass(frozen=True)
class Gauge:
    """A reading is gain * value + offset + correction."""

    unit: Literal["celsius", "level"]
    gain: float = 1.0
    offset: float = 0.0
    clipped: tuple[float, float] | None = None  # the values at which a picture under a range clips
    correction: float = 0.0  # from a blackbody

    @classmethod
    def of(cls, image: Image, span: tuple[float, float] | None) -> Gauge:
        """`span` is the temperatures that the ends of a picture's palette stand for."""
        if image.unit != "level":
            return cls("celsius")
        if span is None:
            return cls("level")
        (low, high), white = span, _white(image)
        return cls("celsius", (high - low) / white, low, (_CLIPPED * white, (1 - _CLIPPED) * white))

    def __call__[Values: (float, np.ndarray)](self, values: Values) -> Values:
        return self.gain * values + (self.offset + self.correction)


def refuse_counts(image: Image) -> None:
    """Only a picture has ends that a range can name."""
    white = _white(image)
    if white != 255 and not _FILLED * white < np.ptp(image.values) <= white:
        raise InputError(
            f"{image.name} holds raw counts, which have no ends for --range to name; "
            "leave it out to get levels, or export temperatures"
        )


def _white(image: Image) -> float:
    if image.pixels.ndim == 3 or image.pixels.dtype == np.uint8:
        return 255.0
    return 65535.0 if image.pixels.dtype == np.uint16 else 1.0
