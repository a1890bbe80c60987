"""Bring a pair onto the thermal image's grid, or onto the photo's."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np

from crossface.errors import InputError
from crossface.fusion.filters import Plane, blur, closed, coarse, quantiles, resized
from crossface.fusion.layers import Layers, luma_and_chroma, quantised
from crossface.fusion.overlap import continued, feathered, inside_margin
from crossface.io import images
from crossface.io.images import Image, size_of

if TYPE_CHECKING:
    from crossface.registration import Registration

_DEAD_PIXELS = 3  # holes narrower than this are filled from their neighbours, as cameras do
_THERMAL_BLUR = 1.0  # that of a thermal camera's lens, in its pixels
_WINDOW = 2.0  # over which the heat is regressed on the photo, likewise
_FLAT = 0.03  # a step in the square root of the photo's brightness that is no edge


@dataclass(frozen=True, eq=False)
class Grid:
    """The pixels of a result. With no `match`, the two images have the same ones."""

    match: Registration | None = None
    is_visible: bool = False
    cubic: bool = True  # a sharper photo, at a cost that the frames of a recording cannot bear

    def layers(self, vis: Image, ir: Image, stretched: Plane | None = None) -> Layers:
        """Both images, and a `stretched` view of `ir`, each continued smoothly past its edge."""
        if self.match:
            self.match.check_shapes(vis, ir)
        elif vis.shape != ir.shape:
            other = "its thermal image" if ir.name == vis.name else ir.name
            raise InputError(
                f"{vis.name} is {size_of(vis.shape)} and {other} is {size_of(ir.shape)}, so they "
                "are not aligned; leave out --aligned to register them"
            )
        photo = vis.pixels if vis.pixels.dtype == np.uint8 else images.to_unit(vis.pixels)
        in_photo = None if vis.valid is None else vis.valid.astype(np.float32)
        if self.match and not self.is_visible:
            photo = self.match.warp(photo, fill=None, nearest=False, cubic=self.cubic)
            in_photo = None if in_photo is None else self.match.warp(in_photo, nearest=True)
        small = coarse(photo).astype(np.float32) / (255 if photo.dtype == np.uint8 else 1)
        masks = [self._overlap, inside_margin(luma_and_chroma(small)[0])]
        masks += [] if in_photo is None else [feathered(coarse(in_photo) > 0.5)]
        edges = [mask for mask in masks if mask is not None]
        seen = np.minimum.reduce(edges) if edges else None
        photo = photo if seen is None else _faded(photo, small, seen)
        luma, chroma = luma_and_chroma(photo)
        if stretched is not None and photo.dtype == np.uint8:
            # The paper's methods keep the photo's hue, so their chroma is not rounded to 8 bits.
            chroma = luma_and_chroma(images.to_unit(photo))[1]
        heat, in_thermal = self._thermal(ir.values, ir.valid, luma)
        stretched = None if stretched is None else self._thermal(stretched, ir.valid, luma)[0]
        return Layers(luma, chroma, heat, seen, in_thermal, stretched)

    def placed(self, points: np.ndarray) -> np.ndarray:
        """Points of the thermal image, on this grid."""
        return self.match.inverse(points) if self.match and self.is_visible else points

    def _thermal(
        self, heat: Plane, valid: np.ndarray | None, luma: Plane
    ) -> tuple[Plane, np.ndarray | None]:
        heat, known = _mended(heat, valid)
        if not (self.match and self.is_visible):
            return heat, known
        known = np.ones(heat.shape, bool) if known is None else known
        known = self.match.unwarp(known.view(np.uint8), nearest=True) > 0
        return _filled(_enlarged(heat, luma, self.match), known)

    @cached_property
    def _overlap(self) -> Plane | None:
        """Where the photo reaches the thermal grid, feathered and coarse. None if everywhere."""
        if self.is_visible or not self.match or (covered := self.match.coverage()).all():
            return None
        return feathered(coarse(covered.astype(np.uint8)) > 0)


def _faded(photo: np.ndarray, small: Plane, seen: Plane) -> np.ndarray:
    """The photo, passing into its smooth continuation as it ends."""
    kept = cv2.merge([seen] * 3) if photo.ndim == 3 else seen
    beyond, white = continued(small, seen) * (1 - kept), 1
    if photo.dtype == np.uint8:
        kept, beyond, white = quantised(kept, 8), quantised(beyond, 8), 255
    faded = cv2.multiply(photo, resized(kept, photo), scale=1 / white)
    return cv2.add(faded, resized(beyond, photo), faded)


def _mended(heat: Plane, valid: np.ndarray | None) -> tuple[Plane, np.ndarray | None]:
    """Heat with its holes filled, and which pixels can be drawn. An overflow is the hottest."""
    if valid is None:
        return heat, None
    valid = valid | ((heat == heat.max()) & (heat > heat.min()))
    weight = valid.astype(np.float32)
    near = blur(heat * weight, 1) / (blur(weight, 1) + np.float32(1e-12))
    return _filled(np.where(valid, heat, near), closed(weight, _DEAD_PIXELS) > 0)


def _filled(heat: Plane, known: np.ndarray) -> tuple[Plane, np.ndarray | None]:
    """Where it is not `known`, the heat runs on a little and then falls to ambient."""
    if known.all():
        return heat, None
    weight = (coarse(known.astype(np.float32)) == 1).astype(np.float32)
    small = coarse(heat)
    beyond = continued(small, weight, quantiles(small, weight, 0.05)[0])
    return np.where(known, heat, resized(beyond, heat)), known


def _enlarged(heat: Plane, luma: Plane, match: Registration) -> Plane:
    """The heat on the photo's grid, as sharp as the photo at the edges that both show.

    Near each pixel the heat is regressed on the photo, as in a guided filter. The photo's finer
    detail is added with that slope times R², and within the range of the neighbouring readings,
    so its texture does not become temperature.
    """

    def larger(plane: Plane, kind: int = cv2.INTER_LINEAR) -> Plane:
        return cv2.remap(plane, match.to_thermal_map, None, kind, borderMode=cv2.BORDER_REPLICATE)

    fine = np.sqrt(np.maximum(luma, 0))
    guide = blur(match.warp(fine, fill=None, nearest=False), _THERMAL_BLUR)
    centred = heat - heat.mean()  # so that float32 keeps the variance of counts
    mean_guide, mean_heat = blur(guide, _WINDOW), blur(centred, _WINDOW)
    covariance = blur(guide * centred, _WINDOW) - mean_guide * mean_heat
    slope = covariance / (blur(guide * guide, _WINDOW) - mean_guide**2 + _FLAT**2)
    variance = np.maximum(blur(centred * centred, _WINDOW) - mean_heat**2, 0)
    slope *= (slope * covariance / (variance + 1e-12)).clip(0, 1)
    sharp = larger(heat, cv2.INTER_CUBIC) + larger(slope) * (fine - larger(guide, cv2.INTER_CUBIC))
    square = np.ones((3, 3), np.uint8)
    return sharp.clip(larger(cv2.erode(heat, square)), larger(cv2.dilate(heat, square)))
