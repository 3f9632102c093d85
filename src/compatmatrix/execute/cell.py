"""Job in, result out. Local runs, shards, clusters, `bisect` and `bugs audit` all come here."""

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
from compatmatrix.execute.reads import files_read, watch_reads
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
    started, log = time.monotonic(), HeadAndTail(LOG_BYTES)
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
        result, reads, text = _in_environment(job, recipe, folder, log, progress)
        result = replace(result, duration=round(time.monotonic() - started, 3))
        write_whole(folder / "log.txt", text)
        if entry:
            entry.save(result, reads, text)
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


def _in_environment(
    job: Job,
    recipe: Recipe,
    folder: Path,
    log: HeadAndTail,
    progress: Progress,
    private: bool = False,
) -> tuple[CellResult, set[str] | None, str]:
    from compatmatrix.execute.setup import run_setup
    from compatmatrix.execute.suite import Suite

    progress("installing")
    with (
        store.lease(recipe, private) as environment,
        temp_folder() as temp,
    ):
        launch = Launch(job, recipe, environment, temp, folder)
        if job.cell.setup:
            progress("setting up")
        run_setup(launch, log)
        watch_reads(launch)
        result = Suite(launch, blank_result(job), log, progress).run()
        reads = files_read(launch)
        changed = None if result.status == "cancelled" else store.settle(recipe, environment)
        shared = environment.was_shared()
    if changed is not None and shared:
        # Either this cell changed it, or it was changed under this cell. Alone, it will show.
        log.write(b"\nThe shared environment was changed. Running again in one of its own.\n")
        return _in_environment(job, recipe, folder, log, progress, private=True)
    if changed:
        what = ", ".join(changed[:5]) + ", ..." * (len(changed) > 5)
        message = f"the tests changed their environment ({what}), so its label no longer holds"
        result = replace(result, warnings=(*result.warnings, message))
        if result.status in GREEN_STATUSES:
            result = replace(result, status="error", message=message)
    elif changed is not None:
        warning = "the tests wrote in their environment, so it will not be used again"
        result = replace(result, warnings=(*result.warnings, warning))
    return result, reads, launch.redact(log.text())
