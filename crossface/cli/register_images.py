"""`crossface register` for images and recordings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crossface.batch import reports
from crossface.batch.items import CHECKERBOARD, TRANSFORM, Item, Result, Writers
from crossface.cli.common.recordings import Timing, good_frames
from crossface.cli.common.registering import Registering, facts_of
from crossface.errors import InputError, UsageError

if TYPE_CHECKING:
    from crossface.io.images import Image, Reading
    from crossface.registration import Registration
    from crossface.registration.methods import Method
    from crossface.runtime.models import Models

_KEEPS_ITS_FORMAT = (".tif", ".tiff", ".npy", ".mkv")  # which may hold deep data


@dataclass(frozen=True)
class ImageJob:
    registering: Registering
    timing: Timing
    reading: Reading
    models: Models
    method: Method
    inverse: bool
    nearest: bool
    offset: float
    per_frame: bool  # whether each frame gets a record

    def suffixes(self, item: Item, image_format: str | None) -> dict[str, str]:
        source = item.inputs[-1 if self.inverse else 0]
        moving, suffix = self.timing.is_recording(source), source.suffix.lower()
        if image_format and (not moving or image_format in ("tiff", "npy")):
            suffix = f".{image_format}"
        elif suffix not in _KEEPS_ITS_FORMAT:
            deep = _holds_temperatures(source) and (self.inverse or self._only_warps(item))
            suffix = ".tiff" if deep else ".mp4" if moving else ".png"
        if self._only_warps(item):
            return {"image": suffix}
        return {"image": suffix, "transform": TRANSFORM, "checkerboard": CHECKERBOARD}

    def __call__(self, item: Item) -> Result:
        if self._only_warps(item):
            return self._warp(item)
        if any(map(self.timing.is_recording, item.inputs)):
            return self._follow(item)
        from crossface.faces.spectra import settle_pair
        from crossface.io import images
        from crossface.registration import register_settled

        finders = self.registering.finders(item, self.models)
        first, second = [*item.inputs, None][:2]
        assert first
        vis, ir = settle_pair(first, second, self.reading, *finders, any_spectrum=True)
        match = register_settled(vis, ir, method=self.method, **self.registering.settings(item))
        moved = self._moved(match, ir.image if self.inverse else vis.image, self.nearest)
        files: Writers = {
            "image": lambda path: images.write(path, moved),
            "transform": match.save,
            "checkerboard": partial(self._write_board, moved, vis.image, ir.image),
        }
        facts = {"method": match.method, "heat": ir.image.heat_record()}
        return Result(files, facts | facts_of(match))

    def _only_warps(self, item: Item) -> bool:
        """Whether this is one more image of one camera, for a transform that exists."""
        from crossface.io.images import is_radiometric

        if len(item.inputs) > 1 or not item.file("transform"):
            return False
        keeps = self.inverse and not self.registering.refine
        return keeps or item.inputs[0].is_dir() or not is_radiometric(item.inputs[0])

    def _warp(self, item: Item) -> Result:
        from crossface.io import images
        from crossface.registration import Registration

        source, match = item.inputs[0], Registration.of(item.file("transform") or "")
        if self.registering.refine:
            raise InputError(f"--refine needs both images, and {source} has no partner")

        def moved(image: Image) -> Image:
            return self._moved(match, self.reading.apply(image), self.nearest or None)

        if not self.timing.is_recording(source):
            image = moved(images.load(source))
            return Result({"image": lambda path: images.write(path, image)})
        from crossface.io.recordings import write_frames

        facts: dict[str, Any] = {}
        recording = self.timing.open(source)
        frames = map(moved, good_frames(recording, facts, recording))
        return Result({"image": partial(write_frames, frames=frames, rate=recording.rate)}, facts)

    def _follow(self, item: Item) -> Result:
        import numpy as np

        from crossface.io.recordings import in_step, write_frames
        from crossface.registration import Follower

        if len(item.inputs) == 1:
            raise InputError(
                f"{item.inputs[0]} is unpaired; give a visible and a thermal recording"
            )
        if self.method != "auto":
            raise UsageError(f"--method {self.method} is for stills; leave it out for recordings")
        visible, thermal = map(self.timing.open, item.inputs)
        keywords = self.registering.settings(item) | self.registering.hints(item)
        follower = Follower(**keywords, palette=self.reading.palette, weights=self.models)
        facts: dict[str, Any] = {"gaps": 0}
        last: list[Any] = []  # the last map, and the frames that it served

        def frames() -> Iterator[Image]:
            first = next(iter(visible))
            pairs = good_frames(in_step(visible, thermal, self.offset), facts, thermal)
            for index, (vis, ir) in enumerate(pairs):
                ir = self.reading.apply(ir)
                if match := vis and follower.update(vis, ir):
                    moved = self._moved(match, ir if self.inverse else vis, self.nearest)
                    last[:] = match, moved, vis, ir
                else:
                    source, shape = (ir, first.shape) if self.inverse else (first, ir.shape)
                    blank = np.zeros(shape + source.pixels.shape[2:], source.pixels.dtype)
                    moved = replace(source, pixels=blank, valid=np.zeros(shape, bool))
                    facts["gaps"] += 1
                if self.per_frame:
                    found = match and {
                        "confidence": round(match.confidence, 3),
                        "matrix": match.matrix.round(6).tolist(),
                    }
                    reports.record(
                        item, {"frame": index, "time": ir.time} | (found or {"confidence": None})
                    )
                yield replace(moved, time=ir.time)
            if not last:
                raise follower.failure or InputError(facts["error"])
            heat = follower.reading.apply(last[3]).heat_record()
            facts.update(facts_of(last[0]), method=last[0].method, heat=heat)
            if facts["gaps"]:
                facts["notes"].append(
                    f"{facts['gaps']} frames have no map or no photo, and are blank"
                )

        files: Writers = {
            "image": partial(write_frames, frames=frames(), rate=thermal.rate),
            "transform": lambda path: last[0].save(path),
            "checkerboard": lambda path: self._write_board(last[1], last[2], last[3], path),
        }
        return Result(files, facts)

    def _moved(self, match: Registration, image: Image, nearest: bool | None) -> Image:
        move = match.unwarp_image if self.inverse else match.warp_image
        return move(image, nearest=nearest, cubic=image.time is None)  # frames must be quick

    def _write_board(self, moved: Image, vis: Image, ir: Image, path: Path) -> None:
        from crossface.io import images
        from crossface.registration import checkerboard

        board = checkerboard(vis, moved) if self.inverse else checkerboard(moved, ir)
        images.write(path, board, synthesised=vis.synthesised or ir.synthesised)


def _holds_temperatures(path: Path) -> bool:
    """Whether the file is a camera's own, or a table, whose values no picture format holds."""
    from crossface.io.folders import TABLE_SUFFIXES
    from crossface.io.images import is_radiometric

    if path.suffix.lower() in (*TABLE_SUFFIXES, ".seq", ".csq", ".fff"):
        return True
    return path.is_file() and is_radiometric(path)
