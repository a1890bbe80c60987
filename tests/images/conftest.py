import cv2
import numpy as np
import pytest
import skimage.data


@pytest.fixture(scope="session")
def photo():
    return np.ascontiguousarray(skimage.data.astronaut()[20:260:2, 130:330:2])


@pytest.fixture(scope="session")
def heat():
    """A warm head with features on a cool, uneven wall, in 0..1."""
    scene = np.tile(np.linspace(0, 0.15, 160, dtype=np.float32), (120, 1))
    cv2.ellipse(scene, (90, 130), (60, 35), 0, 0, 360, 0.45, -1)
    head = cv2.ellipse(np.zeros((120, 160), np.uint8), (90, 55), (28, 38), 0, 0, 360, 1, -1) > 0
    features = cv2.resize(skimage.data.astronaut()[:200, 100:340, 1], (160, 120)) / 255
    scene[head] = 0.6 + 0.4 * features[head]
    return cv2.GaussianBlur(scene, (0, 0), 1)
