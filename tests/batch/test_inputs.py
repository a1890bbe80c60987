import json
from pathlib import Path

import pytest

from crossface.batch.inputs import paired_items, single_items, with_files
from crossface.errors import UsageError

OUT = Path("out")


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("vis/a b.png", "vis/p/c.jpg", "ir/a b.tif", "ir/p/c.png", "marks/p/c.csv"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def summary(items):
    return [(item.name, *map(str, item.inputs)) for item in items if not item.error]


PAIRS = [("a b", "vis/a b.png", "ir/a b.tif"), ("p/c", "vis/p/c.jpg", "ir/p/c.png")]


@pytest.mark.parametrize(
    "text",
    [
        "vis/a b.png,ir/a b.tif\nvis/p/c.jpg,ir/p/c.png",
        "\ufeffThermal;Visible\r\nir/a b.tif;vis/a b.png\r\n;\r\nir\\p\\c.png;vis\\p\\c.jpg\r\n",
        "Session 3\n\nid\tvis\tir\n1\tvis/a b.png\tir/a b.tif\n2\tvis/p/c.jpg\tir/p/c.png\n",
        '"vis/a b.png" "ir/a b.tif"\nvis/p/c.jpg   ir/p/c.png\n',
        "mask,rgb,lwir\nm.png,vis/a b.png,ir/a b.tif\nm.png,vis/p/c.jpg,ir/p/c.png\n",
    ],
)
def test_manifests(text):
    Path("pairs.csv").write_bytes(text.encode())
    assert summary(paired_items(Path("pairs.csv"), None, [], OUT)) == PAIRS


def test_a_manifests_faults_name_their_lines():
    Path("pairs.csv").write_text(
        "vis,ir\nvis/gone.png,ir/p/c.png\nvis/p/c.jpg,ir/p/c.png\nx.gif,y\n"
    )
    errors = [item.error for item in paired_items(Path("pairs.csv"), None, [], OUT)]
    assert errors[0] == "pairs.csv, line 2: vis/gone.png does not exist"
    assert errors[1] is None
    assert "line 4" in errors[2]


def test_a_first_row_in_another_format_is_not_taken_for_a_header():
    Path("a.heic").touch()
    Path("list.txt").write_text(f"{'A long title ' * 30}\na.heic\nvis/p/c.jpg\n")
    unknown, known = single_items([Path("list.txt")], [], OUT)
    assert "line 2" in unknown.error and not known.error


def test_a_list_of_single_images():
    Path("list.txt").write_text("vis/a b.png\nvis\\p\\c.jpg 17\n")
    assert summary(single_items([Path("list.txt")], [], OUT)) == [pair[:2] for pair in PAIRS]


def test_folders_and_standard_input_agree():
    assert summary(paired_items(Path("vis"), Path("ir"), [], OUT)) == PAIRS
    lines = ["vis/a b.png\tir/a b.tif\r\n", "\n", "vis/p/c.jpg ir/p/c.png\n"]
    assert summary(paired_items(Path("-"), None, lines, OUT)) == PAIRS
    lines = ["vis/a b.png\n", "vis/p/c.jpg\n"]
    assert summary(single_items([], lines, OUT)) == summary(single_items([Path("vis")], [], OUT))


def test_one_photo_against_two_thermal_frames_gets_two_names():
    lines = ["vis/a b.png\tir/1.png", "vis/a b.png\tir/2.png"]
    assert len({item.name for item in paired_items(None, None, lines, OUT)}) == 2


@pytest.mark.parametrize("name", ["../up", "/root", "a/../../up"])
def test_a_record_cannot_name_a_place_outside_the_output(name):
    record = json.dumps({"inputs": ["vis/p/c.jpg", "ir/p/c.png"], "name": name})
    assert [item.name for item in paired_items(None, None, [record], OUT)] == ["c"]


def test_broken_and_failed_records_fail_alone():
    lines = [
        '{"inputs": ["a.png"], "status": "failed", "error": "why"}',
        "{",
        "[]",
        '{"inputs": 3}',
    ]
    errors = [item.error for item in paired_items(None, None, lines, OUT)]
    assert errors[0] == "why"
    assert ["no record" in error for error in errors[1:]] == [True] * 3


def test_each_side_takes_its_own_landmarks_from_a_shared_folder():
    for name in ("x_vis.csv", "x_ir.csv"):
        Path("marks", name).touch()
    pair = paired_items(Path("x_vis.png"), Path("x_ir.png"), [], OUT)
    (item,) = with_files(pair, vis_landmarks=Path("marks"), ir_landmarks=Path("marks"))
    assert [path.name for path in item.files.values()] == ["x_vis.csv", "x_ir.csv"]


def test_a_folder_of_landmarks_is_matched_by_name():
    lacking, found = with_files(single_items([Path("vis")], [], OUT), landmarks=Path("marks"))
    assert "marks" in lacking.error
    assert found.file("landmarks") == Path("marks/p/c.csv")


@pytest.mark.parametrize(
    "pair", [("vis", "ir/p/c.png"), ("vis", "gone"), ("-", "ir"), ("vis", "marks")]
)
def test_inputs_that_cannot_pair(pair):
    with pytest.raises(UsageError):
        paired_items(*map(Path, pair), [], OUT)
