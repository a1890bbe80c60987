"""Training faces, each cut to the same upright head crop."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from crossface.faces import main_face
from crossface.faces.frame import HEAD_SIDE, HEAD_SPAN, Frame
from crossface.geometry.resampling import cut
from crossface.geometry.similarity import moved
from crossface.io.images import Source, is_colour_photo, load, to_rgb8


@dataclass(frozen=True)
class Subject:
    """One face. The images are uint8, `HEAD_SIDE` pixels square."""

    colour: np.ndarray  # RGB
    person: np.ndarray
    seen: np.ndarray  # where the crop lies inside the photograph
    mesh: np.ndarray  # 478 x 3, with the irises
    identity: str = ""  # empty where unknown
    weight: float = 1.0  # how often it is drawn
    nir: np.ndarray | None = None  # a real NIR picture of the person, in the same pose
    observed: np.ndarray | None = None  # of `nir`: 255 where the camera saw it, 0 where invented

    @property
    def is_colour(self) -> bool:
        return bool((self.colour[::8, ::8, 0] != self.colour[::8, ::8, 2]).any())


def framed(
    colour: np.ndarray, person: np.ndarray, mesh: np.ndarray, identity: str = "", weight: float = 1
) -> Subject:
    """The subject that a photograph, its person mask and its mesh show."""
    matrix = Frame.of(mesh).matrix(HEAD_SIDE, HEAD_SPAN)
    return Subject(
        cut(colour, matrix, HEAD_SIDE, cv2.BORDER_REPLICATE),
        cut(person, matrix, HEAD_SIDE, cv2.BORDER_REPLICATE),
        cut(np.full_like(person, 255), matrix, HEAD_SIDE),
        moved(mesh, matrix).astype(np.float32),
        identity,
        weight,
    )


def own_subject(image: Source, landmarks: Path | None = None, identity: str = "") -> Subject:
    """A user's image, labelled by the face model and, if given, by the user's landmarks."""
    image = load(image)
    pixels = image.pixels
    face = main_face(image, landmarks=landmarks, precise=True)
    person = face.person.seen(np.eye(2, 3), pixels.shape)
    colour = to_rgb8(pixels if is_colour_photo(pixels) else image.heat)
    mesh = np.vstack([face.mesh, face.irises])
    return framed(colour, (person * 255).astype(np.uint8), mesh, identity)


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as pool:
        yield from pool.map(work, items)
