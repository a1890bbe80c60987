import tracemalloc

import cv2
import numpy as np
import pytest
import torch
from scipy.ndimage import map_coordinates
from skimage.color import deltaE_ciede2000, rgb2lab

import crossface
from crossface.errors import InputError, NoFaceError, UsageError
from crossface.faces import main_face
from crossface.faces.skin.cheek import cheek_patches
from crossface.faces.topology import OVAL
from crossface.geometry.affine import apply, compose, invert, lattice
from crossface.hallucination.generator import Generator
from crossface.hallucination.synthesis.compositing import paste
from crossface.hallucination.synthesis.edges import guided
from crossface.hallucination.synthesis.painting import TO_FACE, Painting
from crossface.hallucination.synthesis.parsing import TO_PARSER
from crossface.hallucination.synthesis.textures import DEFAULT_SKIN, SKIN_TONES
from crossface.io import images
from crossface.recognition.embedders import load_recogniser
from crossface.runtime.modules import export, restore
from crossface.runtime.weights import read_weights
from crossface.training.data.corpus import Corpus
from crossface.training.data.subjects import own_subject
from crossface.training.simulation.eyes import blinking
from crossface.training.simulation.nir import near_infrared
from crossface.training.simulation.sample import simulated_sample


@pytest.fixture(scope="module")
def nir():
    return simulated_sample()[1][..., 0]


def cheek(colour, face=None):
    mesh = (face or main_face(colour)).mesh
    return rgb2lab(np.mean(cheek_patches(colour, mesh), (0, 1, 2)) / 255)


@pytest.mark.parametrize("step", [1, 5, 9])
def test_the_cheek_takes_the_skin_tone(nir, step):
    result = cheek(crossface.hallucinate(nir, skin_tone=step))
    assert deltaE_ciede2000(result, rgb2lab(np.array(SKIN_TONES[step - 1]) / 255)) < 2


def test_a_portrait_lends_its_cheek(nir, astronaut):
    assert deltaE_ciede2000(cheek(crossface.hallucinate(nir, astronaut)), cheek(astronaut)) < 2


@pytest.mark.parametrize("side", [1, 15, 200])
def test_a_patch_of_any_size_or_depth_is_its_colour(nir, side):
    patch = np.full((side, side, 3), SKIN_TONES[1], np.uint8)
    expected = crossface.hallucinate(nir, skin_tone=2)
    for texture in (patch, patch.astype(np.uint16) * 257, patch / 255):
        assert np.abs(crossface.hallucinate(nir, texture) - expected.astype(int)).max() <= 1


def test_a_folder_is_drawn_from_by_seed(nir, tmp_path):
    for i, tone in enumerate(SKIN_TONES):
        images.write(tmp_path / f"{i}.png", np.full((15, 15, 3), tone, np.uint8))
    results = [crossface.hallucinate(nir, tmp_path, seed=seed).tobytes() for seed in (0, 0, 1, 2)]
    assert results[0] == results[1]
    assert len(set(results)) > 1


@pytest.mark.parametrize("zoom", [0.5, 1, 4])
def test_every_face_is_coloured_in_place_and_the_rest_is_untouched(nir, zoom):
    frame = cv2.copyMakeBorder(np.hstack([nir, nir]), 60, 0, 0, 90, cv2.BORDER_CONSTANT, value=33)
    frame = cv2.resize(frame, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    colour = crossface.hallucinate(frame)
    assert (colour.shape, colour.dtype) == ((*frame.shape, 3), np.uint8)
    assert (colour[: round(30 * zoom)] == 33).all()
    before, after = (sorted(crossface.find_faces(i), key=lambda f: f.box) for i in (frame, colour))
    assert len(before) == 2
    for old, new in zip(before, after, strict=True):
        assert np.linalg.norm((old.mesh - new.mesh)[:, :2], axis=1).mean() < 0.015 * old.size
        assert cheek(colour, new)[1] > 10


@pytest.mark.parametrize(("kind", "side"), [("paper", 128), ("256", 256), ("arcface", 112)])
def test_a_crop_is_the_crop_of_the_whole_result(nir, kind, side):
    crop, face = crossface.hallucinate(nir, crop=kind), main_face(nir)
    assert crop.shape == (side, side, 3)
    assert np.abs(crop - face.crop(crossface.hallucinate(nir), kind).astype(int)).mean() < 2


def at(face, x, y):
    """The row and column of a place in face heights from the head's centre."""
    to_image = invert(face.frame.matrix(1, 1))
    return tuple(apply(to_image, np.array([x, y])).round().astype(int)[::-1])


@pytest.fixture(scope="module")
def suited(astronaut):
    """The astronaut's red channel, with her real collar, suit and flag."""
    return np.ascontiguousarray(astronaut[..., 0])


def test_only_skin_and_hair_are_coloured(suited):
    face, result = main_face(suited), crossface.hallucinate(suited, matte=True)
    colour, matte = result[..., :3], result[..., 3]
    assert (colour == crossface.hallucinate(suited)).all()
    assert (colour[matte == 0] == suited[matte == 0, None]).all()
    for place in [(0, 0), (0.25, 0.15), (0, -0.35), (0, -0.75)]:  # nose, cheek, forehead, hair
        assert matte[at(face, *place)] > 240, place
    for place in [(-0.7, 1), (0.7, 1), (0, 1.3), (-0.9, 0), (0.9, 0)]:  # the suit and the wall
        assert matte[at(face, *place)] == 0, place


def test_a_portrait_lends_its_hair_and_eyes(suited, astronaut):
    face = main_face(astronaut)
    portrait = cv2.resize(astronaut, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    hull = cv2.convexHull((2 * face.mesh[:, :2]).astype(np.int32))
    around = cv2.fillConvexPoly(np.ones((600, 600), np.uint8), hull, 0) > 0
    portrait[around] = portrait[around, :1] // (1, 4, 1)  # dyed purple
    for x, y, _ in face.irises[::5]:
        cv2.circle(portrait, (round(2 * x), round(2 * y)), 10, (40, 70, 160), -1)
    result = crossface.hallucinate(suited, portrait).astype(int)
    red, green, blue = result[at(face, 0, -0.75)]
    assert min(red, blue) > 1.5 * green
    for x, y, _ in face.irises[::5].round().astype(int):
        assert (result[y - 3 : y + 4, x - 3 : x + 4] @ (-1, 0, 1)).max() > 40
    assert deltaE_ciede2000(cheek(result.astype(np.uint8), face), cheek(astronaut)) < 3


def test_dark_skin_has_no_pale_rim(nir):
    face = main_face(nir)
    result = crossface.hallucinate(nir, skin_tone=9).mean(2)
    jaw = face.mesh[OVAL[9:28], :2]
    inside = (jaw + 0.03 * (face.mesh[1, :2] - jaw)).round().astype(int)
    assert (result / np.maximum(nir, 1))[inside[:, 1], inside[:, 0]].max() < 0.8


def test_dark_skin_has_no_pale_rim_against_a_dark_room(nir):
    face = main_face(nir)
    person = face.person.seen(np.eye(2, 3), nir.shape)
    lit = (nir * cv2.GaussianBlur((person > 0.5).astype("f4"), (0, 0), 1)).astype(np.uint8)
    result = crossface.hallucinate(lit, skin_tone=9, faces=[face]).mean(2)
    rim = (cv2.dilate((person < 0.5).astype("u1"), np.ones((5, 5))) > 0) & (lit > 20)
    rim[at(face, 0, 0)[0] :] = False
    assert (result[rim] / lit[rim]).mean() < 0.53


def test_teeth_stay_as_white_on_dark_skin(suited):
    face = main_face(suited)
    x, y = face.mesh[[13, 14], :2].mean(0).round().astype(int)
    middling, dark = (crossface.hallucinate(suited, skin_tone=step) for step in (5, 9))
    teeth = [each[y - 3 : y + 3, x - 6 : x + 6].mean(1).max(0) for each in (middling, dark)]
    assert (teeth[1] > 0.8 * teeth[0]).all()
    assert teeth[1][2] > 0.75 * teeth[1][0]


def test_a_face_that_the_camera_flattened_gets_its_shape_back(nir):
    face = main_face(nir)
    inside = cv2.fillConvexPoly(0 * nir, cv2.convexHull(face.mesh[:, :2].astype(np.int32)), 1) > 0
    flat = (255 * (nir / 255) ** 0.4).astype(np.uint8)

    def shading(grey):
        return np.subtract(*np.percentile(np.log(grey[inside] + 8.0), [80, 20]))

    usual, restored = (crossface.hallucinate(each, faces=[face])[..., 1] for each in (nir, flat))
    assert shading(restored) / shading(usual) > 1.3 * shading(flat) / shading(nir)


@pytest.mark.parametrize("zoom", [1, 4])
def test_glare_on_a_lens_is_filled_in(nir, zoom):
    clean = cv2.resize(cv2.convertScaleAbs(nir, alpha=0.75), None, fx=zoom, fy=zoom)
    face = main_face(clean)
    centre = (face.irises[0, :2] + (0, 0.08 * face.size)).astype(int).tolist()
    spot = cv2.circle(0 * clean, centre, round(0.03 * face.size), 255, -1)
    wanted, result = (
        crossface.hallucinate(each, faces=[face])[spot > 0] for each in (clean, clean | spot)
    )
    assert cv2.absdiff(wanted, result).mean() < 15


def test_shut_eyes_are_not_painted_open(astronaut):
    subject = own_subject(astronaut)
    heads, face = Corpus([subject] * 5, 256, torch.device("cpu"))[:], main_face(subject.colour)
    torch.manual_seed(0)
    nir = near_infrared(heads)
    irises = np.zeros((256, 256), np.uint8)
    for x, y, _ in face.irises[::5].round().astype(int):
        irises[y - 2 : y + 1, x - 3 : x + 4] = 1

    def brightness(pictures):
        results = [crossface.hallucinate(each[0].clamp(0, 1).numpy()) for each in pictures]
        return np.median([each[irises > 0].mean() for each in results]) / np.mean(DEFAULT_SKIN)

    assert brightness(nir) < 0.5
    assert brightness(blinking(heads, nir, 1)[1]) > 0.7


def test_the_matte_follows_an_edge_that_is_finer_than_the_parser():
    coarse = np.where(np.arange(112) < 56, 1, 0.2) * np.ones((144, 1), np.float32)
    coarse = coarse.astype(np.float32)
    mask = cv2.blur((coarse > 0.5).astype(np.float32), (3, 3))
    masks = cv2.merge([*guided(mask, coarse), 0 * mask, 0 * mask, coarse])
    painting = Painting(np.zeros((160, 160, 6), "f4"), masks, np.full((3, 3), 0.5, "f4"), 0)
    matrix = compose(invert(TO_PARSER), np.eye(2, 3) / 10)  # ten pixels to one of the parser's
    plane = np.full((100, 1100), 0.2, np.float32)
    plane[:, :558] = 1
    canvas = np.zeros((100, 1100, 4), np.uint8)
    paste(canvas, plane, painting, matrix, 1.0)
    assert (canvas[50, 100:558, 3] == 255).all() and not canvas[50, 558:, 3].any()


def test_the_kernel_matches_numpy():
    random = np.random.default_rng(0)
    masks, face = random.random((144, 112, 5), "f4") / 2, random.random((160, 160, 6), "f4") / 2
    tints, plane = random.random((3, 3), "f4") / 3, random.random((90, 80), "f4")
    matrix = np.array([[1.1, 0.2, 110], [-0.2, 1.1, 80]])
    canvas = np.full((90, 80, 4), (60, 60, 60, 0), np.uint8)
    paste(canvas, plane, Painting(face, masks, tints, 0.4), matrix, 0.9)

    def sampled(layers, to_layers):
        x, y = apply(compose(to_layers, matrix), lattice(90, 80)).T
        return [map_coordinates(each, (y, x), order=1)[:, None] for each in layers.T.swapaxes(1, 2)]

    def steeper(values, contrast):
        return values * (1 + contrast * (values.clip(max=1.15) - 1))

    flat = plane.reshape(-1, 1) / 0.9
    a, b, c, d, coarse = sampled(masks, TO_PARSER)
    *rgb, soft, share, shows = sampled(face, TO_FACE)
    skin, hair, n = (a * flat + b).clip(0, 1), (c * flat + d).clip(0, 1), steeper(flat, 0.4)
    hairy = (2 * hair / (skin + hair) - 0.7).clip(0, 1)
    matte = ((skin + hair - 0.35) / (0.3 + 0.25 * hairy * (3 * coarse - 1).clip(0, 1))).clip(0, 1)
    colour = n * (tints[0] + (1.6 - 2 * n).clip(0, 1) * (tints[2] - tints[0]))
    finer = shows * (1.4 * (flat - soft) / (soft + 0.15)).clip(-0.35, 0.35)
    colour += share * (np.hstack(rgb) * (1 + finer) - colour)
    strands = steeper((n + 0.7 * (flat - coarse)).clip(0), 0.6 * 0.4)
    strands = strands * (1 + (1 - strands).clip(-0.2, 0.6) * [0.1, 0, -0.1]) * tints[1]
    colour += hairy * (strands - colour)
    expected = np.hstack([60 + matte * (255 * colour - 60), 255 * matte])
    assert np.abs(canvas.reshape(-1, 4) - expected).max() < 0.6


def test_memory_goes_to_the_result_and_not_to_float_copies(nir):
    large = np.pad(nir, ((0, 2744), (0, 2744)))
    faces = crossface.find_faces(nir)
    crossface.hallucinate(nir, faces=faces)
    tracemalloc.start()
    crossface.hallucinate(large, faces=faces)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * large.size


def test_a_grey_thermal_face_is_refused():
    with pytest.raises(InputError, match="thermal"):
        crossface.hallucinate(images.to_rgb8(images.load(simulated_sample()[2]).heat))


@pytest.fixture(scope="module")
def without_prior(tmp_path_factory):
    """The bundled generator alone, as `train synthesis --no-texture-prior` saves one."""
    generator = restore(Generator(texture_prior=False), read_weights("synthesis").of("generator"))
    path = tmp_path_factory.mktemp("run") / "synthesis.safetensors"
    export("synthesis", {"generator": generator}).save(path)
    return path


def test_without_the_texture_prior_no_texture_reaches_the_result(nir, astronaut, without_prior):
    plain = crossface.hallucinate(nir, weights=without_prior)
    assert cheek(plain)[1] > 5
    for choice in ({"skin_tone": 9}, {"texture": astronaut}):
        assert (crossface.hallucinate(nir, weights=without_prior, **choice) == plain).all()


def test_weights_without_the_prior_can_start_a_run_with_it(without_prior):
    generator = restore(Generator(), read_weights("synthesis", without_prior).of("generator"))
    assert generator.fixed_patch is None


def test_the_lightest_skin_keeps_its_colour_in_highlights(data):
    nir = data / "nir-pairs/nir/studio.png"
    face = crossface.hallucinate(nir, skin_tone=1, crop="256")
    assert (face.min(2) > 250).mean() < 0.002


def test_wrong_inputs_name_the_cause(nir, astronaut):
    with pytest.raises(InputError, match="colour photo"):
        crossface.hallucinate(astronaut)
    with pytest.raises(NoFaceError):
        crossface.hallucinate(np.zeros((99, 99), np.uint8))
    with pytest.raises(InputError, match="neither a portrait nor"):
        crossface.hallucinate(nir, astronaut[200:, :140])
    with pytest.raises(UsageError, match="from 1"):
        crossface.hallucinate(nir, skin_tone=0)


def test_real_nir_comes_nearer_to_the_colour_photo(data, sface):
    recogniser = load_recogniser(sface)
    paths = images.find_images(data / "nir-pairs/nir")
    raw = [images.read(path) for path in paths]
    photos = [images.read(data / "nir-pairs/vis" / path.name) for path in paths]
    before, after, truth = (
        recogniser.embed_faces([(picture, main_face(picture)) for picture in pictures])
        for pictures in (raw, map(crossface.hallucinate, raw), photos)
    )
    assert (after * truth).sum(1).mean() > (before * truth).sum(1).mean()
