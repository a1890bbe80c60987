"""The geometry model as one task: the detector and the mesh network, or another of its parts."""

from pathlib import Path

import torch

from crossface.errors import UsageError
from crossface.faces.frame import HEAD_SIDE
from crossface.faces.networks import NETWORKS
from crossface.runtime.modules import restore
from crossface.runtime.networks import load_network
from crossface.runtime.weights import Location, read_weights
from crossface.training.data.corpus import Corpus
from crossface.training.data.sources import Split
from crossface.training.distillation.task import DistillationTask
from crossface.training.engine.options import Options
from crossface.training.engine.task import Task, Together
from crossface.training.simulation.jaw import with_open_mouths
from crossface.training.simulation.scenes import SceneRenderer
from crossface.training.tasks.detector import DETECTOR_SIDE, DetectorTask
from crossface.training.tasks.mesh import CORPUS_SIDE, MeshTask
from crossface.training.tasks.points import PointTask
from crossface.training.tasks.refiner import RefinerTask


def geometry_task(
    split: Split, options: Options, device: torch.device, start: Location, *, refine: bool
) -> Task:
    """Only a run that makes the light detector keeps one, since it would outlive its teacher."""
    networks = {name: NETWORKS[name]() for name in ["detector", "mesher", *["refiner"] * refine]}
    # Real NIR and thermal images must reach the networks as they are.
    simulate = sum(subject.is_colour for subject in split[0]) > 0.9 * len(split[0])
    if simulate:
        split = with_open_mouths(split[0]), split[1]
    photos = Path(options.backgrounds) if options.backgrounds else None
    draws, tasks = options.steps * options.batch, list[Task]()
    renderer = SceneRenderer(device, min(3000, draws), photos)

    def scenes[Scenes: PointTask](task: type[Scenes], side: int) -> Scenes:
        corpus, held_out = (Corpus(subjects, side, device) for subjects in split)
        return task(corpus, held_out, renderer, simulate=simulate)

    if options.only == "detector":
        tasks.append(scenes(DetectorTask, DETECTOR_SIDE))
    if options.only in {None, "mesh"}:
        tasks.append(scenes(MeshTask, CORPUS_SIDE))
    if refine and options.only in {None, "refiner"}:
        tasks.append(scenes(RefinerTask, HEAD_SIDE))
    if options.only == "light":
        teacher = load_network("geometry", "detector", NETWORKS["detector"], start, str(device))
        tasks.append(task := DistillationTask(scenes(DetectorTask, DETECTOR_SIDE), teacher, draws))
        full = restore(networks["detector"], read_weights("geometry", start).of("detector"))
        networks["light_detector"] = task.pruned(full)
    if not tasks:
        raise UsageError("this run has no refiner to go on with; drop --only, or pass --overwrite")
    return Together(networks, tasks)
