"""Find the faces in an image of any spectrum."""

from collections.abc import Sequence
from functools import partial
from numbers import Real
from typing import TypedDict, Unpack

from numpy.typing import ArrayLike

from crossface.errors import NoFaceError, UsageError
from crossface.faces import hints
from crossface.faces.face import Face
from crossface.faces.frame import Frame
from crossface.faces.mesh import fit_mesh
from crossface.faces.model import FaceModel
from crossface.faces.refiner import refined
from crossface.faces.search import Search
from crossface.io.images import Image, Source, load
from crossface.runtime.models import Models, ModelSource


class FaceOptions(TypedDict, total=False):
    """The keywords of `find_faces`, but for `smallest`."""

    box: ArrayLike | None
    landmarks: hints.Landmarks | None
    precise: bool
    refine: bool
    weights: ModelSource
    device: str


def find_faces(
    image: Source,
    *,
    box: ArrayLike | None = None,
    landmarks: hints.Landmarks | None = None,
    smallest: float = 0.0,
    precise: bool = False,
    refine: bool = True,
    weights: ModelSource = None,
    device: str = "auto",
) -> list[Face]:
    """Find the faces in a visible, NIR or thermal image.

    Args:
        image: A path, an array (H x W, or H x W x 3 in RGB) or an `Image`.
        box: Left, top, right and bottom of one face, in place of the search.
        landmarks: 5, 68 or 468 points of one face, as an array or a file, in place of the search.
            The mesh passes through them.
        smallest: Skip faces below this share of the largest one's height, which saves time.
        precise: Predict again on a better crop and on its mirror image, at three times the cost.
        refine: Look closer at the eyes and the mouth.
        weights: A file or folder from `crossface train geometry`, or `Models`.
        device: "auto" is the CPU, which is done with a frame long before a GPU has started.

    Returns:
        The faces, largest first. The list is empty if there is none.

    Raises:
        NoFaceError: There is no face under the box or the landmarks.

    Example:
        >>> for face in crossface.find_faces("thermal.png"):
        ...     print(face.box, face.pose, face.mesh.shape)
    """
    if not (isinstance(smallest, Real) and 0 <= smallest <= 1):
        raise UsageError(f"smallest is a share of the largest face, 0 to 1, not {smallest!r}")
    image, models = load(image), Models.of(weights, device)
    points = None if landmarks is None else hints.read_landmarks(landmarks)
    if points is not None:
        frame = hints.landmark_frame(points, image.shape, image.name)
    elif box is not None:
        frame = hints.box_frame(box, image.shape, image.name)
    else:
        return search(image, models, smallest=smallest, refine=refine, precise=precise)
    fit = partial(refit, image, models, refine=False, precise=precise)
    find = partial(search, image, models, refine=False, precise=precise)
    face = hints.face_under(frame, points, image.name, fit, find)
    face = _refined(image, FaceModel.of(models), face) if refine else face
    return [face if points is None else hints.through(face, points)]


def required_faces(
    image: Source, *, smallest: float = 0.0, **options: Unpack[FaceOptions]
) -> list[Face]:
    """As `find_faces`, but an image without a face raises `NoFaceError`."""
    image = load(image)
    if not (faces := find_faces(image, smallest=smallest, **options)):
        raise NoFaceError(
            f"no face found in {image.name}; pass --box or --landmarks if there is one"
        )
    return faces


def main_face(image: Source, **options: Unpack[FaceOptions]) -> Face:
    """The largest face that `find_faces` finds. An image without one raises `NoFaceError`."""
    return required_faces(image, smallest=1.0, **options)[0]


def search(
    image: Image,
    models: Models,
    known: Sequence[Face] = (),
    *,
    smallest: float = 0.0,
    refine: bool = True,
    precise: bool = False,
) -> list[Face]:
    """The faces other than the `known` ones, largest first. No mesh is fitted to those again."""
    model = FaceModel.of(models)
    faces = Search(model, image.heat, precise).faces(known, smallest)
    faces = [_refined(image, model, face) if refine else face for face in faces]
    return sorted(faces, key=lambda face: -face.size)


def refit(
    image: Image, models: Models, frame: Frame, *, refine: bool = True, precise: bool = False
) -> Face:
    """The face in or near a frame, with no search. A low `score` says that none is there."""
    model = FaceModel.of(models)
    face = fit_mesh(model.mesher, image.heat, frame, precise=precise)
    return _refined(image, model, face) if refine else face


def _refined(image: Image, model: FaceModel, face: Face) -> Face:
    return refined(model.refiner, image.heat, face) if model.refiner else face
