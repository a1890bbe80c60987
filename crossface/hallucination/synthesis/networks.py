"""The two networks of the synthesis model, from the user's weights or else the bundled ones."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from crossface.runtime.batching import Network
from crossface.runtime.models import Models
from crossface.runtime.weights import locate, read_weights


def _generator() -> Any:
    from crossface.hallucination.generator import Generator

    return Generator()


def _parser() -> Any:
    from crossface.hallucination.synthesis.parser import Parser

    return Parser()


def network(models: Models, name: Literal["generator", "parser"]) -> Network:
    """A run trains one of the two, so its weights file may lack the other."""
    if name not in models.names("synthesis"):
        models = replace(models, synthesis=None)
    return models.network("synthesis", name, _generator if name == "generator" else _parser)


def has_texture_prior(models: Models) -> bool:
    """False for the weights of `train synthesis --no-texture-prior`."""
    if models.synthesis is None or "generator" not in models.names("synthesis"):
        return True
    file = locate("synthesis", models.synthesis)
    return _has_texture_prior(file, file.stat().st_mtime_ns)


@lru_cache(maxsize=8)
def _has_texture_prior(file: Path, _changed: int) -> bool:
    return "generator.fixed_patch" not in read_weights("synthesis", file).tensors
