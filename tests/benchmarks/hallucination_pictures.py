"""Where `hallucinate` puts colour on real night frames, and how steady it is in a recording."""

import cv2
import numpy as np

import crossface
from crossface.faces import main_face
from crossface.faces.skin import atlas
from crossface.faces.skin.cheek import cheek_patches
from crossface.faces.skin.surface import uv_map
from crossface.geometry.resampling import cut
from crossface.geometry.similarity import moved
from crossface.hallucination.synthesis.retouching import LUMA
from crossface.io import images
from tests.benchmarks.common import DATA, REAL, table
from tests.recordings import scenes

# Each `night` person's skin and hair, as x and y in tenths of a face height from the head's
# centre. Model-labelled, on the median of the person's aligned frames. Where the picture
# ends within the neck or the hair, the outline runs on.
# fmt: off
OUTLINES = {
    "01": [-5, -5, -3, -8.3, 1, -8.8, 4.5, -7, 5.7, -3, 5, 1, 4, 3, 3.4, 6, 3, 8.5, 1.5, 10.5,
           -1.5, 10.5, -3.3, 8, -3.5, 4, -4.8, 1],
    "02": [-5, -4, -3.5, -7.7, 0, -8.6, 3.5, -7.5, 5, -4, 5, 1, 3.7, 3, 3.6, 6, 3.3, 14, -3.7, 14,
           -3.7, 6, -3.8, 2.5, -5.2, 1],
    "03": [-6, -4, -4, -7, 0, -8, 4, -7, 6.5, -2, 7, 4, 7.5, 7, 5, 7, 3, 6, 1.5, 8, -2, 8, -3.5, 6,
           -5, 7.5, -7, 7, -6.3, 1],
    "03 near": [-6, -4, -4, -7, 0, -8, 4, -7, 6.5, -2, 7, 4, 7.5, 7, 5, 7, 3.5, 6, 3, 12, -3, 12,
                -3.5, 6, -5, 7.5, -7, 7, -6.3, 1],
    "04": [-5.5, -4, -3, -7.3, 0, -8, 3.5, -7, 5.2, -3, 5.5, 4, 6, 12, -6, 12, -8, 5, -7, 1],
    "05": [-5, -4, -4, -7.3, 0, -8.5, 4, -7, 5, -3, 5.3, 0, 5, 2.5, 3.5, 4, 3, 6.5, 0.3, 9.3,
           -2.5, 6.5, -4, 3.5, -5.5, 1.5, -5.5, -1],
    "06": [-4.7, -3, -3.5, -6.5, 0, -8.3, 4, -6, 4.5, 0, 4.3, 4, 3, 7.5, 0, 9.2, -3, 7.3, -4.5, 3.5,
           -5.5, 1],
    "07": [-5.7, -2, -4, -6, 0, -7.2, 3.5, -6, 5.5, -1, 5.5, 5, 7.5, 14, -8, 14, -8.3, 7, -6.5, 3],
    "08": [-4.6, -3, -3.5, -6.5, 0, -8, 3.5, -6.5, 4.6, -3, 4.6, 1.5, 3.5, 5, 3.5, 12, 1.5, 15.5,
           -2, 15.5, -5, 9, -3.7, 5, -4.6, 1],
    "09": [-6, -4, -4.5, -7.5, 0, -8.8, 3.5, -7, 4.4, -2, 3.8, 3, 3, 5, 4, 8, 2.5, 9.5, 0, 10.2,
           -3, 9.5, -4.5, 7.5, -4.2, 3, -6.3, 1],
    "10": [-5.8, -2, -4, -6, 0, -7.7, 3.5, -6, 5.8, -2, 7.3, 4, 8.5, 9.5, 6, 9, 4.3, 4, 3, 6,
           0, 7.7, -3, 6, -4, 3.5, -5.5, 5.5, -7, 8.5, -9.5, 8, -7.2, 3],
    "11": [-4.5, -3, -3, -5.7, 0, -6.8, 3, -5.7, 4.4, -3, 4.3, 3, 2.7, 5.7, 2, 8, -1, 8.5, -3, 7,
           -3.7, 4, -5.1, 1],
    "12": [-6.5, -2, -4.5, -7, 0, -8.4, 4, -7.5, 6.5, -3, 8, 1, 9.5, 6, 8, 11, 4, 11.5, 2.5, 8,
           0, 8, -1.5, 11.5, -4, 11.5, -7.5, 9, -7.5, 3],
}
# Hands, hair and neck that lie outside those outlines: the start of the frames' names, and then
# left, top, right and bottom. Model-labelled too.
STRAYS = [
    ("3-3-", -4.5, 10.5, 6.5, 16), ("3-5-", -7.5, 8, -5, 9.3), ("3-7-", -9, 6, -5.5, 9.3),
    ("3-10-", -2, -9.3, 6.5, -5), ("4-9-", 6, 0, 7.2, 9), ("6-", -3, 6, 4.2, 9.3),
    ("6-2-", -5, -10, 4, -7), ("8-3-", 4, 0.3, 5.6, 7), ("8-10-", -6.7, 4.3, -4, 9.5),
    ("10-7-", 0, 6, 3.7, 9), ("11-10-", 2.5, 4, 4.7, 9.2),
    ("12-6-", -6.5, 12, -1.5, 15), ("12-6-", 0, 8, 3, 10.3),
    ("12-7-", -6.5, 12, -1.5, 15), ("12-7-", 0, 8, 3, 10.3),
]
# fmt: on
SIDE, SPAN = 320, 4  # of the crop that is judged: 80 pixels to a face height
MARGIN = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (17, 17))  # 0.1 face heights: heads turn
COLOURED = 10  # levels between the highest and the lowest channel
SPILL = 0.01  # square face heights: about an eye


def regions(path, face):
    """What is surely clothes or background, and what is surely neck or hair."""
    person = path.parent.name
    is_near = person == "03" and face.size > 350  # another sitting, without her scarf
    points = (
        np.reshape(OUTLINES["03 near" if is_near else person], (-1, 2)) * SIDE / SPAN / 10
        + SIDE / 2
    )
    outline = cv2.fillPoly(np.zeros((SIDE, SIDE), np.uint8), [points.astype(np.int32)], 1)
    mesh = moved(face.mesh, face.frame.matrix(SIDE, SPAN))[:, :2].astype(np.int32)
    hull = cv2.fillConvexPoly(np.zeros_like(outline), cv2.convexHull(mesh), 1)
    own = cv2.dilate(outline | hull, MARGIN)
    for start, *box in STRAYS:
        if path.name.startswith(start):
            left, top, right, bottom = (round(SIDE * (each / SPAN / 10 + 0.5)) for each in box)
            own[top:bottom, left:right] = 1
    return own == 0, cv2.erode(outline, MARGIN) > hull


def judged(path, face, nir, colour):
    """The coloured area of clothes and background, and the coloured share of neck and hair."""
    nir, colour = (cut(each, face.frame.matrix(SIDE, SPAN), SIDE) for each in (nir, colour))
    outside, inside = regions(path, face)
    is_coloured = np.ptp(colour, axis=2) > COLOURED
    inside &= images.to_rgb8(nir)[..., 0] > 60  # black hair shows no colour
    return is_coloured[outside].sum() * (SPAN / SIDE) ** 2, is_coloured[inside].mean()


def spill(hallucinate):
    scores = {"Untouched": [], "Hallucinated": []}
    for path in images.find_images(REAL / "night"):
        nir = images.read(path)
        face = main_face(nir)
        for results, colour in zip(
            scores.values(), (nir, hallucinate(nir, faces=[face])), strict=True
        ):
            results.append(judged(path, face, nir, colour))
    rows = []
    for name, results in scores.items():
        areas, shares = np.transpose(results)
        frames = [
            f"{(areas > limit).sum()} ({(areas > limit).mean():.1%})"
            for limit in (SPILL, SPILL / 4)
        ]
        rows.append([name, *frames, float(100 * shares.mean())])
    header = ["", "Frames with a spill", "With a quarter of that", "Neck and hair coloured, %"]
    table(f"Colour on clothes or background, {len(areas)} `night` frames", header, rows)


def brightest(picture, face):
    """The whites of the eyes and the skin's highlights, each over the cheeks' brightness."""
    matrix = face.frame.matrix(256, 2)
    luma = cut(images.to_rgb8(picture), matrix, 256) @ LUMA
    mesh = moved(face.mesh, matrix)
    u, v, cover = cv2.split(uv_map(mesh, 256))
    eyes, inner, *others = (
        cover * cv2.remap(atlas.part(name), u * (atlas.SIDE - 1), v * (atlas.SIDE - 1), 1)
        for name in ("eyes", "inner", "orbits", "lips")
    )
    tops = np.percentile(luma[eyes > 0.6], 95), np.percentile(luma[inner - sum(others) > 0.8], 99)
    return np.array(tops) / np.mean(cheek_patches(luma, mesh))


def dark_skin(hallucinate):
    """Dark skin that is well exposed has whites and highlights far brighter than its cheeks."""
    photos = [(images.read(path), main_face(path)) for path in DATA.glob("london/images/*_03.jpg")]
    photos.sort(key=lambda photo: np.mean(cheek_patches(photo[0], photo[1].mesh)))
    firsts = [images.find_images(folder)[0] for folder in sorted((REAL / "night").iterdir())]
    nir = [(images.read(path), main_face(path)) for path in firsts]
    sets = {
        "Untouched": nir,
        "Tone 9": [(hallucinate(each, skin_tone=9, faces=[face]), face) for each, face in nir],
        "London's four darkest people": photos[:4],
    }
    rows = [[k, *np.mean([brightest(*one) for one in v], 0).tolist()] for k, v in sets.items()]
    table("Dark skin, as multiples of the cheek", ["", "Whites of the eyes", "Highlights"], rows)


def night_film(person, count, size=(854, 480), noise=3):
    """One night frame under seeded motion and noise, with each frame's true map."""
    path = images.find_images(REAL / "night" / person)[0]
    still = cv2.resize(images.read(path)[..., 0], size, interpolation=cv2.INTER_AREA)
    frame, random = main_face(still).frame, np.random.default_rng(0)
    for index in range(count):
        matrix = scenes.head_motion(index, (frame.x, frame.y), frame.size)
        yield images.Image(scenes.moved(still, matrix, noise, random), time=index / 30), matrix


def flicker(hallucinate, weights, count=45):
    """The change from frame to frame, once the true motion is undone."""
    changes = {"Each frame alone": [], "As a recording": []}
    for person in ("02", "07", "10"):
        hallucinator, before = crossface.Hallucinator(matte=True, weights=weights), {}
        for frame, matrix in night_film(person, count):
            followed = np.dstack([hallucinator.update(frame).pixels, hallucinator.matte.pixels])
            for name, rgba in zip(changes, (hallucinate(frame, matte=True), followed), strict=True):
                flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
                now = cv2.warpAffine(rgba.astype("f4"), matrix, frame.shape[::-1], flags=flags)
                now = cv2.GaussianBlur(now[:420], (0, 0), 2)  # without the noise and the lower edge
                if name in before:
                    change, head = np.abs(now - before[name]), now[..., 3] > 25
                    changes[name].append([change[head, :3].mean(), change[head, 3].mean()])
                before[name] = now
    rows = [[name, *np.mean(values, 0).tolist()] for name, values in changes.items()]
    table("Flicker over the head, levels a frame", ["", "Colour", "Matte"], rows)
