"""Runs one cell. Local runs, shards, clusters, `repro`, `bisect` and `bugs audit` all come here."""

import contextlib
import dataclasses
import logging
import shutil
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from compatmatrix.cache import Cache
from compatmatrix.environments.recipe import Recipe, Recipes
from compatmatrix.environments.store import EnvironmentStore
from compatmatrix.errors import CancelledError, CompatmatrixError, NoVerdictError
from compatmatrix.execute.cell_sources import CellSources
from compatmatrix.execute.job import CellJob, Progress, blank_result
from compatmatrix.execute.launch import Launch
from compatmatrix.execute.output import LOG_BYTES, HeadAndTail
from compatmatrix.execute.report_files import (
    ReportCopier,
    collect_reports,
    redirect_reports,
    remove_secret_reports,
)
from compatmatrix.execute.result_cache.entries import CacheEntry, ResultCache
from compatmatrix.execute.result_cache.reads import Watch
from compatmatrix.execute.temp_folder import temp_folder
from compatmatrix.execute.warm.confirming import PlainStartNeededError
from compatmatrix.execute.warm.parents import Parents
from compatmatrix.files import write_whole
from compatmatrix.history.artifacts import ArtifactStore
from compatmatrix.redaction import Redactor
from compatmatrix.results.record import GREEN_STATUSES, CellResult
from compatmatrix.results.supply import with_missing_artifacts, without_artifacts
from compatmatrix.results.verdicts import Judge
from compatmatrix.words import abbreviate

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class _Running:
    """A cell that has no cached result."""

    job: CellJob
    recipe: Recipe
    folder: Path
    log: HeadAndTail
    progress: Progress
    entry: CacheEntry | None
    started: float
    doubt: PlainStartNeededError | None = None
    """Why a warm start did not give the result."""


class CellRunner:
    """Takes a `CellJob` and returns a `CellResult`. Several threads may use it at once."""

    def __init__(
        self,
        recipes: Recipes,
        environments: EnvironmentStore,
        files: CellSources,
        cache: Cache,
        cancel: threading.Event,
        parents: Parents,
    ) -> None:
        self._parents = parents
        self._recipes = recipes
        self._environments = environments
        self._files = files
        self._cache = cache
        self._cancel = cancel
        self.artifacts = ArtifactStore(cache)
        self._results = ResultCache(cache.path, files, self.artifacts)
        self._reports = ReportCopier(files.scanner)
        self.writes = self._results.writes

    def prepare(
        self, job: CellJob, folder: Path, progress: Progress, use_cache: bool
    ) -> CellResult | None:
        """Return the cached result, or else build the environment ahead of the cell's turn."""
        # A fault here is met again in `run`, which reports it.
        with contextlib.suppress(CompatmatrixError, OSError):
            recipe = self._recipes.of(job.cell, job.lock)
            entry = self._results.entry(job, recipe) if use_cache else None
            if entry and (cached := self._cached(entry, folder, explain=False)):
                return cached
            progress("installing")
            self._environments.prepare(recipe)
        return None

    def install(self, job: CellJob) -> None:
        """Build the environment of a pair while its producer is still running."""
        with contextlib.suppress(CompatmatrixError, OSError):  # `run` will report it.
            self._environments.prepare(self._recipes.of(job.cell, job.lock))

    def run(
        self,
        job: CellJob,
        folder: Path,
        progress: Progress,
        use_cache: bool = False,
        probe: bool = False,
    ) -> CellResult:
        """Return the cell's result, and put its log and kept files in `folder`.

        It never raises for a fault of the cell. A `probe` is a trial of `bisect`.
        """
        if result := result_without_running(job, folder):
            return result
        log = HeadAndTail(LOG_BYTES)
        judge = Judge(blank_result(job), job.bugs, job.aliases)
        try:
            return self._run(job, folder, log, progress, use_cache, probe)
        except CancelledError:
            return judge.untested("cancelled", "install", "interrupted")
        except NoVerdictError as error:
            hide = self._recipes.redactor(job.cell, job.env)
            write_whole(folder / "log.txt", hide(log.text() + error.log))
            return judge.stopped_by(error, Redactor(job.env)(str(error)))
        except OSError as error:
            hide = self._recipes.redactor(job.cell, job.env)
            return judge.untested("error", "install", hide(str(error)))

    @contextlib.contextmanager
    def private_launch(self, job: CellJob, folder: Path) -> Iterator[Launch]:
        """Make an environment for the cell alone, in which the user may change anything."""
        recipe = self._recipes.of(job.cell, job.lock)
        with self._launch(job, recipe, folder, private=True) as launch:
            try:
                yield launch
            finally:
                self._environments.settle(recipe, launch.environment)

    def shared_launch(
        self, job: CellJob, folder: Path
    ) -> contextlib.AbstractContextManager[Launch]:
        """Hold the cell's environment, for a program of ours that leaves it as it is."""
        return self._launch(job, self._recipes.of(job.cell, job.lock), folder, private=False)

    def _run(
        self,
        job: CellJob,
        folder: Path,
        log: HeadAndTail,
        progress: Progress,
        use_cache: bool,
        probe: bool,
    ) -> CellResult:
        recipe = self._recipes.of(job.cell, job.lock)
        entry = self._results.entry(job, recipe, probe) if use_cache else None
        if entry is None:
            _log.debug("%s: not cached, since the result cache is off", job.cell.id)
        elif cached := self._cached(entry, folder, explain=True):
            return cached
        self._check_supply(job)
        folder.mkdir(parents=True, exist_ok=True)
        self._files.drop_stale_bytecode(job)
        cell = _Running(job, recipe, folder, log, progress, entry, time.monotonic())
        try:
            result = self._in_environment(cell, private=False)
        except PlainStartNeededError as doubt:
            result = self._in_environment(_for_plain_starts(cell, doubt), private=False)
        if not probe and _casts_doubt(result):
            self._results.entry(job, recipe).forget()
        return result

    def _check_supply(self, job: CellJob) -> None:
        if job.supply is None:
            return
        for artifact in job.supply.artifacts:
            if not self.artifacts.holds(artifact):
                raise NoVerdictError(
                    f"the artifact {artifact.name} of {job.supply.producer} was removed or damaged "
                    "during the run; the next run makes it again",
                    "setup",
                )

    def _cached(self, entry: CacheEntry, folder: Path, explain: bool) -> CellResult | None:
        found = entry.load(folder, explain)
        if found is None:
            return None
        result, reports = found
        return _warned(result, self._reports.deliver(reports))

    def _in_environment(self, cell: _Running, private: bool) -> CellResult:
        """A `private` environment is shared with no other cell."""
        cell.progress("installing")
        with contextlib.ExitStack() as stack:
            launch = stack.enter_context(self._launch(cell.job, cell.recipe, cell.folder, private))
            if not cell.job.cell.commands:  # They may read a report where pytest was to write it.
                redirect_reports(launch)
            watch = stack.enter_context(cell.entry.watching(launch)) if cell.entry else None
            result = _warned(_set_up_and_test(cell, launch), tuple(launch.environment.warnings))
            changed = None
            if result.status != "cancelled":
                changed = self._environments.settle(cell.recipe, launch.environment)
            if changed is None or not launch.environment.was_shared():
                return self._record(cell, _with_changes(result, changed), launch, watch)
        # Either this cell changed it, or it was changed under this cell. Alone, it will show.
        cell.log.write(b"\nThe shared environment was changed. Running again in one of its own.\n")
        return self._in_environment(cell, private=True)

    @contextlib.contextmanager
    def _launch(
        self, job: CellJob, recipe: Recipe, folder: Path, private: bool
    ) -> Iterator[Launch]:
        with self._environments.lease(recipe, private) as environment, temp_folder() as temp:
            yield Launch(
                job,
                recipe,
                environment,
                root=self._files.scanner.root,
                temp=temp,
                folder=folder,
                cache=self._cache,
                cancel=self._cancel,
                parents=self._parents,
            )

    def _record(
        self, cell: _Running, result: CellResult, launch: Launch, watch: Watch | None
    ) -> CellResult:
        result = replace(result, duration=round(time.monotonic() - cell.started, 3))
        log = launch.redact(cell.log.text())
        write_whole(cell.folder / "log.txt", log)
        reports = collect_reports(launch)
        warnings = remove_secret_reports(reports, launch) + self._reports.deliver(reports)
        if cell.entry and watch:
            result = cell.entry.save(result, log, reports, watch)
        elif result.status in GREEN_STATUSES:
            result = replace(result, not_cached="the result cache was off")
        return _warned(result, warnings)


def result_without_running(job: CellJob, folder: Path) -> CellResult | None:
    """Return the result of a cell that does not resolve or got no artifact, and write its log."""
    if job.lock.conflict:
        write_whole(folder / "log.txt", f"{job.lock.derivation}\n")
        judge = Judge(blank_result(job), job.bugs, job.aliases)
        return judge.untested("conflict", "resolve", job.lock.conflict, job.lock.derivation)
    if job.supply and not job.supply.artifacts:
        result = without_artifacts(blank_result(job), job.supply)
        write_whole(folder / "log.txt", f"{result.message}\n")
        return result
    return None


def _for_plain_starts(cell: _Running, doubt: PlainStartNeededError) -> _Running:
    """Return the cell without `preload`, and remove what its warm start left."""
    shutil.rmtree(cell.folder)
    cell.folder.mkdir()
    cell.log.write(b"\nRunning again, with a plain start.\n")
    return dataclasses.replace(cell, job=replace(cell.job, preload=()), doubt=doubt)


def _set_up_and_test(cell: _Running, launch: Launch) -> CellResult:
    # Imported here, since a run in which every cell is cached needs none of this.
    from compatmatrix.execute.setup import run_setup
    from compatmatrix.execute.workloads import workload_of

    if cell.job.cell.setup:
        cell.progress("setting up")
    run_setup(launch, cell.log)
    result = workload_of(cell.job)(launch, cell.log, cell.progress)
    if cell.doubt and (warning := cell.doubt.warning(result)):
        result = _warned(result, (launch.redact(warning),))
    return with_missing_artifacts(result, cell.job.supply) if cell.job.supply else result


def _warned(result: CellResult, warnings: tuple[str, ...]) -> CellResult:
    return replace(result, warnings=(*result.warnings, *warnings))


def _casts_doubt(result: CellResult) -> bool:
    """Return whether an earlier pass with the same inputs can no longer be trusted."""
    return result.status == "failed" or any(test.outcome == "flaky" for test in result.tests)


def _with_changes(result: CellResult, changed: list[str] | None) -> CellResult:
    """Return the result as it stands once the changes to its environment are counted."""
    if changed is None:
        return result
    if not changed:
        warning = "the tests wrote in their environment, so it will not be used again"
        return replace(result, warnings=(*result.warnings, warning))
    what = abbreviate(changed, limit=5)
    message = f"the tests changed their environment ({what}), so its label no longer holds"
    result = replace(result, warnings=(*result.warnings, message))
    if result.status in GREEN_STATUSES:
        return replace(result, status="error", message=message)
    return result
