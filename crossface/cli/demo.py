"""`crossface demo`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from crossface.batch.items import Item, Result
from crossface.cli.common import options
from crossface.cli.common.batches import Batch

if TYPE_CHECKING:
    import numpy as np

_CAPTION = "SIMULATED: the NIR and thermal inputs are made from one colour portrait (NASA)."
_SIDE, _GAP, _LABEL = 256, 8, 28


def demo(
    out: Annotated[
        str, Option("--out", "-o", metavar="PATH", help="A folder, or the picture's file name.")
    ] = "demo/",
    device: options.Device = "auto",
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
    resume: options.Resume = False,
    quiet: options.Quiet = False,
) -> None:
    """Show everything on a simulated sample, in one picture.

    \b
    Example:
      crossface demo --out demo/
    """
    batch = Batch(as_json=as_json, overwrite=overwrite, resume=resume, quiet=quiet)
    items = [Item((Path("skimage.data.astronaut"),), "demo")]
    task = partial(_demo, device=options.device_for(device, items))
    batch.run("demo", out, task, items, lambda _: {"image": ".png"})


def _demo(_: Item, *, device: str) -> Result:
    import crossface
    from crossface.faces import draw_faces
    from crossface.io import images
    from crossface.registration import checkerboard
    from crossface.training.simulation.sample import simulated_sample

    visible, nir, thermal = simulated_sample()
    faces = crossface.find_faces(nir, device=device)
    match = crossface.register(visible, thermal, device=device)
    colour = crossface.hallucinate(nir, visible, faces=faces, device=device)
    rows = [
        {
            "NIR, simulated": nir,
            "face geometry": draw_faces(images.to_rgb8(nir), faces),
            "hallucinate": colour,
            "align": crossface.align(colour, crop="256", device=device),
        },
        {
            "thermal, simulated": thermal,
            "register": checkerboard(match.warp(visible), thermal),
            "fuse": crossface.fuse(visible, thermal, transform=match),
            "fuse --output iron": crossface.fuse(visible, thermal, transform=match, output="iron"),
        },
    ]
    write = partial(images.write, pixels=_sheet(rows), synthesised=True)
    return Result({"image": write}, {"simulated": True})


def _sheet(rows: list[dict[str, np.ndarray]]) -> np.ndarray:
    import numpy as np
    from PIL import Image, ImageDraw, ImageFont, ImageOps

    from crossface.io.images import to_rgb8

    across, down = _SIDE + _GAP, _SIDE + _LABEL
    sheet = Image.new("RGB", (across * len(rows[0]) + _GAP, down * len(rows) + _LABEL + 4), "white")
    write = partial(ImageDraw.Draw(sheet).text, font=ImageFont.load_default(17), fill="black")
    for row, panels in enumerate(rows):
        for column, (label, pixels) in enumerate(panels.items()):
            x, y = _GAP + column * across, row * down
            write((x, y + 5), label)
            panel = ImageOps.pad(Image.fromarray(to_rgb8(pixels)), (_SIDE, _SIDE), color="white")
            sheet.paste(panel, (x, y + _LABEL))
    write((_GAP, down * len(rows) + 6), _CAPTION, fill="darkred")
    return np.asarray(sheet)
