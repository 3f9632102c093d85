"""What goes first: the cells and tests that were red, and those that were edited.

No test is moved within a pytest session, since the order can decide a verdict. The chosen tests
get a session of their own, the first look, and the verdict comes from the whole one after it.
"""

import contextlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from compatmatrix.errors import UsageError
from compatmatrix.execute.runner import Batch
from compatmatrix.files import relative_path
from compatmatrix.history.queries import last_run
from compatmatrix.history.store import RunStore
from compatmatrix.plan.cells import Cell
from compatmatrix.results.record import RED_OUTCOMES, CellResult
from compatmatrix.shared.test_ids import TestId

_LEAST_GAIN_SECONDS = 1.0
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")


class Order:
    def __init__(self, store: RunStore) -> None:
        self._root = store.root
        self._edited: set[str] = set()
        """Paths as test ids have them. They are kept until a run has come to its end."""
        self._results: dict[str, CellResult] = {}
        with contextlib.suppress(UsageError):
            if folder := last_run(store):
                self._results = {cell.id: cell for cell in folder.load().cells}

    def note_edits(self, paths: Iterable[str]) -> None:
        self._edited |= {Path(relative_path(path, self._root)).as_posix() for path in paths}

    def forget_edits(self) -> None:
        self._edited = set()

    def note_result(self, result: CellResult) -> None:
        self._results[result.id] = result

    def urgency(self, cells: Sequence[Cell]) -> dict[str, int]:
        """Return 2 for each red cell, and 1 for each that is new or has an edited test."""
        found: dict[str, int] = {}
        for cell in reversed(cells):  # A producer is as urgent as its consumers, which follow it.
            last = self._results.get(cell.id)
            own = 0
            if last and last.is_red and not last.allowed:
                own = 2
            elif last is None or self._edited_tests(cell, last):
                own = 1
            found[cell.id] = max(own, found.get(cell.id, 0))
            if cell.producer:
                found[cell.producer.id] = max(found[cell.id], found.get(cell.producer.id, 0))
        return found

    def first_look(self, batch: Batch) -> dict[str, tuple[str, ...]]:
        """Return the tests to run ahead, by the id of each cell in which that is worth its cost."""
        if any(word.endswith(".py") or "::" in word for word in batch.pytest_args):
            return {}  # The user has chosen the tests, and that choice would replace this one.
        return {cell.id: tests for cell in batch.cells if (tests := self._first_tests(cell))}

    def _first_tests(self, cell: Cell) -> tuple[str, ...]:
        last = self._results.get(cell.id)
        if last is None:
            return ()
        files = self._edited_tests(cell, last)
        red = {test.id for test in last.tests if test.outcome in RED_OUTCOMES and not last.allowed}
        saved = sum(
            test.duration
            for test in last.tests
            if test.id not in red and TestId.parse(test.id).path not in files
        )
        if saved < max(_LEAST_GAIN_SECONDS, self._seconds_with_producers(cell) / 2):
            return ()
        # "<start-up>" and the like stand for pytest itself, and select nothing.
        return tuple(sorted(files | {test_id for test_id in red if not test_id.startswith("<")}))

    def _seconds_with_producers(self, cell: Cell | None) -> float:
        if cell is None or cell.id not in self._results:
            return 0.0
        return self._results[cell.id].duration + self._seconds_with_producers(cell.producer)

    def _edited_tests(self, cell: Cell, last: CellResult) -> set[str]:
        """Return the edited files that have tests of the cell, or that look as if they will."""
        known = {TestId.parse(test.id).path for test in last.tests}
        places = [TestId.parse(place).path for place in cell.tests or ["."]]
        new = {
            path
            for path in filter(_TEST_FILE.search, self._edited)
            if cell.has_pytest and any(map(TestId.parse(path).is_under, places))
        }
        return {path for path in (self._edited & known) | new if (self._root / path).is_file()}
