"""Put a run together: its data, its task and the weights that it starts from."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path

import torch

from crossface.errors import UsageError
from crossface.faces.frame import HEAD_SIDE
from crossface.runtime.modules import restore
from crossface.runtime.weights import Location, read_weights
from crossface.training.data import sources
from crossface.training.data.corpus import Corpus
from crossface.training.engine.checkpoints import networks_in
from crossface.training.engine.loop import CHECKPOINT, RECORD, Progress, train
from crossface.training.engine.options import Options
from crossface.training.engine.processes import joined
from crossface.training.engine.task import Task
from crossface.training.tasks.alignment import AlignmentTask
from crossface.training.tasks.geometry import geometry_task
from crossface.training.tasks.identity import NoDistance, identity_loss
from crossface.training.tasks.mesh import start_from_imagenet
from crossface.training.tasks.parsing import start_parser_from_imagenet
from crossface.training.tasks.synthesis import synthesis_task

log = logging.getLogger(__name__)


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
    preprocess: str = "auto",
    resume: bool = False,
    save_every: float = 120,
    device: str = "auto",
) -> Iterator[Progress]:
    """Train the `kind` model, from `start` or the bundled weights unless from `scratch`."""
    weights = None if scratch else read_weights(kind, start)
    is_used = kind != "geometry" and options.only != "parser" and options.identity > 0
    distance = identity_loss(identity, preprocess) if is_used else NoDistance()
    with joined(device) as process:
        split = sources.load(kind, source, str(process.device))
        log.info("Preparing %d faces", len(split[0]))
        torch.manual_seed(options.seed)
        task: Task
        if kind == "geometry":
            # A model that was trained without a refiner goes on without one.
            refine = not weights or "refiner" in weights.graphs or options.only == "refiner"
            if resume and (out / CHECKPOINT).exists():
                refine = "refiner" in networks_in(out / CHECKPOINT, kind)
            task = geometry_task(split, options, process.device, start, refine=refine)
            if scratch:
                start_from_imagenet(task.networks["mesher"])
        else:
            corpus, held_out = (Corpus(subjects, HEAD_SIDE, process.device) for subjects in split)
            make = AlignmentTask if kind == "alignment" else synthesis_task
            task = make(corpus, held_out, distance, options)
            if scratch and options.only == "parser":
                start_parser_from_imagenet(task.networks["parser"])
        del split
        if weights:
            for name, network in task.networks.items():
                if name in weights.graphs or name != "light_detector":  # which begins pruned
                    restore(network, weights.of(name) or read_weights(kind).of(name))
        yield from train(task, options, process, out, resume=resume, save_every=save_every)
