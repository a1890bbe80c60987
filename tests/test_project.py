"""The manual's examples run, its links lead somewhere, and imports point down the layers."""

import ast
import inspect
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

from crossface.io import images
from crossface.training.simulation.sample import simulated_sample

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture
def examples(tmp_path, monkeypatch):
    """A working folder with the files that the examples name."""
    vis, nir, ir = simulated_sample()
    for name, image in {"vis": vis, "nir": nir, "ir": ir}.items():
        images.write(tmp_path / f"{name}.png", image)
        images.write(tmp_path / name / "a.png", image)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return tmp_path


def test_the_readmes_commands_run(examples):
    lines = "".join(blocks("README.md", "sh")).splitlines()
    commands = [line for line in lines if line.startswith("crossface ")]
    assert len(commands) > 3
    if not os.environ.get("CROSSFACE_RECOGNISER"):  # which `match` would download
        commands = [command for command in commands if " match " not in command]
    for command in commands:
        done = subprocess.run(["bash", "-o", "pipefail", "-c", command], capture_output=True)
        assert done.returncode == 0, (command, done.stderr)
    assert images.read("fused/a.png").shape == images.read("ir.png").shape


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_the_python_examples_run(examples, page):
    names = {}
    exec(blocks(page, "python")[0], names)
    assert names["colour"].shape == names["fused"].shape == (256, 256, 3)


@pytest.mark.parametrize("module", ["crossface", "crossface.images", "crossface.registration"])
def test_editors_can_read_the_signatures(module):
    module = pkgutil.resolve_name(module)
    public = [getattr(module, name) for name in dir(module) if not name.startswith("_")]
    classes = [each for each in public if inspect.isclass(each)]
    methods = [each for kind in classes for each in vars(kind).values()]
    functions = [each for each in public + methods if inspect.isfunction(each)]
    assert sum(len(inspect.signature(each).parameters) for each in functions) > 10


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_imports_point_down_the_layers():
    layers = re.findall(r"^\| `(\w+)/`", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    assert len(layers) == 13
    for height, layer in enumerate(layers):
        above = tuple(f"crossface.{name}." for name in layers[:height])
        for path in (ROOT / "crossface" / layer).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.ImportFrom):
                    names = [f"{node.module}.{alias.name}." for alias in node.names]
                    assert not any(name.startswith(above) for name in names), (path, node.lineno)


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/methods/*.md")), ids=lambda page: page.name)
def test_each_method_names_functions_that_exist(page):
    rows = [line for line in page.read_text().splitlines() if line.startswith("|")]
    names = re.findall(r"`(crossface(?:\.\w+){2,})`", "\n".join(rows))
    assert len(names) > 2
    for name in names:
        assert pkgutil.resolve_name(name) is not None
