"""`crossface train`."""

import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Context, Option, Typer

from crossface.cli.common import options
from crossface.cli.common.recognisers import Preprocess
from crossface.cli.common.terminal import emit, say
from crossface.errors import UsageError

if TYPE_CHECKING:
    from crossface.training.engine.loop import Progress

app = Typer(
    no_args_is_help=True,
    help="Train or fine-tune a model.\n\n\b\nExample:\n  crossface train synthesis nir/ vis/",
)

_QUIET_SECONDS = 10
_Out = Annotated[
    Path | None, Option("--out", "-o", help="The run's folder.  [default: runs/<model>/]")
]
_Labels = Annotated[
    Path | None, Option(exists=True, help="The teacher's labels, to train on the public sets.")
]
_Limit = Annotated[int | None, Option(min=1, help="Use at most this many images of a spectrum.")]
_Preset = Annotated[
    str | None,
    Option(
        help="fine-tune, bundled, light or paper.  [default: fine-tune, or bundled with --scratch]"
    ),
]
_Start = Annotated[
    Path | None, Option("--weights", exists=True, help="Start from these, not the bundled ones.")
]
_Scratch = Annotated[bool, Option("--scratch", help="Start from no face weights at all.")]
_Steps = Annotated[int | None, Option(min=1, help="Batches to learn from.")]
_Minutes = Annotated[float | None, Option(min=0.001, help="Fit the run into this much time.")]
_Batch = Annotated[int | None, Option(min=2, help="Faces in a batch, for each process.")]
_Rate = Annotated[float | None, Option(min=0, help="The learning rate.")]
_Seed = Annotated[int | None, Option(min=0, help="Of every random draw.  [default: 0]")]
_SaveEvery = Annotated[float, Option(min=0, help="Seconds between checkpoints.")]
_Resume = Annotated[bool, Option("--resume", help="Go on from the run's last checkpoint.")]
_Weight = Annotated[float | None, Option(min=0, help="The weight of this loss.")]


@app.command()
def geometry(
    context: Context,
    images: Annotated[
        Path, Argument(exists=True, help="A folder of faces in any spectrum, or the public sets.")
    ],
    out: _Out = None,
    landmarks: Annotated[
        Path | None,
        Option(exists=True, file_okay=False, help="Their landmarks, unless beside each image."),
    ] = None,
    labels: _Labels = None,
    limit: _Limit = None,
    only: Annotated[
        Literal["detector", "mesh", "refiner", "light"] | None,
        Option(help="Train this part alone; mesh includes the detector, and light is for speed."),
    ] = None,
    backgrounds: Annotated[
        Path | None,
        Option(exists=True, file_okay=False, help="Pictures with no faces, for scenes."),
    ] = None,
    preset: _Preset = None,
    start: _Start = None,
    scratch: _Scratch = False,
    steps: _Steps = None,
    minutes: _Minutes = None,
    batch: _Batch = None,
    rate: _Rate = None,
    seed: _Seed = None,
    save_every: _SaveEvery = 120,
    device: options.Device = "auto",
    resume: _Resume = False,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Train the detector, the mesh network and its refiner.

    \b
    Example:
      crossface train geometry thermal/ --landmarks marks/ --out runs/mine
    """
    _train(context, images=images, landmarks=landmarks, labels=labels, limit=limit)


def _stage(
    context: Context,
    folders: Annotated[
        list[Path] | None,
        Argument(
            exists=True, help="A NIR and a colour folder, colour alone, or a data set's root."
        ),
    ] = None,
    out: _Out = None,
    nir: Annotated[Path | None, Option(exists=True, help="The NIR folder or list.")] = None,
    vis: Annotated[Path | None, Option(exists=True, help="The colour folder or list.")] = None,
    protocol: Annotated[str | None, Option(help="casia: train on a fold's lists.")] = None,
    fold: Annotated[str, Option(help="Of the protocol: 1 to 10, or dev.")] = "1",
    lists: Annotated[
        Path | None,
        Option(exists=True, help="The protocol's list files.  [default: ROOT/protocols]"),
    ] = None,
    labels: _Labels = None,
    limit: _Limit = None,
    identity_network: Annotated[
        Path | None,
        Option("--identity", exists=True, help="An ONNX face embedder, or LightCNN-29."),
    ] = None,
    preprocess: Preprocess = "auto",
    aligner: Annotated[
        Path | None, Option(exists=True, help="Synthesis: alignment weights to pair images with.")
    ] = None,
    alignment: Annotated[bool, Option(help="Synthesis: align the pairs with stage 1.")] = True,
    only: Annotated[
        Literal["parser"] | None,
        Option(help="Synthesis: train the network that tells skin, hair and the rest apart."),
    ] = None,
    texture_prior: Annotated[
        bool | None, Option("--texture-prior/--no-texture-prior", help="Synthesis: use the cheek.")
    ] = None,
    preset: _Preset = None,
    start: _Start = None,
    scratch: _Scratch = False,
    steps: _Steps = None,
    minutes: _Minutes = None,
    batch: _Batch = None,
    rate: _Rate = None,
    muon: Annotated[
        bool | None, Option("--muon", help="Optimise with Muon, in place of AdamW.")
    ] = None,
    identity_loss: _Weight = None,
    adversarial_loss: _Weight = None,
    seed: _Seed = None,
    save_every: _SaveEvery = 120,
    device: options.Device = "auto",
    resume: _Resume = False,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    given = [path for path in (nir, *(folders or []), vis) if path]
    if not 1 <= len(given) <= 2 or (len(given) == 2 and (protocol or labels)):
        raise UsageError("give a NIR and a colour folder, a colour folder, or a data set's root")
    if protocol and protocol.lower() != "casia":
        raise UsageError(f"only casia has training lists, not {protocol!r}; give two folders")
    if only and context.info_name != "synthesis":
        raise UsageError("--only parser goes with `train synthesis`")
    if lists and not protocol:
        raise UsageError("--lists goes with --protocol; give other lists as --nir and --vis")
    _train(
        context,
        images=given[-1],
        nir=given[0] if len(given) == 2 else None,
        fold=fold if protocol else None,
        lists=lists,
        labels=labels,
        limit=limit,
        aligner=aligner,
        aligned=alignment,
    )


for _name, _summary in (
    ("alignment", "Train PACH's first stage, which gives a face another pose."),
    ("synthesis", "Train PACH's second stage, which turns NIR into colour."),
):
    _example = f"\n\n\b\nExample:\n  crossface train {_name} nir/ vis/ --out runs/mine"
    app.command(_name, help=_summary + _example)(_stage)


def _train(context: Context, **where: Any) -> None:
    """Run with the options that all three commands share."""
    kind, given = str(context.info_name), context.params
    out = Path(given["out"] or Path("runs", kind))
    weights = out / f"{kind}.safetensors"
    if any(out.glob("*.safetensors")) and not (given["resume"] or given["overwrite"]):
        raise UsageError(f"{out} holds a run; pass --resume, --overwrite or another --out")
    if given["scratch"] and (given["start"] or given["preset"] == "fine-tune"):
        raise UsageError(
            "--scratch leaves nothing to fine-tune; drop it, or --weights and --preset"
        )

    if given["scratch"] and given.get("only"):
        raise UsageError("--scratch with --only would leave a part untrained; drop one")

    from crossface.training.data.sources import Source
    from crossface.training.engine.options import preset_options
    from crossface.training.runs import recorded_options, run

    recorded = recorded_options(out) if given["resume"] else None
    usual = "light" if given.get("only") == "light" else "fine-tune"
    usual = "bundled" if given["scratch"] else usual
    preset = preset_options(kind, given["preset"] or usual)
    settings = recorded if recorded and not given["preset"] else preset
    names = "steps", "minutes", "batch", "rate", "muon", "seed", "texture_prior", "only"
    settings = settings.changed(
        identity=given.get("identity_loss"),
        adversarial=given.get("adversarial_loss"),
        backgrounds=given.get("backgrounds") and str(given["backgrounds"]),
        **{name: given.get(name) for name in names},
    )
    if recorded and recorded.muon != settings.muon:
        way_out = "pass" if recorded.muon else "drop"
        raise UsageError(f"the run in {out} cannot change its optimiser; {way_out} --muon")
    passed = {name: given[name] for name in ("start", "scratch", "resume", "save_every", "device")}
    if identity := given.get("identity_network"):
        passed |= {"identity": Path(identity), "preprocess": given["preprocess"]}
    last = _report(run(kind, Source(**where), settings, out, **passed))
    if last:  # under torchrun, only the first process reports
        inputs = [str(where[name]) for name in ("nir", "images") if where.get(name)]
        record = {"inputs": inputs, "status": "ok", "outputs": {"weights": str(weights)}}
        facts = {"steps": last.step, "validation": last.validation}
        facts["initial_validation"] = last.initial_validation
        emit(record | facts if given["as_json"] else str(weights))


def _report(reports: Iterator[Progress]) -> Progress | None:
    report, said = None, -float("inf")
    for report in reports:
        if report.step == 0:
            if report.validation:
                say(f"step 0; held out: {_listed(report.validation)}")
        elif report.validation or time.monotonic() - said > _QUIET_SECONDS:
            said, left = time.monotonic(), timedelta(seconds=round(report.seconds_left))
            line = f"step {report.step}, {report.done:.0%}, {left} left: {_listed(report.losses)}"
            held_out = _listed(report.validation, report.initial_validation)
            say(f"{line}; saved; held out: {held_out}" if held_out else line)
    return report


def _listed(losses: dict[str, float], initial: dict[str, float] | None = None) -> str:
    before = {name: f" (from {value:.3g})" for name, value in (initial or {}).items()}
    return ", ".join(f"{name} {value:.3g}{before.get(name, '')}" for name, value in losses.items())
