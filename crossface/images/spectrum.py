"""What kind of camera an image comes from, as far as its pixels show."""

from typing import Literal

import numpy as np

from crossface.images.levels import sample
from crossface.images.palettes import palette_of
from crossface.images.tones import to_unit

Spectrum = Literal["colour", "thermal", "mono"]


def spectrum_of(pixels: np.ndarray) -> Spectrum:
    """ "colour" for a colour photo, "thermal" for false colour, and "mono" for the rest.

    "mono" covers NIR, tinted or not, grey thermal images and black-and-white photos.
    """
    if pixels.ndim == 2:
        return "mono"
    if palette_of(pixels):
        return "thermal"
    colours = 255 * to_unit(sample(pixels, 48)).reshape(-1, 3)
    red, green, blue = colours.T
    level = colours.max(1)
    skin = (red - green > 2 + 0.08 * level) & (green - blue > -0.04 * level)
    return "colour" if skin.mean() > 0.02 else "mono"


def is_colour_photo(pixels: np.ndarray) -> bool:
    """Whether an image is an ordinary colour photo, and so neither NIR nor thermal."""
    return spectrum_of(pixels) == "colour"
