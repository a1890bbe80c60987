"""Find the skin and the hair around one face, and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from crossface.faces import Face
from crossface.faces.frame import HEAD_SIDE, HEAD_SPAN
from crossface.faces.skin.surface import render
from crossface.faces.topology import POINTS
from crossface.geometry.affine import compose, invert
from crossface.geometry.resampling import cut
from crossface.geometry.similarity import moved
from crossface.hallucination.guides import BUST_SHAPE, BUST_SIDE, BUST_SPAN, HEAD_CORNER
from crossface.hallucination.synthesis.edges import pooled
from crossface.hallucination.synthesis.grading import graded
from crossface.hallucination.synthesis.networks import network
from crossface.runtime.models import Models

_ROWS, _COLUMNS = BUST_SHAPE
_MARGIN, _ZOOM = (_ROWS - _COLUMNS) // 2, _ROWS / BUST_SIDE
TO_PARSER = np.array([[_ZOOM, 0, (_ZOOM - 1) / 2 - _MARGIN], [0, _ZOOM, (_ZOOM - 1) / 2]])
_BROW_ROW = 44  # below it, all under the mesh is face; above it may be a fringe
_JAW_ROW, _FACE_HEIGHT = 64, _ROWS / BUST_SPAN
# From the cheeks down, a doubtful pixel stays grey, since colour on a collar looks worse.
_BESIDE_CLOTHES = ((np.arange(_ROWS, dtype=np.float32)[:, None] - 50) / 20).clip(0, 1)
_RING = np.ones((3, 3), np.uint8)


def _fade(count: int, first: float, last: float) -> np.ndarray:
    steps = np.arange(count, dtype=np.float32)
    return np.minimum(steps / first, steps[::-1] / last).clip(0, 1)


_FADE = np.outer(_fade(_ROWS, 1, 12), _fade(_COLUMNS, 3, 3))  # no colour ends on a straight line


def bust_matrix(face: Face) -> np.ndarray:
    """The map from the image to the face's bust crop."""
    matrix = face.frame.matrix(HEAD_SIDE, HEAD_SPAN)
    matrix[:, 2] += HEAD_CORNER
    return matrix


def shrunk(bust: np.ndarray) -> np.ndarray:
    """A bust crop on the parser's grid."""
    small = cv2.resize(bust, (_ROWS, _ROWS), interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(small[:, _MARGIN:-_MARGIN])


def unit_cut(plane: np.ndarray, matrix: np.ndarray, side: int) -> np.ndarray:
    """A crop from 0 to 1, of brightness that is uint8 or already so."""
    crop = cut(plane, matrix, side)
    return crop * np.float32(1 / 255) if crop.dtype == np.uint8 else crop.clip(0, 1)


@dataclass(frozen=True)
class Parsing:
    """On the parser's grid: the picture, and how likely each pixel is this person's."""

    grey: np.ndarray
    skin: np.ndarray
    hair: np.ndarray

    @classmethod
    def of(
        cls,
        bust: np.ndarray,
        face: Face,
        others: Sequence[Face],
        models: Models,
        contrast: float = 0,
    ) -> Self:
        grey, matrix = shrunk(bust), compose(TO_PARSER, bust_matrix(face))
        cover = _cover(face, matrix)
        level = np.float32(cv2.mean(grey, (cover > 0).view(np.uint8))[0] + 1e-4)
        shown = graded(grey / level, np.float32(contrast))
        (logits,) = network(models, "parser")(shown[None, None], cover[None, None])
        rest, skin, hair = (cv2.GaussianBlur(each, (3, 3), 0) for each in logits[0])
        rest -= _outline_evidence(face, matrix)
        skin += _neck_evidence(bust, grey, cover) - 1.3 * _BESIDE_CLOTHES
        hair -= 0.3 * _BESIDE_CLOTHES
        odds = np.exp(np.clip([skin - rest, hair - rest], -30, 30))
        skin, hair = cv2.split(pooled(cv2.merge(list(odds / (1 + odds.sum(0)))), grey))
        surely = cv2.erode(cover, _RING)
        surely[:_BROW_ROW] = 0
        skin, hair = np.maximum(skin, surely), hair * (1 - surely)
        own = _FADE.copy()
        for other in others:  # they get their colour from crops of their own
            if np.hypot(*np.subtract(other.box[:2], face.box[:2])) < 2 * (face.size + other.size):
                own *= 1 - _cover(other, matrix) * (1 - surely)
        own *= _joined_to(cover, (skin + hair) * own > 0.5)
        return cls(grey, skin * own, hair * own)


def _cover(face: Face, matrix: np.ndarray) -> np.ndarray:
    drawn = render(moved(face.mesh, matrix), np.ones((POINTS, 1)), _ROWS)
    return np.ascontiguousarray(drawn[:, :_COLUMNS, 0])


def _outline_evidence(face: Face, matrix: np.ndarray) -> np.ndarray:
    """What the face model's person mask adds, in logits. Below the jaw it can only object."""
    back = compose(face.person.matrix, invert(matrix))
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    mask = face.person.logits.clip(-5, 3)
    above = np.minimum(mask[:1], 0).repeat(len(mask), 0)  # what is not head stays so further up
    back[1, 2] += len(above)
    logits = cv2.warpAffine(np.vstack([above, mask]), back, (_COLUMNS, _ROWS), flags=flags)
    logits[:_BROW_ROW] += logits[:_BROW_ROW].clip(0)  # the parser takes bright hair for a cap
    logits[_JAW_ROW:] = logits[_JAW_ROW:].clip(max=0)
    return logits


def _neck_evidence(bust: np.ndarray, grey: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """Logits from grain too fine for the parser: a neck is as smooth as a face; cloth is not."""
    if not cover.any():
        return cover
    grain = cv2.blur(shrunk(cv2.absdiff(bust, cv2.blur(bust, (3, 3)))), (3, 3)) / (grey + 0.02)
    rows, columns = cover.nonzero()
    smoothness = -np.log2((grain + 1e-3) / (np.median(grain[rows, columns]) + 1e-3))
    down = (np.arange(_ROWS, dtype=np.float32)[:, None] - rows.max()) / _FACE_HEIGHT
    out = np.abs(np.arange(_COLUMNS, dtype=np.float32) - _COLUMNS / 2) / _FACE_HEIGHT
    # A neckline is a sharp line across the throat, and all below it is cloth, however smooth.
    # It counts only past some bare neck, since a beard and the chin's shadow end in lines too.
    past_neck = np.cumsum((smoothness > -0.3) * (down > 0.1), 0) > 3
    lines = cv2.blur((-smoothness).clip(0, 1) * past_neck, (11, 1))
    clothed = np.maximum.accumulate((lines - 0.25) / 0.3).clip(0, 1)
    throat = (5 * down + 1).clip(0, 1) * (4 - 10 * out).clip(0, 1)
    bare = throat * (2.5 - 5 * down).clip(0, 1) * (smoothness + 0.7).clip(0, 1) * (1 - clothed)
    rough = (10 * down - 1).clip(0, 1) * (-smoothness - 0.3).clip(0, 1)
    return 3 * bare - 2.5 * rough - 4 * clothed * (3 - 10 * out).clip(0, 1)


def _joined_to(face: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The surroundings of the parts of `mask` that touch the face. Islands are mistakes."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    touches = np.bincount(labels[mask & (face > 0)], minlength=count) > 0
    return cv2.dilate(touches[labels].view(np.uint8), _RING, iterations=2)
