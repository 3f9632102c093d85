"""Has the coverage.py of one cell's environment combine all cells' data, and report on it.

That environment has the locked release of coverage.py, the plugins that the project's settings
name, and a Python that can parse the project. The other end is `testing._combine_coverage`.
"""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

import compatmatrix
from compatmatrix.environments.store import EnvironmentStore
from compatmatrix.errors import NoVerdictError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob
from compatmatrix.execute.launch import inherited_variables
from compatmatrix.execute.temp_folder import temp_folder
from compatmatrix.history.coverage_data import copy_without, measured_names
from compatmatrix.processes.tree import run_to_end

_SCRIPT = Path(compatmatrix.__file__).parent / "testing/_combine_coverage.py"
# Started so, it has the working folder on its path, as the tests have, and not its own.
_START = "import runpy, sys; runpy.run_path(sys.argv[1], run_name='__main__')"


class Part(msgspec.Struct, frozen=True):
    """One data file of one cell."""

    cell: str
    data: str
    paths: dict[str, str]
    """The file of the checkout for each name in the data. Other names are left out."""


class Request(msgspec.Struct, frozen=True):
    parts: Sequence[Part]
    settings: str | None
    """The file with coverage.py's settings. With None, it looks in its usual places."""
    fail_under: float | None
    wants_xml: bool


class FileCoverage(msgspec.Struct, frozen=True, kw_only=True):
    path: str
    percent: float
    statements: int
    missing_lines: list[int]
    branches: int
    missing_branches: int


class Answer(msgspec.Struct, frozen=True):
    data_file: str
    """Where coverage.py's own commands will look for the data."""
    table: str
    percent: float
    fail_under: float
    is_too_low: bool
    warnings: list[str]


class Combined(msgspec.Struct, frozen=True):
    answer: Answer
    files: list[FileCoverage]
    data: bytes
    xml: str


class _Summary(msgspec.Struct, frozen=True):
    percent_covered: float
    num_statements: int
    num_branches: int = 0
    missing_branches: int = 0


class _JsonFile(msgspec.Struct, frozen=True):
    summary: _Summary
    missing_lines: list[int]


class _JsonReport(msgspec.Struct, frozen=True):
    files: dict[str, _JsonFile]


def combine(engine: Engine, job: CellJob, request: Request) -> Combined:
    """Combine the data in the environment of `job`. Nothing is written in the checkout."""
    recipe = engine.recipes.of(job.cell, job.lock)
    environments = EnvironmentStore(engine.root, engine.cache)
    with environments.lease(recipe) as environment, temp_folder() as temp:
        orders = _write_orders(request, temp)
        argv = [str(environment.python), "-c", _START, str(_SCRIPT), str(orders)]
        code, output = run_to_end(argv, engine.root, _variables(job), engine.cancel)
        if code:
            reason = engine.recipes.redactor(job.cell, job.env)(output).strip().rpartition("\n")[2]
            raise NoVerdictError(f"coverage.py, in {job.cell.id}, made no report: {reason}")
        return Combined(
            answer=msgspec.json.decode((temp / "answer").read_bytes(), type=Answer),
            files=_files_in(temp / "json"),
            data=(temp / "data").read_bytes(),
            xml=(temp / "xml").read_text("utf-8") if request.wants_xml else "",
        )


def _write_orders(request: Request, temp: Path) -> Path:
    parts = []
    for number, part in enumerate(request.parts):
        copy = temp / f"part-{number}"
        names = measured_names(Path(part.data)) or []
        copy_without(Path(part.data), copy, [name for name in names if name not in part.paths])
        parts.append(Part(part.cell, str(copy), part.paths))
    orders = {
        "parts": parts,
        "settings": request.settings,
        "fail_under": request.fail_under,
        "answer": str(temp / "answer"),
        "data": str(temp / "data"),
        "json": str(temp / "json"),
        "xml": str(temp / "xml") if request.wants_xml else None,
    }
    (temp / "orders").write_bytes(msgspec.json.encode(orders))
    return temp / "orders"


def _variables(job: CellJob) -> dict[str, str]:
    """Return the cell's variables, which settings may refer to, and the user's for coverage.py."""
    variables = inherited_variables() | job.env | {"PYTHONIOENCODING": "utf-8"}
    for name in ("COVERAGE_FILE", "COVERAGE_RCFILE"):
        if path := os.environ.get(name):
            variables[name] = os.path.abspath(path)
    return variables


def _files_in(json_report: Path) -> list[FileCoverage]:
    report = msgspec.json.decode(json_report.read_bytes(), type=_JsonReport)
    return [
        FileCoverage(
            path=Path(name).as_posix(),
            percent=file.summary.percent_covered,
            statements=file.summary.num_statements,
            missing_lines=file.missing_lines,
            branches=file.summary.num_branches,
            missing_branches=file.summary.missing_branches,
        )
        for name, file in sorted(report.files.items())
    ]
