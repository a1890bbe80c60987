"""python -m crossface.training.averaging OUT WEIGHTS...

Writes the mean of some synthesis weights. Runs from one start each fit their simulator in their own
way, and their mean keeps what they share (Wortsman et al. 2022).
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crossface.runtime.weights import Weights, read_weights


def averaged(runs: Sequence[Weights]) -> Weights:
    """Each network is the mean over the runs that hold it."""
    names = dict.fromkeys(name for run in runs for name in run.tensors)
    held = {name: [run.tensors[name] for run in runs if name in run.tensors] for name in names}
    means = {name: np.mean(each, 0, np.float32).astype(np.float16) for name, each in held.items()}
    graphs = {name: graph for run in runs for name, graph in run.graphs.items()}
    return Weights(runs[0].kind, means, graphs)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    averaged([read_weights("synthesis", path) for path in sys.argv[2:]]).save(Path(sys.argv[1]))
