"""The artifact that the reference hands to each runtime: inputs, and the outputs they must give."""

import json
from pathlib import Path
from typing import Dict, List, NamedTuple

from .arrays import load_arrays, save_arrays
from .comparison import Rules
from .source import Arrays


class Example(NamedTuple):
    inputs: Arrays
    expected: Arrays
    rules: Rules
    reference: str
    notes: List[str]
    """What the user must know to read the results."""
    layers: Dict[str, str]
    stamps: List[str]
    """These change with the model's external data, so that no cached pass outlives an edit."""


def write_example(folder: Path, example: Example) -> None:
    about = example._asdict()
    save_arrays(folder / "inputs.npz", about.pop("inputs"))
    save_arrays(folder / "expected.npz", about.pop("expected"))
    about["rules"] = example.rules._asdict()
    (folder / "about.json").write_text(json.dumps(about), encoding="utf-8")


def read_example(folder: Path) -> Example:
    about = json.loads((folder / "about.json").read_text(encoding="utf-8"))
    about["rules"] = Rules(**about["rules"])
    about["inputs"] = load_arrays(folder / "inputs.npz")
    about["expected"] = load_arrays(folder / "expected.npz")
    return Example(**about)


def model_of(folder: Path, original: str) -> str:
    """Return the converted model in an artifact, or else the user's own, which is never copied."""
    return str(next(folder.glob("model.*"), original))
