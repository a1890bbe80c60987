"""A thermogram: each temperature drawn in its own colour, on a linear scale."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from crossface.errors import UsageError
from crossface.io import images
from crossface.io.images.image import Unit

_SHADES = 4096  # a palette's 256 colours are interpolated, so that 16-bit output has no bands
_TAIL = 0.002  # the share of pixels at each end that a chosen scale may saturate
_BELOW_SKIN = (10, 18)  # °C, for a room and for a nose; more would leave a face too few colours
_NOSE = 0.01  # the share of a face that may be colder than the scale
_ROOM = 0.03  # the share of a scene with faces that may be colder than the scale, as a bottle is
_NECK = 0.1  # of the span; what is this much warmer than a face is on the scale, and a cup is not
_HEADROOM, _FOOTROOM = 0.01, 0.06  # of the span; the room would otherwise be drawn in black
_NARROWEST = 2.0  # °C; less would colour a wall's noise


@dataclass(frozen=True)
class Scale:
    """The values that the two ends of a palette stand for.

    Attributes:
        low: The value of the first colour, which anything colder also gets.
        high: The value of the last colour, which anything warmer also gets.
        unit: "celsius", or "level" for a picture or for raw counts.
    """

    low: float
    high: float
    unit: Unit = "celsius"

    def __post_init__(self) -> None:
        if not -math.inf < self.low < self.high < math.inf:
            raise UsageError(
                f"a range runs from a lower number to a higher one, not {self.low:g},{self.high:g}"
            )

    @classmethod
    def spanning(cls, scene: np.ndarray, unit: Unit, skin: np.ndarray | None = None) -> Scale:
        """Round limits for a `scene`'s values. With the values on `skin`, it suits the faces."""
        low, high = np.quantile(scene, (_TAIL, 1 - _TAIL)).tolist()
        if skin is not None and skin.size:
            coolest, usual, warmest = np.quantile(skin, (_NOSE, 0.5, 1 - _TAIL))
            room, nose = usual - np.array(_BELOW_SKIN if unit == "celsius" else (np.inf, np.inf))
            low = min(max(np.quantile(scene, _ROOM), room), max(coolest, nose))
            span = warmest - low
            high = np.clip(high, warmest, warmest + _NECK * span) + _HEADROOM * span
            low -= _FOOTROOM * span
        high = max(high, low + _NARROWEST) if unit == "celsius" else high + (high == low)
        step = 0.5 if unit == "celsius" else 10.0 ** math.floor(math.log10((high - low) / 10))
        low, high = step * math.floor(low / step), step * math.ceil(high / step)
        return cls(round(low, 12), round(high, 12), unit)

    def position(self, values: np.ndarray) -> np.ndarray:
        """Where each value lies along the palette, as float32 from 0 to 1."""
        place = np.subtract(values, self.low, dtype=np.float32)
        place *= np.float32(1 / (self.high - self.low))
        return place.clip(0, 1, out=place)

    def to_record(self) -> dict[str, object]:
        return {"range": [self.low, self.high], "unit": self.unit}


def paint(position: np.ndarray, palette: str, bits: int = 8) -> np.ndarray:
    """H x W x 3 RGB, as uint8 or uint16, for positions along `palette` from 0 to 1."""
    shade = cv2.addWeighted(position, _SHADES - 1, position, 0, 0, dtype=cv2.CV_16U)
    return _shades(palette, bits).take(shade, axis=0)


@cache
def _shades(palette: str, bits: int) -> np.ndarray:
    colours = images.apply_palette(np.arange(256, dtype=np.uint8)[None], palette)[0] / 255
    fine = [np.interp(np.linspace(0, 255, _SHADES), np.arange(256), c) for c in colours.T]
    return np.rint(np.column_stack(fine) * (2**bits - 1)).astype(f"uint{bits}")
