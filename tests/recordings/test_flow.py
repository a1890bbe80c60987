"""The tracker's kernels, against known motion, OpenCV's flow and plain NumPy."""

import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st

from crossface.faces.tracking.flow import Flow
from crossface.faces.tracking.rigid import rigid_fit
from crossface.geometry.affine import apply, lattice

PICTURE = cv2.GaussianBlur(skimage.data.gravel()[:112, :112], (0, 0), 1.2)
POINTS = 24 + 16 * lattice(5, 5)


def warped(matrix):
    return cv2.warpAffine(PICTURE, matrix, (112, 112), borderMode=cv2.BORDER_REPLICATE)


@given(st.floats(-6, 6), st.floats(-6, 6))
def test_a_shift_is_recovered(x, y):
    moves, found = Flow(PICTURE, POINTS).into(warped(np.array([[1, 0, x], [0, 1, y]])))
    assert found.all()
    np.testing.assert_allclose(moves, np.broadcast_to((x, y), moves.shape), atol=0.1)


def test_a_turn_is_followed_as_well_as_by_opencv():
    matrix = cv2.getRotationMatrix2D((50, 60), 3, 1.03)
    moves, _ = Flow(PICTURE, POINTS).into(warped(matrix))
    ends = cv2.calcOpticalFlowPyrLK(
        PICTURE, warped(matrix), np.float32(POINTS), None, winSize=(15, 15), maxLevel=2
    )[0]
    ours, theirs = (np.abs(each - apply(matrix, POINTS)).mean() for each in (POINTS + moves, ends))
    assert ours < 1.5 * theirs < 0.2


@given(st.integers(0, 99))
def test_points_anywhere_and_a_strange_picture_give_finite_moves(seed):
    random = np.random.default_rng(seed)
    flow = Flow(PICTURE // random.choice([1, 255]).astype("u1"), random.uniform(-50, 160, (9, 2)))
    assert np.isfinite(flow.into(random.integers(0, 255, (112, 112), "u1"))[0]).all()


def plain_rigid_fit(basis, moves, found, weights):
    middle, kept = len(moves) // 2, weights * found
    squares = ((moves - np.sort(moves, axis=0)[middle]) ** 2).sum(1)
    for _ in range(2):
        scatter = 4 * max(np.sort(squares)[middle], 0.15**2)
        weighted = basis.T * (kept + 1e-6) / (1 + squares / scatter)
        stiffness = np.diag([1e-9, 1e-4, 1e-4, 0.02])
        coefficients = np.linalg.solve(weighted @ basis + stiffness, weighted @ moves)
        squares = ((moves - basis @ coefficients) ** 2).sum(1)
    return coefficients, 1 - kept @ (squares < 1.2**2) / weights.sum()


@given(st.integers(0, 99))
def test_the_rigid_fit_equals_its_twin_and_ignores_strays(seed):
    random = np.random.default_rng(seed)
    basis = np.column_stack([np.ones(40), random.uniform(-0.4, 0.4, (40, 3))])
    truth = random.normal(0, 0.5, (4, 2))
    moves = basis @ truth + random.normal(0, 0.02, (40, 2))
    moves[:4] += 6
    given = basis, moves, np.arange(40) != 9, random.uniform(0.4, 1, 40)
    (coefficients, strays), twin = rigid_fit(*given), plain_rigid_fit(*given)
    np.testing.assert_allclose(coefficients, twin[0], atol=1e-9)
    assert strays == pytest.approx(twin[1])
    assert np.abs(basis @ (coefficients - truth)).mean() < 0.05
