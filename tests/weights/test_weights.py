import zlib

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from crossface.errors import CrossfaceError, UsageError
from crossface.faces.networks import Detector, LightDetector, Mesher, Refiner
from crossface.hallucination.aligner import Aligner
from crossface.hallucination.generator import Generator
from crossface.runtime.modules import export, restore
from crossface.runtime.networks import load_network, pick_device
from crossface.runtime.weights import FOLDER, read_weights

NETWORKS = [
    ("geometry", "detector", Detector),
    ("geometry", "mesher", Mesher),
    ("geometry", "refiner", Refiner),
    ("geometry", "light_detector", LightDetector),
    ("alignment", "aligner", Aligner),
    ("synthesis", "generator", Generator),
]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize(("kind", "name", "build"), NETWORKS)
@pytest.mark.parametrize(
    ("device", "slack"), [("cpu", 1e-4), pytest.param("cuda", 0.02, marks=needs_gpu)]
)
def test_each_runtime_agrees_with_the_torch_module(
    kind, name, build, device, slack, float_geometry
):
    torch.manual_seed(0)
    module = restore(build(), read_weights(kind).of(name)).eval()
    batches = [torch.cat(pair) for pair in zip(module.example(), module.example(), strict=True)]
    path = float_geometry if kind == "geometry" else None
    results = load_network(kind, name, build, path, device)(*(batch.numpy() for batch in batches))
    for result, truth in zip(results, module(*batches), strict=True):
        truth = truth.detach().numpy()
        assert np.abs(result - truth).mean() < slack * np.abs(truth).mean()


def test_bundled_weights_are_half_precision_and_fit_the_wheel():
    for kind in ("geometry", "alignment", "synthesis"):
        assert {tensor.dtype for tensor in read_weights(kind).tensors.values()} == {np.dtype("f2")}
    zipped = (zlib.compress(path.read_bytes(), 1) for path in FOLDER.glob("*.safetensors"))
    assert sum(map(len, zipped)) < 38e6


def test_a_rewritten_file_is_loaded_afresh(tmp_path):
    image, answers = np.random.default_rng(0).random((1, 1, 32, 48), np.float32), []
    for _ in range(2):
        export("geometry", {"detector": Detector()}).save(tmp_path / "geometry.safetensors")
        answers.append(load_network("geometry", "detector", Detector, tmp_path, "cpu")(image)[0])
    assert answers[0].shape == (1, 6, 4, 6)
    assert not np.allclose(*answers)


def test_wrong_files_name_the_cause(tmp_path):
    with pytest.raises(UsageError, match="does not hold synthesis weights"):
        read_weights("synthesis", FOLDER / "geometry.safetensors")
    (path := tmp_path / "w.safetensors").write_text("not weights")
    with pytest.raises(UsageError, match="cannot read"):
        read_weights("synthesis", path)
    save_file({}, path, {"format": "crossface-weights", "kind": "synthesis", "version": "2"})
    with pytest.raises(CrossfaceError, match="newer crossface"):
        read_weights("synthesis", path)


def test_a_device_may_be_torchs_own():
    assert pick_device(torch.device("cpu")) == "cpu"


@pytest.mark.parametrize("device", ["gpu", "cuda:99", 0])
def test_a_device_that_is_not_there_is_refused(device):
    with pytest.raises(UsageError, match=str(device)):
        pick_device(device)
