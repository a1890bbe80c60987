"""Video files, through PyAV."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from crossface.errors import CutOffError, InputError, OutputError
from crossface.io.images import Image, from_array, marks, to_rgb8
from crossface.io.images.arrays import check_size
from crossface.io.recordings.recording import Recording

_TICK = Fraction(1, 120_000)  # divides the frame times of 24, 25, 30, 29.97, 50 and 60 a second
# The quickest search, with the tools that keep files small.
_H264 = {"preset": "ultrafast", "crf": "17", "x264-params": "cabac=1:8x8dct=1"}
_ENCODER_THREADS = 4  # fixed, since the bytes written depend on it
_BT601, _LIMITED_RANGE = 6, 1  # what OpenCV converts RGB to; untagged, players guess by size
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


def open_video(path: Path) -> Recording:
    with _opened(path) as (_, stream):
        rate = stream.average_rate or stream.guessed_rate
        return Recording(
            str(path), partial(_frames, path), stream.frames or None, float(rate) if rate else None
        )


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    try:
        # A playlist saved under a video's name must not reach the network.
        container = av.open(
            f"file:{path}",
            container_options={"protocol_whitelist": "file"},
        )
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except av.FFmpegError as error:
        raise InputError(
            f"cannot read {path}: it is no video, or was cut off before its index was written"
        ) from error
    with container:
        stream: Any = container.streams.best("video")
        if stream is None or stream.codec_context is None:
            raise InputError(f"{path} holds no video that FFmpeg can decode")
        check_size(stream.codec_context.height, stream.codec_context.width, str(path))
        yield container, stream


def _frames(path: Path) -> Iterator[Image]:
    with _opened(path) as (container, stream):
        marked = marks.in_metadata(*container.metadata.values())
        converter, first = VideoReformatter(), None
        aspect = stream.sample_aspect_ratio or 1
        for frame in _decoded(container, stream, path):
            first = frame.pts if first is None else first
            ticks = None if frame.pts is None else frame.pts - first
            time = None if ticks is None else round(float(ticks * stream.time_base), 6)
            pixels = _pixels(frame, converter, aspect)
            if (turn := _TURNS.get(frame.rotation % 360)) is not None:
                pixels = cv2.rotate(pixels, turn)
            make = Image if pixels.dtype == np.uint8 else from_array  # which finds units and holes
            yield replace(make(pixels, str(path)), time=time, synthesised=marked)


def _decoded(container: Any, stream: Any, path: Path) -> Iterator[Any]:
    """The frames up to the first damage. FFmpeg itself takes a cut-off file for a short one."""
    stream.codec_context.thread_type = "AUTO"
    count, packets, reached, fault = 0, 0, 0.0, None
    try:
        for packet in container.demux():
            if not packet.size:
                continue
            if packet.pts is not None:
                end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                reached = max(reached, end)
            if packet.stream.index != stream.index:
                continue
            if packet.is_corrupt:
                fault = "cut off or damaged"
                break
            packets += 1
            for frame in stream.decode(packet):
                count += 1
                yield frame
    except av.FFmpegError:
        fault = "cut off or damaged"
    try:
        for frame in stream.decode(None):
            count += 1
            yield frame
    except av.FFmpegError:
        fault = "cut off or damaged"
    if not count:
        raise InputError(f"cannot read {path}: none of its frames decodes")
    if fault or _is_short(container, stream, packets, reached):
        raise CutOffError(f"{path} is {fault or 'cut off'} after {count} good frames")


def _is_short(container: Any, stream: Any, packets: int, reached: float) -> bool:
    """Whether less was read than the header promised. A trimmed video has fewer packets too."""
    if 0 < stream.frames <= packets:
        return False
    step = 1 / float(stream.average_rate or stream.guessed_rate or 1)
    promised = (container.duration or 0) / av.time_base
    if container.format.name == "avi":  # FFmpeg scales its duration down to the bytes there are
        promised = float(stream.frames * stream.time_base)
    return reached < promised - 2 * step


def _pixels(frame: Any, converter: VideoReformatter, aspect: Fraction | int) -> np.ndarray:
    """Grey keeps its own values and depth. Colour becomes RGB, with square pixels."""
    bits = frame.format.components[0].bits
    if frame.format.name.startswith("gray"):
        kind = "f4" if "f32" in frame.format.name else "u2" if bits > 8 else "u1"
        stored = np.dtype((">" if frame.format.is_big_endian else "<") + kind)
        rows = np.frombuffer(frame.planes[0], stored).reshape(frame.height, -1)
        return rows[:, : frame.width].astype(kind)
    name = "rgb48le" if bits > 10 else "rgb24"
    rgb = converter.reformat(frame, round(frame.width * aspect), frame.height, name)
    return np.ascontiguousarray(rgb.to_ndarray())


@contextmanager
def video_writer(path: Path, first: Image, rate: float) -> Iterator[Callable[[Image], None]]:
    """Yield a function that adds a frame: as H.264, or as lossless FFV1 for 16 bits in .mkv."""
    is_deep = first.pixels.dtype != np.uint8
    if is_deep and (first.pixels.dtype != np.uint16 or path.suffix.lower() != ".mkv"):
        raise OutputError(
            f"cannot write {path}: {first.pixels.dtype} data would be lost; name it .tiff"
        )
    layout = ("gray16le", "rgb48le")[first.pixels.ndim - 2] if is_deep else "yuv420p"
    below, beside = (0, 0) if is_deep else (side % 2 for side in first.shape)  # as H.264 needs
    try:
        with av.open(f"file:{path}", "w", container_options={"fflags": "+bitexact"}) as container:
            if first.synthesised:
                container.metadata["comment"] = marks.SYNTHESISED
            stream: Any = container.add_stream(
                "ffv1" if is_deep else "libx264",
                Fraction(rate).limit_denominator(1001),
                {} if is_deep else _H264,
            )
            codec = stream.codec_context
            codec.height, codec.width = first.shape[0] + below, first.shape[1] + beside
            codec.pix_fmt = layout.replace("rgb48", "gbrp16")
            stream.time_base = codec.time_base = _TICK
            codec.thread_count, codec.thread_type, codec.max_b_frames = _ENCODER_THREADS, "FRAME", 0
            if not is_deep:
                codec.colorspace, codec.color_range = _BT601, _LIMITED_RANGE
            step, last = round(1 / (rate * _TICK)), None

            def mux(frame: Any) -> None:
                for packet in stream.encode(frame):
                    packet.duration = step  # only the last one counts, and would be zero
                    container.mux(packet)

            def add(image: Image) -> None:
                nonlocal last
                pixels = image.pixels
                if below or beside:
                    pixels = cv2.copyMakeBorder(pixels, 0, below, 0, beside, cv2.BORDER_REPLICATE)
                frame = av.VideoFrame.from_ndarray(pixels if is_deep else _yuv(pixels), layout)
                tick = (-step if last is None else last) + step
                if image.time is not None:
                    tick = max(round(image.time / _TICK), tick - step + 1)
                frame.pts, frame.time_base = (last := tick), _TICK
                mux(frame)

            yield add
            mux(None)
    except av.FFmpegError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error


def _yuv(pixels: np.ndarray) -> np.ndarray:
    """The three planes of H.264, which OpenCV makes several times as fast as FFmpeg."""
    return cv2.cvtColor(to_rgb8(pixels), cv2.COLOR_RGB2YUV_I420)
