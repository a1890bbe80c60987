"""The one resampler: a grid laid over an image, without aliasing."""

import math

import cv2
import numpy as np

Size = tuple[int, int]  # width and height

_ALIASES_FROM = 1 / 0.7  # image pixels to a step of the grid
_OVERSAMPLING = 1.3  # kept by the averaging, since interpolation blurs once more
_MAP_ALIASES_FROM = 1.25  # lower, since a whole warped picture is looked at


def resample(
    pixels: np.ndarray,
    to_image: np.ndarray,
    size: Size,
    border: int = cv2.BORDER_REPLICATE,
    *,
    cubic: bool = False,
) -> np.ndarray:
    """The grid that the affine map `to_image` lays over an image.

    Only the part under the grid is touched, and it is averaged first so that it does not alias.
    """
    rows, columns = _window(to_image, size, pixels.shape)
    part = pixels[rows, columns]
    to_part = to_image - ((0, 0, columns.start), (0, 0, rows.start))
    steps = [math.hypot(row[0], row[1]) for row in to_image.tolist()]
    while min(steps) >= 4 * _OVERSAMPLING and min(part.shape[:2]) > 1:
        # Halving is several times as quick as averaging by any other factor.
        even = part[: len(part) // 2 * 2, : part.shape[1] // 2 * 2]
        part, to_part = _averaged(even, to_part, [side // 2 for side in even.shape[1::-1]])
        steps = [step / 2 for step in steps]
    if max(steps) > _ALIASES_FROM:
        sides = [
            max(round(side * _OVERSAMPLING / step), 1) if step > _ALIASES_FROM else side
            for side, step in zip(part.shape[1::-1], steps, strict=True)
        ]
        part, to_part = _averaged(part, to_part, sides)
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR)
    return cv2.warpAffine(part, to_part, size, flags=flags, borderMode=border)


def _averaged(
    part: np.ndarray, to_part: np.ndarray, size: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """A part of an image at a smaller size, and the map that now leads to the same places."""
    x, y = size[0] / part.shape[1], size[1] / part.shape[0]
    to_part = to_part * ((x,), (y,)) + ((0, 0, (x - 1) / 2), (0, 0, (y - 1) / 2))
    return cv2.resize(part, size, interpolation=cv2.INTER_AREA), to_part


def coverage(shape: tuple[int, ...], to_image: np.ndarray, size: Size) -> np.ndarray:
    """1 where the grid lies inside an image of `shape`, and 0 outside."""
    rows, columns = _window(to_image, size, shape)
    to_part = to_image - [[0, 0, columns.start], [0, 0, rows.start]]
    ones = np.ones((rows.stop - rows.start, columns.stop - columns.start), np.uint8)
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST
    return cv2.warpAffine(ones, to_part, size, flags=flags).astype(np.float32)


def remap(pixels: np.ndarray, where: np.ndarray, step: np.ndarray, kind: int) -> np.ndarray:
    """The image at the (x, y) in `where`, which lie `step` pixels apart along x and y.

    `kind` is OpenCV's interpolation. All but the nearest average first, so as not to alias.
    """
    if step.max() > _MAP_ALIASES_FROM and kind != cv2.INTER_NEAREST:
        before = np.array(pixels.shape[1::-1])
        after = np.ceil(before / np.maximum(step, 1)).astype(int)
        pixels = cv2.resize(pixels, after.tolist(), interpolation=cv2.INTER_AREA)
        zoom = after / before
        where = cv2.transform(where, np.column_stack([np.diag(zoom), (zoom - 1) / 2]))
    is_rgb8 = pixels.shape[2:] == (3,) and pixels.dtype == np.uint8  # four are twice as quick
    pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA) if is_rgb8 else pixels
    pixels = cv2.remap(pixels, where, None, kind, borderMode=cv2.BORDER_REPLICATE)
    return cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB) if is_rgb8 else pixels


def cut(
    pixels: np.ndarray, matrix: np.ndarray, side: int, border: int = cv2.BORDER_CONSTANT
) -> np.ndarray:
    """The square crop that the similarity `matrix` maps an image to; cubic where it enlarges."""
    enlarges = bool(np.hypot(matrix[0, 0], matrix[0, 1]) > 1)
    return resample(pixels, cv2.invertAffineTransform(matrix), (side, side), border, cubic=enlarges)


def footprint(matrix: np.ndarray, side: int, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns of an image that `cut` draws on."""
    return _window(cv2.invertAffineTransform(matrix), (side, side), shape)


def _window(to_image: np.ndarray, size: Size, shape: tuple[int, ...]) -> tuple[slice, slice]:
    def span(across: float, down: float, start: float, length: int) -> slice:
        # The grid's corners lie a little further out, as a margin for filtering.
        ends = [start + across * x + down * y for x in (-3, size[0] + 2) for y in (-3, size[1] + 2)]
        low = min(max(math.floor(min(ends)) - 2, 0), length - 1)
        return slice(low, min(max(math.ceil(max(ends)) + 3, low + 1), length))

    (a, b, x), (c, d, y) = to_image.tolist()
    return span(c, d, y, shape[0]), span(a, b, x, shape[1])
