"""The only code that reads or writes image files."""

from crossface.images.palettes import PALETTES, apply_palette, palette_of
from crossface.images.reading import (
    MAX_PIXELS,
    Source,
    is_radiometric,
    name_of,
    read,
    read_visible,
)
from crossface.images.spectrum import is_colour_photo, spectrum_of
from crossface.images.tones import to_grey, to_heat, to_rgb8, to_unit
from crossface.images.writing import write

__all__ = [
    "MAX_PIXELS",
    "PALETTES",
    "Source",
    "apply_palette",
    "is_colour_photo",
    "is_radiometric",
    "name_of",
    "palette_of",
    "read",
    "read_visible",
    "spectrum_of",
    "to_grey",
    "to_heat",
    "to_rgb8",
    "to_unit",
    "write",
]
