"""A picture that shows how well two images are aligned."""

import numpy as np

from crossface.errors import InputError, UsageError
from crossface.io import images


def checkerboard(warped: images.Source, ir: images.Source, *, squares: int = 8) -> np.ndarray:
    """Alternate squares of two aligned images. An edge that jumps at a seam is misregistered.

    Args:
        warped: The visible image, on the thermal grid.
        ir: The thermal image.
        squares: How many fit along the shorter side.

    Returns:
        H x W x 3 uint8.

    Example:
        >>> board = checkerboard(match.warp("vis.png"), "ir.png")
    """
    if not isinstance(squares, int | np.integer) or squares < 1:
        raise UsageError(f"squares is a whole number from 1, not {squares!r}")
    first, second = (images.load(image).rgb8 for image in (warped, ir))
    if first.shape != second.shape:
        raise InputError("a checkerboard needs images of one size; warp the visible image first")
    height, width = first.shape[:2]
    side = max(min(height, width) // squares, 1)
    odd = (np.arange(height) // side % 2 == 1)[:, None] ^ (np.arange(width) // side % 2 == 1)
    return np.where(odd[..., None], second, first)
