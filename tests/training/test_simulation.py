from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from skimage.metrics import structural_similarity

from crossface.faces.topology import IRISES
from crossface.training.data.corpus import Corpus
from crossface.training.data.subjects import own_subject
from crossface.training.engine.options import Options
from crossface.training.simulation.eyes import blinking
from crossface.training.simulation.fields import Sampler, blur, mean, sample
from crossface.training.simulation.nir import near_infrared
from crossface.training.simulation.thermal import thermal
from crossface.training.simulation.views import View
from crossface.training.tasks.losses import structural_dissimilarity, total_variation
from crossface.training.tasks.synthesis import SynthesisTask

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def subject(astronaut):
    return own_subject(astronaut)


def heads_of(subject):
    torch.manual_seed(0)
    return Corpus([subject] * 24, 128, CPU)[:]


def test_blur_matches_scipy_away_from_the_edge():
    image = np.random.default_rng(0).random((64, 64), np.float32)
    result = blur(torch.from_numpy(image), 2 / 64).numpy()
    np.testing.assert_allclose(
        result[10:-10, 10:-10], gaussian_filter(image, 2)[10:-10, 10:-10], atol=1e-3
    )


def test_total_variation_is_equation_7():
    assert total_variation(torch.tensor([[[[0.0, 1], [3, 7]]]])) == (1 + 4) + (3 + 6)


@given(st.integers(0, 999))
def test_a_view_moves_labels_with_pixels(seed):
    torch.manual_seed(seed)
    draw = Sampler(4, 128, CPU)
    view = View.of(draw, draw(0.6, 1.3), draw(-1, 1), draw(0.7, 1.3), 0.1).bent(0.02)
    points = torch.rand(4, 9, 3) * 0.6 - 0.3
    shown = view.shown(points)[..., :2].mT[..., None]
    assert (sample(view.places(), shown)[..., 0].mT - points[..., :2]).abs().max() < 1e-3


def test_mirroring_keeps_parts_under_their_points(subject):
    heads = heads_of(subject).mirrored(torch.arange(24) % 2 == 0)
    (lips,) = heads.parts("lips")
    assert (mean(heads.draw.x, lips) - heads.point(61, 291)[0]).abs().max() < 0.015
    assert torch.allclose(torch.det(heads.rotation), torch.ones(24))


def test_complexion_vanishes_in_nir(subject):
    levels = []
    for gain in ([1, 1, 1], [0.45, 0.35, 0.3]):
        heads = heads_of(replace(subject, colour=(subject.colour * gain).astype(np.uint8)))
        levels.append(mean(near_infrared(heads), heads.bare_skin()).mean().item())
    assert levels[1] == pytest.approx(levels[0], rel=0.03)


def test_thermal_has_the_known_pattern(subject):
    heads = heads_of(subject)
    heat = thermal(heads, spectacled=0)[0]
    eye_corners, nose = (mean(heat, part).median() for part in heads.parts("canthi", "nose_tip"))
    hair = mean(heat, (heads.person - heads.skin).clamp(min=0) * (heads.draw.y < -0.5)).median()
    assert eye_corners > nose + 0.05
    assert eye_corners > hair + 0.15


def test_the_middle_of_a_crop_keeps_its_places(subject):
    whole = heads_of(subject)
    places = (mean(heads.y, *heads.parts("lips")) for heads in (whole, whole.middle(88)))
    assert torch.allclose(*places, atol=1e-5)


def test_normals_point_out_of_the_face(subject):
    heads = heads_of(subject)
    normals, (cheeks, chin) = heads.normals(), heads.parts("cheeks", "chin")
    assert mean(normals[:, :1] * heads.x.sign(), cheeks).min() > 0.3
    assert mean(normals[:, 1:2], chin).min() > 0.1
    assert mean(normals[:, 2:], heads.cover).min() > 0.6


def test_the_eyes_lose_their_contrast_in_nir(subject):
    heads = heads_of(subject)
    (eyes,) = heads.parts("eyes")

    def contrast(image):
        log = (image + 0.05).log()
        return mean((log - mean(log, eyes)).abs(), eyes).median()

    assert contrast(near_infrared(heads)) < 0.5 * contrast(heads.colour[:, :1])


def test_a_blink_hides_the_eyes_in_both_spectra(subject):
    heads = heads_of(subject)
    nir = near_infrared(heads)
    (x, y, _), (eyes, cheeks) = heads.point(IRISES[0]), heads.parts("eyes", "cheeks")
    iris = eyes * (torch.hypot(heads.x - x, heads.y - y + 0.01) < 0.02)
    for before, shut in zip((heads.colour, nir), blinking(heads, nir, 1), strict=True):
        was, now = ((mean(each, iris) / mean(each, cheeks)).median() for each in (before, shut))
        assert now > max(was, 0.6)
        assert torch.allclose(mean(shut, cheeks), mean(before, cheeks), atol=1e-3)
    assert torch.equal(blinking(heads, nir, 0)[1], nir)


def test_structural_dissimilarity_matches_scikit_image():
    random = np.random.default_rng(0)
    real = random.random((64, 64), np.float32)
    fake = real + 0.3 * random.standard_normal((64, 64), np.float32)
    settings = {"gaussian_weights": True, "sigma": 2, "use_sample_covariance": False}
    # So large a K1 leaves out the luminance term.
    _, expected = structural_similarity(fake, real, data_range=1, K1=99, full=True, **settings)
    result = structural_dissimilarity(
        torch.tensor(fake)[None, None], torch.tensor(real)[None, None], 2
    )
    np.testing.assert_allclose(
        result[0, 0, 10:-10, 10:-10], 1 - expected[10:-10, 10:-10], atol=3e-3
    )


def test_the_white_of_the_eye_is_darker_than_skin_in_nir(subject):
    heads = heads_of(subject)
    (eyes,) = heads.parts("eyes")
    nir = near_infrared(heads)
    assert (mean(nir, eyes) / mean(nir, heads.bare_skin())).median() < 0.8


def test_an_underexposed_photo_is_seldom_a_target(subject):
    corpus = Corpus([subject, replace(subject, colour=subject.colour // 4)], 256, CPU)
    SynthesisTask(corpus, corpus, torch.nn.L1Loss(), Options())
    assert corpus.weights[0] > 5 * corpus.weights[1]


def test_what_stage_1_invented_is_in_no_loss(subject):
    observed = np.zeros_like(subject.person)
    observed[:, :128] = 255
    paired = replace(subject, nir=subject.colour[..., 0], observed=observed)
    corpus = Corpus([paired], 256, CPU)
    task = SynthesisTask(corpus, corpus, torch.nn.L1Loss(), Options())
    torch.manual_seed(0)
    batch = task.batch(2)
    colour = torch.rand_like(batch.colour).requires_grad_()
    outcome = task.outcome({"generator": lambda *_: (colour,)}, batch)
    (sum(outcome.losses.values()) + outcome.fake.sum()).backward()
    invented = (batch.observed == 0).expand_as(colour)
    assert 0.3 < invented.float().mean() < 0.7
    assert not colour.grad[invented].any() and colour.grad[~invented].any()
