"""Choose the colours of one head: the generator's for the face, and tints for neck and hair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from crossface.faces import Face
from crossface.faces.frame import HEAD_SIDE
from crossface.faces.skin.cheek import cheek_patches
from crossface.geometry.similarity import moved
from crossface.hallucination.guides import BUST_SIDE, FACE_SIDE, HEAD_CORNER, middle, shape_guide
from crossface.hallucination.synthesis.edges import guided
from crossface.hallucination.synthesis.glare import without_glare
from crossface.hallucination.synthesis.grading import (
    graded,
    graded_hair,
    lacking_contrast,
    lacking_relief,
)
from crossface.hallucination.synthesis.irises import glowing, painted_irises, with_irises
from crossface.hallucination.synthesis.networks import has_texture_prior, network
from crossface.hallucination.synthesis.parsing import Parsing, bust_matrix, unit_cut
from crossface.hallucination.synthesis.retouching import (
    LEAST_PAINTED,
    LUMA,
    complexioned,
    tempered,
    with_facial_hair,
    with_relief,
)
from crossface.hallucination.synthesis.textures import DEFAULT_PRIOR, EYES, TexturePrior, filled
from crossface.runtime.models import Models

FACE_CORNER = np.add(HEAD_CORNER, (HEAD_SIDE - FACE_SIDE) // 2)  # within the bust crop
TO_FACE = np.column_stack([np.eye(2), -FACE_CORNER])

_INNER = np.s_[56:120, 52:108]  # of the generator's square: from the brows to the mouth
_USUAL_HAIR = np.array([1.17, 0.955, 0.78], np.float32)  # a brown of unit brightness
_RIM = 0.5  # NIR for each unit of darkness; see `_masks`
_LEAST_SHARE, _NEW_CONTENT = 0.35, 0.12  # see `Painting.after`


@dataclass(frozen=True)
class Painting:
    """What it takes to colour one head. NIR is in units of the face's own brightness.

    Attributes:
        face: On the generator's grid: red, green, blue, the NIR, the generator's share, and how
            much of the image's finer detail shows.
        masks: On the parser's grid: a and b of `a * NIR + b` for skin, likewise for hair, and NIR.
        tints: The RGB of skin, of hair and of dark skin off the face, where the NIR is 1.
        contrast: What the NIR is `graded` by, before it is tinted.
    """

    face: np.ndarray
    masks: np.ndarray
    tints: np.ndarray
    contrast: float

    def after(self, earlier: Self) -> Self:
        """Averaged with the person's earlier painting, wherever the NIR has stayed the same."""

        def eased(old: np.ndarray, new: np.ndarray, nir: int) -> np.ndarray:
            change = cv2.blur(cv2.absdiff(old[..., nir], new[..., nir]), (5, 5))
            share = (_LEAST_SHARE + (change / _NEW_CONTENT) ** 2).clip(max=1)
            return old + share[..., None] * (new - old)

        return replace(
            self,
            face=eased(earlier.face, self.face, 3),
            masks=eased(earlier.masks, self.masks, 4),
            tints=earlier.tints + np.float32(0.1) * (self.tints - earlier.tints),
            contrast=earlier.contrast + _LEAST_SHARE * (self.contrast - earlier.contrast),
        )


def face_level(square: np.ndarray) -> float:
    """The brightness of the face in the generator's square. The exposure is not known."""
    inner = square[_INNER]
    return float(inner.sum() / max(np.count_nonzero(inner), 1)) + 1e-4


def paint(
    plane: np.ndarray,
    face: Face,
    others: Sequence[Face],
    prior: TexturePrior,
    models: Models,
    parsed: Painting | None = None,
) -> tuple[Painting, float]:
    """One face's painting, and its `face_level`. With `parsed`, only the face is painted anew."""
    matrix = bust_matrix(face)
    bust, (left, top) = unit_cut(plane, matrix, BUST_SIDE), HEAD_CORNER
    head = bust[top : top + HEAD_SIDE, left : left + HEAD_SIDE].copy()
    square = middle(head, FACE_SIDE)
    level = face_level(square)
    guide, centres = shape_guide(face)
    uv_map, flat = middle(guide[:3], FACE_SIDE // 2), square / np.float32(level)
    square[:], hidden = without_glare(square, uv_map)
    contrast = parsed.contrast if parsed else lacking_contrast(flat, uv_map)
    head = graded(head / np.float32(level), np.float32(contrast))
    nir = np.ascontiguousarray(middle(head, FACE_SIDE))
    matrix[:, 2] -= FACE_CORNER
    mesh, irises = moved(face.mesh, matrix), moved(face.irises, matrix)

    is_guided = has_texture_prior(models)
    prior = prior if is_guided else DEFAULT_PRIOR
    texture = prior.patch.transpose(2, 0, 1).astype(np.float32) / 255
    # Most dark cheeks that it learnt from were underexposed, so melanin is added afterwards.
    lightness = float(np.clip(texture.mean((1, 2)) @ LUMA / LEAST_PAINTED, 0.1, 1))
    texture /= np.float32(lightness)
    generator = network(models, "generator")
    colours = generator(head[None, None], guide[None], centres[None], texture[None])[0]
    colour = cv2.max(cv2.merge(list(middle(colours[0], FACE_SIDE))), 0)
    relief = lacking_relief(contrast)
    colour = tempered(colour, nir, _INNER, uv_map, relief)
    cheek, (cheek_nir,) = np.split(
        np.mean(cheek_patches(cv2.merge([colour, nir]), mesh), (0, 1, 2)), [3]
    )
    if is_guided:  # the network comes close to the texture; this makes the cheeks meet it
        gain = (texture.mean((1, 2)) / np.maximum(cheek, 1e-3)).clip(0.75, 1.33)
        colour, cheek = cv2.transform(colour, np.diag(gain)), cheek * gain
        eyes = filled(mesh, EYES, FACE_SIDE)
        disc, ring = painted_irises(colour, nir, eyes, irises, cheek @ LUMA)
        colour, cheek = complexioned(colour, nir, mesh, eyes, lightness), cheek * lightness
        colour = with_irises(colour, disc, ring, prior.iris)
        hidden = np.maximum(hidden, disc * glowing(nir))
    skin = cheek / max(cheek_nir, 0.5)

    if parsed:
        masks, hair = parsed.masks, parsed.tints[1]
    else:
        parsing = Parsing.of(bust, face, others, models, contrast)
        grey = parsing.grey / np.float32(level)
        masks = _masks(parsing, grey, _RIM * (1 - lightness))
        hair = _hair_tint(grey[parsing.hair > 0.7], contrast, skin, prior.hair)
    hue = (0.25 + 0.75 * hair / (hair @ LUMA + 1e-6)).astype(np.float32)  # beards are greyer
    colour = with_facial_hair(with_relief(colour, uv_map, relief), uv_map, cheek @ LUMA, hue)
    share = cv2.blur(cv2.dilate(uv_map[2], np.ones((5, 5))), (7, 7))
    share[[0, -1]] = share[:, [0, -1]] = 0
    layers = cv2.merge([colour, flat, cv2.resize(share, nir.shape), 1 - hidden])
    tints = np.array([skin, hair, hue * (skin @ LUMA)], np.float32)
    return Painting(layers, masks, tints, contrast), level


def _masks(parsing: Parsing, grey: np.ndarray, reach: float) -> np.ndarray:
    """`Painting.masks`, with a head that is brighter than its room taken `reach` further out.

    Around dark skin, the pixels that are only partly skin would otherwise stay as a pale rim.
    """
    (a, b), (c, d) = guided(parsing.skin, grey), guided(parsing.hair, grey)
    outer = reach * (a + c).clip(0) / (parsing.skin + parsing.hair + 1e-3)
    return cv2.merge([a, b + outer * parsing.skin, c, d + outer * parsing.hair, grey])


def _hair_tint(
    nir: np.ndarray, contrast: float, skin: np.ndarray, wanted: np.ndarray | None
) -> np.ndarray:
    """Brown, and as light as the NIR suggests; or such that the hair's median is `wanted`."""
    usual = max(graded(np.median(nir) if nir.size else 0.7, contrast), 0.3)
    if wanted is None:
        return _USUAL_HAIR * (skin @ LUMA) * min(1, 0.6 + 0.2 / usual)
    return wanted / 255 / graded_hair(usual, contrast)
