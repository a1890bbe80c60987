"""The light detector: how it is pruned from the full one, and a whole small run."""

from dataclasses import replace

import numpy as np
import torch
from torch import nn

import crossface
from crossface.faces.networks.layers import Block, conv
from crossface.io import images
from crossface.runtime.weights import read_weights
from crossface.training.data.sources import Source
from crossface.training.distillation.pruning import prune
from crossface.training.engine.options import Options
from crossface.training.runs import run
from crossface.training.simulation.sample import simulated_sample


def small(width):
    return nn.Sequential(conv(1, width), Block(width, width), nn.Conv2d(width, 2, 1)).eval()


def test_pruning_loses_nothing_where_every_channel_has_a_copy():
    torch.manual_seed(0)
    wide, narrow, pictures = small(8), small(4), torch.randn(16, 1, 24, 24)
    for layer in (wide[0][0], wide[1].conv1, wide[1].conv2):
        layer.weight.data[4:] = layer.weight.data[:4]
    kept = prune(wide, narrow, pictures, {"1": ("0.0", "1.conv2")})
    assert sorted(kept["0.0"] % 4) == [0, 1, 2, 3]
    fresh = torch.randn(2, 1, 24, 24)
    assert (narrow(fresh) - wide(fresh)).std() < 0.05 * wide(fresh).std((0, 2, 3)).mean()


def test_a_fine_tuned_model_gets_a_light_detector_of_its_own(tmp_path):
    images.write(photo := tmp_path / "faces/a.png", simulated_sample()[0])
    bundled = read_weights("geometry")
    full = {name: graph for name, graph in bundled.graphs.items() if "light" not in name}
    tensors = {name: tensor for name, tensor in bundled.tensors.items() if "light" not in name}
    replace(bundled, tensors=tensors, graphs=full, quantised={}).save(own := tmp_path / "own")

    options = Options(steps=40, batch=32, rate=1e-3, only="light")
    *_, last = run("geometry", Source(photo.parent), options, tmp_path, start=own, device="cpu")
    assert last.validation["detection"] < last.initial_validation["detection"]
    made = read_weights("geometry", tmp_path)
    assert made.graphs.keys() - full.keys() == {"light_detector"}
    assert all(np.array_equal(made.tensors[name], tensor) for name, tensor in tensors.items())
    assert len(crossface.find_faces(photo, weights=tmp_path)) == 1
