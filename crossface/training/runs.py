"""Put a run together: its data, its task and the weights that it starts from."""

import json
from collections.abc import Iterator
from pathlib import Path

import torch

from crossface.errors import UsageError
from crossface.faces.frame import HEAD_SIDE
from crossface.training import sources
from crossface.training.alignment import AlignmentTask
from crossface.training.corpus import Corpus
from crossface.training.geometry import CORPUS_SIDE, GeometryTask
from crossface.training.identity import identity_loss
from crossface.training.loop import RECORD, Progress, train
from crossface.training.options import Options
from crossface.training.processes import joined
from crossface.training.simulation.jaw import with_open_mouths
from crossface.training.synthesis import SynthesisTask
from crossface.training.task import Task
from crossface.weights import Location, read_weights
from crossface.weights.modules import restore


def recorded_options(out: Path) -> Options | None:
    """The options of the run in `out`, if there is one."""
    try:
        return Options(**json.loads((out / RECORD).read_text())["options"])
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError) as error:
        raise UsageError(
            f"{out / RECORD} is not the record of a run; pass another --out"
        ) from error


def run(
    kind: str,
    source: sources.Source,
    options: Options,
    out: Path,
    *,
    start: Location = None,
    scratch: bool = False,
    identity: Path | None = None,
    resume: bool = False,
    save_every: float = 120,
    device: str = "auto",
) -> Iterator[Progress]:
    """Train the `kind` model, from `start` or the bundled weights unless from `scratch`."""
    weights = None if scratch else read_weights(kind, start)
    distance = None if kind == "geometry" else identity_loss(identity)
    with joined(device) as process:
        split = sources.load(kind, source, str(process.device))
        # Real NIR and thermal images must reach the networks as they are.
        simulate = sum(subject.is_colour for subject in split[0]) > 0.9 * len(split[0])
        if kind == "geometry" and simulate:
            split = with_open_mouths(split[0]), split[1]
        side = CORPUS_SIDE if kind == "geometry" else HEAD_SIDE
        corpus, held_out = (Corpus(subjects, side, process.device) for subjects in split)
        torch.manual_seed(options.seed)
        task: Task
        if distance is None:
            variety = min(3000, options.steps * options.batch)
            task = GeometryTask(corpus, held_out, simulate=simulate, variety=variety)
            if scratch:
                task.start_from_imagenet()
        else:
            make = AlignmentTask if kind == "alignment" else SynthesisTask
            task = make(corpus, held_out, distance, options)
        if weights:
            for name, network in task.networks.items():
                restore(network, weights.of(name))
        yield from train(task, options, process, out, resume=resume, save_every=save_every)
