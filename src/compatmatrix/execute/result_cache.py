"""Green results, kept under a key made of everything that can change them."""

import contextlib
import functools
import os
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

import compatmatrix
from compatmatrix.envs import sources
from compatmatrix.envs.store import Recipe
from compatmatrix.envs.tools import Tools
from compatmatrix.execute.job import Job
from compatmatrix.execute.launch import inherited_variables
from compatmatrix.files import digest, write_whole
from compatmatrix.results.facts import facts_of
from compatmatrix.results.record import GREEN_STATUSES, CellResult
from compatmatrix.testing._conditions import holds

PYTEST_FILES = ["pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml"]
PYTEST_FILES += ["tox.ini", "setup.cfg", "conftest.py"]


class _Stored(msgspec.Struct, frozen=True):
    result: CellResult
    log: str
    reads: dict[bytes, str]
    """What the tests were seen to read outside the sources, with its content at the time."""


class CacheEntry:
    def __init__(self, job: Job, recipe: Recipe, probe: bool = False) -> None:
        """A bisect `probe` is kept apart, and kept when it fails too, so that a search resumes."""
        tools, self._job, self._probe = recipe.tools, job, probe
        self._started = time.time_ns()
        self._paths: list[Path] = []
        """For a result that an audit and a run can share, and for one that they cannot."""
        with contextlib.suppress(sources.TooManyFilesError):
            self._sources = sources_of(job, tools)
            content = tools.once.get(("content", id(self._sources)), self._sources.fingerprint)
            # Parallelism is not in the key: -j 2 may use what -j 1 found.
            plain = replace(job, retries=0, audit=False)
            inputs = ascii((plain, sorted(inherited_variables().items())))
            key = digest(_own_code(), inputs, recipe.key, recipe.locals, content)
            names = [key, f"{key}-{'audit' if job.audit else 'run'}"]
            self._paths = [tools.cache / ("probes" if probe else "results") / n for n in names]

    def load(self, folder: Path) -> CellResult | None:
        if (stored := next(filter(None, map(_read, self._paths)), None)) is None:
            return None
        write_whole(folder / "log.txt", stored.log)
        return replace(stored.result, cached=True)

    def save(self, result: CellResult, reads: set[str] | None, log: str) -> None:
        steady = result.status in GREEN_STATUSES and all(t.outcome != "flaky" for t in result.tests)
        if self._probe and result.status == "failed":
            steady = all(test.outcome != "timeout" for test in result.tests)
            reads = reads or set()  # A process that crashed could not say.
        if not self._paths or reads is None or not steady or not self._sources.unchanged():
            return
        outside = reads - self._sources.stamps.keys()
        stamps = filter(None, (sources.stamp_of(path) for path in outside if os.path.isfile(path)))
        if all(changed < self._started for _, _, changed in stamps):
            contents = {os.fsencode(path): _content(path) for path in outside}
            path = self._paths[_hides_tests(self._job, result)]
            write_whole(path, msgspec.msgpack.encode(_Stored(result, log, contents)))


def _read(path: Path) -> _Stored | None:
    try:
        stored = msgspec.msgpack.decode(path.read_bytes(), type=_Stored)
        os.utime(path)
    except (OSError, msgspec.DecodeError):
        return None
    return stored if all(_content(os.fsdecode(p)) == c for p, c in stored.reads.items()) else None


def _hides_tests(job: Job, result: CellResult) -> bool:
    """Whether anything here skips a test that an audit runs."""
    facts = facts_of(result, job.aliases)
    skips = any(bug.action == "skip" and holds(bug.when, facts) for bug in job.bugs.values())
    return skips or any(g.fires and not g.unless for test in result.tests for g in test.guards)


def refresh_bytecode(job: Job, tools: Tools) -> None:
    with contextlib.suppress(sources.TooManyFilesError):
        found = sources_of(job, tools)
        tools.once.get(("bytecode", id(found)), lambda: sources.drop_stale_bytecode(found))


def sources_of(job: Job, tools: Tools) -> sources.Sources:
    """The matrix file's folder, the tests and `inputs`, and pytest's settings above them."""
    root = tools.root
    named = [*(test.split("::")[0] for test in job.cell.tests), *job.inputs]
    named += job.env.get("PYTHONPATH", "").split(os.pathsep)
    places = {Path(os.path.normpath(root / name)) for name in named}
    outside = sorted(place for place in places if not place.is_relative_to(root))
    # A test file outside the folder has its helpers and data beside it.
    outside += [place.parent for place in outside if place.suffix == ".py"]
    above = sorted({folder for place in (root, *outside) for folder in place.parents})
    files = [folder / name for folder in above for name in PYTEST_FILES]
    return tools.scan(root, *outside, *(root / name for name in job.inputs), *files)


def _content(path: str) -> str:
    if not os.path.isdir(path):
        return sources.content_of(path, sources.stamp_of(path))
    try:
        names = set(os.listdir(path)) - {"__pycache__"} if path.endswith(os.sep) else ()
    except OSError:
        return "unreadable"
    return digest(sorted(map(os.fsencode, names)))


@functools.cache
def _own_code() -> str:
    """The version alone would miss an edit to a checkout."""
    package = Path(compatmatrix.__file__).parent
    parts = ("testing", "execute", "results")
    files = sorted(file for part in parts for file in (package / part).glob("*.py"))
    return digest(compatmatrix.__version__, [file.read_bytes() for file in files])
