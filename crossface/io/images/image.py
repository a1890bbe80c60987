"""An image that knows what it holds."""

import os
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import PIL.Image

from crossface.io.flir.planck import Calibration, Conditions
from crossface.io.images.colour_maps import BLACK_HOT, WHITE_HOT, family
from crossface.io.images.holes import filled, finite, marked
from crossface.io.images.palettes import invert_palette, recognise
from crossface.io.images.spectrum import Spectrum, has_many_hues
from crossface.io.images.tones import to_grey, to_rgb8
from crossface.io.images.units import Unit, to_celsius


class CameraFile(Protocol):
    """What a thermal camera stores beside its temperatures. Pictures are decoded when asked for."""

    @property
    def photo(self) -> Image | None: ...
    @property
    def rendered(self) -> Image | None: ...
    @property
    def alignment(self) -> np.ndarray | None: ...


@dataclass(frozen=True, eq=False)
class Image:
    """Upright pixels with their meaning. The stretched views never replace the values.

    Attributes:
        pixels: H x W, or H x W x 3 in RGB, as uint8, uint16 or finite float32.
        name: What messages call it.
        unit: Of the pixels: a unit of temperature, or "level" for a picture or for raw counts.
        valid: H x W, false where the camera recorded nothing. None where it recorded all.
            The pixels of such a hole mean nothing, and the views keep them in range.
        time: Seconds since the start of its recording.
        synthesised: Whether it, or what it was made from, bears the mark of synthesis.
        palette: How a thermal picture shows heat, once that is settled: "white-hot",
            "black-hot" or a false-colour palette, with "_r" if it runs backwards.
        calibration: The camera's constants, by which temperatures can be recomputed.
        conditions: The emissivity, air and so on that the temperatures were computed for.
        stored_unit: What a camera file or a table held: "counts", or a unit of temperature.
        camera: The rest of a camera's file; see `photo`, `rendered` and `alignment`.
        has_alpha: Whether its holes came as transparency, and so are written as such.

    Example:
        >>> image = crossface.images.load("flir.jpg")
        >>> float(image.celsius.max()), image.conditions.emissivity
        (35.9, 0.98)
    """

    pixels: np.ndarray = field(repr=False)
    name: str = "the image array"
    unit: Unit = "level"
    valid: np.ndarray | None = field(default=None, repr=False)
    time: float | None = None
    synthesised: bool = False
    palette: str | None = None
    calibration: Calibration | None = field(default=None, repr=False)
    conditions: Conditions | None = None
    stored_unit: str | None = field(default=None, repr=False)
    camera: CameraFile | None = field(default=None, repr=False)
    has_alpha: bool = field(default=False, repr=False)

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width."""
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def is_picture(self) -> bool:
        """Whether it could be drawn in a palette, which temperatures and raw counts cannot."""
        return self.unit == "level" and self.stored_unit != "counts"

    @property
    def photo(self) -> Image | None:
        """The visible picture that a camera file holds beside its temperatures."""
        return self.camera.photo if self.camera else None

    @property
    def rendered(self) -> Image | None:
        """The picture that a camera file displays, as the camera drew it."""
        return self.camera.rendered if self.camera else None

    @property
    def alignment(self) -> np.ndarray | None:
        """The camera's own 2 x 3 map from these pixels to those of `photo`."""
        return self.camera.alignment if self.camera else None

    @cached_property
    def spectrum(self) -> Spectrum:
        """One of "thermal", "colour" for a colour photo, or "mono" where only a face could tell."""
        if self.unit != "level" or self.palette or self.false_colours:
            return "thermal"
        return "colour" if has_many_hues(self.pixels) else "mono"

    @cached_property
    def celsius(self) -> np.ndarray | None:
        """H x W temperatures as float32, or None if the image holds only levels."""
        return None if self.unit == "level" else to_celsius(self._filled, self.unit)

    @cached_property
    def values(self) -> np.ndarray:
        """H x W float32, unstretched: degrees Celsius, counts, or 0..255 along the palette."""
        if self.celsius is not None:
            return self.celsius
        is_grey = (self.palette or self.false_colours) in (None, WHITE_HOT, BLACK_HOT)
        if self.pixels.dtype == np.uint8 or not is_grey:
            return 255 * self.heat
        values = self._filled.astype(np.float32, copy=False)
        values = values if values.ndim == 2 else values.mean(axis=2)
        white = 65535 if self.pixels.dtype == np.uint16 else 1
        return white - values if self.palette == BLACK_HOT else values

    @cached_property
    def heat(self) -> np.ndarray:
        """H x W in 0..1: rising with temperature in a thermal image, else with brightness."""
        palette = self.palette or self.false_colours or WHITE_HOT
        if palette in (WHITE_HOT, BLACK_HOT):
            return self.grey if palette == WHITE_HOT else 1 - self.grey
        return invert_palette(self.rgb8, palette)

    @cached_property
    def false_colours(self) -> str | None:
        """The palette that its colours alone show it to be drawn in."""
        return recognise(self.pixels)

    @cached_property
    def grey(self) -> np.ndarray:
        """H x W brightness in 0..1."""
        return to_grey(self._filled, self.unit)

    @cached_property
    def rgb8(self) -> np.ndarray:
        """H x W x 3 uint8, for a screen."""
        return to_rgb8(self._filled, self.unit)

    @cached_property
    def _filled(self) -> np.ndarray:
        return filled(self.pixels, self.valid)

    def stored(self, *, alpha: bool = False) -> np.ndarray:
        """The pixels as a file holds them: NaN in the holes of floats, and 0 in other holes.

        Args:
            alpha: Whether the format has an alpha channel, for holes that came as one.
        """
        pixels = marked(self.pixels, self.valid)
        if alpha and self.has_alpha and self.valid is not None and pixels.dtype.kind == "u":
            return np.dstack([pixels, self.valid * pixels.dtype.type(np.iinfo(pixels.dtype).max)])
        return pixels

    def with_pixels(self, pixels: np.ndarray, valid: np.ndarray | None = None) -> Image:
        """A crop or a warp of this image, which means what it means.

        Args:
            pixels: The new values, in this image's unit. NaN and infinity are holes.
            valid: False at any further holes.

        Returns:
            An image with this one's name, unit, palette, calibration, time and mark.
        """
        pixels, valid = finite(pixels, valid)
        return replace(self, pixels=pixels, valid=valid, camera=None)

    def heat_record(self) -> dict[str, Any]:
        """How the heat is read, for a JSON record: unit, and palette or conditions."""
        if self.unit == "level":
            return {"unit": "level", "palette": self.palette and family(self.palette)}
        record: dict[str, Any] = {"unit": "celsius", "stored_unit": self.stored_unit or self.unit}
        if self.calibration and self.conditions:
            record |= {name: round(value, 3) for name, value in asdict(self.conditions).items()}
            record["stored_emissivity"] = round(self.calibration.stored.emissivity, 3)
        return record


Source = str | os.PathLike[str] | np.ndarray | PIL.Image.Image | Image
