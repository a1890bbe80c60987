"""Corrections to the generator's picture of a face. Colours are RGB from 0 to 1."""

from functools import cache

import cv2
import numpy as np

from crossface.faces.skin import atlas
from crossface.faces.skin.cheek import cheek_patches
from crossface.faces.skin.surface import normals, render
from crossface.faces.topology import MOUTH
from crossface.hallucination.guides import FACE_SIDE
from crossface.hallucination.synthesis.textures import filled

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
LEAST_PAINTED = 0.5  # the luma of the darkest skin that the generator is asked for

# On real NIR, the generator's slight changes are partly its errors. Changes of log brightness up
# to the first lose the second's share, or on lids and lips, where photos show make-up, the third's.
_SLIGHT, _DOUBT, _DOUBT_IF_MADE_UP = 0.4, 0.3, 0.9
_NOSE = 0.5  # added to its changes on the nose, which real NIR flattens more than the simulator
_EVENNESS = 0.5  # the share that the skin loses of its changes in hue
_RELIEF, _RELIEF_WIDTH = 0.6, 4.8  # added to the contrast of the nostrils; pixels
_TO_LAMP = np.array([0, 0.2, 0.98])  # halfway from the camera to a light above it


@cache
def _tempers() -> tuple[np.ndarray, ...]:
    """In the atlas: where brightness may change, the nose, the doubt, and the evenness."""
    eyes, lips, nose, beard = (
        (2.5 * cv2.GaussianBlur(atlas.part(name), (0, 0), 1.5)).clip(0, 1)
        for name in ("eyes", "lips", "nose", "beard")
    )
    inner, mouth, orbits = map(atlas.part, ("inner", "mouth", "orbits"))
    free = np.max([inner, 1.5 * cv2.GaussianBlur(orbits, (0, 0), 3), beard / 2], 0).clip(0, 1)
    doubt = _DOUBT + (_DOUBT_IF_MADE_UP - _DOUBT) * np.maximum(orbits, lips)
    plain = (1 - eyes - lips) * (1 - atlas.facial_hair())
    doubt *= (1 - eyes) * (1 - mouth) * (1 - nose)
    return free, nose, doubt, _EVENNESS * plain


def tempered(
    colour: np.ndarray,
    nir: np.ndarray,
    face: tuple[slice, slice],
    uv_map: np.ndarray,
    relief: float,
) -> np.ndarray:
    """Nearer to the NIR, evenly tinted.

    Towards the face's edge the NIR's own shading takes over, since a step in brightness there
    would be taken for the line of a jaw.
    """
    free, nose, doubt, even = (_on_face(mask, uv_map) for mask in _tempers())
    luma, usual = cv2.transform(colour, LUMA[None]), colour[face].mean((0, 1))
    hue = usual / (usual @ LUMA + 1e-6)
    plain = nir * np.float32(usual @ LUMA / (nir[face].mean() + 1e-6))
    change = cv2.log((luma + 0.03) / (plain + 0.03))
    kept = (free + np.float32(relief * _NOSE) * nose) * (
        change - doubt * change.clip(-_SLIGHT, _SLIGHT)
    )
    colour = cv2.blendLinear(cv2.merge([luma * each for each in hue]), colour, even, 1 - even)
    return cv2.multiply(colour, cv2.merge([cv2.exp(kept - change)] * 3))


def with_relief(colour: np.ndarray, uv_map: np.ndarray, relief: float) -> np.ndarray:
    """Infrared spreads far through skin, and so fills the shade of the nostrils."""
    log = cv2.log(cv2.transform(colour, LUMA[None]) + 0.05)
    detail = (log - cv2.GaussianBlur(log, (0, 0), _RELIEF_WIDTH)).clip(-0.4, 0.15)
    gain = cv2.exp(np.float32(relief * _RELIEF) * detail * _on_face(atlas.creases(), uv_map))
    return cv2.multiply(colour, cv2.merge([gain] * 3))


def _on_face(mask: np.ndarray, uv_map: np.ndarray) -> np.ndarray:
    return cv2.resize(atlas.seen(mask, uv_map), (FACE_SIDE,) * 2)


def with_facial_hair(
    colour: np.ndarray, uv_map: np.ndarray, cheek: float, hue: np.ndarray
) -> np.ndarray:
    """What is dark where brows and beards grow takes the hair's hue, and keeps its brightness."""
    luma = cv2.transform(colour, LUMA[None])
    dark = ((0.75 - cv2.blur(luma, (3, 3)) / np.float32(cheek + 1e-6)) / 0.3).clip(0, 1)
    share = 0.9 * dark * _on_face(atlas.facial_hair(), uv_map)
    return cv2.blendLinear(cv2.merge([luma * each for each in hue]), colour, share, 1 - share)


def complexioned(
    colour: np.ndarray, nir: np.ndarray, mesh: np.ndarray, eyes: np.ndarray, lightness: float
) -> np.ndarray:
    """With melanin that leaves `lightness` of the skin's brightness, and white eyes and teeth.

    Those and the skin's sheen do not depend on melanin. Dimmed with the rest, they would make dark
    skin look like light skin underexposed.
    """
    luma = cv2.transform(colour, LUMA[None])
    # Shut, a mouth or an eye is a thin line with no white in it.
    mouth = cv2.erode(filled(mesh, [MOUTH], FACE_SIDE), np.ones((3, 3)))
    eyes = cv2.morphologyEx(eyes, cv2.MORPH_OPEN, np.ones((3, 1)))
    openings = cv2.blur(eyes + mouth, (3, 3))
    whites = (1.5 * openings - 0.3).clip(0, 1) * ((luma - 0.22) / 0.18).clip(0, 1)
    redness = (colour[..., 0] - colour[..., 1]) / (luma + 0.05)
    redness /= max(float(np.mean(cheek_patches(redness, mesh))), 0.05)
    flesh = ((redness - 0.7 - 0.15 * eyes) / 0.3).clip(0, 1)  # a tongue, or a lid that is shut
    tint, whites = 0.45 + 0.55 * flesh, whites * (1 - eyes * flesh)
    white = cv2.blendLinear(colour, cv2.merge([luma] * 3), tint, 1 - tint)
    if lightness < 1:
        sheen = (1 - lightness) * _sheen(luma / np.float32(LEAST_PAINTED), nir, mesh)
        colour = cv2.max(np.float32(lightness) * colour + cv2.merge([sheen] * 3), 0)
    return cv2.blendLinear(white, colour, whites, 1 - whites)


def _sheen(shade: np.ndarray, nir: np.ndarray, mesh: np.ndarray) -> np.ndarray:
    """White highlights, where the face is bright and turned to the lamp. The cheeks' is 0."""
    facing = render(mesh, normals(mesh) @ _TO_LAMP[:, None], FACE_SIDE)[..., 0]
    lobe = cv2.GaussianBlur(facing.clip(0) ** 20, (0, 0), 2)
    ridges = (cv2.GaussianBlur(nir, (0, 0), 1) - cv2.GaussianBlur(nir, (0, 0), 7)).clip(0, 0.15)
    gloss = cv2.GaussianBlur((shade - 0.95).clip(0, 0.3), (0, 0), 0.7)
    lit = shade.clip(0, 1)
    sheen = (0.16 * lobe * nir.clip(0, 1.2) ** 3 + 1.6 * ridges + 0.9 * gloss) * lobe**0.3 * lit**3
    return (sheen - np.mean(cheek_patches(sheen, mesh)) * lit).astype(np.float32)
