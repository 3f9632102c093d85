"""Wheels of the user's project and other local packages, built once for as many cells as fit."""

import os
import re
import tempfile
import zipfile
from pathlib import Path

import msgspec

from compatmatrix.builds import version_from_git
from compatmatrix.builds.copies import copy_among_neighbours, copy_of
from compatmatrix.builds.interpreters import Interpreter, Interpreters
from compatmatrix.builds.scanner import Scanner
from compatmatrix.builds.sources import Sources, TooManyFilesError
from compatmatrix.cache import Cache
from compatmatrix.config.requirements import Local
from compatmatrix.config.uv_sources import ProjectSources
from compatmatrix.errors import NoVerdictError, PackageError
from compatmatrix.files import digest, write_whole
from compatmatrix.indexes.uv import Reply, Uv
from compatmatrix.machine import other_platform
from compatmatrix.once import Once
from compatmatrix.shared.conditions import normalise


class Wheel(msgspec.Struct, frozen=True):
    path: Path
    content: str
    """A digest that changes when the sources do."""
    name: str
    version: str
    extras: tuple[str, ...]
    requires: tuple[str, ...]
    """Its requirements, and a line for the Pythons that it admits."""
    local: Local
    """What it was built from."""

    def dependencies(self) -> list[str]:
        return [line for line in self.requires if not re.fullmatch(r"python([<>=!~].*)?", line)]

    def requirement(self) -> str:
        return f"{self.name}[{','.join(self.extras)}] @ {self.path.as_uri()}"


class Builds:
    def __init__(
        self,
        scanner: Scanner,
        cache: Cache,
        interpreters: Interpreters,
        platform: str | None = None,
    ) -> None:
        """With another `platform` than this machine's, the wheels serve only to resolve."""
        self._is_for_elsewhere = other_platform(platform) is not None
        self._root = scanner.root
        self._scanner = scanner
        self._cache = cache
        self._interpreters = interpreters
        self._once = Once()

    def wheel(self, local: Local, python: str, uv: Uv) -> Wheel:
        self._cache.hold()
        source = (self._root / local.path).resolve()
        sources, content = self._once.get(source, lambda: self._look_at(source))
        path = source
        if source.suffix != ".whl":
            path = self._fitting(source, sources, content, python, uv)
            if self._is_for_elsewhere:
                path = self._once.get(("portable", path), lambda: _for_any_platform(path))
        name, version, requires = self._once.get(("metadata", path), lambda: _metadata(path))
        return Wheel(path, content, name, version, local.extras, requires, local)

    def _look_at(self, source: Path) -> tuple[Sources, str]:
        try:
            sources = self._scanner.scan(source)
        except TooManyFilesError as error:
            raise NoVerdictError(f"{error}, too many to build from", "install") from None
        return sources, digest(sources.fingerprint(), version_from_git.description(source))

    def _fitting(self, source: Path, sources: Sources, content: str, python: str, uv: Uv) -> Path:
        """Return a wheel that fits the Python.

        The host builds first: its wheel often fits all, and old Pythons lack new backends.
        """
        from compatmatrix.indexes.wheel_tags import fits_python

        def built_by(interpreter: Interpreter) -> Path:
            key = digest(content, interpreter.identity, uv.index.building)
            return self._once.get(key, lambda: self._build(source, sources, key, interpreter, uv))

        try:
            wheel = built_by(self._interpreters.host())
            if fits_python(wheel.name, python):
                return wheel
        except NoVerdictError:
            if self._interpreters.find(python) in (None, self._interpreters.host()):
                raise
        return built_by(self._interpreters.get(python))

    def _build(self, source: Path, sources: Sources, key: str, python: Interpreter, uv: Uv) -> Path:
        """Return the wheel that is cached under `key`, after building it if there is none."""
        builds = self._cache.path / "builds"
        folder = builds / key
        if wheel := next(folder.glob("*.whl"), None):
            os.utime(folder)  # Pruning goes by last use.
            return wheel
        with self._cache.exclusive(builds / f"{digest(str(source))}.lock"):
            if folder.is_dir():  # Another run has built it meanwhile.
                return next(folder.glob("*.whl"))
            with tempfile.TemporaryDirectory(dir=builds, prefix="partial-") as work:
                out = Path(work, "out")
                is_self_contained = _build_in(Path(work), source, sources, python, uv)
                if not is_self_contained:
                    # What else went into it is unknown, so no later run finds it by the key.
                    wheel = next(out.glob("*.whl"))
                    folder = builds / digest(key, members(wheel))
                if not folder.is_dir():
                    out.rename(folder)
        return next(folder.glob("*.whl"))


def last_error(reply: Reply) -> str:
    """Return the line of a build's output that is likeliest to say why it failed, in brackets."""
    lines = [line.strip() for line in reply.output.split("\nhint:")[0].splitlines()[1:]]
    lines = [line.removeprefix("error: ").removeprefix("cause: ") for line in lines]
    errors = [line for line in lines if "error" in line.lower() and line not in reply.error]
    return f"({errors[-1]})" if errors else ""


def _build_in(work: Path, source: Path, sources: Sources, python: Interpreter, uv: Uv) -> bool:
    """Build a wheel into `work/out`, and say whether that took only the project's own files."""

    def build(what: Path, *options: str) -> Reply:
        places = [f"--python={python.path}", f"--out-dir={work / 'out'}"]
        return uv.with_index(["build", "--wheel", what, *places, *options])

    if source.is_file():
        reply = build(source, "--no-sources")
    elif ProjectSources(source).build_has_sources() or version_from_git.is_above(source):
        # Alone, it might well build: with a public namesake, or under a stand-in version.
        reply = build(copy_among_neighbours(source, sources, work / "among"))
        if reply.ok:
            return False
    else:
        reply = build(copy_of(source, sources, work / "alone"), "--no-sources")
        if not reply.ok and build(copy_among_neighbours(source, sources, work / "among")).ok:
            return False
    if not reply.ok:
        kind = NoVerdictError if reply.is_outside_fault else PackageError
        message = f"{source.name} could not be built: {last_error(reply)[1:-1] or reply.error}"
        raise kind(message, "install", reply.output)
    return True


def _for_any_platform(wheel: Path) -> Path:
    """Return the wheel under a name that uv accepts for every platform, to read its metadata."""
    if wheel.name.endswith("-any.whl"):
        return wheel
    name, version, *_ = wheel.name.split("-")
    copy = wheel.parent / "any-platform" / f"{name}-{version}-py3-none-any.whl"
    if not copy.is_file():
        write_whole(copy, wheel.read_bytes())
    return copy


def members(wheel: Path) -> list[tuple[str, int, int]]:
    """Return the name, size and checksum of each file in a wheel, without unpacking it."""
    with zipfile.ZipFile(wheel) as archive:
        return sorted((entry.filename, entry.file_size, entry.CRC) for entry in archive.infolist())


def _metadata(wheel: Path) -> tuple[str, str, tuple[str, ...]]:
    from email.parser import BytesHeaderParser

    try:
        with zipfile.ZipFile(wheel) as archive:
            names = [name for name in archive.namelist() if name.endswith(".dist-info/METADATA")]
            headers = BytesHeaderParser().parsebytes(archive.read(min(names, key=len)))
    except (zipfile.BadZipFile, ValueError) as error:
        raise NoVerdictError(f"{wheel.name} is not a valid wheel: {error}", "install") from None
    requires = [*headers.get_all("Requires-Dist", []), f"python{headers['Requires-Python'] or ''}"]
    return normalise(headers["Name"]), headers["Version"], tuple(sorted(requires))
