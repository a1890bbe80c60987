"""`crossface measure`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from crossface.batch import reports
from crossface.batch.items import PREVIEW, Item, Result, Writers
from crossface.cli.common import options
from crossface.cli.common.batches import Batch
from crossface.cli.common.groups import with_option_groups
from crossface.cli.common.heat import Heat
from crossface.cli.common.recordings import Offset, Timing, good_frames
from crossface.cli.common.scale import range_of
from crossface.cli.common.terminal import input_lines
from crossface.errors import InputError, UsageError

if TYPE_CHECKING:
    from crossface.thermography import Blackbody, Thermometer
    from crossface.thermography.snapshot import Snapshot

_TABLE = "temperatures.csv"


@with_option_groups
def measure(
    batch: Batch,
    heat: Heat,
    timing: Timing,
    ir: Annotated[
        list[Path] | None,
        Argument(help="Thermal images or recordings: files, folders, a list file, or -."),
    ] = None,
    out: Annotated[
        str, Option("--out", "-o", metavar="PATH", help="The table, as .csv or .tsv, or a folder.")
    ] = _TABLE,
    visible: Annotated[
        Path | None,
        Option(exists=True, help="A photo of the same scene, or a folder matched by name."),
    ] = None,
    preview: Annotated[
        bool, Option("--preview", help="Also draw the regions and their values on the heat.")
    ] = False,
    plot: Annotated[
        bool, Option("--plot", help="Also plot a recording's regions over time.")
    ] = False,
    span: Annotated[
        str | None,
        Option(
            "--range",
            metavar="LOW,HIGH",
            help="The °C at the ends of a picture's palette, and of the preview's colour bar.",
        ),
    ] = None,
    region: Annotated[
        list[str] | None,
        Option(metavar="NAME=N,N,...", help="A further region, by mesh points. May be repeated."),
    ] = None,
    blackbody: Annotated[
        str | None,
        Option(metavar="X0,Y0,X1,Y1,°C", help="A blackbody's box and its true temperature."),
    ] = None,
    offset: Offset = 0.0,
    box: Annotated[str | None, options.box_option("the thermal image")] = None,
    landmarks: Annotated[Path | None, options.landmarks_option("the thermal face")] = None,
    weights: options.Weights = None,
    device: options.Device = "auto",
) -> None:
    """Write the temperature of each region of each face to one table.

    A region that is covered, turned away, cut off or too small gets a reason and no numbers.
    This is not a medical device, and the camera's own error, often 2 °C, comes on top.

    \b
    Examples:
      crossface measure flir/ --out temperatures.csv --preview
      crossface measure ir/ --visible vis/
      crossface measure run.seq --plot
    """
    from crossface.batch.inputs import single_items, with_files
    from crossface.batch.tables import Table
    from crossface.runtime.models import Models
    from crossface.thermography import Measurement, Thermometer

    table, folder = _places(out)
    thermometer = Thermometer(
        regions=_regions(region or []),
        range=range_of(span),
        blackbody=_blackbody(blackbody),
        reading=heat.reading,
        weights=Models.of(weights, device),
    )
    job = _Job(thermometer, timing, offset, options.box_of(box), plot, batch.as_json)
    items = single_items(
        ir or [], input_lines(), folder if preview or plot else None, sequence=timing.sequence
    )
    if visible and timing.sequence:  # the folder is one recording
        items = [replace(item, files={"visible": visible}) for item in items]
    items = with_files(items, visible=None if timing.sequence else visible, landmarks=landmarks)

    def suffixes(item: Item) -> dict[str, str]:
        is_recording = (preview or plot) and timing.is_recording(item.inputs[0])
        drawn = {"plot": f".plot{batch.suffix}"} if plot and is_recording else {}
        if preview:
            drawn["preview"] = PREVIEW.replace(".png", ".mp4" if is_recording else batch.suffix)
        return drawn

    batch.run(
        "measure", f"{folder}/", job, items, suffixes, table=Table(table, Measurement._fields)
    )


def _places(out: str) -> tuple[Path, Path]:
    """The table, and the folder for the pictures."""
    path = Path(out)
    if out.endswith("/") or path.is_dir() or (not path.suffix and out != "-"):
        return path / _TABLE, path
    if path.suffix.lower() not in (".csv", ".tsv"):
        raise UsageError(f"--out is a .csv or .tsv file, or a folder ending in /, not {out!r}")
    return path, path.with_suffix("")


def _regions(texts: list[str]) -> dict[str, list[int]]:
    regions = {}
    for text in texts:
        if not (match := re.fullmatch(r"\s*(.+?)\s*[=:][\s(\[]*(\d[\d\s,;]*)[)\]\s]*", text)):
            raise UsageError(
                f"--region is a name and mesh points, as in glabella=9,55,168,285, not {text!r}"
            )
        if match[1] in regions:
            raise UsageError(f"--region {match[1]} is given twice")
        regions[match[1]] = [int(point[:9]) for point in re.findall(r"\d+", match[2])]
    return regions


def _blackbody(text: str | None) -> Blackbody | None:
    from crossface.thermography import Blackbody

    if text is None:
        return None
    try:
        left, top, right, bottom, celsius = map(
            float, re.split(r"[\s,;:=@]+", text.strip(" ()[]°C"))
        )
    except ValueError:
        raise UsageError(
            f"--blackbody is a box and its temperature, as in 10,10,30,30,35.0, not {text!r}"
        ) from None
    return Blackbody((left, top, right, bottom), celsius)


@dataclass(frozen=True)
class _Job:
    thermometer: Thermometer
    timing: Timing
    offset: float
    box: tuple[float, ...] | None
    plot: bool
    as_json: bool

    def __call__(self, item: Item) -> Result:
        from crossface.io import images
        from crossface.io.tables import write_rows

        facts: dict[str, Any] = {}
        still = None
        if not self.timing.is_recording(item.inputs[0]):
            still = self.thermometer.read(item.inputs[0], **self._own(item))
            facts |= still.applied | {"faces": still.faces_record()}
            if self.plot:
                facts["notes"] = [*facts.get("notes", ()), "one image has no time to plot"]
        elif self.plot:
            from crossface.thermography.plots import Series

            series = Series()

        example = still  # the first frame with a face, which sets the colour scale

        def rows() -> Iterator[tuple]:
            nonlocal example
            for snapshot in [still] if still else self._reported(item, facts):
                example = example if example and example.people else snapshot
                if self.plot and not still:
                    series.add(snapshot)
                yield from snapshot.rows(item.labels[0])

        def write_plot(path: Path) -> None:
            images.write(path, series.plot(Path(item.name).name))

        def write_preview(path: Path) -> None:
            from crossface.io.recordings import write_frames
            from crossface.thermography.preview import preview, previews, scale_of

            assert example
            if still:
                images.write(path, preview(still, self.thermometer.range))
            else:  # measured a second time, which costs little beside drawing and keeps memory flat
                scale = scale_of(example, self.thermometer.range)
                rate = self.timing.open(item.inputs[0]).rate
                write_frames(path, previews(self._followed(item, {}), scale), rate=rate)

        writers: Writers = {"plot": write_plot, "preview": write_preview}
        return Result({"table": lambda path: write_rows(path, rows()), **writers}, facts)

    def _own(self, item: Item) -> dict[str, Any]:
        return {"box": self.box} | {key: item.file(key) for key in ("visible", "landmarks")}

    def _followed(self, item: Item, facts: dict[str, Any]) -> Iterator[Snapshot]:
        recording = self.timing.open(item.inputs[0])
        timing: dict[str, Any] = {"rate": self.timing.rate, "offset": self.offset}
        snapshots = self.thermometer.follow(recording, **timing, **self._own(item))
        return good_frames(snapshots, facts, recording)

    def _reported(self, item: Item, facts: dict[str, Any]) -> Iterator[Snapshot]:
        facts["people"] = 0
        for snapshot in self._followed(item, facts):
            facts |= snapshot.applied | {"people": max([facts["people"], *snapshot.people])}
            if self.as_json:
                when = {"frame": snapshot.frame, "time": snapshot.time}
                reports.record(item, when | {"faces": snapshot.faces_record()})
            yield snapshot
        if not facts["frames"]:
            raise InputError(facts.get("error", f"{item.labels[0]} holds no frames"))
        if not facts["people"]:
            facts["notes"] = [*facts.get("notes", ()), "no frame shows a face"]
