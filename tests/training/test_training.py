import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from typer.testing import CliRunner

import crossface
from crossface.cli import app
from crossface.errors import UsageError
from crossface.faces.crops import crop_matrix
from crossface.faces.frame import HEAD_SIDE, HEAD_SPAN
from crossface.faces.topology import CORNERS, OVAL, SHAPE
from crossface.geometry.resampling import cut
from crossface.io import images, point_files
from crossface.recognition.embedders import load_recogniser
from crossface.recognition.embedders.lightcnn import LightCNN29
from crossface.runtime.weights import Weights, read_weights
from crossface.training.data.sources import Source
from crossface.training.data.subjects import own_subject
from crossface.training.engine.checkpoints import Position, load_checkpoint
from crossface.training.engine.options import Options, preset_options
from crossface.training.runs import run
from crossface.training.simulation.sample import simulated_sample
from crossface.training.tasks.identity import identity_loss
from tests.recognisers.graphs import small_embedder


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Two "people" in CASIA's layout, and a small embedder, so that nothing is downloaded."""
    home = tmp_path_factory.mktemp("training")
    colour, nir, _ = simulated_sample()
    (home / "lists").mkdir()
    for spectrum, image in (("VIS", colour), ("NIR", nir)):
        for person, picture in (("00001", image), ("00002", image[:, ::-1])):
            images.write(home / "s1" / spectrum / person / "001.png", picture)
        lines = [f"s1\\{spectrum}\\{person}\\001.png\n" for person in ("00001", "00002")]
        (home / f"lists/{spectrum.lower()}_train_1.txt").write_text("".join(lines))
    small_embedder(home / "embedder.onnx")
    return home


def train(*arguments, status=0):
    result = CliRunner().invoke(app, ["train", *map(str, arguments)])
    assert result.exit_code == status, result.output
    return result


def quick(home, out):
    return "--identity", home / "embedder.onnx", "--steps", 2, "--batch", 2, "--out", out


@pytest.mark.parametrize(
    "data", [["s1/VIS"], ["s1/NIR", "s1/VIS"], [".", "--protocol=casia", "--lists=lists"]]
)
def test_synthesis_makes_weights_that_hallucinate_uses(home, tmp_path, monkeypatch, data):
    monkeypatch.chdir(home)
    record = json.loads(train("synthesis", *data, *quick(home, tmp_path), "--json").stdout)
    nir = home / "s1/NIR/00001/001.png"
    tuned = crossface.hallucinate(nir, weights=record["outputs"]["weights"]).astype(int)
    assert 0 < np.abs(tuned - crossface.hallucinate(nir)).mean() < 10
    assert images.read(tmp_path / "sheets/0000002.jpg").shape == (3 * 160, 12 * 160, 3)
    before, after = record["initial_validation"]["pixel"], record["validation"]["pixel"]
    assert before != after == pytest.approx(before, rel=0.2)  # the same faces, two steps later
    assert "--overwrite" in train("synthesis", *data, *quick(home, tmp_path), status=2).stderr


def test_the_parser_trains_alone_and_needs_no_identity_network(home, tmp_path):
    train("synthesis", home / "s1/VIS", "--only=parser", "--steps=1", "--batch=2", "-o", tmp_path)
    assert set(read_weights("synthesis", tmp_path).graphs) == {"parser"}


def test_alignment_makes_weights_that_align_uses(home, tmp_path, astronaut):
    train("alignment", home / "s1/NIR", home / "s1/VIS", *quick(home, tmp_path), "--preset=paper")
    tuned = crossface.align(astronaut, frontal=True, weights=tmp_path).astype(int)
    assert 0 < np.abs(tuned - crossface.align(astronaut, frontal=True)).mean() < 15


def test_geometry_learns_a_users_own_landmarks(tmp_path):
    thermal = simulated_sample()[2]
    before = crossface.find_faces(thermal)[0].five_points
    marks = before + np.array([[0, 0], [0, 0], [0, 0], [0, 8], [0, 8]])
    images.write(tmp_path / "own/a.png", thermal)
    point_files.write_points(tmp_path / "own/a.csv", marks)
    train("geometry", tmp_path / "own", "--steps", 50, "--batch", 8, "--out", tmp_path / "run")
    after = crossface.find_faces(thermal, weights=tmp_path / "run")[0].five_points
    errors = np.linalg.norm(after - marks, axis=1)
    assert errors[3:].mean() < 0.7 * 8  # the mouth follows the labels
    assert errors[:3].max() < 2.5  # and the eyes and nose stay


def holding(path, *names):
    """The bundled geometry, with only some of its networks, in floats."""
    whole = read_weights("geometry")
    tensors = {k: v for k, v in whole.tensors.items() if k.partition(".")[0] in names}
    Weights("geometry", tensors, {name: whole.graphs[name] for name in names}).save(path)
    return path


@pytest.fixture
def without_refiner(tmp_path):
    """Geometry weights as release 0.1.0 wrote them."""
    return holding(tmp_path / "old.safetensors", "detector", "mesher")


def test_weights_and_runs_without_a_refiner_go_on_without_one(home, tmp_path, without_refiner):
    photo = home / "s1/VIS/00001/001.png"
    floats = holding(tmp_path / "floats.safetensors", "detector", "mesher", "refiner")
    old, new = (crossface.find_faces(photo, weights=w)[0].mesh for w in (without_refiner, floats))
    assert np.allclose(old[OVAL], new[OVAL])
    assert 0 < np.abs(old - new)[CORNERS].max() < 2

    def started(**more):
        source, options = Source(home / "s1/VIS"), Options(steps=2, batch=4)
        return run("geometry", source, options, tmp_path, device="cpu", **more)

    next(report for report in started(start=without_refiner, save_every=0) if report.step == 1)
    assert [report.step for report in started(resume=True)][-1] == 2
    assert set(read_weights("geometry", tmp_path).graphs) == {"detector", "mesher"}

    more = "--only=refiner", "--steps=2", "--batch=4", "--weights", without_refiner
    train("geometry", home / "s1/VIS", *more, "--out", tmp_path / "added")
    added = crossface.find_faces(photo, weights=tmp_path / "added")[0].mesh
    assert np.abs(added - new).mean() < 0.3 * np.abs(old - new).mean()


@pytest.mark.parametrize(
    ("part", "learning"), [("refiner", {"refiner"}), ("mesh", {"detector", "mesher"})]
)
def test_only_the_named_part_of_the_geometry_learns(home, tmp_path, part, learning):
    train("geometry", home / "s1/VIS", "--only", part, "--steps", 2, "--batch", 4, "-o", tmp_path)
    before, after = (read_weights("geometry", path).tensors for path in (None, tmp_path))
    assert read_weights("geometry", tmp_path).graphs.keys() == {"detector", "mesher", "refiner"}
    changed = (name for name in after if not np.array_equal(before[name], after[name]))
    assert {name.partition(".")[0] for name in changed} == learning


@pytest.mark.parametrize("muon", [False, True])
def test_a_broken_run_resumes_to_the_same_weights(home, tmp_path, muon):
    def started(name, **more):
        source, options = Source(home / "s1/VIS"), Options(steps=2, batch=2, muon=muon)
        identity = home / "embedder.onnx"
        return run(
            "synthesis", source, options, tmp_path / name, identity=identity, device="cpu", **more
        )

    first, *_ = started("whole")
    next(report for report in started("broken", save_every=0) if report.step == 1)
    last = list(started("broken", resume=True))[-1]
    assert (first.step, last.step, last.initial_validation) == (0, 2, first.validation)
    whole, broken = (read_weights("synthesis", tmp_path / n).tensors for n in ("whole", "broken"))
    assert all(np.array_equal(whole[name], broken[name]) for name in whole)


def test_a_run_keeps_its_optimiser(home, tmp_path):
    arguments = ["synthesis", home / "s1/VIS", "--only=parser", *quick(home, tmp_path)]
    train(*arguments)
    assert "drop --muon" in train(*arguments, "--resume", "--muon", status=2).stderr


def test_two_processes_train_together(home, tmp_path):
    arguments = ["train", "synthesis", home / "s1/VIS", "--device=cpu"]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    launch += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [*launch, Path(sys.executable).with_name("crossface"), *arguments]
    command += quick(home, tmp_path / "two")
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=200)
    assert done.stdout.splitlines() == [str(tmp_path / "two/synthesis.safetensors")], done.stderr
    train(*arguments[1:], *quick(home, tmp_path / "one"))
    one, two = (load_file(tmp_path / name / "checkpoint.safetensors") for name in ("one", "two"))
    gradients = "optimiser0/0.exp_avg"  # the second process's batches count too
    assert (one[gradients] - two[gradients]).norm() > 0.2 * one[gradients].norm()


def test_a_version_1_checkpoint_opens(tmp_path):
    tensors = {"model/weight": torch.full((1, 1), 3.0), "optimiser0/0.step": torch.tensor(7.0)}
    tensors |= {f"optimiser0/0.{slot}": torch.ones(1, 1) for slot in ("exp_avg", "exp_avg_sq")}
    metadata = {"format": "crossface-checkpoint", "version": "1", "kind": "geometry"}
    save_file(tensors, tmp_path / "c", metadata | {"position": '{"step": 7, "seconds": 1.5}'})
    model = torch.nn.Linear(1, 1, bias=False)
    optimiser = torch.optim.AdamW(model.parameters())
    parts = {"model": model, "optimiser0": optimiser}
    assert load_checkpoint(tmp_path / "c", "geometry", parts) == Position(7, 1.5)
    assert (model.weight.item(), optimiser.state[model.weight]["step"]) == (3, 7)


def test_lightcnn_gives_an_identity_loss_with_gradients(tmp_path):
    torch.manual_seed(0)
    torch.save({"state_dict": LightCNN29().state_dict()}, tmp_path / "lightcnn.pth.tar")
    distance = identity_loss(tmp_path / "lightcnn.pth.tar")
    fake, real = torch.rand(2, 1, 3, 256, 256)
    assert distance(real, real) == 0
    distance(fake.requires_grad_(), real).backward()
    assert fake.grad[..., 100:160, 100:160].any()
    assert not fake.grad[..., :40, :].any()  # above the crop


def test_the_paper_preset_has_the_papers_settings():
    one, two = (preset_options(kind, "paper") for kind in ("alignment", "synthesis"))
    assert (one.pixel, one.identity, one.adversarial, one.rate, one.batch) == (1, 50, 1.5, 2e-4, 64)
    assert (two.pixel, two.identity, two.adversarial, two.variation) == (1, 25, 0.75, 1e-5)
    with pytest.raises(UsageError, match="no preset"):
        preset_options("geometry", "paper")


@pytest.mark.parametrize("stage", ["alignment", "synthesis"])
@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [("VIS", "NIR", "swapped"), ("VIS", "VIS", "colour photos"), ("NIR", "NIR", "grey images")],
)
def test_the_wrong_spectra_are_refused(home, tmp_path, stage, first, second, cause):
    folders = home / "s1" / first, home / "s1" / second
    assert cause in train(stage, *folders, *quick(home, tmp_path), status=1).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("preprocess", ["arcface", "unit,bgr", "sface"])
def test_the_identity_loss_sees_what_the_recogniser_sees(home, astronaut, preprocess):
    subjects = own_subject(astronaut), own_subject(astronaut[:, ::-1] // 2)
    middle = (HEAD_SIDE - 1) / 2
    mean_face = SHAPE * HEAD_SIDE / HEAD_SPAN + (middle, middle, 0)
    crops = [cut(subject.colour, *crop_matrix(mean_face, "arcface")) for subject in subjects]
    one, other = load_recogniser(home / "embedder.onnx", preprocess=preprocess).embed(crops)
    heads = (torch.tensor(subject.colour).permute(2, 0, 1)[None] / 255 for subject in subjects)
    distance = identity_loss(home / "embedder.onnx", preprocess)(*heads)
    assert distance.item() == pytest.approx(np.linalg.norm(one - other), rel=0.01)


def test_people_who_do_not_pair_are_an_error(home, tmp_path):
    images.write(tmp_path / "nir/stranger/a.png", images.read(home / "s1/NIR/00001/001.png"))
    folders = tmp_path / "nir", home / "s1/VIS"
    assert (
        "no person has both"
        in train("synthesis", *folders, *quick(home, tmp_path / "o"), status=1).stderr
    )
