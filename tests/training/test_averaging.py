from dataclasses import replace

import numpy as np

from crossface.runtime.weights import read_weights
from crossface.training.averaging import averaged


def test_each_network_is_the_mean_of_the_runs_that_hold_it(tmp_path):
    both = read_weights("synthesis")
    zeros = {name: 0 * each for name, each in both.tensors.items() if name.startswith("parser.")}
    parser = replace(both, tensors=zeros, graphs={"parser": both.graphs["parser"]})
    averaged([parser, both]).save(tmp_path / "synthesis.safetensors")
    mean = read_weights("synthesis", tmp_path)
    assert mean.graphs == both.graphs
    for network, share in (("generator", 1), ("parser", 0.5)):
        for name, tensor in both.of(network).items():
            np.testing.assert_allclose(mean.of(network)[name], share * tensor, atol=1e-7)
