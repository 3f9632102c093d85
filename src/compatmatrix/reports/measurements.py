"""The measurements of a run, summed up for a reader. Pure."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from compatmatrix.results.record import CellResult, TestResult
from compatmatrix.shared.test_ids import TestId

TITLES = ("measurement", "test", "values", "lowest", "median", "highest", "highest in")


class Spread(NamedTuple):
    """The values of one measurement of one test, over the cells of a matrix."""

    name: str
    test: str
    values: list[tuple[float, str]]
    """Each value, with the id of its cell."""

    def row(self) -> list[str]:
        """Return a text for each of `TITLES`."""
        numbers = [value for value, _ in self.values]
        highest, cell_id = max(self.values, key=lambda pair: pair[0])
        figures = map(number, [min(numbers), statistics.median(numbers), highest])
        return [self.name, self.test, str(len(numbers)), *figures, cell_id]


def number(value: float) -> str:
    """Return a number with four significant digits, or with all those before its point."""
    return f"{value:.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def measured(tests: Iterable[TestResult]) -> list[str]:
    """Return a text such as "latency_ms 1.4" for each measurement of these tests."""
    return [
        f"{name} {number(value)}" for test in tests for name, value in test.measurements.items()
    ]


def spreads(cells: Sequence[CellResult], limit: int) -> list[Spread]:
    """Return a spread for each test. If those are over `limit`, a function's cases share one."""
    found = _spreads(cells, lambda test_id: test_id)
    return found if len(found) <= limit else _spreads(cells, _any_case)


def _spreads(cells: Sequence[CellResult], heading: Callable[[str], str]) -> list[Spread]:
    found: dict[tuple[str, str, str], Spread] = {}
    for cell in cells:
        for test in cell.tests:
            for name, value in test.measurements.items():
                title = heading(test.id)
                spread = found.setdefault((name, cell.matrix, title), Spread(name, title, []))
                spread.values.append((value, cell.id))
    return sorted(found.values(), key=lambda spread: spread.name)


def _any_case(text: str) -> str:
    test_id = TestId.parse(text)
    return f"{test_id.function}[*]" if test_id.parameters else text
