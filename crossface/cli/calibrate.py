"""`crossface calibrate`."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Exit, Option

from crossface.batch.items import Item, Record, Result
from crossface.cli.common import options, pairs
from crossface.cli.common.batches import Batch
from crossface.cli.common.registering import MinConfidence, facts_of
from crossface.cli.common.terminal import emit, say
from crossface.errors import OutputError

if TYPE_CHECKING:
    from crossface.registration import Registration
    from crossface.runtime.models import Models


def calibrate(
    vis: pairs.Visible = None,
    ir: pairs.Thermal = None,
    out: Annotated[Path, Option("--out", "-o", dir_okay=False, help="The rig's transform.")] = Path(
        "rig.json"
    ),
    model: Annotated[
        Literal["affine", "projective"],
        Option(case_sensitive=False, help="projective suits cameras that are turned apart."),
    ] = "affine",
    min_confidence: MinConfidence = None,
    palette: Annotated[
        str | None, Option(metavar="NAME", help="Of the thermal input, as for register.")
    ] = None,
    manifest: pairs.Manifest = None,
    weights: options.Weights = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """Fit one transform to many pairs from a fixed rig.

    Give pairs with faces all over the frame. A pair that cannot be registered is left out.

    \b
    Examples:
      crossface calibrate vis/ ir/ --out rig.json
      crossface register vis/ ir/ --transform rig.json --refine
    """
    import numpy as np

    from crossface.batch.outputs import check_reachable
    from crossface.registration import fit_rig
    from crossface.registration.fitting import gap
    from crossface.runtime.models import Models

    check_reachable(out)
    if out.suffix.lower() != ".json":
        raise OutputError(f"cannot write {out}: a transform is JSON, so name it .json")
    if out.exists() and not overwrite:
        raise OutputError(f"{out} exists; pass --overwrite to replace it")
    by_size: dict[object, list[tuple[str, Registration]]] = defaultdict(list)

    def collect(record: Record) -> Record:
        match = record.pop("match")
        by_size[match.vis_shape, match.ir_shape].append((record["inputs"][0], match))
        return record

    task = partial(_register, Models.of(weights, device), min_confidence, palette)
    items, status = pairs.pairs_of(vis, ir, manifest, str(out)), 0
    try:
        Batch(as_json=as_json, jobs=jobs, quiet=quiet).run(
            "calibrate", "", task, items, finish=collect
        )
    except Exit as failed:  # the other pairs still make a rig
        if not by_size:
            raise
        status = failed.exit_code
    *odd, usual = sorted(by_size.values(), key=len)
    for name, _ in chain(*odd):
        say(f"error: the pair of {name} has another size than most, so it is left out")
        status = 1
    matches = [match for _, match in usual]
    rig = fit_rig(matches, model)
    rig.save(out)
    heads = [(match, head) for match in matches for head in match.heads if head.registered]
    error = float(np.median([gap(rig, match, head) * head.size for match, head in heads]))
    record = {"status": "ok", "outputs": {"transform": str(out)}, "method": rig.method}
    fit = {"pairs": len(matches), "median_error": round(error, 2)}
    emit(record | fit | pairs.facts_of(rig) if as_json else str(out))
    if not quiet:
        say(f"calibrate: the rig lies a median of {error:.1f} px from {len(heads)} faces")
    for note in rig.notes:
        say(f"note: {out}: {note}")
    raise Exit(status)


def _register(models: Models, least: float | None, palette: str | None, item: Item) -> Result:
    from crossface.registration import register

    match = register(*item.inputs, min_confidence=least, palette=palette, weights=models)
    return Result({}, facts_of(match) | {"match": replace(match, vis_faces=(), ir_faces=())})
