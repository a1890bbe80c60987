"""`crossface align`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from crossface.batch import reports
from crossface.batch.items import PREVIEW, Item, Result, Writers
from crossface.cli.common import options
from crossface.cli.common.batches import Batch
from crossface.cli.common.groups import with_option_groups
from crossface.cli.common.heat import Heat
from crossface.cli.common.recordings import Timing, good_frames
from crossface.cli.common.terminal import input_lines
from crossface.errors import NoFaceError, UsageError

if TYPE_CHECKING:
    from crossface.io.images import Image, Reading
    from crossface.runtime.models import Models

_PROMINENT = 0.3  # of the largest face's size. The search for smaller ones is the slow part.


@with_option_groups
def align(
    batch: Batch,
    heat: Heat,
    timing: Timing,
    faces: Annotated[
        list[Path] | None,
        Argument(
            metavar="[PATH]...",
            help="Images or recordings of any spectrum: files, folders, a list file, or -.",
        ),
    ] = None,
    out: options.Out = "aligned/",
    crop: Annotated[
        str,
        Option("--crop", "--size", metavar="KIND", help="paper (128), 144, 256 or arcface (112)."),
    ] = "paper",
    to: Annotated[
        Path | None,
        Option(exists=True, help="Take this face's pose and expression; a folder pairs by name."),
    ] = None,
    frontal: Annotated[bool, Option("--frontal", help="Turn the face to the front.")] = False,
    preview: Annotated[
        bool, Option("--preview", help="Also draw every face's box, mesh and silhouette.")
    ] = False,
    box: Annotated[str | None, options.box_option("the image")] = None,
    landmarks: Annotated[Path | None, options.landmarks_option("the face")] = None,
    weights: options.Weights = None,
    device: options.Device = "auto",
) -> None:
    """Crop the largest face, or give it another pose.

    A crop keeps its image's depth, channels and holes. A recording gives one person's steady crop.
    With --json, each record holds every face's box, score, mesh, uncertainty, pose and silhouette.

    \b
    Examples:
      crossface align faces/ --out crops/ --crop arcface
      crossface align nir.png --to vis.png
      crossface align drive.mp4 --crop 256
    """
    from crossface.batch.inputs import single_items, with_files
    from crossface.runtime.models import Models

    if to and frontal:
        raise UsageError("--to and --frontal both choose the pose; give one")
    items = single_items(faces or [], input_lines(), Path(out), sequence=timing.sequence)
    job = _Job(
        crop=options.crop_kind(crop),
        frontal=frontal,
        box=options.box_of(box),
        reading=heat.reading,
        models=Models.of(weights, options.device_for(device, items), "alignment"),
        timing=timing,
        describe=batch.as_json,
        preview=preview,
    )

    def suffixes(item: Item) -> dict[str, str]:
        main, drawn = batch.suffix, PREVIEW
        if timing.is_recording(item.inputs[0]):
            drawn = PREVIEW.replace(".png", ".mp4")
            if main not in (".tiff", ".npy"):
                first = next(iter(timing.open(item.inputs[0])), None)
                main = ".tiff" if first and first.pixels.itemsize > 1 else ".mp4"
        return {"image": main} | ({"preview": drawn} if preview else {})

    batch.run("align", out, job, with_files(items, landmarks=landmarks, to=to), suffixes)


@dataclass(frozen=True)
class _Job:
    crop: Any
    frontal: bool
    box: Any
    reading: Reading
    models: Models
    timing: Timing
    describe: bool
    preview: bool

    def __call__(self, item: Item) -> Result:
        hints = {"box": self.box, "landmarks": item.file("landmarks"), "weights": self.models}
        is_recording = self.timing.is_recording(item.inputs[0])
        return self._recording(item, hints) if is_recording else self._picture(item, hints)

    def _picture(self, item: Item, hints: dict[str, Any]) -> Result:
        from crossface.faces import draw_faces, find_faces, required_faces
        from crossface.faces.spectra import settle
        from crossface.hallucination.alignment.crops import Framing
        from crossface.io import images

        framing = Framing.of(self.crop, item.file("to"), self.frontal, self.models)
        hints |= {"precise": framing.is_posed}
        hints |= {"smallest": 0 if self.describe or self.preview else _PROMINENT}
        settled = settle(item.inputs[0], self.reading, partial(find_faces, **hints))
        image = settled.image
        faces = settled.faces or required_faces(image, **hints)  # which raises
        result, notes = framing.apply(image, faces[0]), list(settled.notes)
        if (count := sum(face.size >= _PROMINENT * faces[0].size for face in faces)) > 1:
            notes.append(f"took the largest of {count} faces; --box picks another")
        facts: dict[str, Any] = {"faces": [f.to_record() for f in faces]} if self.describe else {}
        facts |= {"notes": notes} if notes else {}

        def write(path: Path) -> None:
            stored = images.narrowed(result, path.suffix)
            if stored is not result and stored.unit == "level":
                lost = f"{path.suffix} cannot hold the values, so it has a stretched view"
                facts["notes"] = [*notes, f"{lost}; use --format tiff"]
            facts.update(_meaning(stored))
            images.write(path, stored)

        def draw(path: Path) -> None:
            images.write(path, draw_faces(image.rgb8, faces), synthesised=image.synthesised)

        return Result({"image": write, "preview": draw}, facts)

    def _recording(self, item: Item, hints: dict[str, Any]) -> Result:
        from crossface.faces import draw_faces
        from crossface.hallucination.alignment.recordings import Cropper
        from crossface.io.images import Image
        from crossface.io.recordings import write_frames

        recording, facts = self.timing.open(item.inputs[0]), dict[str, Any](gaps=0)
        start = partial(Cropper, crop=self.crop, reading=self.reading, **hints)

        def crops() -> Iterator[Image]:
            cropper = start(to=item.file("to"), frontal=self.frontal)
            for index, frame in enumerate(good_frames(recording, facts, recording)):
                yield (crop := cropper.update(frame))
                facts.update(_meaning(crop), gaps=facts["gaps"] + (cropper.person is None))
                if self.describe:
                    faces = [{"person": n} | f.to_record() for n, f in cropper.faces.items()]
                    about = {"frame": index, "time": frame.time, "person": cropper.person}
                    reports.record(item, about | {"faces": faces})
            if facts["gaps"] == facts["frames"]:
                raise NoFaceError(f"no frame of {recording.name} has a face that can be cropped")

        def previews() -> Iterator[Image]:
            cropper = start()
            for frame in good_frames(recording, {}, recording):
                cropper.update(frame)
                drawn = draw_faces(frame.rgb8, cropper.faces.values())
                yield Image(drawn, time=frame.time, synthesised=frame.synthesised)

        write = partial(write_frames, rate=recording.rate)
        files: Writers = {
            "image": lambda path: write(path, crops()),
            "preview": lambda path: write(path, previews()),
        }
        return Result(files, facts)


def _meaning(image: Image) -> dict[str, Any]:
    heat = {"heat": image.heat_record()} if image.unit != "level" or image.palette else {}
    return heat | ({"synthesised": True} if image.synthesised else {})
