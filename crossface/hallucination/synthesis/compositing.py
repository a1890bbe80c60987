"""Lay a painting onto its image, at the image's own resolution and only where the head is."""

from typing import Any

import cv2
import numpy as np

from crossface.geometry.affine import apply, compose, invert
from crossface.geometry.similarity import scale_of
from crossface.hallucination.synthesis.grading import graded, graded_hair
from crossface.hallucination.synthesis.painting import TO_FACE, Painting
from crossface.hallucination.synthesis.parsing import TO_PARSER
from crossface.runtime.jit import kernel

_NONE, _ALL = 0.35, 0.65  # the likelihoods of skin or hair between which the matte rises
_WISPY = 0.25  # hair thins out at its edge, so its matte rises for this much longer
_STRANDS = 0.7  # added to hair's fine contrast, which is low in NIR
_MOST_DETAIL = 0.35  # or sharp edges would ring


def paste(
    canvas: np.ndarray,
    plane: np.ndarray,
    painting: Painting,
    matrix: np.ndarray,
    level: float,
) -> None:
    """Blend a head into `canvas`, which is RGB, or RGB and a matte.

    Args:
        plane: The NIR, as uint8 or from 0 to 1.
        matrix: From the image to the bust crop.
        level: The face's brightness, from 0 to 1.
    """
    face, masks, to_masks = painting.face, painting.masks, compose(TO_PARSER, matrix)
    if (scale := scale_of(matrix)) > 1.5:  # a small face must not alias
        face = cv2.GaussianBlur(face, (0, 0), 0.3 * scale)
    likely = (masks[..., 0] + masks[..., 2]) * masks[..., 4] + masks[..., 1] + masks[..., 3]
    near = cv2.dilate((likely > _NONE).view(np.uint8), np.ones((3, 3)))
    x, y, width, height = cv2.boundingRect(near)
    corners = apply(
        invert(to_masks), np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * (width, height) + (x, y)
    )
    low, high = (
        np.clip(ends, 0, plane.shape[::-1]).astype(np.int64)
        for ends in (corners.min(0) - 1, corners.max(0) + 1)
    )
    gain = 1 / (level * (255 if plane.dtype == np.uint8 else 1))
    knee = np.clip(painting.tints[0, 0] + 0.02, 0.8, 0.97)
    _blend(
        canvas,
        plane,
        np.float32(gain),
        (*low, *high),
        (near, masks, to_masks.astype(np.float32)),
        (face, compose(TO_FACE, matrix).astype(np.float32)),
        painting.tints,
        np.float32(painting.contrast),
        np.float32(knee),
    )


@kernel(inline="always")
def _unit(value: Any) -> Any:
    return min(max(value, np.float32(0)), np.float32(1))


@kernel(inline="always")
def _bilinear(layers: np.ndarray, x: float, y: float, k: int) -> float:
    column, row = np.uint32(x), np.uint32(y)
    right, down = x - np.float32(column), y - np.float32(row)
    both = right * down
    a, b, c, d = np.float32(1) - right - down + both, right - both, down - both, both
    after, below = column + np.uint32(1), row + np.uint32(1)
    upper = a * layers[row, column, k] + b * layers[row, after, k]
    return upper + c * layers[below, column, k] + d * layers[below, after, k]


@kernel(inline="always")
def _three(layers: np.ndarray, x: float, y: float, first: int) -> tuple[float, float, float]:
    a, b = _bilinear(layers, x, y, first), _bilinear(layers, x, y, first + 1)
    return a, b, _bilinear(layers, x, y, first + 2)


@kernel
def _blend(
    canvas: np.ndarray,
    plane: np.ndarray,
    gain: float,
    box: tuple[int, int, int, int],
    parsed: tuple[np.ndarray, np.ndarray, np.ndarray],
    generated: tuple[np.ndarray, np.ndarray],
    tints: np.ndarray,
    contrast: float,
    knee: float,
) -> None:
    """canvas += m (colour - canvas), where for the NIR `flat`, and n = graded(flat):

    skin, hair = a flat + b, each;  m = ramp(skin + hair)
    colour = lerp(lerp(n * skin tint, generator's colour * flat / its own), n * hair tint)
    """
    f = np.float32
    (near, masks, m), (face, w) = parsed, generated
    rows, columns, side = masks.shape[0] - 1, masks.shape[1] - 1, len(face) - 1
    for y in range(box[1], box[3]):
        for x in range(box[0], box[2]):
            u, v = (
                m[0, 0] * f(x) + m[0, 1] * f(y) + m[0, 2],
                m[1, 0] * f(x) + m[1, 1] * f(y) + m[1, 2],
            )
            if not (0 <= u < columns and 0 <= v < rows and near[int(v + f(0.5)), int(u + f(0.5))]):
                continue
            flat = f(plane[y, x]) * gain
            a, b, c = _three(masks, u, v, 0)
            d, coarse = _bilinear(masks, u, v, 3), _bilinear(masks, u, v, 4)
            skin, hair = _unit(a * flat + b), _unit(c * flat + d)
            likely = skin + hair
            if likely <= f(_NONE):
                continue
            hair = _unit(f(2) * hair / likely - f(0.7))
            amount = _unit(
                (likely - f(_NONE))
                / (f(_ALL - _NONE) + f(_WISPY) * hair * _unit(f(3) * coarse - f(1)))
            )
            n = graded(flat, contrast)
            # Off the face, what is dark is beard or shadow, and neither is as red as skin.
            dark = _unit(f(1.6) - f(2) * n)
            red = n * (tints[0, 0] + dark * (tints[2, 0] - tints[0, 0]))
            green = n * (tints[0, 1] + dark * (tints[2, 1] - tints[0, 1]))
            blue = n * (tints[0, 2] + dark * (tints[2, 2] - tints[0, 2]))
            u, v = (
                w[0, 0] * f(x) + w[0, 1] * f(y) + w[0, 2],
                w[1, 0] * f(x) + w[1, 1] * f(y) + w[1, 2],
            )
            if hair < 1 and 0 <= u < side and 0 <= v < side:
                (a, b, c), (soft, share, shows) = _three(face, u, v, 0), _three(face, u, v, 3)
                finer = (f(1) + contrast) * (flat - soft) / (soft + f(0.15))
                finer = f(1) + shows * min(max(finer, f(-_MOST_DETAIL)), f(_MOST_DETAIL))
                red += share * (a * finer - red)
                green += share * (b * finer - green)
                blue += share * (c * finer - blue)
            a, b, c = graded_hair(max(n + f(_STRANDS) * (flat - coarse), f(0)), contrast)
            red += hair * (a * tints[1, 0] - red)
            green += hair * (b * tints[1, 1] - green)
            blue += hair * (c * tints[1, 2] - blue)
            scale = f(255)
            if (
                red > knee
            ):  # roll highlights off, or light skin would burn out; a glint still whitens
                over = (red - knee) / (f(1) - knee)
                scale *= f(0.08) + f(0.92) * (knee + (red - knee) / (f(1) + over)) / red
            for k, value in enumerate((red, green, blue)):
                old = f(canvas[y, x, k])
                canvas[y, x, k] = np.uint8(
                    old + amount * (min(value * scale, f(255)) - old) + f(0.5)
                )
            if canvas.shape[2] == 4:
                canvas[y, x, 3] += np.uint8(amount * f(255 - canvas[y, x, 3]) + f(0.5))
