"""The few numbers that describe the person in a pair. The rest of the method follows from them.

The person is the faces, where registration has found them, and otherwise the broad warm things.
Each number is a quantile under soft weights, so a small change of input changes it little.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np

from crossface.fusion.auto.noise import noise_level
from crossface.fusion.filters import (
    LEVEL,
    Plane,
    blur,
    closed,
    coarse,
    opened,
    quantiles,
    ramp,
    slope,
)
from crossface.fusion.layers import Layers
from crossface.io import images

Kind = Literal["celsius", "picture", "counts"]
Faces = Callable[[], Sequence[np.ndarray]]  # gives their meshes, when asked

LENS = 0.35  # the widest cold patch on a face, in face heights
SKIN = (0.6, 0.8)  # where skin begins, on the way from ambient to the warmest broad thing
_HOTTEST = 1.3  # warmth; a cup shines no brighter than this
_ALIVE = 0.65  # a face's warmth above ambient, as a share of the warmest face's
_NARROWEST_FACE = 1 / 16  # of the shorter side, where no face is given
_ELONGATION = 1.2  # a face's height, over the square root of its warm area
_HOTTEST_SKIN = (41.0, 43.0)  # °C
_AS_A_PICTURE = 7.0  # °C that count as a picture's whole range
_SPANS = {"celsius": (3.0, 14.0), "picture": (180.0, np.inf), "counts": (1e-6, np.inf)}
_STANDS_OUT = (0.55, 0.8)  # the broad warmth, as a share of the whole thermal contrast
_CONTRAST = 0.45  # the least that a person shows, as a share of a picture's range
_FILLS = (0.01, 0.06)  # the skin's share of the frame
_SCALES = (1 / 120, 1 / 25)  # two blurs, as shares of the shorter side
_SIMPLE = (2.1, 1.8)  # the heat's slope at the first over that at the second; a street's is higher


@dataclass(frozen=True)
class Subject:
    """Heat is in the thermal image's own unit, and brightness runs from 0 to 1.

    Attributes:
        presence: From 0 for a scene with nobody near, to 1 for a portrait.
        size: A face's height, in pixels of the coarse grid.
        ambient: The heat of the cold surroundings.
        skin: The usual heat of the skin.
        spread: How far below that the cooler parts of a face lie, as a share of the way to ambient.
        brightness: Of the skin, in the photo.
        surround: Likewise of the cold surroundings.
        white: Likewise of the highlights.
        noise: The standard deviation of the photo's noise.
        slope: How steeply the light on the face rises with its warmth.
        lift: That light at the skin's own warmth. Over 1, it makes up for a face's cold rim.
    """

    presence: float
    size: float
    ambient: float
    skin: float
    spread: float
    brightness: float
    surround: float
    white: float
    noise: float
    slope: float = 0.0
    lift: float = 1.0

    def warmth(self, heat: Plane) -> Plane:
        """Heat on the scale where 0 is ambient and 1 is skin, and nothing is far beyond either."""
        warmth = heat - np.float32(self.ambient)
        warmth *= np.float32(1 / (self.skin - self.ambient))
        return warmth.clip(0, _HOTTEST, out=warmth)

    def eased(self, towards: Subject, share: float) -> Subject:
        pairs = zip(vars(self).values(), vars(towards).values(), strict=True)
        return Subject(*(old + share * (new - old) for old, new in pairs))


class Skin(NamedTuple):
    """What the heat tells of who is there."""

    weight: Plane  # how surely each coarse pixel is skin
    presence: float
    is_plain: bool  # whether it is clearly a portrait, or clearly none


def kind_of(thermal: images.Image) -> Kind:
    if thermal.unit != "level":
        return "celsius"
    return "picture" if thermal.pixels.ndim == 3 or thermal.pixels.dtype == np.uint8 else "counts"


def find_subject(
    layers: Layers, kind: Kind, faces: Faces, *, if_in_doubt: bool
) -> tuple[Subject, Plane]:
    """The subject, as yet unlit, and a coarse mask of its faces.

    `faces` gives meshes on the full grid. A search for them takes longer than all the rest, so
    under `if_in_doubt` it is called only where the heat alone leaves doubt.
    """
    heat, luma, known = layers.coarse_heat, layers.coarse_luma, layers.known
    guess = skin_of(heat, kind, np.zeros_like(heat), known) if if_in_doubt else None
    meshes = [] if guess and guess.is_plain else [mesh * layers.zoom for mesh in faces()]
    meshes = living(meshes, heat)
    region = face_mask(meshes, heat.shape)
    skin, presence, _ = guess if guess and not meshes else skin_of(heat, kind, region, known)
    spans = [np.ptp(mesh, axis=0).max() for mesh in meshes] or [_ELONGATION * np.sqrt(skin.sum())]
    size = float(np.clip(np.median(spans), 1, max(heat.shape)))
    usual = quantiles(heat, skin, 0.5)[0]
    ambient = quantiles(heat, known, 0.05)[0]
    span = float(np.clip(usual - ambient, *_SPANS[kind]))
    usual += (1 - presence) * max(ambient + span - usual, 0)  # a faint scene stays faint
    region = region if region.any() else closed(skin, LENS * size)
    spread = (usual - quantiles(heat, region, 0.3)[0]) / span

    seen = 1 if layers.in_photo is None else layers.in_photo
    brightness = float(np.clip(quantiles(luma, skin * seen, 0.6)[0], LEVEL / 2, 1 - LEVEL))
    cold = 1 - ramp((heat - usual) / span + 1, 0.2, 0.6)
    surround = quantiles(luma, cold * seen, 0.5)[0]
    white = max(quantiles(luma, None, 0.99)[0], LEVEL)
    noise = noise_level(layers.luma, luma, brightness, seen)
    subject = Subject(
        presence, size, usual - span, usual, spread, brightness, surround, white, noise
    )
    return subject, seen * region


def living(meshes: Sequence[np.ndarray], heat: Plane) -> list[np.ndarray]:
    """Without the faces that are far cooler than the warmest, as one seen in a shirt's folds is."""
    if len(meshes) < 2:
        return list(meshes)
    places = (np.rint(m).astype(int).clip(0, np.subtract(heat.shape[::-1], 1)) for m in meshes)
    excess = np.array([np.quantile(heat[at[:, 1], at[:, 0]], 0.8) for at in places])
    excess -= quantiles(coarse(heat), None, 0.05)[0]
    return [m for m, warm in zip(meshes, excess, strict=True) if warm >= _ALIVE * excess.max()]


def face_mask(meshes: Sequence[np.ndarray], shape: tuple[int, ...]) -> Plane:
    mask = np.zeros(shape, np.float32)
    for mesh in meshes:
        cv2.fillConvexPoly(mask, cv2.convexHull(np.rint(mesh[:, :2]).astype(np.int32)), 1)
    return mask


def skin_of(heat: Plane, kind: Kind, faces: Plane, known: Plane | None) -> Skin:
    """The skin in coarse `heat`: within the mask `faces`, or anywhere if that is empty."""
    if kind == "celsius":
        place = (heat - heat.min()) * (1 - ramp(heat, *_HOTTEST_SKIN)) / _AS_A_PICTURE
    else:
        place = heat * np.float32(LEVEL) if kind == "picture" else images.to_unit(heat)
    ambient, hottest = quantiles(place, known, 0.05, 0.999)

    def towards(plane: Plane, top: float) -> Plane:
        return (plane - ambient) / max(top - ambient, LEVEL)

    if faces.any():  # even if they are colder than their room
        warm = ramp(towards(place, quantiles(place, faces, 0.9)[0]), *SKIN)
        return Skin(faces * (warm + np.float32(1e-3)), 1, is_plain=True)
    broad = opened(place, _NARROWEST_FACE * min(heat.shape))
    top = quantiles(broad, known, 0.995)[0]
    skin = ramp(towards(broad, top), *SKIN)
    stands_out = float(ramp((top - ambient) / max(hottest - ambient, _CONTRAST), *_STANDS_OUT))
    if not stands_out:
        return Skin(skin, 0, is_plain=True)
    warmth = towards(place, top).clip(0, 1)
    fine, rough = (float(slope(blur(warmth, w * min(heat.shape))).mean()) for w in _SCALES)
    presence = stands_out * float(ramp(float(skin.mean()), *_FILLS) * ramp(fine / rough, *_SIMPLE))
    return Skin(skin, presence, is_plain=presence > 0.99)
