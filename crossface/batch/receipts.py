"""Provenance: for each result, a hidden receipt of what it was made from.

A receipt holds digests and options, and no paths, so a folder may be moved with its results.
It is written before the results take their names: a kill leaves none without its receipt.
"""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from xxhash import xxh3_128

from crossface import __version__
from crossface.errors import InputError, OutputError

FOLDER = ".crossface"
FORMAT, VERSION = "crossface-receipt", 1
_ABSENT = "absent"
WAY_OUT = "pass --overwrite to replace it, or change --out"


def digest(path: Path) -> str | None:
    """Of a file's bytes, or of a folder's names, sizes and times. A pipe has none."""
    if path.is_dir():
        files = ((file, file.stat()) for file in sorted(path.rglob("*")) if file.is_file())
        return key([(str(f.relative_to(path)), s.st_size, s.st_mtime_ns) for f, s in files])
    if not path.is_file():
        return None if path.exists() else _ABSENT
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxh3_128).hexdigest()  # type: ignore[arg-type]


def key(value: Any) -> str:
    """A file name that stands for anything that JSON can hold."""
    return xxh3_128(json.dumps(value, sort_keys=True).encode()).hexdigest()


def described(value: Any) -> Any:
    """An option's value as a receipt keeps it: a file by what it holds."""
    if isinstance(value, list | tuple):
        return [described(each) for each in value]
    return {"digest": digest(value)} if isinstance(value, Path) else value


def bundled_weights() -> str:
    folder = Path(__file__).parent.parent / "weights"
    return key([digest(path) for path in sorted(folder.glob("*.safetensors"))])


@dataclass(frozen=True)
class Receipt:
    """What results were made from, and the digests by which they are known again."""

    command: str = ""
    options: dict[str, Any] = field(default_factory=dict)  # those that differ from the default
    weights: str = ""  # the bundled ones; a user's own are among the options
    inputs: list[str | None] = field(default_factory=list)
    outputs: dict[str, str | None] = field(default_factory=dict)
    complete: bool = True  # False for the good part of a failed item

    def save(self, path: Path) -> None:
        content = {"format": FORMAT, "version": VERSION, "crossface": __version__} | asdict(self)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content) + "\n")

    @staticmethod
    def load(path: Path) -> Receipt | None:
        """None where there is none that this release can read."""
        try:
            content = json.loads(path.read_bytes())
            if (content["format"], content["version"]) == (FORMAT, VERSION):
                return Receipt(**{name: content[name] for name in Receipt.__dataclass_fields__})
        except OSError, ValueError, TypeError, KeyError:
            pass
        return None

    def check(self, wanted: Receipt, result: Path) -> None:
        """Raise OutputError, naming what differs, unless `result` was made as is `wanted`."""
        changed = [
            f"{name} ({_shown(self.options.get(name), wanted.options.get(name))})"
            for name in sorted(self.options | wanted.options)
            if self.options.get(name) != wanted.options.get(name)
        ]
        if self.command != wanted.command:
            how = f"by `crossface {self.command}`"
        elif changed:
            how = f"with another {' and '.join(changed)}"
        elif self.inputs != wanted.inputs and _ABSENT in wanted.inputs:
            raise InputError(f"an input does not exist, so {result} cannot be checked against it")
        elif self.inputs != wanted.inputs:
            how = "from another input, or from this one before it changed"
        elif self.weights != wanted.weights:
            how = "with the weights of another release of crossface"
        else:
            return
        raise OutputError(f"{result} was made {how}; {WAY_OUT}")


def _shown(then: Any, now: Any) -> str:
    def text(value: Any, file: str) -> str:
        return "the default" if value is None else file if "'digest'" in str(value) else str(value)

    return f"{text(then, 'a file')} then, {text(now, 'other content' if then else 'a file')} now"


def beside(result: Path) -> Path:
    """Where the receipt of an item's main result lies. No search for a suffix finds it."""
    return result.parent / FOLDER / key(result.name)


def unknown(result: Path) -> OutputError:
    return OutputError(
        f"{result} exists, and crossface has no receipt for it as it stands: it is yours, was "
        f"edited, or comes from release 0.2.0; {WAY_OUT}"
    )


def is_finished(paths: dict[str, Path], wanted: Receipt) -> bool:
    """Whether an item's files are all there, made as is `wanted`. If not, they may be replaced.

    Raises:
        OutputError: A file is there that is anything else.
    """
    there = {name: path for name, path in paths.items() if os.path.lexists(path)}
    if not there:
        return False
    place = beside(next(iter(paths.values())))
    if place.exists():  # a power cut can leave renamed files empty
        there = {n: path for n, path in there.items() if not path.is_file() or path.stat().st_size}
    found = Receipt.load(place)
    for name, path in there.items():
        if found is None or found.outputs.get(name, "") != digest(path):
            raise unknown(path)
        found.check(wanted, path)
    return bool(found and found.complete and len(there) == len(paths) and all(wanted.inputs))
