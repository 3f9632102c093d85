"""One side of the comparison: `compatmatrix init` and `run`, with no edit in between."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from commands import StepError, call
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
    outcomes: Outcomes


def init_and_run(root: Path, log: Path, last_cell_only: bool) -> list[Cell]:
    """Adopt the project as a new user would, and return the cells that ran."""
    call([*_COMPATMATRIX, "init"], root, log)
    selection = []
    if last_cell_only:
        listed = call([*_COMPATMATRIX, "list", "--json"], root, log)
        selection.append(json.loads(listed.stdout)["cells"][-1]["id"])
    command = [*_COMPATMATRIX, "run", "--no-cache", "--json", *selection]
    done = call(command, root, log, accepted=(0, 1))
    return [_cell(result) for result in json.loads(done.stdout)["cells"]]


def _cell(result: dict[str, Any]) -> Cell:
    if result["status"] not in ("passed", "failed"):
        raise StepError(f"{result['id']} ended as {result['status']}: {result['message']}")
    packages = [name for name in result["axes"] if name != "python"]
    return Cell(
        id=result["id"],
        python=result["python"],
        pins=[f"{name}=={result['packages'][name]}" for name in packages],
        hash_seed=result["hash_seed"],
        outcomes=Outcomes(
            green=result["status"] == "passed",
            tests={test["id"]: test["outcome"] for test in result["tests"]},
            packages=result["packages"],
        ),
    )
