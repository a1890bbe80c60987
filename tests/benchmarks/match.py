"""`match`: how often strangers are named and known people are, and how long a search takes."""

import csv
import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import NormalDist

import numpy as np

import crossface
from crossface.io import images
from crossface.recognition import Gallery
from crossface.recognition.calibration import Portrait, mean_shift, own_shifts, shifted
from crossface.recognition.embedders import load_recogniser
from crossface.runtime.threads import limit_threads
from tests.benchmarks.common import DATA, REAL, RECOGNISER, seconds, table
from tests.recognisers.graphs import chain

DRAWS = 200  # of a gallery


@cache
def enrolled(folder, pattern="*"):
    """A set's images as a gallery. A person is a subfolder, or else a file."""
    people = {}
    for path in images.find_images(folder):
        if path.match(pattern):
            name = path.stem if path.parent == folder else path.parent.name
            people.setdefault(f"{folder.name}/{name}", []).append(path)
    return crossface.enrol(people, recogniser=RECOGNISER)


def rows_of(gallery, rows):
    return Gallery(
        gallery.people[rows], gallery.embeddings[rows], gallery.nir[rows], gallery.encoder
    )


def fairface():
    """The gallery, and each image's group and sex."""
    with (DATA / "fairface/labels.csv").open() as file:
        labels = {row["file"]: f"{row['group']}, {row['gender']}" for row in csv.DictReader(file)}
    gallery = enrolled(DATA / "fairface/val")
    gallery = rows_of(gallery, ~gallery.nir)
    return gallery, np.array([labels[f"{name}.jpg"] for name in gallery.people])


def spread(gallery):
    """By quantiles, since FairFace shows some people twice."""
    scores = (gallery.embeddings @ gallery.embeddings.T)[gallery.people[:, None] < gallery.people]
    low, middle, high = np.quantile(scores, [NormalDist().cdf(z) for z in (-1, 0, 1)])
    return float(middle), float(high - low) / 2


def impostor_scores():
    crowd, groups = fairface()
    each = sorted((spread(rows_of(crowd, groups == group)), group) for group in set(groups))
    rows = [
        [f"FairFace's {end} alike: {each[i][1]}", *each[i][0]]
        for i, end in ((0, "least"), (-1, "most"))
    ]
    sets = {"FairFace, all": crowd, "`portraits`": enrolled(DATA / "portraits")}
    sets |= {
        f"`{name}`": enrolled(REAL / name) for name in ("nir-people/vis", "nir-people/nir", "night")
    }
    rows += [[name, *spread(gallery)] for name, gallery in sets.items()]
    table("SFace's scores between different people", ["Set", "Mean", "Deviation"], rows)


def named_strangers(people, probes, size, random):
    """The share of other people's probes that a random gallery names, and its mean threshold."""
    names, shares, limits = np.unique(people.people), [], []
    for _ in range(DRAWS if size < len(names) else 1):
        gallery = rows_of(people, np.isin(people.people, random.choice(names, size, replace=False)))
        known = {Path(name).name for name in gallery.people if probes is people or "vis" in name}
        strangers = [Path(name).name not in known for name in probes.people]
        best = (probes.embeddings[strangers] @ gallery.embeddings.T).max(1)
        limits.append(gallery.threshold().score)
        shares.append([np.mean(best >= limit) for limit in (limits[-1], 0.363)])
    return [float(np.mean(limits)), *(100 * np.mean(shares, 0)).tolist()]


def strangers():
    random, (crowd, groups) = np.random.default_rng(0), fairface()
    portraits, night = enrolled(DATA / "portraits"), enrolled(REAL / "night")
    colour, nir = (enrolled(REAL / "nir-people" / side) for side in ("vis", "nir"))
    alike = max((rows_of(crowd, groups == group) for group in set(groups)), key=spread)
    trials = [
        ("FairFace", crowd, "`portraits`", portraits, (1, 10, 100, len(crowd.people))),
        ("FairFace", crowd, "`night`", night, (len(crowd.people),)),
        ("`portraits`", portraits, "The others", portraits, (1, 10, 100)),
        ("FairFace's most alike group", alike, "The others", alike, (1, 10, 50)),
        ("`nir-people`, colour", colour, "The others, NIR", nir, (1, 10)),
        ("`nir-people`, NIR", nir, "The others", nir, (1, 10)),
        ("`night`, 11 images each", night, "The others", night, (1, 10)),
    ]
    rows = [
        [source, f"{size:,}", whose, *named_strangers(people, probes, size, random)]
        for source, people, whose, probes, sizes in trials
        for size in sizes
    ]
    header = ["Gallery from", "People", "Strangers", "Threshold", "Named, %", "At 0.363, %"]
    table("Strangers who are given a name, at `--far 0.01`", header, rows)


def known_people():
    colour, nir = (enrolled(REAL / "nir-people" / side) for side in ("vis", "nir"))
    colour, nir = (
        replace(g, people=np.array([Path(p).name for p in g.people])) for g in (colour, nir)
    )
    shifts = own_shifts(
        *(map(Portrait, g.people, g.embeddings, g.nir, strict=True) for g in (nir, colour))
    )
    others = ((s for who, s in shifts.items() if int(who) != int(p)) for p in nir.people)
    calibrated = list(map(shifted, nir.embeddings, map(mean_shift, others), strict=True))
    rows, crowds = [], [colour, enrolled(DATA / "portraits"), fairface()[0]]
    for gallery in (Gallery.joined(crowds[:count]) for count in (1, 2, 3)):
        limit = gallery.threshold().score
        row = [f"{len(gallery.names):,}", limit]
        for probes in (nir.embeddings, calibrated):
            found = [gallery.search(probe, 2) for probe in probes]
            right = np.array(
                [best.person == who for (best, _), who in zip(found, nir.people, strict=True)]
            )
            first, second = np.array([[c.score for c in two] for two in found]).T
            row += [int(right.sum()), int((right & (first >= limit)).sum())]
            row += [float(first.mean()), float((first - second).mean())]
        rows.append(row)
    header = ["First", "Named", "Score", "Margin"]
    header += [f"Calibrated: {title.lower()}" for title in header]
    table(
        f"The {len(nir.people)} NIR probes of `nir-people`", ["People", "Threshold", *header], rows
    )


def speed():
    limit_threads(1)
    random, rows = np.random.default_rng(0), []
    for width in (128, 512):
        with tempfile.TemporaryDirectory() as folder:
            layers = [("Flatten", [], {}), ("MatMul", [random.normal(size=(192, width))], {})]
            recogniser = chain(Path(folder, "m.onnx"), [1, 3, 8, 8], layers)
            embeddings = random.standard_normal((100_000, width), np.float32)
            np.savez(Path(folder, "g.npz"), embeddings=embeddings, people=np.arange(100_000))
            gallery = crossface.enrol(Path(folder, "g.npz"), recogniser=recogniser)
        probe = gallery.embeddings[7]
        calls = (
            lambda g=gallery, p=probe: g.search(p),
            lambda g=gallery, p=probe: np.argpartition(g.embeddings @ p, -3),
        )
        rows.append([width, *(1000 * seconds(call, 21) for call in calls)])
    table("A probe against 100,000 people, ms", ["Values", "`Gallery.search`", "NumPy"], rows)
    if RECOGNISER:
        import cv2

        crop = random.integers(256, size=(112, 112, 3), dtype=np.uint8)
        ours, theirs = load_recogniser(RECOGNISER), cv2.FaceRecognizerSF.create(RECOGNISER, "")
        row = [1000 * seconds(lambda f=f: f(crop)) for f in (ours.features, theirs.feature)]
        table("SFace's embedding of one crop, ms", ["crossface", "OpenCV"], [row])


def main():
    if not (RECOGNISER and REAL.is_dir()):
        print("Skipping match: set CROSSFACE_RECOGNISER and CROSSFACE_REAL.")
        return
    impostor_scores()
    strangers()
    known_people()


if __name__ == "__main__":
    speed() if sys.argv[1:] == ["speed"] else main()
