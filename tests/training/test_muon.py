import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from crossface.training.engine.muon import Muon, orthogonalised


@given(st.integers(0, 999), st.sampled_from([(16, 64), (80, 20)]))
def test_orthogonalising_comes_near_the_polar_factor(seed, shape):
    matrix = np.random.default_rng(seed).standard_normal(shape)
    u, _, vt = np.linalg.svd(matrix, full_matrices=False)
    result = orthogonalised(torch.from_numpy(matrix)).numpy()
    np.testing.assert_allclose(u.T @ result @ vt.T, np.eye(min(shape)), atol=0.35)


@pytest.mark.parametrize(("shape", "peer"), [((24, 40), "Muon"), ((4, 40), "AdamW")])
def test_the_steps_are_those_of_torchs_own(shape, peer):
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.ones(shape)) for _ in range(2))
    settings = {"momentum": 0.9, "adjust_lr_fn": "match_rms_adamw"} if peer == "Muon" else {}
    optimisers = {
        ours: Muon([ours], 0.01, weight_decay=0.1),
        theirs: getattr(torch.optim, peer)([theirs], lr=0.01, weight_decay=0.1, **settings),
    }
    for gradient in torch.randn(3, *shape):
        for weight, optimiser in optimisers.items():
            weight.grad = gradient.clone()
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - 1).norm()  # torch's Muon is in bfloat16
