"""What the commands share for recordings: their options, progress, and a cut-off file's fate."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from crossface.batch.reports import counted
from crossface.errors import CutOffError

if TYPE_CHECKING:
    from crossface.io.recordings import Recording


Offset = Annotated[
    float,
    Option(metavar="SECONDS", help="How much later the thermal recording began than the visible."),
]


@dataclass(frozen=True)
class Timing:
    """The options of every command that takes recordings."""

    sequence: Annotated[
        bool, Option("--sequence", help="Take each folder as the frames of one recording.")
    ] = False
    rate: Annotated[
        float | None,
        Option(min=1e-6, metavar="FPS", help="Frames a second, where the frames hold no times."),
    ] = None

    def is_recording(self, path: Path) -> bool:
        from crossface.io.recordings import is_recording

        return (self.sequence and path.is_dir()) or is_recording(path)

    def open(self, path: Path) -> Recording:
        from crossface.io.recordings import frames

        return frames(path, rate=self.rate)


def good_frames[T](frames: Iterable[T], facts: dict[str, Any], recording: Recording) -> Iterator[T]:
    """Count `frames`, which follow those of `recording`, into `facts` and the progress bar.

    A cut-off file fails its item through `facts`, so that what was made of it is kept.
    """
    facts["frames"] = 0
    try:
        for frame in counted(frames, recording.name, recording.count):
            facts["frames"] += 1
            yield frame
    except CutOffError as error:
        facts["error"] = str(error)
