"""`crossface match`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from crossface.batch import reports
from crossface.batch.items import Item, Record, Result
from crossface.cli.common import options, recognisers
from crossface.cli.common.batches import Batch
from crossface.cli.common.groups import with_option_groups
from crossface.cli.common.recordings import Timing, good_frames
from crossface.cli.common.terminal import emit, input_lines, say
from crossface.errors import UsageError

if TYPE_CHECKING:
    from crossface.recognition.encoder import Encoder
    from crossface.recognition.gallery import Gallery
    from crossface.recognition.thresholds import Threshold


@with_option_groups
def match(
    timing: Timing,
    gallery: Annotated[
        list[Path],
        Option(
            metavar="PATH",
            exists=True,
            help="Known people: a folder with a subfolder or a named image for each, a list "
            "file, or a saved gallery. Repeat it to join several.",
        ),
    ],
    probes: Annotated[
        list[Path] | None,
        Argument(
            metavar="[PATH]...",
            help="NIR or colour images or recordings: files, folders, a list file, or -.",
        ),
    ] = None,
    far: Annotated[
        float | None,
        Option(metavar="SHARE", help="Of strangers who may be given a name.  [default: 0.01]"),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(metavar="SCORE", help="The least score for a name, such as evaluate prints."),
    ] = None,
    top: Annotated[int, Option(metavar="N", help="Candidates to give for each face.")] = 3,
    calibrate: recognisers.Calibrate = None,
    save: Annotated[
        Path | None,
        Option(
            metavar="FILE.npz", dir_okay=False, help="Keep the gallery, to use or add to later."
        ),
    ] = None,
    person: recognisers.Person = None,
    recogniser: recognisers.Recogniser = None,
    preprocess: recognisers.Preprocess = "auto",
    weights: options.Weights = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    shard: options.Shard = None,
    cluster: options.Cluster = None,
    quiet: options.Quiet = False,
) -> None:
    """Say who each face is, or "unknown".

    Each line has the file, the face's or the track's number, the answer, and the best candidates
    with their scores. A name is a lead for a person to check, and no evidence: look-alikes,
    relatives and a photo held up to the camera all pass, and errors differ between groups.

    \b
    Examples:
      crossface match nir/ --gallery people/
      crossface match --gallery people/ --calibrate pairs/ --save people.npz
      crossface match door.mp4 --gallery people.npz --far 0.001 --json
    """
    from crossface.batch.inputs import single_items
    from crossface.recognition.encoder import Encoder
    from crossface.recognition.enrolment import assemble
    from crossface.recognition.matching import check_settings, chosen_threshold, identify
    from crossface.runtime.threads import steady_blas

    check_settings(far, threshold, top)
    if save:
        _check_saving(save, gallery, overwrite, [*(calibrate or ()), recogniser])
    only_saves = bool(save and not probes)
    items = (
        [] if only_saves else single_items(probes or [], input_lines(), sequence=timing.sequence)
    )
    encoder = Encoder.of(recogniser, preprocess, weights, options.device_for(device, items))
    steady_blas()
    known = assemble(
        gallery, calibrate or [], encoder, person, recognisers.runner("enrol", jobs, quiet)
    )
    limit = chosen_threshold(known, far, threshold)
    if not quiet or limit.score is None:
        say(_summary(known, limit))
    if save:
        known.save(save)
    if only_saves:
        record: Record = {"inputs": list(map(str, gallery)), "status": "ok"}
        record |= {"outputs": {"gallery": str(save)}, "people": len(known.names)}
        emit(record if as_json else str(save))
        return

    def finish(record: Record) -> Record:
        """The search runs here, so that the gallery never travels to a worker."""
        matches = identify(record["faces"], known, limit, top)
        notes = [
            f"face {found.span.track if found.span else number} is {found.doubt}, so may be missed"
            for number, found in enumerate(matches, 1)
            if found.doubt and not found.person
        ]
        record |= {"faces": [m.to_record() for m in matches], "threshold": limit._asdict()}
        return record | ({"notes": notes} if notes else {})

    task = partial(_sight, encoder=encoder, shift=known.shift, timing=timing)
    batch = Batch(as_json=as_json, jobs=jobs, shard=shard, cluster=cluster, quiet=quiet)
    batch.run("match", "", task, items, finish=finish, lines=_lines)


def _check_saving(save: Path, gallery: list[Path], overwrite: bool, others: list) -> None:
    from crossface.batch.outputs import check_reachable, refuse_existing
    from crossface.io.folders import KNOWN_SUFFIXES
    from crossface.recognition.gallery import is_ours

    if save.suffix.lower() in KNOWN_SUFFIXES:
        raise UsageError(f"--save {save} is named like a picture or a table; name it .npz")
    check_reachable(save)
    # A gallery that is only added to loses nothing.
    if not (is_ours(save) and any(save.samefile(source) for source in gallery)):
        refuse_existing([save], overwrite, filter(None, [*gallery, *others]))


def _summary(gallery: Gallery, threshold: Threshold) -> str:
    from crossface.evaluation.report.content import counted

    size = f"{counted(len(gallery.names), 'person')} in {counted(len(gallery.people), 'image')}"
    if threshold.score is None:
        return f"{size}; nobody will be named, as the threshold rests on {threshold.calibrated_on}"
    if threshold.far is None:
        return f"{size}; a name needs a score of {threshold.score:g}, as given"
    return (
        f"{size}; a name needs a score of {threshold.score:.3f}, which at most "
        f"{100 * threshold.far:g}% of strangers reach, going by {threshold.calibrated_on}"
    )


def _sight(item: Item, *, encoder: Encoder, shift: Any, timing: Timing) -> Result:
    from crossface.io.images import load
    from crossface.recognition.sightings import in_picture, in_recording

    if not timing.is_recording(item.inputs[0]):
        return Result({}, {"faces": in_picture(load(item.inputs[0]), encoder, shift)})
    recording, facts = timing.open(item.inputs[0]), dict[str, Any]()
    tracks = in_recording(good_frames(recording, facts, recording), encoder, shift, recording.name)
    if "error" not in facts:
        return Result({}, facts | {"faces": tracks})
    reports.record(item, {"frames": facts["frames"], "faces": tracks})  # of the good frames
    return Result({}, facts)


def _lines(record: Record) -> Iterator[list[object]]:
    for number, face in enumerate(record["faces"], 1):
        cells = [record["inputs"][0], face.get("track", number), face["person"] or "unknown"]
        for candidate in face["candidates"]:
            cells += candidate["person"], f"{candidate['score']:.3f}"
        yield cells
