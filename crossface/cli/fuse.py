"""`crossface fuse`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from crossface.batch import reports
from crossface.batch.items import Item, Result
from crossface.cli.common import options, pairs
from crossface.cli.common.batches import Batch
from crossface.cli.common.groups import with_option_groups
from crossface.cli.common.heat import Heat
from crossface.cli.common.recordings import Offset, Timing, good_frames
from crossface.cli.common.registering import Registering, facts_of
from crossface.cli.common.scale import Range, range_of
from crossface.errors import InputError

if TYPE_CHECKING:
    from crossface.faces.spectra import Settled
    from crossface.fusion.look import Look
    from crossface.fusion.palettes import Scale
    from crossface.io.images import Image, Reading
    from crossface.registration import Registration
    from crossface.runtime.models import Models


@with_option_groups
def fuse(
    batch: Batch,
    heat: Heat,
    timing: Timing,
    registering: Registering,
    vis: pairs.Visible = None,
    ir: pairs.Thermal = None,
    out: options.Out = "fused/",
    output: Annotated[
        str, Option("--output", metavar="LOOK", help="colour, grey, or a palette such as iron.")
    ] = "colour",
    limits: Range = None,
    legend: Annotated[bool, Option("--legend", help="Add the palette's colour bar.")] = False,
    grid: Annotated[
        str, Option(metavar="thermal|visible", help="Whose size and view the result has.")
    ] = "thermal",
    bits: Annotated[int, Option(metavar="8|16", help="Depth of the result.")] = 8,
    method: Annotated[
        str,
        Option(metavar="NAME", help="auto, the paper's gf-gp, or its halves guided and gradient."),
    ] = "auto",
    alpha: Annotated[
        float, Option(min=0, help="Weight of visible gradients in gf-gp and gradient.")
    ] = 5.0,
    aligned: Annotated[
        bool, Option("--aligned", help="The images match pixel for pixel; skip registration.")
    ] = False,
    manifest: pairs.Manifest = None,
    offset: Offset = 0.0,
    weights: options.Weights = None,
    device: options.Device = "auto",
) -> None:
    """Register a visible and a thermal image or recording, then fuse them.

    \b
    Examples:
      crossface fuse vis.png ir.png
      crossface fuse flir.jpg --output iron --range 24,38 --legend --grid visible
      crossface fuse vis.mp4 ir.seq
      crossface register vis/ ir/ --json | crossface fuse
    """
    from crossface.fusion.look import Look
    from crossface.fusion.pipeline import check_aligned
    from crossface.runtime.models import Models

    check_aligned(aligned, registering.transform)
    choices: dict[str, Any] = {"method": method, "output": output, "bits": bits, "grid": grid}
    look = Look(**choices, alpha=alpha, range=range_of(limits), legend=legend)
    models = Models.of(weights, device)
    job = _Job(look, aligned, registering, timing, heat.reading, models, offset, batch.as_json)

    def suffixes(item: Item) -> dict[str, str]:
        if not job.is_moving(item) or batch.image_format in ("tiff", "npy"):
            return {"image": batch.suffix}
        return {"image": ".mp4" if bits == 8 else ".tiff"}

    items = pairs.pairs_of(vis, ir, manifest, out, sequence=timing.sequence, **registering.files)
    batch.run("fuse", out, job, items, suffixes, [manifest])


@dataclass(frozen=True)
class _Job:
    look: Look
    aligned: bool
    registering: Registering
    timing: Timing
    reading: Reading
    models: Models
    offset: float
    per_frame: bool  # whether each frame gets a record

    def is_moving(self, item: Item) -> bool:
        return any(map(self.timing.is_recording, item.inputs))

    def __call__(self, item: Item) -> Result:
        return self._recording(item) if self.is_moving(item) else self._still(item)

    def _registers(self, item: Item) -> bool:
        return not self.aligned or bool(item.file("transform"))  # as `register`'s records give

    def _still(self, item: Item) -> Result:
        from crossface.faces.spectra import settle_pair
        from crossface.fusion.pipeline import fuse_settled
        from crossface.io import images
        from crossface.registration import register_settled

        thermal = item.inputs[1] if len(item.inputs) > 1 else None
        finders = self.registering.finders(item, self.models)
        vis, ir = settle_pair(item.inputs[0], thermal, self.reading, *finders)
        match = None
        if self._registers(item):
            match = register_settled(vis, ir, **self.registering.settings(item))
        image, scale = fuse_settled(vis, ir, match, self.look)
        return Result(
            {"image": partial(images.write, pixels=image)}, self._facts(image, ir, match, scale)
        )

    def _recording(self, item: Item) -> Result:
        from crossface.fusion.recordings import FusedFrames
        from crossface.io.recordings import write_frames
        from crossface.registration import Follower, finder

        if len(item.inputs) == 1:
            raise InputError(
                f"{item.inputs[0]} is unpaired; give a visible and a thermal recording"
            )
        visible, thermal = map(self.timing.open, item.inputs)
        keywords = self.registering.settings(item) | self.registering.hints(item)
        follower = Follower(**keywords, weights=self.models) if self._registers(item) else None
        fused = FusedFrames(
            visible, thermal, self.offset, self.look, follower, self.reading, finder(self.models)
        )
        facts: dict[str, Any] = {}

        def frames() -> Iterator[Image]:
            for index, frame in enumerate(good_frames(fused, facts, thermal)):
                if self.per_frame:
                    reports.record(item, {"frame": index, "time": frame.time})
                yield frame
            if not (facts["frames"] and fused.settled):
                raise InputError(facts["error"])
            facts.update(self._facts(frame, fused.settled, fused.match, fused.scale))
            if gaps := facts.setdefault("gaps", fused.gaps):
                facts["notes"].append(f"{gaps} frames have no map or no photo, and show one image")

        return Result({"image": partial(write_frames, frames=frames(), rate=thermal.rate)}, facts)

    def _facts(
        self, image: Image, ir: Settled, match: Registration | None, scale: Scale | None
    ) -> dict[str, Any]:
        facts = facts_of(match) if match else {"notes": []}
        facts["notes"] = list(dict.fromkeys([*ir.notes, *facts["notes"]]))
        facts["heat"] = ir.image.heat_record()
        if scale and self.look.is_palette:
            facts |= scale.to_record()
        return facts | ({"synthesised": True} if image.synthesised else {})
