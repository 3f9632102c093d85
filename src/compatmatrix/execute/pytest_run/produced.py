"""The folders that a cell's tests produced, and which of them become artifacts."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from compatmatrix.execute.pytest_run.step import Step
from compatmatrix.history.artifacts import ArtifactStore, UnfitArtifactError
from compatmatrix.results.record import PASSING_OUTCOMES, Artifact, Failure, TestResult


class Produced:
    def __init__(self, store: ArtifactStore) -> None:
        self._store = store
        self._folders: dict[str, dict[str, str]] = {}
        """By test, the folders of its latest try that passed."""
        self._makers: dict[str, str] = {}
        """The test that made each artifact, by the artifact's name in lower case."""
        self.artifacts: list[Artifact] = []

    def note(self, step: Step) -> None:
        if step.outcome() in PASSING_OUTCOMES:
            self._folders[step.id] = step.produced

    def keep(self, tests: Iterable[TestResult]) -> list[TestResult]:
        """Store the artifacts of the tests that passed. A test with an unfit artifact fails."""
        return [self._keep(test) if test.outcome in PASSING_OUTCOMES else test for test in tests]

    def _keep(self, test: TestResult) -> TestResult:
        folders = self._folders.get(test.id, {})
        test = replace(test, produced=tuple(folders))
        kept = []
        for name, folder in folders.items():
            try:
                maker = self._makers.setdefault(name.lower(), test.id)
                if maker != test.id:
                    raise UnfitArtifactError(f"{maker} produces that name too; rename one")
                kept.append(self._store.add(name, Path(folder)))
            except UnfitArtifactError as error:
                message = f"the artifact {name!r} was not kept: {error}"
                return replace(
                    test,
                    outcome="failed",
                    bug=None,
                    url=None,
                    message=message,
                    failures=(Failure(message),),
                )
        self.artifacts += kept
        return test
