"""Passes that may be used again. docs/cache.md states the rule.

An entry's key is made of what is known before a cell runs. The entry itself holds what the cell
was then seen to use, which is checked each time that it is loaded.
"""

import contextlib
import functools
import logging
import os
import platform
import zipfile
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

import compatmatrix
from compatmatrix.builds import sources
from compatmatrix.builds.scanner import Scanner
from compatmatrix.config.models import Bug
from compatmatrix.environments.recipe import Recipe
from compatmatrix.execute.cell_sources import CellSources
from compatmatrix.execute.job import CellJob, selected_commands, starts_pytest
from compatmatrix.execute.launch import Launch, inherited_variables
from compatmatrix.execute.report_files import ReportFiles, restore_reports
from compatmatrix.execute.result_cache.doubts import DoubtError, check_for_doubts
from compatmatrix.execute.result_cache.misses import Key, why_no_entry
from compatmatrix.execute.result_cache.observed import Observed, Observer
from compatmatrix.execute.result_cache.reads import Watch
from compatmatrix.execute.result_cache.rejudging import under_new_registry
from compatmatrix.execute.result_cache.writes import Writes
from compatmatrix.files import digest, relative_path, write_whole
from compatmatrix.history.artifacts import ArtifactStore
from compatmatrix.once import Once
from compatmatrix.results.facts import facts_of
from compatmatrix.results.record import GREEN_STATUSES, CellResult
from compatmatrix.shared.conditions import holds
from compatmatrix.words import abbreviate

_TOO_MANY_FILES = f"there are more than {sources.MAX_FILES:,} source files to watch"
_log = logging.getLogger(__name__)


class _Stored(msgspec.Struct, frozen=True):
    result: CellResult
    log: str
    reports: ReportFiles
    observed: Observed
    bugs: dict[str, Bug]
    """The registry that the result was judged by."""
    mentioned: set[str]
    """The entries that tests name in marks and decorators."""
    key: Key


class ResultCache:
    def __init__(self, folder: Path, files: CellSources, artifacts: ArtifactStore) -> None:
        self._folder = folder
        self._artifacts = artifacts
        self._files = files
        self.writes = Writes()
        self._digests = Once()

    def entry(self, job: CellJob, recipe: Recipe, probe: bool = False) -> "CacheEntry":
        """A bisect `probe` is kept apart, and kept when it fails too, so that a search resumes."""
        paths = []
        key = Key(job.cell.id, {})
        try:
            watched = self._files.watched(job)
        except sources.TooManyFilesError:
            watched = sources.combine([], without=frozenset())
        else:
            key = self._key(job, recipe, watched)
            folder = self._folder / ("probes" if probe else "results")
            name = digest(key.parts)
            paths = [folder / name, folder / f"{name}-{'audit' if job.audit else 'run'}"]
        return CacheEntry(
            job,
            key,
            paths,
            watched,
            self._files.scanner,
            self.writes,
            self._artifacts,
            probe,
        )

    def _key(self, job: CellJob, recipe: Recipe, watched: sources.Sources) -> Key:
        content = self._digests.get(id(watched), watched.fingerprint)
        # A wheel counts by what it holds, since an edit to the registry has it built again.
        wheels = [
            self._digests.get(wheel.path, functools.partial(_members, wheel.path))
            for wheel in recipe.wheels
        ]
        cell = replace(job.cell, producer=None)  # A producer counts by what it supplied.
        plain = replace(job, cell=cell, retries=0, audit=False, bugs={}, supply=None)
        plain = replace(plain, counted_if_read=())  # The source files show what was left out.
        parts = {
            "compatmatrix itself": self._digests.get("own code", _own_code),
            "its settings, lock or pytest arguments": digest(ascii(plain)),
            "the inherited variables": digest(ascii(sorted(inherited_variables().items()))),
            "the operating system": platform.release(),
            "its environment": recipe.key,
            "the project's wheel": digest(wheels),
            "the source files": content,
            "what its producer made": digest(ascii(job.supply)),
        }
        return Key(job.cell.id, parts)


class CacheEntry:
    def __init__(
        self,
        job: CellJob,
        key: Key,
        paths: list[Path],
        watched: sources.Sources,
        scanner: Scanner,
        writes: Writes,
        artifacts: ArtifactStore,
        probe: bool,
    ) -> None:
        """`paths` are for a result that an audit and a run can share, and for one they cannot."""
        self._job = job
        self._key = key
        self._paths = paths
        self._sources = watched
        self._scanner = scanner
        self._writes = writes
        self._artifacts = artifacts
        self._probe = probe

    def load(self, folder: Path, explain: bool) -> tuple[CellResult, ReportFiles] | None:
        """Return the cached result if it still holds, and put its files in `folder`.

        With `explain`, log the reason if there is none.
        """
        reason = ""
        for path in self._paths:
            if (stored := _read(path)) is None:
                continue
            try:
                result = self._as_it_stands(stored)
            except DoubtError as doubt:
                reason = str(doubt)
                continue
            with contextlib.suppress(OSError):
                os.utime(path)  # Pruning goes by last use.
            write_whole(folder / "log.txt", stored.log)
            restore_reports(stored.reports, folder)
            _log.debug("%s: cached, since nothing that it depends on has changed", self._key.cell)
            return replace(result, cached=True), stored.reports
        if explain and _log.isEnabledFor(logging.DEBUG):
            _log.debug("%s: not cached, since %s", self._key.cell, reason or self._why_absent())
        return None

    def _as_it_stands(self, stored: _Stored) -> CellResult:
        """Return the stored result under today's registry, or raise the doubt about it."""
        if changed := stored.observed.changes(self._scanner.not_sources):
            modules = [Path(path) for path in changed if path.endswith(".py")]
            sources.drop_stale_bytecode(sources.scan(modules))
            raise DoubtError(f"what it read has changed: {abbreviate(changed, limit=3)}")
        for artifact in stored.result.artifacts:
            if not self._artifacts.holds(artifact):
                raise DoubtError(f"its artifact {artifact.name} is gone or damaged")
        result = None
        if stored.mentioned <= self._job.bugs.keys():
            result = under_new_registry(
                stored.result, stored.bugs, self._job.bugs, self._job.aliases
            )
        if result is None:
            raise DoubtError("a known bug that bears on it has changed")
        return result

    def _why_absent(self) -> str:
        if not self._paths:
            return _TOO_MANY_FILES
        return why_no_entry(self._key, self._paths[0].parent)

    @contextlib.contextmanager
    def watching(self, launch: Launch) -> Iterator[Watch]:
        """Log what the launch's processes use. Call `save` inside this block."""
        watch = Watch(launch)
        with self._writes.following(watch):
            yield watch

    def save(self, result: CellResult, log: str, reports: ReportFiles, watch: Watch) -> CellResult:
        """Keep the result if the rule allows. A green one that is not kept is told why."""
        is_green = result.status in GREEN_STATUSES
        if not (is_green or (self._probe and result.status == "failed")):
            return result
        try:
            stored = self._to_store(result, log, reports, watch)
            path = self._paths[_hides_tests(self._job, result)]
            write_whole(path, msgspec.msgpack.encode(stored))
            return result
        except DoubtError as doubt:
            reason = str(doubt)
        except OSError as error:
            reason = f"the result cache could not be written: {error.strerror}: {error.filename}"
            result = replace(result, warnings=(*result.warnings, _as_text(reason)))
        return replace(result, not_cached=watch.launch.redact(_as_text(reason)) if is_green else "")

    def _to_store(
        self, result: CellResult, log: str, reports: ReportFiles, watch: Watch
    ) -> _Stored:
        if not self._paths:
            raise DoubtError(_TOO_MANY_FILES)
        for test in result.tests:
            if test.outcome in ("flaky", "timeout"):
                raise DoubtError(f"the outcome of {test.id} was {test.outcome}")
        if any(map(watch.launch.redact.finds_any, reports.contents.values())):
            raise DoubtError("one of its reports holds a secret")
        if edited := self._sources.first_change():
            shown = edited.removeprefix(os.path.join(self._scanner.root, ""))
            raise DoubtError(f"{shown} changed during the run")
        if selected_commands(self._job):
            self._check_commands()
        if not starts_pytest(self._job):
            return _Stored(result, log, reports, Observed({}, []), self._job.bugs, set(), self._key)
        records = watch.records()
        if records is None:
            raise DoubtError("what it read could not all be recorded")
        check_for_doubts(watch, records)
        observer = Observer(watch, self._sources, self._writes, self._scanner.not_sources)
        observed = observer.observe(records)
        mentioned = {record.subject for record in records if record.kind == "bug"}
        return _Stored(result, log, reports, observed, self._job.bugs, mentioned, self._key)

    def _check_commands(self) -> None:
        """Commands are not watched, so the user must have said that the key holds their inputs."""
        if not self._job.inputs:
            raise DoubtError("what a command reads cannot be seen, and its matrix has no `inputs`")
        root = self._scanner.root
        try:
            now = sources.scan([root], self._scanner.not_sources)
        except sources.TooManyFilesError:
            raise DoubtError(_TOO_MANY_FILES) from None
        if new := now.stamps.keys() - self._sources.stamps.keys():
            raise DoubtError(f"{relative_path(min(new), root)} appeared during the run")

    def forget(self) -> None:
        """Remove a pass that a later run with the same inputs has put in doubt."""
        for path in self._paths:
            with contextlib.suppress(OSError):
                path.unlink()


def _members(wheel: Path) -> str:
    with zipfile.ZipFile(wheel) as archive:
        return digest(
            sorted((item.filename, item.file_size, item.CRC) for item in archive.filelist)
        )


def _read(path: Path) -> _Stored | None:
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=_Stored)
    except (OSError, msgspec.DecodeError):
        return None


def _as_text(message: str) -> str:
    """A file's name need not be valid Unicode, but a record must be."""
    return message.encode(errors="replace").decode()


def _hides_tests(job: CellJob, result: CellResult) -> bool:
    """Whether anything here skips a test that an audit runs."""
    facts = facts_of(result, job.aliases)
    skips = any(bug.action == "skip" and holds(bug.when, facts) for bug in job.bugs.values())
    return skips or any(g.fires and not g.unless for test in result.tests for g in test.guards)


@functools.cache
def _own_code() -> str:
    """The version alone would miss an edit to a checkout."""
    package = Path(compatmatrix.__file__).parent
    parts = ("shared", "testing", "warm", "execute", "processes", "results")
    files = sorted(file for part in parts for file in (package / part).rglob("*.py"))
    return digest(compatmatrix.__version__, [file.read_bytes() for file in files])
