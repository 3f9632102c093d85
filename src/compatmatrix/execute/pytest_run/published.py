"""What is kept of a cell's tests once they have run, with every secret taken out."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from compatmatrix.execute.pytest_run import kept_files
from compatmatrix.files import digest
from compatmatrix.redaction import Redactor
from compatmatrix.results.record import TestResult


class Publisher:
    def __init__(self, redact: Redactor, folder: Path) -> None:
        self._redact = redact
        self._folder = folder
        self._file_budget = kept_files.MAX_BYTES

    def keep_files(self, test_id: str, temp: Path) -> None:
        """Copy the temporary folder of a red test into the run's folder."""
        # pytest names the folder after the test, parameters and all.
        has_secret = self._redact.test_id(test_id) != test_id
        name = f"test_{digest(test_id)[:4]}" if has_secret else temp.name
        into = self._folder / "files" / name
        self._file_budget = kept_files.keep_files(temp, into, self._file_budget, self._redact)

    def results(self, tests: Iterable[TestResult]) -> list[TestResult]:
        by_id: dict[str, TestResult] = {}
        for test in tests:
            shown = self._redact.test_id(test.id)
            if shown in by_id:
                shown = f"{shown[:-1]}-{len(by_id)}]"
            by_id[shown] = replace(self._redacted(test), id=shown)
        return list(by_id.values())

    def _redacted(self, test: TestResult) -> TestResult:
        hide = self._redact
        failures = tuple(
            replace(failure, error=hide(failure.error), details=hide(failure.details))
            for failure in test.failures
        )
        return replace(
            test,
            message=hide(test.message),
            output=hide(test.output),
            failures=failures,
            measurements={hide(name): value for name, value in test.measurements.items()},
        )
