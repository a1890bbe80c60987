"""`measure` on real thermal faces, beside MediaPipe's mesh with the same regions.

python -m tests.benchmarks.thermography [motion faces covers photo series speed picture]
"""

import contextlib
import io
import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

import crossface
from crossface.cli import app
from crossface.errors import NoFaceError
from crossface.fusion.palettes import Scale, paint
from crossface.geometry.affine import apply
from crossface.io import images
from crossface.thermography import REGIONS, Thermometer
from crossface.thermography.gauge import Gauge
from crossface.thermography.preview import preview
from crossface.thermography.subject import Subject
from tests.benchmarks import recordings
from tests.benchmarks.common import DATA, PEER_PYTHON, REAL, seconds, table
from tests.benchmarks.face_trials import GROUPS
from tests.thermography import scenes
from tests.thermography.scenes import celsius

THERMOMETER = Thermometer()
SETS = {
    "speakingfaces": [
        *DATA.glob("speakingfaces/ir/*"),
        *DATA.glob("speakingfaces/thermal-only/[0-9]*"),
    ],
    "iris": [*DATA.glob("iris/ir/*")],
    "fluke": [*REAL.glob("fluke/temperature/*")],
    "flir-one": [*REAL.glob("flir-one/*")],
    "cameras/flir": [
        DATA / "cameras/flir" / name for name in ("ex320_person.jpg", "i60_group.jpg")
    ],
}
# Model-labelled: who wears glasses, by their place among the faces of `face_trials.GROUPS`, and
# which of those faces are over 24 px high.
WEARERS = {name: {0} for name in ("crop_id2a", "crop_id2b", "129", "266", "flir_20180809T090826")}
WEARERS |= {f"pose_{n}": {0} for n in ("01", "02", "11", "21", "22")} | {"269": {3, 4, 5, 6}}
OVER_24_PX = {"269": {3, 5}, "3312": {0, 1}, "4076": {0, 1, 3}, "i60_group": {3, 4}}


def snapshot_of(source, **options):
    try:
        return THERMOMETER.read(source, **options)
    except NoFaceError:
        return None


@cache
def real(path):
    return snapshot_of(path)


def nearest(snapshot, place):
    """The survey of the face at `place`, or None."""
    for survey in snapshot.people.values() if snapshot else ():
        if np.hypot(*(survey.face.mesh[:, :2].mean(0) - place)) < 0.6 * survey.face.size:
            return survey
    return None


def means(survey):
    return np.array([survey and survey.regions[name].mean for name in REGIONS], float)


def radiometric(least=45):
    """Each real image of temperatures with its largest face, if that is `least` pixels high."""
    paths = sorted(SETS["fluke"] + SETS["flir-one"] + SETS["cameras/flir"])
    found = [(path, real(path)) for path in paths if real(path)]
    return [
        (p, s.image.values, s.people[1].face) for p, s in found if s.people[1].face.size > least
    ]


def picture_of(values, palette):
    position = Scale(*map(float, np.quantile(values, (0.01, 0.999)))).position(values)
    return paint(position, palette) if palette else np.uint8(255 * position)


def mediapipe(scratch, pictures):
    paths = [scratch / f"{index}.png" for index in range(len(pictures))]
    for path, picture in zip(paths, pictures, strict=True):
        images.write(path, picture)
    command = [PEER_PYTHON, "-P", Path(__file__).with_name("mediapipe_meshes.py")]
    lines = "\n".join(map(str, paths))
    done = subprocess.run(command, input=lines, capture_output=True, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def with_mesh(values, survey, meshes):
    """The same regions, covers and statistics on another mesh of the same face."""
    for flat in map(np.array, meshes if survey else ()):
        if np.abs(flat - survey.face.mesh[:, :2]).mean() < 0.2 * survey.face.size:
            face = replace(survey.face, mesh=np.column_stack([flat, survey.face.mesh[:, 2]]))
            return Subject(THERMOMETER.regions).survey(celsius(values), face, Gauge("celsius"))
    return None


def motion(scratch, takes=6):
    rng, frames, surveys, fixed = np.random.default_rng(1), [], [], []
    for _, values, face in radiometric():
        for take in range(takes + 1):
            matrix = scenes.jolt(face, rng) if take else np.eye(2, 3)
            frames.append(scenes.moved(values, matrix, rng) if take else values)
            place = apply(matrix, face.mesh[:, :2].mean(0))
            surveys.append(nearest(snapshot_of(celsius(frames[-1])), place))
            fixed.append(with_mesh(frames[-1], surveys[-1], [face.mesh[:, :2]]))
    found = {"crossface": surveys, "Regions left in place": fixed}
    for palette in ("", "iron") if PEER_PYTHON else ():
        records = mediapipe(scratch, [picture_of(frame, palette) for frame in frames])
        meshes = [record["meshes"] for record in records]
        found[f"MediaPipe on {palette or 'grey'}"] = list(
            map(with_mesh, frames, surveys, meshes, strict=False)
        )
    errors = {}
    for name, results in found.items():
        readings = np.array(list(map(means, results))).reshape(-1, takes + 1, len(REGIONS))
        errors[name] = np.abs(readings[:, 1:] - readings[:, :1]).reshape(-1, len(REGIONS))
    ours, rows = errors["crossface"], []
    for name, error in errors.items():
        known, both = error[error == error], np.isfinite(error + ours)
        tails = float(np.quantile(known, 0.95)), f"{np.mean(known < 0.1):.1%}"
        rows.append([name, known.size, float(known.mean()), *tails, float(ours[both].mean())])
    header = ["Mesh", "Readings", "Mean", "95th percentile", "Within 0.1", "crossface on the same"]
    table(f"Change of a region's mean under motion, {len(ours) // takes} faces, °C", header, rows)
    columns = zip(REGIONS, np.nanmean(ours, 0).tolist(), np.nanmax(ours, 0).tolist(), strict=True)
    table("The same for crossface, by region, °C", ["Region", "Mean", "Worst"], columns)


def labelled(path):
    """The survey of each face in a real image, None where it is missed, in the labels' order."""
    snapshot = real(path)
    for group, centres in GROUPS.items():
        if group.stem == path.stem:
            zoom = images.load(path).shape[1] / images.load(group).shape[1]
            return [nearest(snapshot, zoom * np.array(centre)) for centre in centres]
    return [snapshot and snapshot.people[1]]


def wears_glasses(survey):
    return any(numbers.hidden == "glasses" for numbers in survey.regions.values())


def faces(_):
    rows = []
    for name, paths in SETS.items():
        large, wearers, others, false = [], [], [], 0
        for path in paths:
            surveys = labelled(path)
            false += len(real(path).people) - sum(map(bool, surveys)) if real(path) else 0
            for index, survey in enumerate(surveys):
                if index in OVER_24_PX.get(path.stem, {index}):
                    large.append(bool(survey) and not survey.regions["face"].hidden)
                if survey:
                    is_worn = index in WEARERS.get(path.stem, ())
                    (wearers if is_worn else others).append(wears_glasses(survey))
        rows.append(
            [f"`{name}`", *(f"{sum(s)} of {len(s)}" for s in (large, wearers, others)), false]
        )
    if (video := REAL / "breathing.mp4").exists():
        people = [snapshot.people.get(1) for snapshot in THERMOMETER.follow(video)]
        measured = [bool(person) and not person.regions["face"].hidden for person in people]
        flagged = [wears_glasses(person) for person in people if person]
        counts = (f"{sum(found)} of {len(found)}" for found in (measured, flagged))
        rows.append(["`breathing.mp4`, frames", *counts, "", ""])
    header = [
        "Set",
        "Faces over 24 px measured",
        "Wearers flagged",
        "Others flagged",
        "False faces",
    ]
    table("Faces and glasses", header, rows)


def covers(_, takes=3):
    kinds = dict(scenes.COVERS)
    for colder in ((1, 2), (2, 3), (3, 5)):
        kinds["hand, {} to {} °C colder".format(*colder)] = partial(scenes.hand, colder=colder)
    rng, rows = np.random.default_rng(2), []
    bare = [found for found in radiometric() if found[0].stem not in WEARERS]
    for name, cover in kinds.items():
        behind, clear, lost = [], [], 0
        for path, values, face in bare * takes:
            scene, matte = scenes.covered(values, face, cover, rng)
            survey = nearest(snapshot_of(celsius(scene)), face.mesh[:, :2].mean(0))
            lost += not survey
            for region, before in real(path).people[1].regions.items():
                if survey and region != "face" and not before.hidden:
                    inside = scenes.filled(values.shape, face.mesh[REGIONS[region]])
                    share, is_hidden = (
                        np.average(matte, weights=inside),
                        survey.regions[region].hidden,
                    )
                    if not 0.02 < share < 0.5:
                        (behind if share >= 0.5 else clear).append(bool(is_hidden))
        counts = (f"{sum(found)} of {len(found)}" for found in (behind, clear))
        rows.append([name, *counts, f"{lost} of {takes * len(bare)}"])
    header = ["Cover", "Covered regions hidden", "Clear regions hidden", "No face found"]
    table(f"Drawn covers on {len(bare)} real faces", header, rows)


def photo(_):
    rng, rows = np.random.default_rng(3), []
    corners = np.concatenate([points for name, points in REGIONS.items() if name != "face"])
    pairs = [
        (values, face, images.load(path).photo or images.load(REAL / f"fluke/vis/{path.stem}.png"))
        for path, values, face in radiometric(least=90)
        if path.parent != DATA / "cameras/flir"
    ]
    for height in (64, 40, 26, 20):
        errors = []
        for values, face, visible in pairs:
            zoom = height / face.size
            small = cv2.GaussianBlur(values, (0, 0), 0.5 / zoom)
            small = cv2.resize(small, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
            small = celsius(small + rng.normal(0, scenes.NOISE, small.shape))
            truth = (face.mesh[corners, :2] + 0.5) * zoom - 0.5
            found = [nearest(snapshot_of(small, visible=v), truth.mean(0)) for v in (None, visible)]
            points = [f and f.face.mesh[corners, :2] for f in found]
            errors.append(
                [np.nan if p is None else np.hypot(*(p - truth).T).mean() for p in points]
            )
        errors = 100 * np.array(errors) / height
        both = errors[np.isfinite(errors).all(1)].mean(0).tolist()
        rows.append([height, *np.isfinite(errors).sum(0).tolist(), *both])
    header = ["Face, px", "Found in the heat", "With the photo", "Error, heat", "With the photo"]
    table(f"Regions' corners on {len(pairs)} shrunken faces, % of face height", header, rows)


def series(_, breaths=0.27):
    rng, rows = np.random.default_rng(4), []
    for path, values, face in radiometric(least=90):
        film = scenes.film(values, face, rng, 13, breaths, (640, 480), 160)
        people = [(s.time, s.people.get(1)) for s in THERMOMETER.follow(film)]
        times, readings = np.array([t for t, _ in people]), np.array([means(p) for _, p in people])
        tip, nostrils = (
            readings[:, list(REGIONS).index(name)] for name in ("nose_tip", "nostrils")
        )
        rate = 60 * scenes.frequency_in(times, nostrils) if np.isfinite(nostrils).all() else np.nan
        flips = np.count_nonzero(np.diff(np.isnan(readings), axis=0))
        drop, noise = map(float, scenes.cooling_in(times, tip))
        rows.append([f"`{path.stem}`", f"{drop:.3f}", f"{noise:.3f}", float(rate), flips])
    header = ["Face", "Cooling, °C", "Noise, °C", "Breaths a minute", "Flags that changed"]
    table(f"A seeded cooling of 1 °C, and {60 * breaths:.1f} breaths a minute", header, rows)


def speed(scratch, count=800):
    path = REAL / "fluke/temperature/265.csv"
    values, face = real(path).image.values, real(path).people[1].face
    rng = np.random.default_rng(5)
    film = [frame.pixels for frame in scenes.film(values, face, rng, 4, 0.25, (640, 480), 160)]
    film += film[::-1]
    pictures = [np.uint8(255 * Scale(20, 37).position(frame)) for frame in film]
    rows = [["crossface", 1000 * seconds(lambda: crossface.measure(celsius(film[0])), 30)]]
    if PEER_PYTHON:
        times = [record["seconds"] for record in mediapipe(scratch, pictures[:20])]
        rows.append(["MediaPipe's mesh alone", 1000 * float(np.median(times))])
    table("One 640 x 480 image, in process", ["Method", "ms"], rows)

    sources = {
        "grey.mp4": pictures,
        "iron.mp4": [images.apply_palette(p, "iron") for p in pictures],
        "centikelvin.npy": [np.uint16(100 * frame + 27315) for frame in film],
    }
    rows = []
    for name, frames in sources.items():
        crossface.write_frames(scratch / name, islice(cycle(frames), count), rate=30)
        call = [
            "measure",
            scratch / name,
            "--out",
            scratch / "out.csv",
            "--rate",
            30,
            "--overwrite",
        ]
        with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())):
            run = partial(app, [*map(str, call), "--quiet"], standalone_mode=False)
            rows.append([f"crossface, `{name}`", count / seconds(run, 2)])
    if PEER_PYTHON:
        meshes, elapsed = recordings.peer(scratch / "grey.mp4")
        found = np.isfinite(meshes[:, 0, 0]).mean()
        rows.append(
            [f"MediaPipe's tracking alone, `grey.mp4` ({found:.0%} found)", count / elapsed]
        )
    table("A 640 x 480 recording, from its file to the table", ["Method", "Frames a second"], rows)


def picture(_):
    """The manual's picture of the regions, on the simulated sample."""
    drawn = preview(THERMOMETER.read(celsius(scenes.simulated())), (28, 36.5)).pixels
    images.write(Path(__file__).parents[2] / "docs/methods/regions.jpg", drawn[:, 720:].copy())


if __name__ == "__main__":
    if "picture" in sys.argv:
        sys.exit(picture(None))
    if not (DATA.is_dir() and REAL.is_dir()):
        sys.exit(print(f"\nSkipped thermography: no real images at {DATA} and {REAL}."))
    parts = {part.__name__: part for part in (motion, faces, covers, photo, series, speed)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in [name for name in parts if name in sys.argv] or parts:
            parts[name](Path(scratch))
