"""The options by which `register` and `fuse` find or check the map between a pair."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from crossface.batch.items import Item
from crossface.cli.common import options, pairs
from crossface.errors import UsageError

if TYPE_CHECKING:
    from crossface.faces.spectra import Finder
    from crossface.registration import Registration
    from crossface.runtime.models import Models

MinConfidence = Annotated[
    float | None,
    Option(min=0, max=1, metavar="P", help="Refuse a pair that fits less surely.  [default: 0.5]"),
]


@dataclass(frozen=True)
class Registering:
    transform: Annotated[
        Path | None,
        Option(
            exists=True, help="Reuse a saved transform, or a folder of them, and check its fit."
        ),
    ] = None
    refine: Annotated[
        bool, Option("--refine", help="Start from --transform, and fit it to each pair.")
    ] = False
    min_confidence: MinConfidence = None
    vis_box: pairs.VisBox = None
    ir_box: pairs.IrBox = None
    vis_landmarks: pairs.VisLandmarks = None
    ir_landmarks: pairs.IrLandmarks = None

    def __post_init__(self) -> None:
        options.box_of(self.vis_box), options.box_of(self.ir_box)  # a wrong one ends the call
        if self.refine and not self.transform:
            raise UsageError("--refine starts from a saved transform; give it with --transform")

    @property
    def files(self) -> dict[str, Any]:
        """For `pairs_of`, which gives each item its own."""
        return {key: getattr(self, key) for key in ("transform", "vis_landmarks", "ir_landmarks")}

    def settings(self, item: Item) -> dict[str, Any]:
        """Keywords of `register`, `register_settled` and `Follower`."""
        saved = item.file("transform")
        return {"transform": saved, "refine": self.refine, "min_confidence": self.min_confidence}

    def hints(self, item: Item) -> dict[str, Any]:
        """Keywords of `register` and `Follower`."""
        boxes = {"vis_box": options.box_of(self.vis_box), "ir_box": options.box_of(self.ir_box)}
        return boxes | {key: item.file(key) for key in ("vis_landmarks", "ir_landmarks")}

    def finders(self, item: Item, models: Models) -> list[Finder]:
        """The searches for visible and for thermal faces, for `settle_pair`."""
        from crossface.registration import finder

        hints = self.hints(item)
        return [finder(models, hints[f"{s}_box"], hints[f"{s}_landmarks"]) for s in ("vis", "ir")]


def facts_of(match: Registration) -> dict[str, Any]:
    """The keys of a record that tell how well a pair of images is registered."""
    heads = [head.to_record() for head in match.heads if head.vis_box or head.ir_box]
    return pairs.facts_of(match) | {"heads": heads}
