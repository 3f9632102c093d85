"""The loop of `watch`: start a round, cancel it if an edit outdates it, and wait for an edit."""

import contextlib
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from compatmatrix.config.load import Config, find_config, load_config
from compatmatrix.errors import CompatmatrixError, UsageError
from compatmatrix.execute.warm.parents import Parents
from compatmatrix.files import relative_path
from compatmatrix.history.store import RunStore
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.jobs.watch.authors import Authors
from compatmatrix.jobs.watch.files import Files, drop_bytecode
from compatmatrix.jobs.watch.interface import Watched, WatchObserver, WatchOptions
from compatmatrix.jobs.watch.order import Order
from compatmatrix.jobs.watch.records import Records, open_records
from compatmatrix.jobs.watch.round import Round
from compatmatrix.processes.interrupts import interruptible
from compatmatrix.redaction import Redactor
from compatmatrix.results.record import Run
from compatmatrix.words import abbreviate


def watch(invocation: Invocation, options: WatchOptions, observer: WatchObserver) -> Watched:
    """Work until a signal comes or `invocation.cancel` is set."""
    path = find_config(invocation.config_path)
    load_config(path)  # A wrong path must not get a state folder, or have its folder scanned.
    with (
        interruptible(invocation.cancel),
        open_records(RunStore(path.parent), invocation.cancel) as records,
        contextlib.closing(Files(path.parent, observer.note)) as files,
        Parents(lasting=True) as parents,
    ):
        loop = _Loop(path, options, observer, invocation.cancel, files, records, parents)
        return loop.until_stopped()


class _Loop:
    def __init__(
        self,
        path: Path,
        options: WatchOptions,
        observer: WatchObserver,
        stop: threading.Event,
        files: Files,
        records: Records,
        parents: Parents,
    ) -> None:
        self._path = path
        self._options = options
        self._observer = observer
        self._stop = stop
        self._files = files
        self._records = records
        self._parents = parents
        self._order = Order(RunStore(path.parent))
        self._authors = Authors(files.at_the_start)
        self._config: Config | str = ""
        """What the latest round was given, or the error that it got instead."""
        self._edited: set[str] = set()
        """Since the latest round began."""
        self._watched = Watched(runs=0, last=None, outdated=True)

    def until_stopped(self) -> Watched:
        is_first = True
        while not self._stop.is_set():
            try:
                self._round()
            except (CompatmatrixError, OSError) as error:
                if is_first and isinstance(error, UsageError):
                    raise  # A mistake on the command line is not one that an edit can mend.
                self._observer.broken(_as_text(Redactor({})(str(error))))
            is_first = False
            self._wait_for_an_edit()
        return self._watched

    def _round(self) -> None:
        """Run the cells, and record the run unless an edit or a stop came before its end."""
        self._order.note_edits(self._edited)
        self._edited = set()
        self._config = self._load()
        if isinstance(self._config, str):
            raise UsageError(self._config)
        with self._records.staging() as staging:
            current = Round(
                self._config, self._parents, self._options, self._order, staging, self._observer
            )
            outcome = self._see_through(current)
            outputs = self._authors.end_round(was_whole=not current.cancel.is_set())
            drop_bytecode(self._edited)
            if self._edited or self._stop.is_set():
                return
            run = outcome.result()
            if outputs:
                run = replace(run, warnings=(*run.warnings, _doubt_about(outputs)))
            self._records.keep(run, staging)
        self._order.forget_edits()
        self._watched = Watched(runs=self._watched.runs + 1, last=run, outdated=False)
        self._observer.ended(run)

    def _see_through(self, current: Round) -> Future[Run]:
        """Run a round in another thread, and meanwhile look out for edits."""
        with ThreadPoolExecutor(1, thread_name_prefix="round") as executor:
            outcome = executor.submit(current.run)
            outcome.add_done_callback(lambda _: self._files.wake())
            try:
                while not (outcome.done() or self._stop.is_set()):
                    if self._files.may_have_changed() and not outcome.done():
                        self._look_during(current)
            finally:
                if not outcome.done():
                    current.abandon()
        self._look_during(current)  # A notification may be late, and a verdict must not be early.
        return outcome

    def _look_during(self, current: Round) -> None:
        self._files.include(current.scans())
        changed, settings = self._changes()
        edits, are_certain = self._authors.during_round(changed - current.wrote(changed))
        if edits or settings:
            current.outdate()
            if are_certain or settings:
                current.abandon()
            self._take(edits or settings)

    def _wait_for_an_edit(self) -> None:
        while not self._edited:
            is_stopped = self._stop.is_set()
            if is_stopped or self._files.may_have_changed():
                changed, settings = self._changes()
                self._take(self._authors.between_rounds(changed) or settings)
            if is_stopped:
                return

    def _changes(self) -> tuple[set[str], set[str]]:
        """Return the files that changed, and the matrix file if it now means something else.

        The second tells of the requirements files and registries that lie in no watched folder.
        """
        has_new_settings = not self._edited and self._load() != self._config
        return self._files.changes(), {str(self._path)} if has_new_settings else set()

    def _take(self, edits: set[str]) -> None:
        if new := edits - self._edited:
            self._edited |= new
            self._watched = replace(self._watched, outdated=True)
            self._observer.edited(_shown(new))

    def _load(self) -> Config | str:
        try:
            return load_config(self._path)
        except (CompatmatrixError, OSError) as error:
            return str(error)


def _doubt_about(outputs: set[str]) -> str:
    return (
        f"{abbreviate(_shown(outputs), limit=3)} changed in this run as in those before it, and "
        "is taken for output of the tests; if you edited it, save it again"
    )


def _shown(paths: set[str]) -> list[str]:
    return sorted(_as_text(relative_path(path)) for path in paths)


def _as_text(text: str) -> str:
    """A file's name need not be valid Unicode, but a record must be."""
    return text.encode(errors="replace").decode()
