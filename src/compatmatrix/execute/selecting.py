"""The words after `--`: which of them select tests, and which go to pytest."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from compatmatrix.execute.job import CellJob
from compatmatrix.files import relative_path
from compatmatrix.plan.cells import Cell
from compatmatrix.plan.commands import commands_by_id, is_command_id
from compatmatrix.shared.test_ids import TestId

_TAKES_A_TEST = re.compile(r"-[a-zA-Z]*[km]|--(deselect|ignore|ignore-glob)")
_TEST_ID = re.compile(r"\.py::|(^|[/\\])(test_[^/\\*]*|[^/\\*]*_test)\.py$")


def selecting(job: CellJob, words: Sequence[str], root: Path) -> CellJob:
    """Return the job with these arguments. The id of a test, file or command selects it.

    pytest itself would add it to the cell's own paths, and so run those too.
    """
    arguments: list[str] = []
    ids: list[str] = []
    for earlier, word in zip(("", *words), words, strict=False):
        if _TAKES_A_TEST.fullmatch(earlier):
            arguments.append(word)
        elif is_command_id(word):
            ids.append(word)
        elif job.cell.has_pytest and _is_test_id(word, root):
            ids.append(_from_root(word, root))
        else:
            arguments.append(word)
    select = tuple(ids) or job.select
    return replace(job, pytest_args=tuple(arguments), select=select, required=tuple(ids))


def shared_with(job: CellJob, cells: Iterable[Cell]) -> CellJob:
    """Return a job that need not find the ids that belong to other cells of its run."""
    foreign = [test_id for test_id in job.required if not _holds(job.cell, test_id)]
    if not foreign:
        return job
    theirs = {test_id for cell in cells for test_id in foreign if _holds(cell, test_id)}
    return replace(job, required=tuple(i for i in job.required if i not in theirs))


def _is_test_id(word: str, root: Path) -> bool:
    if word.startswith("-"):
        return False
    test = TestId.parse(word)
    return bool(_TEST_ID.search(word) or (test.name and os.path.isfile(root / test.path)))


def _from_root(test_id: str, root: Path) -> str:
    """Return the id as results have it. It may be absolute, or relative to the working folder."""
    test = TestId.parse(test_id)
    file = Path(test.path).absolute() if os.path.exists(test.path) else root / test.path
    if not file.is_relative_to(root):
        file = file.parent.resolve() / file.name
    return str(test.with_path(Path(relative_path(file, root)).as_posix()))


def _holds(cell: Cell, test_id: str) -> bool:
    if is_command_id(test_id):
        return test_id in commands_by_id(cell)
    if not cell.has_pytest:
        return False
    test = TestId.parse(test_id)
    return any(test.is_under(TestId.parse(place).path) for place in cell.tests or ["."])
