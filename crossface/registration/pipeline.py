"""`register`: read the pair, find the faces, run a method, and judge what it found."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crossface import images
from crossface.errors import InputError, RegistrationError
from crossface.faces import find_faces
from crossface.faces.hints import Landmarks
from crossface.registration import check_method, dense, landmarks
from crossface.registration.confidence import confidence
from crossface.registration.faceless import match_shapes
from crossface.registration.heads import View, head_weights, match_heads
from crossface.registration.patch import REACH, Patch, join
from crossface.registration.transform import Registration
from crossface.weights import Location

_SMALLEST_SIDE = 24


def register(
    vis: images.Source,
    ir: images.Source | None = None,
    *,
    method: str = "auto",
    vis_box: ArrayLike | None = None,
    ir_box: ArrayLike | None = None,
    vis_landmarks: Landmarks | None = None,
    ir_landmarks: Landmarks | None = None,
    min_confidence: float = 0.5,
    weights: Location = None,
    device: str = "auto",
) -> Registration:
    """Find where each pixel of a visible image lies in a thermal one.

    Args:
        ir: may be left out where `vis` is a FLIR radiometric JPEG, which holds both.
        method: "auto", or the paper's "fr-gls" or one of its baselines "cpd", "smm" and "rgf".
        vis_box, ir_box, vis_landmarks, ir_landmarks: the face, in place of the search for it.
        min_confidence: a result below this raises `RegistrationError`.
        weights, device: of the face model, as for `find_faces`.
    """
    check_method(method)
    if ir is None and not images.is_radiometric(vis):
        raise InputError(f"{images.name_of(vis)} holds no temperatures; give a thermal image too")
    ir = vis if ir is None else ir
    vis_name, ir_name = _name(vis, "visible"), _name(ir, "thermal")
    vis_pixels, ir_pixels = images.read_visible(vis), images.read(ir)
    images.check_order(vis_pixels, ir_pixels, vis_name, ir_name)
    model = {"weights": weights, "device": device}
    visible = _view(vis_pixels, vis_name, box=vis_box, landmarks=vis_landmarks, **model)
    thermal = _view(ir_pixels, ir_name, box=ir_box, landmarks=ir_landmarks, **model)

    named = ((vis_name, visible), (ir_name, thermal))
    notes = [f"no face found in {name}; matched by shape" for name, view in named if not view.faces]
    try:
        match = match_views(visible, thermal, method)
        if match.confidence < min_confidence:
            raise RegistrationError(f"their shapes disagree (confidence {match.confidence:.2f})")
    except RegistrationError as error:
        faceless = " and ".join(name for name, view in named if not view.faces)
        advice = f"; no face was found in {faceless}, so pass its box" if faceless else ""
        raise RegistrationError(
            f"cannot register {vis_name} to {ir_name}: {error}{advice}; "
            "check that they show the same moment, or reuse the rig's --transform"
        ) from None
    return replace(match, notes=(*notes, *match.notes))


def match_views(visible: View, thermal: View, method: str = "auto") -> Registration:
    """Register two images whose faces are already found, whatever the confidence."""
    if method != "auto":
        return _published(visible, thermal, method)
    scored: list[tuple[float, Patch]] = []
    notes = []
    if visible.faces and thermal.faces:
        heads = match_heads(visible, thermal)
        scored = [(confidence(head.result, head.disagreement), head.result.patch) for head in heads]
        scored.sort(key=lambda entry: -entry[0])
        scored = scored[:1] + [entry for entry in scored[1:] if entry[0] >= 0.5]
    if not scored or scored[0][0] < 0.5:  # a face may be a false one, or a stranger's
        shape = match_shapes(visible, thermal)
        if not scored or confidence(shape) >= 0.5:
            notes += ["the faces disagree; matched by shape"] if scored else []
            scored = [(confidence(shape), shape.patch)]
    if (
        len(scored) > 1
        or (visible.faces[1:] and thermal.faces)
        or (thermal.faces[1:] and visible.faces)
    ):
        notes.append(
            f"matched {len(scored)} of {len(visible.faces)} visible and {len(thermal.faces)} thermal faces"
        )
    if scored[0][1].mirrored:
        notes.append("one image is mirrored")
    match = join([patch for _, patch in scored], visible.grey.shape, thermal.grey.shape)
    return replace(match, method=method, confidence=scored[0][0], notes=tuple(notes))


def _published(visible: View, thermal: View, method: str) -> Registration:
    from crossface.registration.paper import match_edges

    match = match_edges(visible, thermal, method)
    faces = visible.faces[:1] + thermal.faces[:1]
    if thermal.faces:
        frame, weights = thermal.faces[0].frame, head_weights(thermal.faces[0])
        centre, size = np.array([frame.x, frame.y]), frame.size
    else:
        weights = np.ones(dense.CELLS**2)
        centre, size = np.array(thermal.grey.shape[::-1]) / 2, min(thermal.grey.shape) / (2 * REACH)
    patch = Patch.following(match.inverse, centre, size)
    result = dense.measure(patch, dense.Scene(visible.grey, thermal.grey, weights))
    disagreement = landmarks.disagreement(patch, *faces) if len(faces) == 2 else None
    return replace(match, method=method, confidence=confidence(result, disagreement))


def _view(pixels: np.ndarray, name: str, **options: Any) -> View:
    if min(pixels.shape[:2]) < _SMALLEST_SIDE:
        raise InputError(
            f"{name} is under {_SMALLEST_SIDE} pixels on a side, too small to register"
        )
    grey = images.to_heat(pixels)
    if np.ptp(grey) == 0:
        raise RegistrationError(f"{name} is blank, so there is nothing to register")
    try:
        return View(grey, find_faces(grey, smallest=0.4, **options))
    except InputError as error:
        raise InputError(str(error).replace(images.name_of(grey), name)) from None


def _name(source: images.Source, role: str) -> str:
    return f"the {role} array" if isinstance(source, np.ndarray) else images.name_of(source)
