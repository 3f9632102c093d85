"""The `check` job: where does a model work, and which operator breaks it?"""

import contextlib
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import msgspec
from msgspec.structs import replace

from compatmatrix.cache import exclusive
from compatmatrix.check import matrix_folder, verdicts
from compatmatrix.check.answer import Checked
from compatmatrix.check.conclusion import Conclusion
from compatmatrix.check.loader import loader_cell, parse_loaders
from compatmatrix.check.recent_releases import ByRuntime, recent_releases
from compatmatrix.check.request import CheckOptions, settings_of
from compatmatrix.check.targets import Target, releases_of
from compatmatrix.check.tools import job_with, launched, run_tool
from compatmatrix.errors import UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.pools import LocalPool
from compatmatrix.execute.runner import Batch, Observer, run_cells
from compatmatrix.files import digest, write_whole
from compatmatrix.history.store import STATE_FOLDER, RunFolder
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.jobs.run_files import RunFiles, stored_artifacts
from compatmatrix.locking.planning import make_plan
from compatmatrix.modelcheck.formats import FORMATS
from compatmatrix.modelcheck.settings import Settings
from compatmatrix.plan.selection import Selection
from compatmatrix.results.record import CellResult, Run
from compatmatrix.shared.discovery import CHECK_FOLDER


class CheckObserver(Protocol):
    def doing(self, text: str) -> None:
        """Hear of a step that is no cell's."""

    def watching(self, cell_count: int) -> contextlib.AbstractContextManager[Observer]:
        """Return what follows the cells while they run."""


class _SavedBy(msgspec.Struct, frozen=True):
    requirement: str = ""
    bad_input: str = ""


def check(
    options: CheckOptions, files: RunFiles, cancel: threading.Event, observer: CheckObserver
) -> Checked:
    started = time.monotonic()
    settings, targets = settings_of(options)
    outputs = files.checked_paths()
    with _own_folder(options.save, cancel) as folder:
        invocation = Invocation(str(folder / matrix_folder.MATRIX_FILE), cancel)
        with Engine(folder, outputs, cancel=cancel) as engine:
            matrix_folder.write_suite(folder, settings)
            producer = _producer(engine, options, settings, observer)
            releases = _releases(engine, targets)
            matrix_folder.write_matrix(folder, settings, producer, releases, options.timeout)
            config = invocation.config()
            plan = make_plan(config, engine.resolver, engine.locks, Selection())
            plan.save()
            pool = LocalPool(engine.cell_runner, options.jobs, options.use_cache)
            with observer.watching(len(plan.cells)) as watcher:
                watcher = _StopAtBadInput(watcher, cancel)
                run, record = run_cells(config, engine, Batch(cells=plan.cells), pool, watcher)
            if message := verdicts.bad_input(run.cells[0]):
                raise UsageError(f"{options.model}: {message}")
            conclusion = Conclusion(config, engine, run, settings, observer.doing)
            checked = conclusion.reach(str(options.model), _reproducers())
            checked = replace(checked, duration=round(time.monotonic() - started, 3))
            _record_again(checked, record)
            artifacts = stored_artifacts(engine, plan.cells)
            written = files.write(_as_run(checked), record, invocation.runs(), artifacts)
            return replace(checked, warnings=written.warnings)


@contextlib.contextmanager
def _own_folder(save: Path | None, cancel: threading.Event) -> Iterator[Path]:
    """Yield the folder of the check's matrix, once no other check is using it."""
    if save:
        matrix_folder.check_free(save)
    folder = (save or Path(CHECK_FOLDER)).resolve()
    for state in (Path(STATE_FOLDER), folder / STATE_FOLDER):
        write_whole(state / ".gitignore", "*\n")
    with exclusive(folder / STATE_FOLDER / "check.lock", cancel):
        yield folder


def _reproducers() -> Path:
    return Path(STATE_FOLDER, "reproducers").resolve()


def _releases(engine: Engine, targets: Sequence[Target]) -> ByRuntime:
    file = engine.root / STATE_FOLDER / "releases.json"
    question = digest(targets, engine.indexes.uv(()).index)
    return recent_releases(file, question, lambda: releases_of(targets, engine.resolver.releases()))


def _producer(
    engine: Engine, options: CheckOptions, settings: Settings, observer: CheckObserver
) -> Mapping[str, Any]:
    """Return the keys of the cell that computes the reference."""
    if requirements := FORMATS[settings.format].REQUIREMENTS:
        return {"deps": list(requirements)}
    observer.doing("reading the model's description")
    with launched(engine, job_with(engine, "inspect", ("h5py", "protobuf"))) as launch:
        (saved_by,) = run_tool(launch, "saved_by", {}, _SavedBy, launch.job.test_timeout)
    if saved_by.bad_input:
        raise UsageError(f"{options.model}: {saved_by.bad_input}")
    to_onnx = "onnx" in settings.served_as.values()
    return loader_cell(parse_loaders(options.loaders), saved_by.requirement, to_onnx)


class _StopAtBadInput:
    """Ends the run when the reference refuses the input, so that no more runtimes are installed."""

    def __init__(self, watcher: Observer, cancel: threading.Event) -> None:
        self._watcher = watcher
        self._cancel = cancel

    def progress(self, cell_id: str, doing: str) -> None:
        self._watcher.progress(cell_id, doing)

    def finished(self, result: CellResult) -> None:
        if verdicts.bad_input(result):
            self._cancel.set()
        else:
            self._watcher.finished(result)


def _as_run(checked: Checked) -> Run:
    return Run(**{name: getattr(checked, name) for name in Run.__struct_fields__})


def _record_again(checked: Checked, record: RunFolder) -> None:
    """Add the blame to the recorded run, for `show` and the reports."""
    for cell in checked.cells:
        if any(test.blame for test in cell.tests):
            record.write_cell(cell)
    record.write_header(_as_run(checked), record.header().planned)
