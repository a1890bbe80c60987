"""What kind of camera an image comes from, as far as its pixels show."""

from typing import Literal

import cv2
import numpy as np

from crossface.errors import InputError
from crossface.images.levels import sample
from crossface.images.pairing import tag_of
from crossface.images.palettes import palette_of
from crossface.images.tones import to_unit

Spectrum = Literal["colour", "thermal", "mono"]


def spectrum_of(pixels: np.ndarray) -> Spectrum:
    """One of "colour" for a colour photo, "thermal" for false colour, and "mono" for the rest.

    "mono" covers NIR, tinted or not, grey thermal images and black-and-white photos.
    """
    if pixels.ndim == 2:
        return "mono"
    if palette_of(pixels):
        return "thermal"
    # Averaging neighbours removes colour noise, which a dark grey frame has plenty of.
    colours = cv2.blur(255 * to_unit(sample(pixels, 120)), (3, 3))[1::3, 1::3].reshape(-1, 3)
    colours = colours[(colours.max(1) < 250) & (colours.max(1) > 3)]
    if len(colours) < 16:
        return "mono"
    red, green, blue = colours.T
    level = colours.mean(1)
    chroma = np.column_stack([red - green, blue - green])
    coloured = np.hypot(*chroma.T) > 3 + 0.06 * level
    if coloured.mean() < 0.04:
        return "mono"
    # A tint is a function of brightness. Things of different colours are not.
    powers = np.vander(level / 255, 4)
    scatter = np.hypot(*(chroma - powers @ np.linalg.lstsq(powers, chroma, rcond=None)[0]).T)
    variety = np.mean(scatter[coloured] / (level[coloured] + 20))
    # Without an IR filter, red and blue respond more than green: all is some shade of purple.
    purple = (red > green) & (blue - green > 0.05 * (red - green))
    return "mono" if variety < (0.08 if purple[coloured].mean() > 0.93 else 0.012) else "colour"


def is_colour_photo(pixels: np.ndarray) -> bool:
    """Whether an image is an ordinary colour photo, and so neither NIR nor thermal."""
    return spectrum_of(pixels) == "colour"


def check_order(vis: np.ndarray, ir: np.ndarray, vis_name: str, ir_name: str) -> None:
    """Refuse a pair whose thermal image was given first. Two images of one kind pass."""
    first, second = spectrum_of(vis), spectrum_of(ir)
    if first == "thermal" and second != "thermal":
        sign = f"{vis_name} is in a thermal palette"
    elif first == "mono" and second == "colour" and not _is_vivid(ir):
        sign = f"{ir_name} is a colour photo and {vis_name} is not"
    elif first == second == "mono" and _is_measurement(vis) and not _is_measurement(ir):
        sign = f"{vis_name} holds thermal counts or temperatures"
    elif first == second == "mono" and (tag_of(vis_name), tag_of(ir_name)) == ("ir", "vis"):
        sign = f"{vis_name} is named as thermal and {ir_name} as visible"
    else:
        return
    raise InputError(f"wrong order: {sign}; give the visible image first, then the thermal one")


def _is_vivid(pixels: np.ndarray) -> bool:
    """Saturated nearly everywhere, as a palette that we do not know would be."""
    colours = to_unit(sample(pixels, 32)).reshape(-1, 3)
    lit = colours[colours.max(1) > 0.2]
    return len(lit) > 0 and bool(np.mean(lit.min(1) < 0.25 * lit.max(1)) > 0.6)


def _is_measurement(pixels: np.ndarray) -> bool:
    """Deep data in a narrow band far above zero, where a photo would reach down to black."""
    if pixels.dtype == np.uint8:
        return False
    low, high = np.percentile(sample(pixels, 32), (5, 85))
    return bool(low > 0.7 * high)
