import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial.transform import Rotation

from crossface.faces import Face
from crossface.faces.crops import crop_matrix
from crossface.faces.frame import Frame
from crossface.faces.skin.surface import normals, render
from crossface.faces.topology import MIRROR, POINTS, SHAPE, TRIANGLES, UV, five_points
from crossface.geometry.affine import apply, invert, lattice
from crossface.geometry.resampling import cut
from crossface.geometry.similarity import moved, similarity

MESH = SHAPE[:POINTS]


def turned(yaw, pitch, roll, size=100, centre=(200, 150, 0)):
    turn = Rotation.from_euler("yxz", [-yaw, -pitch, roll], degrees=True)
    return turn.apply(MESH) * size + centre


@given(st.floats(-90, 90), st.floats(-30, 30), st.floats(-60, 60), st.floats(10, 3000))
def test_similarity_recovers_a_known_motion(yaw, pitch, roll, size):
    target = turned(yaw, pitch, roll, size)
    scale, rotation, shift = similarity(MESH, target)
    assert scale == pytest.approx(size)
    np.testing.assert_allclose(scale * MESH @ rotation.T + shift, target, atol=1e-6)


@given(st.floats(-90, 90), st.floats(-30, 30), st.floats(-60, 60))
def test_pose_reads_back_the_angles(yaw, pitch, roll):
    face = Face(turned(yaw, pitch, roll), None, None, None, 1.0)
    np.testing.assert_allclose(face.pose, (yaw, pitch, roll), atol=1e-6)


def test_positive_yaw_and_pitch_move_the_nose_right_and_up():
    shift = turned(30, 20, 0)[1] - turned(0, 0, 0)[1]
    assert shift[0] > 10
    assert shift[1] < -5


def test_mirror_pairs_are_mediapipes():
    assert MIRROR[[33, 133, 61, 234, 1, 152]].tolist() == [263, 362, 291, 454, 1, 152]
    assert (MIRROR[MIRROR] == np.arange(POINTS)).all()


@pytest.mark.parametrize("size", [20, 64, 150, 700])
@pytest.mark.parametrize("roll", [0, 0.6])
def test_cut_puts_a_point_where_the_matrix_does(size, roll):
    y, x = np.mgrid[:900, :900]
    spot = np.array([[440.3 + size / 9, 452.6 - size / 7]])
    image = np.exp(-((x - spot[0, 0]) ** 2 + (y - spot[0, 1]) ** 2) / (size / 10) ** 2)
    matrix = Frame(440, 450, size, roll).matrix(128, 2)
    moments = cv2.moments(cut(image.astype(np.float32), matrix, 128))
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    np.testing.assert_allclose(centre, moved(spot, matrix)[0], atol=0.06)


def test_cut_does_not_alias():
    stripes = np.indices((1000, 1000)).sum(0).astype(np.float32) % 2
    assert cut(stripes, Frame(500, 500, 410, 0.1).matrix(128, 1.6), 128).std() < 0.02


def test_the_papers_crop_is_the_middle_of_the_144_one():
    mesh = turned(10, 0, 25)
    small, large = (five_points(moved(mesh, crop_matrix(mesh, k)[0])) for k in ("paper", "144"))
    np.testing.assert_allclose(large[:, :2] - 8, small[:, :2])
    assert large[:2, 1].mean() == pytest.approx(48)
    assert large[3:, 1].mean() == pytest.approx(96, abs=0.1)


def test_render_matches_scipys_interpolation():
    flat = UV.astype(float) * 63
    values = np.random.default_rng(0).random((POINTS, 1))
    drawn = render(np.column_stack([flat, np.zeros(POINTS)]), values, 64)[..., 0]
    truth = LinearNDInterpolator(flat, values[:, 0], fill_value=0)(*np.mgrid[:64, :64][::-1])
    # Where four points lie on a circle, SciPy may split them the other way.
    assert np.isclose(drawn, truth, atol=1e-4).mean() > 0.95


def test_render_shows_the_nearer_surface():
    square = np.array([[0, 0], [9, 0], [0, 9]])
    points = np.vstack([np.column_stack([square, [z] * 3]) for z in (5, -5, 9)])
    values = np.repeat([[1], [2], [3]], 3, 0)
    assert render(points, values, 8, np.arange(9).reshape(3, 3))[2, 2, 0] == pytest.approx(2)


def test_normals_of_a_frontal_face_point_along_the_view():
    assert normals(MESH)[[9, 151, 199], 2].min() > 0.8
    assert set(TRIANGLES.ravel()) == set(range(POINTS))


@pytest.mark.parametrize("turns", [-1, 1, 2, 3])
def test_a_frame_turns_with_its_image(turns):
    image, frame = np.random.default_rng(0).random((50, 70), np.float32), Frame(30, 20, 16, 0.3)
    crop = cut(np.rot90(image, turns).copy(), frame.turned(image.shape, turns).matrix(16, 1), 16)
    np.testing.assert_allclose(crop, cut(image, frame.matrix(16, 1), 16), atol=0.05)


@pytest.mark.parametrize("step", [1.2, 2, 2.7, 5.3, 11.9])
def test_a_reduced_crop_keeps_its_place_and_does_not_alias(step):
    rows, columns = np.indices((701, 703), np.float32)
    planes = np.dstack([columns, rows, (rows + columns) % 2])
    matrix = Frame(350.3, 341.7, 32 * step, 0.4).matrix(32, 1)
    crop, places = cut(planes, matrix, 32), apply(invert(matrix), lattice(32, 32))
    assert np.abs(crop[..., :2].reshape(-1, 2) - places).mean() < 0.04 * step
    assert step < 2 or crop[..., 2].std() < 0.1
