"""Job in, result out. Local runs, shards, clusters, `bisect` and `bugs audit` all come here."""

import contextlib
import time
from pathlib import Path

from msgspec.structs import replace

from compatmatrix.envs import store
from compatmatrix.envs.interpreters import Interpreter
from compatmatrix.envs.store import Recipe
from compatmatrix.envs.tools import Tools
from compatmatrix.errors import CancelledError, NoVerdictError
from compatmatrix.execute.job import Job, Progress, blank_result
from compatmatrix.execute.launch import Launch
from compatmatrix.execute.output import LOG_BYTES, HeadAndTail
from compatmatrix.execute.reads import Watch
from compatmatrix.execute.report_files import (
    collect_reports,
    deliver_reports,
    redirect_reports,
    remove_secret_reports,
)
from compatmatrix.execute.result_cache import CacheEntry, refresh_bytecode
from compatmatrix.execute.temp_folder import temp_folder
from compatmatrix.files import write_whole
from compatmatrix.redaction import Redactor
from compatmatrix.results.record import GREEN_STATUSES, CellResult
from compatmatrix.results.verdicts import Judge


def run_cell(
    job: Job,
    tools: Tools,
    folder: Path,
    progress: Progress,
    use_cache: bool = False,
    probe: bool = False,
) -> CellResult:
    """`folder` gets the log and the files of failing tests. Never raises for a cell's fault."""
    log = HeadAndTail(LOG_BYTES)
    blank = blank_result(job)
    judge = Judge(blank, job.bugs, job.aliases)
    if job.lock.conflict:
        write_whole(folder / "log.txt", f"{job.lock.derivation}\n")
        return judge.untested("conflict", "resolve", job.lock.conflict, job.lock.derivation)
    redact = tools.uv(job.cell.needs.index_options).redact
    try:
        recipe = recipe_for(job, tools)
        entry = CacheEntry(job, recipe, probe) if use_cache else None
        if entry and (cached := entry.load(folder)):
            return cached
        folder.mkdir(parents=True, exist_ok=True)
        refresh_bytecode(job, tools)
        result = _CellRun(job, recipe, folder, log, progress, entry).run()
        if not probe and _casts_doubt(result):
            CacheEntry(job, recipe).forget()
        return result
    except CancelledError:
        return judge.untested("cancelled", "install", "interrupted")
    except NoVerdictError as error:
        hide = Redactor(job.env)
        write_whole(folder / "log.txt", hide(redact(log.text() + error.log)))
        return judge.stopped_by(error, hide(str(error)))
    except OSError as error:
        return judge.untested("error", "install", redact(str(error)))


def recipe_for(job: Job, tools: Tools) -> Recipe:
    return Recipe(tools, job.cell.needs, job.lock, _interpreter(job, tools))


def _interpreter(job: Job, tools: Tools) -> Interpreter:
    host = tools.interpreters.host()
    if "python" not in job.cell.axes and host.version.startswith(f"{job.lock.python}."):
        return host
    return tools.interpreters.get(job.lock.python)


def _casts_doubt(result: CellResult) -> bool:
    """Return whether an earlier pass with the same inputs can no longer be trusted."""
    return result.status == "failed" or any(test.outcome == "flaky" for test in result.tests)


class _CellRun:
    """A cell that has no cached result: its setup, its tests, and what is kept of them."""

    def __init__(
        self,
        job: Job,
        recipe: Recipe,
        folder: Path,
        log: HeadAndTail,
        progress: Progress,
        entry: CacheEntry | None,
    ) -> None:
        self._job = job
        self._recipe = recipe
        self._folder = folder
        self._log = log
        self._progress = progress
        self._entry = entry
        self._started = time.monotonic()

    def run(self, private: bool = False) -> CellResult:
        """A `private` environment is shared with no other cell."""
        self._progress("installing")
        with contextlib.ExitStack() as stack:
            environment = stack.enter_context(store.lease(self._recipe, private))
            temp = stack.enter_context(temp_folder())
            launch = Launch(self._job, self._recipe, environment, temp, self._folder)
            redirect_reports(launch)
            watch = stack.enter_context(self._entry.watching(launch)) if self._entry else None
            result = self._test(launch)
            result = replace(result, warnings=(*result.warnings, *environment.warnings))
            is_cancelled = result.status == "cancelled"
            changed = None if is_cancelled else store.settle(self._recipe, environment)
            if changed is None or not environment.was_shared():
                return self._record(_with_changes(result, changed), launch, watch)
        # Either this cell changed it, or it was changed under this cell. Alone, it will show.
        self._log.write(b"\nThe shared environment was changed. Running again in one of its own.\n")
        return self.run(private=True)

    def _test(self, launch: Launch) -> CellResult:
        from compatmatrix.execute.setup import run_setup
        from compatmatrix.execute.suite import Suite

        if self._job.cell.setup:
            self._progress("setting up")
        run_setup(launch, self._log)
        return Suite(launch, blank_result(self._job), self._log, self._progress).run()

    def _record(self, result: CellResult, launch: Launch, watch: Watch | None) -> CellResult:
        result = replace(result, duration=round(time.monotonic() - self._started, 3))
        log = launch.redact(self._log.text())
        write_whole(self._folder / "log.txt", log)
        reports = collect_reports(launch)
        warnings = remove_secret_reports(reports, launch)
        warnings += deliver_reports(reports, self._recipe.tools)
        if self._entry and watch:
            result = self._entry.save(result, log, reports, watch)
        elif result.status in GREEN_STATUSES:
            result = replace(result, not_cached="the result cache was off")
        return replace(result, warnings=(*result.warnings, *warnings))


def _with_changes(result: CellResult, changed: list[str] | None) -> CellResult:
    """Return the result as it stands once the changes to its environment are counted."""
    if changed is None:
        return result
    if not changed:
        warning = "the tests wrote in their environment, so it will not be used again"
        return replace(result, warnings=(*result.warnings, warning))
    what = ", ".join(changed if len(changed) <= 5 else [*changed[:5], "..."])
    message = f"the tests changed their environment ({what}), so its label no longer holds"
    result = replace(result, warnings=(*result.warnings, message))
    if result.status in GREEN_STATUSES:
        return replace(result, status="error", message=message)
    return result
