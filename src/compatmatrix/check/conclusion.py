"""What follows a check's run: blame, remedies, known bugs and second timings."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from compatmatrix.check import investigation, verdicts
from compatmatrix.check.answer import FAULTS, Checked, Release
from compatmatrix.check.doubts import doubts
from compatmatrix.check.investigation import Fault, Investigated
from compatmatrix.check.known_bugs import matching_bug
from compatmatrix.check.latency import with_slower_marked
from compatmatrix.check.matrix_folder import MATRIX_FILE
from compatmatrix.check.tools import jobs_by_cell, launched, run_tool
from compatmatrix.config.load import Config, load_config
from compatmatrix.config.models import Bug
from compatmatrix.errors import CancelledError, NoVerdictError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob
from compatmatrix.modelcheck.settings import Settings
from compatmatrix.processes.interrupts import interruptible
from compatmatrix.results.record import Run
from compatmatrix.shipped_files import shipped_folder
from compatmatrix.words import abbreviate


class _About(msgspec.Struct, frozen=True):
    """What the host reads of `modelcheck.example.Example`."""

    reference: str = ""
    notes: tuple[str, ...] = ()


class Conclusion:
    def __init__(
        self,
        config: Config,
        engine: Engine,
        run: Run,
        settings: Settings,
        doing: Callable[[str], object],
    ) -> None:
        self._config = config
        self._engine = engine
        self._run = run
        self._settings = settings
        self._served_as = settings.served_as
        self._doing = doing
        self._results = {cell.id: cell for cell in run.cells}
        self._producer, *consumers = run.cells
        store = engine.cell_runner.artifacts
        self._examples = {made.name: store.path(made) for made in self._producer.artifacts}
        self._releases = {
            cell.id: verdicts.release_of(cell, self._producer, self._served_as)
            for cell in consumers
        }
        self._investigated: list[Investigated] = []
        self._bugs: dict[str, Bug] = {}
        self._notes: list[str] = []

    def reach(self, model: str, reproducers: Path) -> Checked:
        releases = list(self._releases.values())
        if self._run.status != "cancelled":
            releases = self._look_closer(reproducers)
        about = self._about()
        converted = {
            name: str(path)
            for name, folder in self._examples.items()
            for path in folder.glob("model.*")
        }
        run = replace(self._run, cells=tuple(self._results.values()), bugs=self._bugs)
        notes = doubts(releases, self._investigated, about.reference, self._settings)
        return Checked(
            **asdict(run),
            model=model,
            reference=about.reference,
            releases=verdicts.with_other_releases(releases),
            notes=[*about.notes, *notes, *self._notes],
            converted=converted,
        )

    def _look_closer(self, reproducers: Path) -> list[Release]:
        """This can take minutes. Whoever interrupts it still gets each release's verdict."""
        try:
            with interruptible(self._engine.cancel):
                for served_as in self._examples:
                    self._investigate(served_as, reproducers)
                return self._with_slower_marked(self._with_known_bugs())
        except CancelledError:
            self._run = replace(self._run, status="cancelled")
            self._notes.append("interrupted after the verdicts, so blame may be missing")
            return self._with_known_bugs()

    def _with_known_bugs(self) -> list[Release]:
        return [self._with_known_bug(release) for release in self._releases.values()]

    @cached_property
    def _jobs(self) -> dict[str, CellJob]:
        tested = {r.cell for r in self._releases.values() if r.verdict in {"works", *FAULTS}}
        return jobs_by_cell(self._config, self._engine, tuple(tested))

    @cached_property
    def _shipped(self) -> Config:
        return load_config(shipped_folder() / MATRIX_FILE)

    def _about(self) -> _About:
        for folder in self._examples.values():
            return msgspec.json.decode((folder / "about.json").read_bytes(), type=_About)
        return _About()

    def _investigate(self, served_as: str, reproducers: Path) -> None:
        faults = [
            Fault(release, self._results[release.cell], self._jobs[release.cell])
            for release in self._releases.values()
            if release.verdict in FAULTS
            and self._served_as[release.runtime] == served_as
            and investigation.can_be_investigated(release, served_as)
        ]
        if not faults:
            return
        faults = investigation.in_order_of_investigation(faults)
        waiting = [fault.release for fault in faults]

        def announce() -> None:
            if waiting:
                self._doing(f"tracing the fault in {waiting[0].runtime} {waiting[0].version}")

        def take(found: Investigated) -> None:
            self._take(found)
            waiting.pop(0)
            announce()

        announce()
        example = self._examples[served_as]
        try:
            investigation.investigate(self._engine, faults, served_as, example, reproducers, take)
        except NoVerdictError as error:
            self._notes.append(f"the search for the fault and its remedies broke off: {error}")

    def _take(self, found: Investigated) -> None:
        self._investigated.append(found)
        release = self._releases[found.cell]
        self._releases[found.cell] = replace(release, blame=found.blame, remedies=found.remedies)
        cell = self._results[found.cell]
        red = verdicts.red_test(cell)
        tests = [replace(test, blame=found.blame) if test is red else test for test in cell.tests]
        self._results[found.cell] = replace(cell, tests=tuple(tests))

    def _with_known_bug(self, release: Release) -> Release:
        cell = self._results[release.cell]
        test = verdicts.red_test(cell)
        if release.verdict == "not-converted":
            cell = self._producer
            test = verdicts.red_test(cell, self._served_as[release.runtime])
        if test is None:
            return release
        bug_id = matching_bug(self._shipped, cell, self._producer, test, release.blame)
        if bug_id:
            self._bugs[bug_id] = self._shipped.bugs[bug_id]
        return replace(release, bug=bug_id)

    def _with_slower_marked(self, releases: list[Release]) -> list[Release]:
        try:
            marked, left_out = with_slower_marked(releases, self._time_alone)
        except NoVerdictError as error:
            self._notes.append(f"a release that had worked failed when it was timed again: {error}")
            return releases
        if left_out:
            names = abbreviate([f"{r.runtime} {r.version}" for r in left_out], limit=3)
            self._notes.append(f"{names} seemed slow, but time ran out before a second timing")
        return marked

    def _time_alone(self, release: Release) -> float:
        self._doing(f"timing {release.runtime} {release.version} alone")
        example = self._examples[self._served_as[release.runtime]]
        request = {"runtime": release.runtime, "example": str(example)}
        with launched(self._engine, self._jobs[release.cell]) as launch:
            return run_tool(launch, "latency", request, float, launch.job.timeout)[0]
