import math

import numpy as np
import pytest
import torch
from scipy.ndimage import distance_transform_edt

from crossface.training.data.corpus import Corpus
from crossface.training.data.subjects import own_subject
from crossface.training.simulation.fields import Sampler, distance
from crossface.training.simulation.figures.clothes import with_headscarf
from crossface.training.simulation.figures.figure import HAIR, OTHER, SKIN, Figure
from crossface.training.simulation.figures.hair import _combed, with_long_hair
from crossface.training.simulation.figures.hands import with_hand
from crossface.training.tasks.parsing import ParsingTask

CPU = torch.device("cpu")


@pytest.fixture
def egg():
    """Eight bare faces, one face height tall, in a square of three."""
    torch.manual_seed(0)
    draw = Sampler(8, 96, CPU)
    x, y = (1.5 * axis.expand(8, 1, 96, 96) for axis in (draw.x, draw.y))
    face = (torch.hypot(x / 0.4, y / 0.5) < 1).float()
    return Figure(x, y, 0 * x, torch.cat([0 * x, face, 0 * x], 1), face)


def test_the_distance_to_a_segment_matches_scipy(egg):
    ends = [(egg.x[:1, :, :1, i : i + 1], egg.y[:1, :, i : i + 1, :1]) for i in (20, 60)]
    off_the_line = np.ones((96, 96), bool)
    off_the_line[range(20, 61), range(20, 61)] = False
    expected = distance_transform_edt(off_the_line)
    np.testing.assert_allclose(32 * distance(egg.x, egg.y, *ends)[0, 0], expected, atol=0.71)


@pytest.mark.parametrize("degrees", [0, 45, -45, 90])
def test_hair_is_smoothest_along_its_strands(degrees):
    torch.manual_seed(0)
    strands, *_ = _combed(Sampler(1, 96, CPU), torch.full((1, 1, 96, 96), math.radians(degrees)))
    steps = {0: (2, 0), 45: (2, 2), -45: (2, -2), 90: (0, 2)}
    change = {k: (strands - strands.roll(step, (2, 3))).abs().mean() for k, step in steps.items()}
    assert min(change, key=change.get) == degrees


def test_only_the_chosen_figures_change(egg):
    chosen = torch.arange(8) % 2 == 0
    result = egg.where(chosen, with_long_hair)
    assert (result.part(HAIR).flatten(1).any(1) == chosen).all()
    assert torch.equal(result.log[~chosen], egg.log[~chosen])
    assert egg.where(chosen & False, with_long_hair) is egg


def test_a_hand_is_skin_and_a_headscarf_is_not(egg):
    prints = torch.rand_like(egg.log)
    added = (with_hand(egg, prints).part(SKIN) - egg.cover).clamp(min=0).sum((1, 2, 3)) / 32**2
    assert 0.03 < added.median() < 0.5  # square face heights
    covered = with_headscarf(with_long_hair(egg), prints)
    assert covered.part(HAIR)[egg.cover == 0].mean() < 0.01
    assert covered.part(SKIN)[..., 44:56, 44:52].min() > 0.99


def test_clothes_and_long_hair_never_cover_the_face(astronaut):
    corpus = Corpus([own_subject(astronaut)], 256, CPU)
    torch.manual_seed(0)
    batch = ParsingTask(corpus, corpus).batch(16)
    middle = (slice(None), slice(46, 70), slice(48, 64))  # from the eyes to the mouth
    assert batch.classes[:, SKIN][middle].mean() > 0.99
    assert batch.classes[:, OTHER, -10:].mean() > 0.9
    assert batch.classes[:, HAIR, 85:].sum((1, 2)).max() > 200  # hers ends above the jaw
    assert batch.classes.min() > -1e-3
