"""The only code that reads or writes image files."""

from crossface.images.folders import SUFFIXES, find_images
from crossface.images.pairing import pair_files, pair_name
from crossface.images.palettes import PALETTES, apply_palette, palette_of
from crossface.images.reading import (
    MAX_PIXELS,
    Source,
    is_radiometric,
    name_of,
    named,
    read,
    read_visible,
    size_of,
)
from crossface.images.spectrum import check_order, is_colour_photo, spectrum_of
from crossface.images.tones import to_grey, to_heat, to_rgb8, to_swatch, to_unit
from crossface.images.writing import write

__all__ = [
    "MAX_PIXELS",
    "PALETTES",
    "SUFFIXES",
    "Source",
    "apply_palette",
    "check_order",
    "find_images",
    "is_colour_photo",
    "is_radiometric",
    "name_of",
    "named",
    "pair_files",
    "pair_name",
    "palette_of",
    "read",
    "read_visible",
    "size_of",
    "spectrum_of",
    "to_grey",
    "to_heat",
    "to_rgb8",
    "to_swatch",
    "to_unit",
    "write",
]
