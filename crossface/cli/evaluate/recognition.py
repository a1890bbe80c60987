"""`crossface evaluate recognition`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from crossface.cli.common import options, recognisers
from crossface.cli.evaluate import shared
from crossface.errors import UsageError

if TYPE_CHECKING:
    from crossface.evaluation.recognition.folds import Features
    from crossface.evaluation.recognition.protocols import Fold
    from crossface.recognition.encoder import Encoder

_SIDE = "one folder per person, a flat folder, a list file or -, or an .npz of embeddings"
_SHARED_WEIGHTS = (
    "All folds use the same weights. One fold's training people are tested in the others, so give "
    "each its own, as in --weights 'runs/{fold}'."
)


def recognition(
    gallery: Annotated[
        list[Path] | None, Option(metavar="PATH", help=f"The visible images: {_SIDE}.")
    ] = None,
    probe: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="The NIR images, likewise. Repeat both for folds."),
    ] = None,
    protocol: Annotated[
        str | None, Option(metavar="casia|oulu|buaa", help="Test on this data set, in --root.")
    ] = None,
    root: Annotated[
        Path | None, Option(help="The data set's folder, where the paths in lists start.")
    ] = None,
    lists: Annotated[
        Path | None, Option(help="The protocol's list files.  [default: ROOT/protocols]")
    ] = None,
    fold: Annotated[
        list[str] | None, Option(metavar="N", help="Only this fold of CASIA; repeat for more.")
    ] = None,
    person: recognisers.Person = None,
    recogniser: recognisers.Recogniser = None,
    preprocess: recognisers.Preprocess = "auto",
    aligned: Annotated[
        bool, Option("--aligned", help="The images are the recogniser's crops; use them whole.")
    ] = False,
    hallucinate: Annotated[bool, Option(help="Also measure the probes in colour.")] = True,
    texture: Annotated[
        Path | None,
        Option(
            exists=True, help="Draw textures from here.  [default: other people in the gallery]"
        ),
    ] = None,
    skin_tone: Annotated[
        int | None,
        Option(min=1, max=9, metavar="N", help="One tone for all probes, and no texture."),
    ] = None,
    calibrate: recognisers.Calibrate = None,
    seed: shared.Seed = 0,
    weights: Annotated[
        list[Path] | None,
        Option(help="From `crossface train`. With {fold} in the path, each fold has its own."),
    ] = None,
    device: options.Device = "auto",
    as_json: shared.Json = False,
    out: shared.Out = None,
    csv: shared.Csv = None,
    html: shared.Html = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """Rank-1, VR at FAR and EER of NIR probes, raw and hallucinated, against a visible gallery.

    \b
    Examples:
      crossface evaluate recognition --gallery vis/ --probe nir/
      crossface evaluate recognition --protocol casia --root NIR-VIS-2.0/ --out report/
      crossface evaluate recognition --gallery gallery.npz --probe probes.npz --json
    """
    from crossface.evaluation.recognition import protocols, stored
    from crossface.evaluation.recognition.folds import check_people, evaluate_recognition
    from crossface.recognition.embedders.precomputed import SUFFIXES
    from crossface.recognition.samples import read_pairs, read_samples

    galleries, probes = gallery or [], probe or []
    if texture and skin_tone:
        raise UsageError("--texture and --skin-tone both choose the colour; give one")
    if (fold or lists) and (not protocol or galleries or probes):
        raise UsageError("--fold and --lists go with --protocol, in place of --gallery and --probe")
    if not (galleries and probes) and (galleries or probes or not protocol):
        raise UsageError("give --gallery and --probe, or --protocol and --root")
    if probes and len(galleries) not in (1, len(probes)):
        raise UsageError("give one --gallery, or one for each --probe")
    sides = list(zip(galleries * len(probes), probes, strict=False))
    inputs = [*galleries, *probes, root]
    session = shared.Session(inputs, as_json, out, csv, html, overwrite, jobs, quiet)
    with session.opened():
        session.protect([recogniser, texture, *(weights or ()), *(calibrate or ())])
        is_stored = bool(recogniser and recogniser.suffix.lower() in SUFFIXES)

        are_embeddings = any(path.suffix.lower() == ".npz" for path in galleries + probes)
        if calibrate and (is_stored or are_embeddings):
            raise UsageError("--calibrate needs images and a recogniser, not stored embeddings")

        features: Features | list[Features]
        if are_embeddings:
            folds, features = stored.from_files(sides, person)
        else:
            if protocol and not sides:
                folds = protocols.load_protocol(
                    protocol.lower(),
                    root or Path(),
                    folds=fold or (),
                    lists=lists,
                    on_disk=not is_stored,
                )
            else:
                folds = _listed(sides, root, person, on_disk=not is_stored)
            for each in folds:
                check_people(each)
                session.protect(path for path, _ in each.gallery + each.probes)
            if recogniser and is_stored:
                features = stored.from_table(folds, recogniser)
            else:
                from crossface.evaluation.recognition.embedding import embed_folds

                embed = partial(
                    embed_folds,
                    hallucinate=hallucinate,
                    textures=read_samples(texture) if texture else None,
                    skin_tone=skin_tone,
                    aligned=aligned,
                    calibration=[
                        sample
                        for source in calibrate or ()
                        for sample in read_pairs(source, root=root, person=person)
                    ],
                    seed=seed,
                    run=session.run,
                )
                encoder = partial(_encoder, recogniser, preprocess, weights or [], device)
                features = _per_model(folds, embed, encoder)
                if weights and protocol and features[1:] and features[0] is features[1]:
                    features[0].notes.append(_SHARED_WEIGHTS)
        session.deliver(evaluate_recognition(folds, features, seed=seed))


def _encoder(
    recogniser: Path | None, preprocess: str, weights: list[Path], device: str, fold: Fold
) -> Encoder:
    from crossface.recognition.encoder import Encoder

    own = [Path(str(path).replace("{fold}", fold.name)) for path in weights]
    return Encoder.of(recogniser, preprocess, own, device)


def _per_model(
    folds: list[Fold], embed: Callable[..., Features], encoder: Callable[[Fold], Encoder]
) -> list[Features]:
    """Each fold's features. Folds that share their weights embed each image once."""
    encoders = list(map(encoder, folds))  # so that missing weights stop the run before any work
    embedded = {
        each: embed([fold for fold, own in zip(folds, encoders, strict=True) if own == each], each)
        for each in dict.fromkeys(encoders)
    }
    return [embedded[each] for each in encoders]


def _listed(
    sides: list[tuple[Path, Path]], root: Path | None, person: str | None, *, on_disk: bool
) -> list[Fold]:
    from crossface.evaluation.recognition.protocols import Fold
    from crossface.recognition.samples import read_samples

    sources = {path: "/dev/stdin" if str(path) == "-" else path for both in sides for path in both}
    read = {
        path: read_samples(source, root=root, person=person, on_disk=on_disk)
        for path, source in sources.items()
    }
    return [Fold(str(i), read[gallery], read[probe]) for i, (gallery, probe) in enumerate(sides, 1)]
