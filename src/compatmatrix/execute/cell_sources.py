"""The user's files that a cell's result may depend on, as far as is known before it runs."""

import contextlib
import os
from pathlib import Path

from compatmatrix.builds import sources
from compatmatrix.builds.scanner import Scanner
from compatmatrix.execute.job import CellJob
from compatmatrix.once import Once
from compatmatrix.shared.test_ids import TestId

PYTEST_FILES = [
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
    "conftest.py",
]


class CellSources:
    """Cells that have the same files get the same object, so each file is looked at once."""

    def __init__(self, scanner: Scanner) -> None:
        self.scanner = scanner
        self._once = Once()

    def of(self, job: CellJob) -> sources.Sources:
        """Return the matrix file's folder, the tests, `inputs`, and pytest's settings above."""
        key = ("of", job.cell.tests, job.inputs, job.env.get("PYTHONPATH"))
        return self._once.get(key, lambda: self._scan(job))

    def _scan(self, job: CellJob) -> sources.Sources:
        root = self.scanner.root
        named = [TestId.parse(test).path for test in job.cell.tests]
        named += job.inputs
        named += job.env.get("PYTHONPATH", "").split(os.pathsep)
        places = {Path(os.path.normpath(root / name)) for name in named}
        outside = sorted(place for place in places if not place.is_relative_to(root))
        # A test file outside the folder has its helpers and data beside it.
        outside += [place.parent for place in outside if place.suffix == ".py"]
        above = sorted({folder for place in (root, *outside) for folder in place.parents})
        settings = [folder / name for folder in above for name in PYTEST_FILES]
        inputs = [root / name for name in job.inputs]
        return self.scanner.scan(root, *outside, *inputs, *settings)

    def watched(self, job: CellJob) -> sources.Sources:
        """Return those files and the project, less the ones that count only if they are read."""
        root = self.scanner.root
        projects = [(root / local.path).resolve() for local in job.cell.spec.locals]
        outside = [project for project in projects if not project.is_relative_to(root)]
        scans = [self.of(job), *map(self.scanner.scan, outside)]
        left_out = frozenset(os.path.normpath(root / name) for name in job.counted_if_read)
        key = ("watched", left_out, *map(id, scans))
        return self._once.get(key, lambda: sources.combine(scans, without=left_out))

    def drop_stale_bytecode(self, job: CellJob) -> None:
        with contextlib.suppress(sources.TooManyFilesError):
            found = self.of(job)
            self._once.get(("bytecode", id(found)), lambda: sources.drop_stale_bytecode(found))
