"""`fuse_frames`: two recordings, on one temperature scale, with a steady exposure and warp."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from crossface.errors import CutOffError
from crossface.faces.spectra import Finder, Settled, settle_heat, settle_pair
from crossface.fusion.auto.lighting import Lighting
from crossface.fusion.auto.subject import Subject, kind_of
from crossface.fusion.grids import Grid
from crossface.fusion.look import Bits, GridName, Look, Method
from crossface.fusion.palettes import Scale
from crossface.fusion.pipeline import check_aligned, meshes_of, result
from crossface.fusion.thermogram import fixed_scale, scale_for
from crossface.io.images import Image, Reading
from crossface.io.recordings import USUAL_RATE, FrameSource, Recording, frames, in_step
from crossface.io.threads import in_order, on_every_core
from crossface.registration import Follower, Registration, finder
from crossface.runtime.models import Models, ModelSource

_SURVEYED = 12  # frames, spread over the thermal recording, that settle its reading and scale
_UNKNOWN_LENGTH = 1500  # the frames over which they are spread, if it does not tell its own
_WARMEST_SKIN = 38.0  # °C, for the scale of a live camera that sees nobody yet
_MEASURED_EVERY = (0.5, 2.0)  # seconds, until a face has been seen and from then on
_EASING = 1.2  # seconds, the time constant with which the picture follows a measurement
_LIGHTS_CHANGED = 1.5  # a ratio of the photo's mean brightness, which is followed at once


def fuse_frames(
    vis: FrameSource,
    ir: FrameSource,
    aligned: bool = False,
    *,
    offset: float = 0.0,
    method: Method = "auto",
    alpha: float = 5.0,
    output: str = "colour",
    bits: Bits = 8,
    grid: GridName = "thermal",
    range: tuple[float, float] | None = None,
    legend: bool = False,
    follower: Follower | None = None,
    reading: Reading | None = None,
    weights: ModelSource = None,
    device: str = "auto",
) -> FusedFrames:
    """Fuse a visible and a thermal recording, frame by frame.

    Args:
        vis: The visible recording, as `frames` takes or gives it.
        ir: The thermal one. Each of its frames is fused with the photo nearest in time.
        aligned: The two already match pixel for pixel.
        offset: The seconds by which the thermal recording began after the visible one.
        method, alpha, output, bits, grid, range, legend: As for `fuse`.
        follower: To start from a rig's transform or a face's box. The default finds its own way.
        reading: The thermal frames' palette or physics, where they do not tell.
        weights, device: Of the face model, as for `find_faces`.

    Returns:
        An iterable of images, with the thermal frames' times and the sources' mark of synthesis.

    Example:
        >>> fused = crossface.fuse_frames("vis.mp4", "ir.seq", output="iron", legend=True)
        >>> crossface.write_frames("fused.mp4", fused)
        >>> fused.scale
        Scale(low=22.5, high=36.5, unit='celsius')
    """
    look = Look(method, alpha, output, bits, grid, range, legend)
    check_aligned(aligned, follower)
    models = Models.of(weights, device)
    follower = None if aligned else follower or Follower(weights=models)
    return FusedFrames(
        frames(vis), frames(ir), offset, look, follower, reading or Reading(), finder(models)
    )


class _Frame(NamedTuple):
    vis: Image
    ir: Image
    grid: Grid
    subject: Subject


@dataclass(eq=False)
class FusedFrames:
    """The frames of `fuse_frames`, made as they are taken, and what is known of them so far.

    Attributes:
        scale: Of the palette, for the whole recording.
        match: The latest registration.
        settled: The thermal frame by which the reading of the heat was settled.
        gaps: The number of frames that lack a photo or a map, and so show one image alone.
    """

    visible: Recording
    thermal: Recording
    offset: float
    look: Look
    follower: Follower | None
    reading: Reading
    find: Finder = field(repr=False)
    scale: Scale | None = None
    match: Registration | None = None
    settled: Settled | None = None
    gaps: int = 0

    def __iter__(self) -> Iterator[Image]:
        # A live camera may reuse its buffer, so its frames are not held.
        is_live = self.visible.live or self.thermal.live
        return (in_order if is_live else on_every_core)(self._draw, self._prepared())

    def _draw(self, frame: _Frame) -> Image:
        vis, ir, grid, subject = frame
        scale = self.scale if self.look.method != "auto" else None
        layers = grid.layers(vis, ir, scale.position(ir.values) if scale else None)
        return result(self.look.draw(Lighting(layers, subject), self.scale), vis, ir)

    def _prepared(self) -> Iterator[_Frame]:
        """All that depends on earlier frames, in order. Drawing is then free to run in parallel."""
        photos = iter(self.visible)
        first = next(photos)
        visible = replace(self.visible, decode=lambda: chain([first], photos))
        pairs = in_step(visible, self.thermal, self.offset)
        opening = next(pairs)
        reading = self._settle(first, opening[1])
        grid = Grid(None, self.look.grid == "visible", cubic=False)
        exposure, self.match, self.gaps = _Exposure(self.look, self.find), None, 0
        for index, (vis, ir) in enumerate(chain([opening], pairs)):
            ir = reading.apply(ir)
            if vis and self.follower and (match := self.follower.update(vis, ir)) is not self.match:
                self.match, grid = match, replace(grid, match=match)
            if vis and (self.match or not self.follower):
                now = index / USUAL_RATE if ir.time is None else ir.time
                yield _Frame(vis, ir, grid, exposure.update(vis, ir, grid, now))
                continue
            self.gaps += 1
            vis, ir = _alone(vis, ir, first, grid)
            subject = (
                exposure.shown or self.look.lighting(grid.layers(vis, ir), kind_of(ir)).subject
            )
            yield _Frame(vis, ir, grid, subject)
        if self.follower and not self.match and self.follower.failure:
            raise self.follower.failure

    def _settle(self, photo: Image, opening: Image) -> Reading:
        """Read the heat by the first frame with a face, and choose a scale that suits them all."""
        wants_scale = self.look.is_palette or self.look.method != "auto"
        surveys = wants_scale and not self.look.range and kind_of(opening) != "picture"
        settled = settle_pair(photo, opening, self.reading, self.find, self.find)[1]
        views = [(settled.image, meshes_of(settled.faces))]
        for frame in self._later_frames():
            if settled.faces and not surveys:
                break
            later = settle_heat(
                frame, settled.reading if settled.faces else self.reading, self.find
            )
            views.append((later.image, meshes_of(later.faces)))
            settled = later if later.faces and not settled.faces else settled
        self.settled = settled
        if self.look.range:
            self.scale = fixed_scale(opening, self.look.range)
        elif wants_scale:
            self.scale = scale = scale_for([view for view in views if view[1]] or views)
            if self.thermal.live and not settled.faces and scale.unit == "celsius":
                self.scale = replace(scale, high=max(scale.high, _WARMEST_SKIN))
        return settled.reading

    def _later_frames(self) -> Iterator[Image]:
        if self.thermal.live:
            return
        step = max(((self.thermal.count or _UNKNOWN_LENGTH) - 1) // (_SURVEYED - 1), 1)
        with suppress(CutOffError):  # which the second pass reports, after its good frames
            yield from islice(self.thermal, step, step * _SURVEYED, step)


@dataclass
class _Exposure:
    """The subject of a recording: measured now and then, eased in between, kept while away."""

    look: Look
    find: Finder
    shown: Subject | None = None
    _wanted: Subject | None = None
    _has_met: bool = False
    _measured: float = -math.inf
    _time: float = 0.0
    _light: float = 0.0

    def update(self, vis: Image, ir: Image, grid: Grid, now: float) -> Subject:
        light = float(vis.pixels[::8, ::8].mean()) + 1e-6
        is_sudden = max(light, self._light) > _LIGHTS_CHANGED * min(light, self._light)
        if is_sudden or abs(now - self._measured) >= _MEASURED_EVERY[self._has_met]:
            self._measured, self._light = now, light
            meshes = [grid.placed(mesh) for mesh in meshes_of(self.find(ir))]
            if meshes or is_sudden or not self._has_met:
                layers = grid.layers(vis, ir)
                self._wanted = self.look.lighting(layers, kind_of(ir), lambda: meshes).subject
            self._has_met |= bool(meshes)
        assert self._wanted
        share = 1 - math.exp(-abs(now - self._time) / _EASING)
        self.shown = (self.shown or self._wanted).eased(self._wanted, 1 if is_sudden else share)
        self._time = now
        return self.shown


def _alone(vis: Image | None, ir: Image, first: Image, grid: Grid) -> tuple[Image, Image]:
    """A pair that shows one image: the photo if the grid is its own and has no map, or the heat."""
    if grid.is_visible and not grid.match and (vis or first.shape != ir.shape):
        blank = np.full(first.shape + ir.pixels.shape[2:], ir.pixels.min(), ir.pixels.dtype)
        ir = ir.with_pixels(blank, np.zeros(first.shape, bool))
    else:
        vis = None
    shape = first.shape if grid.match else ir.shape
    return vis or replace(first, pixels=np.zeros(shape, np.uint8), valid=None), ir
