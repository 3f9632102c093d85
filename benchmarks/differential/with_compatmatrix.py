"""One side of the comparison: `compatmatrix init` and `run`, with no edit in between."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from commands import call
from outcomes import Outcomes

_COMPATMATRIX = (sys.executable, "-m", "compatmatrix")


@dataclass(frozen=True)
class Cell:
    """What a cell claims to have tested, and what it found."""

    id: str
    python: str
    pins: list[str]
    """The releases that its package axes name, as requirements."""
    hash_seed: int
    outcomes: Outcomes | None
    """None if its environment could not be made."""
    warm: bool
    warnings: list[str]


def init_and_run(root: Path, log: Path, last_cell_only: bool, preload: Sequence[str]) -> list[Cell]:
    """Adopt the project as a new user would, and return the cells that ran."""
    call([*_COMPATMATRIX, "init"], root, log)
    if preload:
        _add_preload(root / "compatmatrix.toml", preload)
    selection = []
    if last_cell_only:
        listed = call([*_COMPATMATRIX, "list", "--json"], root, log)
        selection.append(json.loads(listed.stdout)["cells"][-1]["id"])
    command = [*_COMPATMATRIX, "run", "--no-cache", "--json", *selection]
    done = call(command, root, log, accepted=(0, 1, 3))
    return [_cell(result) for result in json.loads(done.stdout)["cells"]]


def _add_preload(path: Path, modules: Sequence[str]) -> None:
    document: Any = tomlkit.parse(path.read_bytes())
    for matrix in document["matrix"].values():
        matrix["preload"] = list(modules)
    path.write_text(tomlkit.dumps(document), encoding="utf-8")


def _cell(result: dict[str, Any]) -> Cell:
    outcomes = None
    if result["tests"]:
        outcomes = Outcomes(
            green=result["status"] == "passed",
            tests={test["id"]: test["outcome"] for test in result["tests"]},
            packages=result["packages"],
        )
    axes = {name: value for name, value in result["axes"].items() if name != "python"}
    installed = result["packages"]
    return Cell(
        id=result["id"],
        python=result["python"] or result["axes"]["python"],
        pins=[f"{name}=={installed[name]}" for name in axes if name in installed],
        hash_seed=result["hash_seed"],
        outcomes=outcomes,
        warm=result["warm"],
        warnings=result["warnings"],
    )
