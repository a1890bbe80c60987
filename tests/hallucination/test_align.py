"""`align`: what a crop keeps, how a pose is changed, and recordings."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from typer.testing import CliRunner

import crossface
from crossface.cli import app
from crossface.errors import InputError
from crossface.faces import main_face
from crossface.faces.crops import crop_matrix
from crossface.faces.frame import HEAD_SIDE, HEAD_SPAN
from crossface.faces.topology import MOUTH, POINTS, SHAPE
from crossface.geometry.affine import apply, invert, lattice
from crossface.geometry.resampling import cut
from crossface.geometry.similarity import moved
from crossface.hallucination.alignment.mouth import inside_of_mouth
from crossface.hallucination.alignment.recordings import Cropper
from crossface.hallucination.alignment.reposing import repose
from crossface.hallucination.alignment.skull import pivot_of
from crossface.io import images
from crossface.runtime.models import Models
from tests.recordings import scenes

MEAN_FACE = SHAPE[:POINTS] * HEAD_SIDE / HEAD_SPAN + (127.5, 127.5, 0)


@pytest.fixture
def align(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        result = CliRunner().invoke(app, ["align", *map(str, words)], catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        if "--json" in words:
            result.records = list(map(json.loads, result.stdout.splitlines()))
        return result

    return run


@pytest.fixture(scope="module")
def face(astronaut):
    return main_face(astronaut, precise=True)


@pytest.fixture
def celsius(astronaut):
    """A face as temperatures, with a hole on one cheek."""
    values = 22 + astronaut[..., 0] / np.float32(18)
    values[125:133, 120:128] = np.nan
    return values


def test_temperatures_are_those_under_the_crop_and_holes_stay(face):
    def plane(points):
        return 25 + 0.03 * points[:, 0] + 0.01 * points[:, 1]

    values = np.float32(plane(lattice(150, 300))).reshape(150, 300)  # it ends above the chin
    values[125:133, 120:128] = np.nan
    crop = crossface.align(values, face=face, crop="256")
    places = apply(invert(crop_matrix(face.mesh, "256")[0]), lattice(256, 256))
    holes = (np.abs(places - (123.5, 128.5)) < 4).all(1) | (places[:, 1] > 149.5)
    assert (crop.dtype, crop.shape) == (np.float32, (256, 256))
    assert np.mean(np.isnan(crop.ravel()) != holes) < 0.002 < holes.mean()
    assert np.nanmax(np.abs(crop.ravel() - plane(places))) < 0.03


@pytest.mark.parametrize("frontal", [False, True])
@pytest.mark.parametrize("channels", [0, slice(3)])
def test_depth_and_channels_are_kept(astronaut, face, channels, frontal):
    shallow = astronaut[..., channels]
    deep = shallow.astype(np.uint16) * 257
    one, other = (crossface.align(image, face=face, frontal=frontal) for image in (shallow, deep))
    assert (one.dtype, other.dtype) == (np.uint8, np.uint16)
    assert one.shape == other.shape == (128, 128, *shallow.shape[2:])
    assert np.abs(other / 257 - one).mean() < 3


def test_each_format_holds_what_it_can(align, celsius):
    images.write("heat.tiff", celsius)
    for name in ("a.tiff", "a.png"):
        assert "note" not in align("heat.tiff", "--palette=white-hot", "-o", name).stderr
    exact, png = images.load("a.tiff"), images.load("a.png")
    assert 22 <= exact.celsius.min() < exact.celsius.max() < 36.2
    assert 20 < (~exact.valid).sum() == (~png.valid).sum() < 200
    np.testing.assert_allclose(png.celsius[png.valid], exact.celsius[png.valid], atol=0.006)
    assert "stretched view" in align("heat.tiff", "--palette=white-hot", "-o", "a.jpg").stderr


def test_turned_temperatures_stay_temperatures(celsius, face):
    plain, turned = (crossface.align(celsius, face=face, frontal=flag) for flag in (False, True))
    assert np.nanmedian(turned) == pytest.approx(np.nanmedian(plain), abs=0.3)
    assert np.isnan(turned).sum() == pytest.approx(np.isnan(plain).sum(), rel=0.4)


def test_a_second_face_is_noted_with_or_without_records(align, astronaut):
    small = cv2.resize(astronaut, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    images.write("two.png", np.hstack([astronaut, np.pad(small, [(0, 150), (0, 0), (0, 0)])]))
    plain, described = align("two.png", "-qo", "a.png"), align("two.png", "-qo", "b.png", "--json")
    assert "largest of 2 faces" in plain.stderr == described.stderr
    assert Path("a.png").read_bytes() == Path("b.png").read_bytes()


@pytest.mark.parametrize("marked", [False, True])
def test_the_mark_of_synthesis_passes_on(align, astronaut, marked):
    images.write("a.png", astronaut, synthesised=marked)
    (record,) = align("a.png", "--preview", "--json").records
    assert [images.load(path).synthesised for path in record["outputs"].values()] == [marked] * 2
    assert record.get("synthesised", False) == marked


def test_align_to_itself_changes_little(astronaut):
    same, plain = crossface.align(astronaut, astronaut), crossface.align(astronaut)
    assert np.abs(same - plain.astype(int)).mean() < 4


@pytest.mark.parametrize("view", ["02", "09"])
def test_align_gives_the_targets_pose(data, view):
    source, target = (data / f"london/images/004_{v}.jpg" for v in (view, "03"))
    mesh = main_face(target, precise=True).mesh
    wanted = moved(mesh, crop_matrix(mesh, "256")[0])[:, :2]
    found = main_face(crossface.align(source, target, crop="256"), precise=True).mesh[:, :2]
    eyes = np.linalg.norm(wanted[33] - wanted[263])
    assert np.linalg.norm(found - wanted, axis=1).mean() < 0.03 * eyes
    assert abs(main_face(source).pose[0]) > 25
    assert abs(main_face(crossface.align(source, frontal=True, crop="256")).pose[0]) < 8


def test_a_grey_face_stays_grey(astronaut):
    assert np.ptp(crossface.align(astronaut[..., [0] * 3], frontal=True), axis=2).max() == 0


def test_a_profile_is_too_far_from_the_front(data):
    with pytest.raises(InputError, match="would have to turn"):
        crossface.align(data / "london/images/004_01.jpg", frontal=True)


def opened(gap):
    """The mean face with its inner lips `gap` pixels apart in the middle."""
    mesh = MEAN_FACE.copy()
    upper, lower = MOUTH[1:10], MOUTH[:10:-1]
    mesh[lower, 1] = mesh[upper, 1] + gap * np.sin(np.linspace(0, np.pi, 11)[1:-1]) ** 0.5
    return mesh


@pytest.mark.parametrize(("before", "teeth"), [(8, 5), (0, 5)])
def test_teeth_keep_their_size_in_an_opening_mouth(before, teeth):
    top = round(MEAN_FACE[13, 1])
    picture = np.full((256, 256, 1), 0.6, np.float32)
    picture[top : top + before] = 0.1
    picture[top : top + min(before, teeth)] = 1
    inside, cover, invented = inside_of_mouth(picture, opened(before), opened(24))
    column = np.s_[top : top + 24, 126, 0]
    assert np.sum(inside[column] * (cover[column] > 0.5) > 0.45) == pytest.approx(teeth, abs=2)
    assert np.sum(invented[column]) == pytest.approx(24 - 1.25 * before, abs=2.5)


@pytest.fixture(scope="module")
def turned(astronaut, face):
    """The astronaut before a chequerboard, and the same turned by 30 degrees on her neck."""
    matrix = face.frame.matrix(HEAD_SIDE, HEAD_SPAN)
    mesh, person = moved(face.mesh, matrix), face.person.seen(matrix, (256, 256))[..., None]
    board = np.float32((np.indices((256, 256)) // 8).sum(0) % 2)[..., None]
    head = np.where(person > 0.3, cut(astronaut, matrix, 256) / np.float32(255), board)
    pivot, rotation = pivot_of(mesh), cv2.Rodrigues(np.radians([0.0, 30, 0]))[0]
    target = (mesh - pivot) @ rotation.T + pivot
    return head, target, repose(head, person, mesh, target, Models())


def test_the_background_stays_where_it_is(turned):
    head, _, (picture, observed) = turned
    for columns in (np.s_[:16], np.s_[-16:]):
        np.testing.assert_allclose(picture[10:120, columns], head[10:120, columns], atol=0.01)
        assert observed[10:120, columns].min() > 0.99


def test_a_head_turned_to_the_front_is_as_wide_at_the_ears_as_it_really_is(data):
    def width(crop):
        backdrop = crop[90:150, :2].mean((0, 1))
        return (np.abs(crop[90:150] - backdrop).max(2) > 30).sum(1).mean()

    ratios = []
    for person in ("001", "005", "011", "018"):
        aside, front = (data / f"london/images/{person}_0{view}.jpg" for view in (2, 3))
        ratios.append(
            width(crossface.align(aside, front, crop="256"))
            / width(crossface.align(front, crop="256"))
        )
    assert np.mean(ratios) == pytest.approx(1, abs=0.05)


def test_the_cheek_that_comes_into_view_is_not_taken_as_observed(turned):
    _, mesh, (_, observed) = turned
    x, y, _ = mesh[[69, 366]].round().astype(int).T  # the left of the brow, and the far right cheek
    assert observed[y, x, 0] == pytest.approx([1, 0], abs=0.2)


def test_a_recording_gives_a_steady_crop_and_a_record_for_each_frame(align, astronaut):
    random = np.random.default_rng(0)
    paths = [scenes.head_motion(2 * index, (145, 120), 110) for index in range(16)]
    frames = [scenes.moved(astronaut, matrix, 2, random) for matrix in paths]
    frames[8] = np.full_like(astronaut, 80)
    crossface.write_frames("a.tiff", frames)
    *each, whole = align("a.tiff", "--json", "--preview", "--rate=15").records
    assert [record["person"] for record in each] == [1] * 8 + [None] + [1] * 7
    assert (each[3]["frame"], each[3]["time"]) == (3, pytest.approx(0.2))
    assert whole["outputs"] == {"image": "aligned/a.mp4", "preview": "aligned/a.preview.mp4"}
    assert (whole["frames"], whole["gaps"]) == (16, 1)
    crops = [frame.grey for frame in crossface.frames("aligned/a.mp4")]
    assert crops.pop(8).max() < 0.02
    assert max(np.hypot(*cv2.phaseCorrelate(crops[0].copy(), c.copy())[0]) for c in crops) < 1


def test_a_deep_recording_stays_deep_through_a_gap(align, celsius):
    crossface.write_frames("heat.tiff", [celsius, np.full_like(celsius, 22), celsius])
    assert align("heat.tiff", "--palette=white-hot").stdout == "aligned/heat.tiff\n"
    first, gap, _ = tifffile.imread("aligned/heat.tiff", key=slice(3))
    assert 30 < np.nanmedian(first) < 36.2
    assert np.isnan(gap).all()
    np.save("wall.npy", np.full((5, 64, 64), 9, np.uint8))
    assert "no frame of wall.npy" in align("wall.npy", status=1).stderr
    assert not Path("aligned/wall.mp4").exists()


def test_the_crop_waits_for_its_person_before_it_takes_another(astronaut):
    other = np.pad(astronaut[::2, ::-2], [(0, 150), (0, 150), (0, 0)])
    both, one = np.hstack([astronaut, other]), np.hstack([0 * astronaut, other])
    cropper, people = Cropper(frontal=True), []
    for frame in crossface.frames([both, one, one, one], rate=0.8):
        assert cropper.update(frame).synthesised
        people.append(cropper.person)
    assert people == [1, None, None, 2]
