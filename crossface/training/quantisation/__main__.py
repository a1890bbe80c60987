"""python -m crossface.training.quantisation WEIGHTS DATA LABELS

Adds 8-bit models to a geometry weights file, calibrated on scenes simulated from the public sets.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from crossface.faces.frame import HEAD_SIDE
from crossface.runtime.weights import read_weights
from crossface.training.data.corpus import Corpus
from crossface.training.data.public_sets import PublicSets
from crossface.training.quantisation.models import quantised
from crossface.training.simulation.scenes import SceneRenderer
from crossface.training.tasks.mesh import MeshTask

_EXAMPLES = 128


def calibration_examples(sets: PublicSets) -> dict[str, np.ndarray]:
    """Training inputs of each network. The refiner is too small to gain, and stays in floats."""
    torch.manual_seed(0)
    cpu = torch.device("cpu")
    corpus = Corpus(sets.subjects(every=97), HEAD_SIDE, cpu)
    mesh = MeshTask(corpus, corpus, SceneRenderer(cpu, _EXAMPLES), simulate=True).batch(_EXAMPLES)
    examples = {"detector": mesh.tiles.images, "mesher": mesh.crops}
    examples["light_detector"] = mesh.tiles.images
    # A batch is in order of spectrum.
    return {name: batch[torch.randperm(len(batch))].numpy() for name, batch in examples.items()}


def main(path: Path, data: Path, labels: Path) -> None:
    weights = read_weights("geometry", path)
    examples = calibration_examples(PublicSets(data, labels))
    held = [name for name in examples if name in weights.graphs]
    models = {name: quantised(weights, name, examples[name]) for name in held}
    replace(weights, quantised=models).save(path)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
