"""The refiner's bookkeeping, with a stand-in that finds a bright dot in each window."""

import pickle
import zlib
from dataclasses import replace

import cv2
import numpy as np
import pytest

from crossface.faces import main_face
from crossface.faces.refiner import DETAIL, NEAR, WINDOW, WINDOW_POINTS, refined
from crossface.faces.topology import CORNERS, IRISES, OVAL

OUTER = [33, 61, 263, 291]  # one corner in each window


def dot_finder(log_error):
    def network(windows):
        steps = (np.arange(WINDOW) - (WINDOW - 1) / 2) / DETAIL
        mass = windows[0] ** 2 / (windows[0] ** 2).sum((1, 2), keepdims=True)
        places = np.column_stack([mass.sum(1) @ steps, mass.sum(2) @ steps])
        log_errors = np.where(np.array(OUTER)[:, None] == WINDOW_POINTS, log_error, 30.0)
        return [np.repeat(places[None, :, None], NEAR, 2), log_errors[None]]

    return network


@pytest.mark.parametrize("degrees", [0, 30])
def test_points_move_to_the_surer_network(astronaut, degrees):
    matrix = cv2.getRotationMatrix2D((145, 120), degrees, 1)
    face = main_face(cv2.warpAffine(astronaut, matrix, (300, 300)))
    face = replace(face, uncertainty=np.full(468, 0.01 * face.size * np.sqrt(np.pi / 2)))
    dots = face.mesh[OUTER, :2] + [[2, 1], [1, -2], [-1, 2], [-2, -1]]
    apart = np.linalg.norm(np.indices((300, 300)).T[:, :, None] - dots, axis=3)
    grey = np.exp(-(apart**2) / 3).sum(2).astype(np.float32)
    for mean_error, share in [(1e-5, 1), (0.01, 0.5), (10, 0)]:
        mesh = refined(dot_finder(np.log(mean_error)), grey, face).mesh
        wanted = share * dots + (1 - share) * face.mesh[OUTER, :2]
        np.testing.assert_allclose(mesh[OUTER, :2], wanted, atol=0.1)
        np.testing.assert_allclose(mesh[OVAL], face.mesh[OVAL])


def test_the_windows_hold_the_corners_and_the_irises():
    assert {*CORNERS, *IRISES} <= set(WINDOW_POINTS.ravel())


def test_the_windows_points_are_those_that_stored_refiners_learnt():
    """They follow from the template. A change would scramble every user's trained refiner."""
    assert zlib.crc32(WINDOW_POINTS.astype("<i2").tobytes()) == 8167110


def test_the_mask_of_a_tall_head_is_drawn_when_asked_for_and_survives_pickling(data):
    face = main_face(data / "london/images/001_02.jpg")
    copy = pickle.loads(pickle.dumps(face))
    np.testing.assert_array_equal(copy.silhouette, face.silhouette)
    assert face.box[1] - face.silhouette[:, 1].min() > 0.2 * face.size
