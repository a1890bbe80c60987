"""Resample through a map without inventing anything: holes stay holes, and labels stay labels."""

from dataclasses import dataclass

import cv2
import numpy as np

from crossface.geometry.resampling import remap
from crossface.io.images import Image

_REMAP_TYPES = ("uint8", "uint16", "int16", "float32", "float64")
_LINES = 24  # rows, and as many columns, that are searched for steps
_SHEER = 0.05  # the change beside a step, as a share of the step, is below this


@dataclass(frozen=True, eq=False)
class Sampler:
    """An image, and where in it each pixel of another grid lies."""

    image: Image
    where: np.ndarray
    step: np.ndarray  # between those places, along x and y
    reached: np.ndarray  # which of them are inside the image

    def filled(self, fill: float | None, nearest: bool | None, cubic: bool) -> np.ndarray:
        pixels = self._pixels(nearest, cubic)
        if self.image.valid is not None:
            pixels[~self._valid(self.image.valid)] = np.nan if pixels.dtype.kind == "f" else 0
        if fill is not None:
            pixels[~self.reached] = fill
        return pixels

    def described(self, nearest: bool | None, cubic: bool) -> Image:
        pixels = cv2.copyTo(self._pixels(nearest, cubic), self.reached.view(np.uint8))
        valid = True if self.image.valid is None else self._valid(self.image.valid)
        return self.image.with_pixels(pixels, self.reached & valid)

    def _pixels(self, nearest: bool | None, cubic: bool) -> np.ndarray:
        """In the image's own type and channels. Beside a hole, the nearest pixel is taken."""
        pixels = self.image.pixels
        source = pixels if pixels.dtype.name in _REMAP_TYPES else pixels.astype(np.float64)
        holes = None if self.image.valid is None else ~self.image.valid
        if pixels.itemsize > 1 and pixels.shape[2:] in ((), (1,)):
            unmeasured = pixels.reshape(pixels.shape[:2]) == 0  # as depth cameras mark it
            holes = unmeasured if holes is None else holes | unmeasured
        if nearest or (nearest is None and has_steps(source, holes)):
            warped = self._remap(source, cv2.INTER_NEAREST)
        else:
            # Cubic resampling overshoots, which would invent values in deep, measured data.
            smooth = cv2.INTER_CUBIC if cubic and source.dtype == np.uint8 else cv2.INTER_LINEAR
            warped = self._remap(source, smooth)
            if holes is not None and holes.any():
                touched = self._remap(holes.astype(np.float32), smooth) != 0
                warped[touched] = self._remap(source, cv2.INTER_NEAREST)[touched]
        if source.dtype != pixels.dtype and pixels.dtype.kind != "f":
            warped = np.rint(warped)
        return warped.astype(pixels.dtype, copy=False).reshape(
            self.reached.shape + pixels.shape[2:]
        )

    def _valid(self, valid: np.ndarray) -> np.ndarray:
        return self._remap(valid.astype(np.uint8), cv2.INTER_NEAREST) > 0

    def _remap(self, pixels: np.ndarray, kind: int) -> np.ndarray:
        return remap(pixels, self.where, self.step, kind)


def as_it_is(source: object) -> Image | None:
    """An array of numbers, in any type and channels, all of which a warp keeps."""
    if not (
        isinstance(source, np.ndarray) and source.ndim in (2, 3) and source.dtype.kind in "buif"
    ):
        return None
    if source.dtype.kind != "f" or np.isfinite(source).all():
        return Image(source)
    return Image(source, valid=np.isfinite(np.atleast_3d(source)).all(axis=2))


def has_steps(pixels: np.ndarray, holes: np.ndarray | None = None) -> bool:
    """Whether an image changes mostly in sheer steps, as labels, masks and depth maps do.

    A lens spreads every edge over more than one pixel, so no picture does.
    """
    sheer = total = 0.0
    for axis in (0, 1):
        lines = np.linspace(0, pixels.shape[axis], _LINES + 2)[1:-1].astype(int)
        values = np.moveaxis(pixels.take(lines, axis), axis, 0).astype(np.float32)
        if holes is not None:
            values[np.moveaxis(holes.take(lines, axis), axis, 0)] = np.nan
        change = np.diff(values, axis=1) ** 2
        middle, beside = change[:, 1:-1], np.maximum(change[:, :-2], change[:, 2:])
        total += float(middle[np.isfinite(middle + beside)].sum())
        sheer += float(middle[beside < _SHEER**2 * middle].sum())
    return sheer >= total / 2
