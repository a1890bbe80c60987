"""What two spectra share: the direction of their edges, whichever side is the brighter."""

import cv2
import numpy as np

from crossface.registration.geometry import apply, compose


def resample(
    pixels: np.ndarray, to_image: np.ndarray, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """A grid of `size` (width, height) that `to_image` lays over an image, and where it is inside.

    Only the part under the grid is touched, and it is averaged first so that it does not alias.
    """
    corners = apply(to_image, np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * np.add(size, 5.0) - 3)
    limit = np.array(pixels.shape[1::-1])
    low = np.clip(corners.min(axis=0) - 2, 0, limit - 1).astype(int)
    high = np.clip(corners.max(axis=0) + 3, low + 1, limit).astype(int)
    part = pixels[low[1] : high[1], low[0] : high[0]]
    step = np.linalg.norm(to_image[:, :2], axis=1)
    shrunk = np.ceil((high - low) / np.where(step > 1.5, step, 1)).astype(int)
    part = cv2.resize(part, shrunk.tolist(), interpolation=cv2.INTER_AREA)
    zoom = shrunk / (high - low)
    to_part = compose(np.column_stack([np.diag(zoom), (0.5 - low) * zoom - 0.5]), to_image)
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    grid = cv2.warpAffine(part, to_part, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    inside = cv2.warpAffine(np.ones(part.shape[:2], np.float32), to_part, size, flags=flags)
    return grid, inside


def orientation(grey: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """2 x H x W: the gradient at twice its angle, so that its sign drops out.

    Its length nears 1 on an edge that stands out from its surroundings and from the noise. The dot
    product of two such fields is positive where edges run together, and zero by chance.
    """
    smooth = cv2.GaussianBlur(grey, (0, 0), 0.5)
    dx, dy = cv2.Scharr(smooth, cv2.CV_32F, 1, 0), cv2.Scharr(smooth, cv2.CV_32F, 0, 1)
    valid = cv2.erode(inside, np.ones((3, 3), np.uint8)) > 0.99
    xx, yy = dx * dx, dy * dy
    energy = xx + yy
    sample = energy[::3, ::3][valid[::3, ::3]]
    noise = np.partition(sample, len(sample) // 3)[len(sample) // 3] if len(sample) else 0
    scale = valid / (energy + cv2.blur(energy, (7, 7)) + np.float32(8 * noise + 1e-6))
    return np.stack([(xx - yy) * scale, 2 * dx * dy * scale])
