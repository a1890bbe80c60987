"""Weigh what the file, the user, the colours and the faces say of how an image shows heat."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod

import numpy as np

from crossface.errors import InputError, NoFaceError
from crossface.faces.face import Face
from crossface.faces.finding import find_faces
from crossface.faces.spectra.votes import Votes, votes_of
from crossface.io.images import Image, Reading, Source, load, load_pair
from crossface.io.images.colour_maps import BLACK_HOT, EITHER_WAY, WHITE_HOT, backwards, family
from crossface.io.images.pairs import is_measurement, wrong_order
from crossface.io.images.palettes import fitting, recognise

Finder = Callable[[Image], list[Face]]

_AS_FOUND = Reading()
_SURE = 0.9  # the probability at which faces overrule what a user gave
_DOUBT = 3  # a direction less than this many times as likely as the other is a guess
_PLAIN = 30  # and beyond this, a second look is not needed
# How much likelier the usual direction is, before any face is seen.
_PRIOR_OF_GREY, _PRIOR_OF_COLOURS, _PRIOR_OF_COUNTS = 4, 10, 1000
_FAR_OFF = 20  # the mean distance, in levels, at which colours are not those of a palette


@dataclass(frozen=True)
class Settled:
    """An image whose reading is settled, with its faces.

    Attributes:
        image: Its `heat` and `values` rise with temperature, if it is thermal.
        reading: `reading.apply(frame)` reads a later frame of the same recording alike.
        notes: What the user should know of how it was read.
    """

    image: Image
    reading: Reading
    _search: _Search = field(repr=False)
    notes: tuple[str, ...] = ()

    @property
    def faces(self) -> list[Face]:
        """Searched for once, and only if they are needed."""
        return self._search.faces

    @property
    def is_searched(self) -> bool:
        """Whether `faces` costs nothing."""
        return "faces" in vars(self._search)


@dataclass
class _Search:
    """Shared by the readings of an image that have the same `heat`."""

    find: Finder
    image: Image

    @cached_property
    def faces(self) -> list[Face]:
        return self.find(self.image)


def settle(source: Source, reading: Reading = _AS_FOUND, find: Finder = find_faces) -> Settled:
    """An image of any spectrum. A thermal one is read as by `settle_heat`, but doubt passes.

    Args:
        source: A path, an array or an `Image`.
        reading: The user's palette and physics.
        find: `find_faces` with the caller's options. It is called once, unless the image turns
            out to run backwards.

    Returns:
        The image with its faces. Its `spectrum` is "thermal" if its pixels or faces say so.
    """
    image = load(source)
    if _is_stated(image, reading):
        return _stated(image, reading, find)
    plain = _read(image, replace(reading, palette=image.false_colours), find)
    if image.spectrum == "colour":
        return plain
    votes = _votes(plain)
    if image.spectrum == "mono":
        if not _glows(votes):
            return plain
        reading = replace(reading, palette=WHITE_HOT)
        plain = replace(plain, image=reading.apply(image), reading=reading)
    return _oriented(plain, votes) or plain


def settle_heat(source: Source, reading: Reading = _AS_FOUND, find: Finder = find_faces) -> Settled:
    """An image that must be thermal, with its palette, polarity and physics settled.

    Args:
        source, reading, find: As for `settle`.

    Returns:
        The image with its faces. A photo, an unknown palette, or doubt about which end of the
        palette is hot, raises `InputError`.

    Example:
        >>> settled = settle_heat("black-hot.png", find=partial(find_faces, smallest=0.5))
        >>> settled.image.palette, len(settled.faces)
        ('black-hot', 1)
    """
    settled = _as_heat(load(source, "the thermal array"), reading, find)
    if settled.image.spectrum != "thermal":
        raise InputError(
            f"{settled.image.name} shows a face in visible or near-infrared light, not its heat; "
            "give a thermal image, or pass --palette white-hot if it is one"
        )
    return settled


def settle_pair(
    vis: Source,
    ir: Source | None = None,
    reading: Reading = _AS_FOUND,
    find_vis: Finder = find_faces,
    find_ir: Finder = find_faces,
    *,
    any_spectrum: bool = False,
) -> tuple[Settled, Settled]:
    """A visible and a thermal image, in that order, or the two that one camera file holds.

    Args:
        vis, ir: As for `load_pair`.
        reading: The user's palette and physics, for the thermal image.
        find_vis, find_ir: `find_faces` with the caller's options for each image.
        any_spectrum: Only shapes matter, so the second may be a photo, or of doubtful polarity.

    Returns:
        Both images with their faces. A swapped pair raises `InputError`. A near-infrared image
        may stand in for the thermal one, and is read by its brightness.
    """
    photo, thermal = load_pair(vis, ir)
    first = _read(photo, _AS_FOUND, find_vis)
    second = (settle if any_spectrum else _as_heat)(thermal, reading, find_ir)
    both_grey = photo.spectrum == thermal.spectrum == "mono" and not reading.palette
    if both_grey and _glows(_votes(first)) and not _glows(_votes(second)):
        raise wrong_order(f"the face in {photo.name} is thermal and that in {thermal.name} is not")
    return first, second


def refuse_thermal(image: Image, faces: Sequence[Face]) -> None:
    """Raise `InputError` if an image that must show reflected light, NIR or visible, is thermal."""
    if image.spectrum == "mono":
        pixels = image.pixels if image.pixels.dtype == np.uint8 else image.grey  # spares a copy
        is_thermal = _glows(votes_of(pixels, faces))
    else:
        is_thermal = image.spectrum == "thermal"
    if is_thermal:
        raise InputError(
            f"{image.name} is a thermal image; give one in near-infrared or visible light"
        )


def _read(image: Image, reading: Reading, find: Finder) -> Settled:
    image = reading.apply(image)
    return Settled(image, reading, _Search(find, image))


def _is_stated(image: Image, reading: Reading) -> bool:
    """Whether the file, the user or an earlier call has said how to read it."""
    return bool(image.unit != "level" or image.palette or reading.palette)


def _stated(image: Image, reading: Reading, find: Finder) -> Settled:
    palette = reading.palette or image.palette
    if image.is_picture and palette and palette not in (image.palette, WHITE_HOT, BLACK_HOT):
        palette, distance = fitting(image.pixels, palette)
        is_grey = image.pixels.ndim == 2 or (image.spectrum == "mono" and distance > _FAR_OFF / 2)
        if is_grey or (image.false_colours and distance > _FAR_OFF):
            drawn = f"drawn in {family(image.false_colours)}" if image.false_colours else "grey"
            raise InputError(
                f"{image.name} is {drawn}, not in {family(palette)}; --palette names the colours "
                "of the thermal input"
            )
    return _read(image, replace(reading, palette=palette), find)


def _as_heat(image: Image, reading: Reading, find: Finder) -> Settled:
    """Read as heat, unless it surely shows a lit face in grey."""
    if _is_stated(image, reading):
        return _stated(image, reading, find)
    palette = recognise(image.pixels, is_thermal=True) or image.false_colours
    if not palette and image.spectrum == "colour":
        raise InputError(
            f"{image.name} is a colour photo, or in a palette that crossface does not know; "
            "give a radiometric or grey thermal image, or name the nearest with --palette"
        )
    usual = _read(image, replace(reading, palette=palette or WHITE_HOT), find)
    votes = _votes(usual)
    if votes and votes.lit > _SURE and not (image.false_colours or is_measurement(image)):
        note = "its face is lit, not thermal, so its brightness stands in for heat"
        return Settled(image, reading, usual._search, (note,))
    if settled := _oriented(usual, votes):
        return settled
    name = family(palette or WHITE_HOT)
    cause = "its face does not show" if votes else "it has no face to show"
    raise InputError(
        f"cannot read the heat in {image.name}: {cause} which end of the scale is hot; "
        f"pass --palette {name} or --palette {backwards(name)}"
    )


def _oriented(usual: Settled, votes: Votes | None) -> Settled | None:
    """The image in its palette's usual direction or backwards, by its faces; None if in doubt."""
    palette, prior = str(usual.image.palette), _prior(usual.image)
    if votes and prior * votes.white_hot > _PLAIN:
        return usual
    # A face is scored more surely, and framed better, the right way round.
    backward = replace(usual.reading, palette=backwards(palette))
    turned = _read(usual.image, backward, usual._search.find)
    again = _votes(turned) if _faces(usual) else None
    ratios = [vote.white_hot**sign for vote, sign in ((votes, 1), (again, -1)) if vote]
    if not ratios and prior == _PRIOR_OF_GREY:
        return replace(usual, notes=("no face shows which end is hot; read as white-hot",))
    odds = prior * prod(ratios) ** (1 / max(len(ratios), 1))
    return usual if odds > _DOUBT else turned if odds < 1 / _DOUBT else None


def _prior(image: Image) -> int:
    if image.palette != WHITE_HOT:
        return 1 if image.palette in EITHER_WAY else _PRIOR_OF_COLOURS
    return _PRIOR_OF_COUNTS if is_measurement(image) else _PRIOR_OF_GREY


def _faces(settled: Settled) -> list[Face]:
    try:
        return settled.faces
    except NoFaceError:  # it is raised again for whoever asks for the faces
        return []


def _votes(settled: Settled) -> Votes | None:
    return votes_of(settled.image.heat, _faces(settled))


def _glows(votes: Votes | None) -> bool:
    """Whether the faces of a grey image are surely thermal."""
    return votes is not None and votes.lit < 1 - _SURE
