"""`crossface hallucinate`."""

import tempfile
import zlib
from collections.abc import Iterator
from functools import partial
from os import fsencode
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from crossface.batch.items import Item, Result, Writers
from crossface.cli.common import options
from crossface.cli.common.batches import Batch
from crossface.cli.common.groups import with_option_groups
from crossface.cli.common.recordings import Timing, good_frames
from crossface.cli.common.terminal import input_lines
from crossface.errors import NoFaceError, UsageError

if TYPE_CHECKING:
    from crossface.io.recordings import Recording


@with_option_groups
def hallucinate(
    batch: Batch,
    timing: Timing,
    nir: Annotated[
        list[Path] | None,
        Argument(help="NIR images or recordings: files, folders, a list file, or -."),
    ] = None,
    out: options.Out = "hallucinated/",
    texture: Annotated[
        Path | None,
        Option(help="A patch of skin, a portrait (also its hair and eyes), or a folder of them."),
    ] = None,
    skin_tone: Annotated[
        int | None, Option(min=1, max=9, help="From 1, light, to 9, dark.  [default: 5]")
    ] = None,
    seed: Annotated[int, Option(min=0, help="For the draw from a texture folder.")] = 0,
    crop: Annotated[
        str | None,
        Option(metavar="[KIND]", help="Write the aligned face: paper, 144, 256 or arcface."),
    ] = None,
    matte: Annotated[
        bool, Option("--matte", help="Also write the mask of what was coloured: skin and hair.")
    ] = False,
    box: Annotated[str | None, options.box_option("the image")] = None,
    landmarks: Annotated[Path | None, options.landmarks_option("the face")] = None,
    weights: options.Weights = None,
    device: options.Device = "auto",
) -> None:
    """Turn NIR faces into colour, at the same size and place.

    NIR does not record skin colour, so it is chosen, and each result is marked as synthesised.

    \b
    Examples:
      crossface hallucinate nir/ --out vis/ --texture cheek.png
      crossface hallucinate drive.mp4 --out colour.mp4
    """
    from crossface.batch.inputs import single_items, with_files
    from crossface.io import images
    from crossface.io.folders import RECORDING_SUFFIXES
    from crossface.runtime.models import Models

    if texture and skin_tone:
        raise UsageError("--texture and --skin-tone both choose the skin; give one")
    textures = []
    if texture and texture.is_dir():
        textures = images.find_images(texture)
    elif texture:
        images.read(texture)  # fail once, and not for every item
        textures = [texture]
    items = single_items(nir or [], input_lines(), Path(out), sequence=timing.sequence)
    items = with_files(items, landmarks=landmarks)
    task = partial(
        _hallucinate,
        timing=timing,
        seed=seed,
        vary=not (
            nir
            and len(nir) == 1
            and nir[0].suffix.lower() in (*images.SUFFIXES, *RECORDING_SUFFIXES)
        ),
        texture=texture,
        skin_tone=skin_tone,
        crop=crop and options.crop_kind(crop),
        matte=matte,
        box=options.box_of(box),
        weights=Models.of(weights, options.device_for(device, items), "synthesis"),
    )

    def suffixes(item: Item) -> dict[str, str]:
        suffix = batch.suffix
        if timing.is_recording(item.inputs[0]) and suffix not in (".tiff", ".npy"):
            suffix = ".mp4"
        lossless = ".png" if suffix in (".jpg", ".webp") else suffix
        return {"image": suffix} | ({"matte": f".matte{lossless}"} if matte else {})

    batch.run("hallucinate", out, task, items, suffixes, textures)


def _hallucinate(item: Item, *, timing: Timing, seed: int, vary: bool, **settings: Any) -> Result:
    import crossface
    from crossface.hallucination.synthesis.networks import has_texture_prior
    from crossface.io import images

    if vary:  # by name, so that jobs, shards and resumed runs all agree
        seed = zlib.crc32(b"%d/%s" % (seed, fsencode(item.name)))
    settings |= {"seed": seed, "landmarks": item.file("landmarks")}
    facts: dict[str, Any] = {"synthesised": True, "seed": seed}
    if (settings["texture"] or settings["skin_tone"]) and not has_texture_prior(
        settings["weights"]
    ):
        facts["notes"] = ["these weights have no texture prior, so they choose the skin themselves"]
    if timing.is_recording(item.inputs[0]):
        return _recording(timing.open(item.inputs[0]), facts, settings)
    pixels = crossface.hallucinate(item.inputs[0], **settings)
    write = partial(images.write, synthesised=True)
    files: Writers = {
        "image": partial(write, pixels=pixels[..., :3]),
        "matte": partial(write, pixels=pixels[..., 3:]),
    }
    return Result(files, facts)


def _recording(recording: Recording, facts: dict[str, Any], settings: dict[str, Any]) -> Result:
    """The colour is written as it is made. The mattes wait their turn in a temporary file."""
    import cv2
    import numpy as np

    from crossface.hallucination.synthesis.recordings import Hallucinator
    from crossface.io.images import Image
    from crossface.io.recordings import write_frames

    hallucinator, spool = Hallucinator(**settings), tempfile.SpooledTemporaryFile(2**20)  # noqa: SIM115

    def colours() -> Iterator[Image]:
        facts["people"] = facts["gaps"] = 0
        for frame in good_frames(hallucinator.colour(recording), facts, recording):
            yield frame
            facts["people"] = max([facts["people"], *hallucinator.faces])
            facts["gaps"] += not hallucinator.faces
            if matte := hallucinator.matte:
                np.save(spool, np.nan if matte.time is None else matte.time)
                np.save(spool, cv2.imencode(".png", matte.pixels)[1])
        if not facts["people"]:
            raise NoFaceError(f"no face found in {recording.name}; pass --box if there is one")

    def mattes() -> Iterator[Image]:
        with spool:
            spool.seek(0)
            for _ in range(facts["frames"]):
                time = float(np.load(spool))
                pixels = np.asarray(cv2.imdecode(np.load(spool), cv2.IMREAD_GRAYSCALE))
                yield Image(pixels, time=None if np.isnan(time) else time, synthesised=True)

    write = partial(write_frames, rate=recording.rate)
    files: Writers = {
        "image": partial(write, frames=colours()),
        "matte": partial(write, frames=mattes()),
    }
    return Result(files, facts)
