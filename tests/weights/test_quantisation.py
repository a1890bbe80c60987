from dataclasses import replace

import numpy as np
import pytest
import skimage.data
import torch
from torch.nn import functional as F

from crossface.faces.finding import main_face, refit
from crossface.faces.networks import Detector
from crossface.io.images import load
from crossface.runtime.models import Models
from crossface.runtime.modules import restore
from crossface.runtime.networks import load_network
from crossface.runtime.weights import read_weights
from crossface.training.quantisation.models import quantised
from crossface.training.quantisation.rounding import LEVELS, patches, rounded


def test_patches_are_torchs_unfolded_rows():
    inputs = np.random.default_rng(0).random((2, 3, 5, 4), np.float32)
    truth = F.unfold(torch.from_numpy(inputs), 3, padding=1).mT.flatten(0, 1).numpy()
    np.testing.assert_array_equal(np.unique(patches(inputs, 3), axis=0), np.unique(truth, axis=0))


def test_rounding_stays_on_the_grid_and_beats_the_nearest_level():
    random = np.random.default_rng(0)
    seen = (random.normal(size=(4000, 8)) @ random.normal(size=(8, 60))).astype(np.float32)
    seen += random.normal(0, 0.3, seen.shape)
    weights = random.normal(size=(5, 60)).astype(np.float32)
    ours, step = rounded(weights, seen[:2000]), np.abs(weights).max(1, keepdims=True) / LEVELS
    np.testing.assert_allclose(ours / step, np.round(ours / step), atol=1e-3)
    np.testing.assert_allclose(np.abs(ours / step).max(1), LEVELS, atol=1e-3)
    nearest = np.round(weights / step) * step
    ours_off, nearest_off = (((w - weights) @ seen[2000:].T).std() for w in (ours, nearest))
    assert ours_off < 0.6 * nearest_off


def test_a_cpu_runs_the_stored_8_bit_model(tmp_path):
    weights = read_weights("geometry")
    photo = skimage.data.camera().astype(np.float32) / 255
    tiles = photo.reshape(8, 64, 8, 64).swapaxes(1, 2).reshape(-1, 1, 64, 64)
    models = {"detector": quantised(weights, "detector", tiles[::2])}
    replace(weights, quantised=models).save(path := tmp_path / "geometry.safetensors")
    again = read_weights("geometry", path)
    assert (again.quantised, again.tensors.keys()) == (models, weights.tensors.keys())
    (maps,) = load_network("geometry", "detector", Detector, path, "cpu")(tiles[1::2].copy())
    module = restore(Detector(), weights.of("detector")).eval()
    truth = module(torch.from_numpy(tiles[1::2]))[0].detach().numpy()
    assert 1e-3 < np.abs(maps - truth).mean() / np.abs(truth).mean() < 0.04


@pytest.mark.parametrize("channel", [0, 2])
def test_the_bundled_8_bit_models_follow_their_floats(astronaut, float_geometry, channel):
    assert read_weights("geometry").quantised.keys() == read_weights("geometry").graphs.keys() - {
        "refiner"
    }
    image = load(astronaut[..., channel])
    frame = main_face(image, weights=float_geometry).frame
    ours, truth = (refit(image, Models(path), frame) for path in (None, float_geometry))
    assert 0 < np.linalg.norm((ours.mesh - truth.mesh)[:, :2], axis=1).mean() < 0.002 * truth.size
