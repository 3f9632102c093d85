"""Wheels of the user's project and other local packages, built once for as many cells as fit."""

import os
import shutil
import tempfile
import threading
import zipfile
from collections.abc import Callable
from pathlib import Path

import msgspec

from compatmatrix.config.requirements import Local
from compatmatrix.envs.cache import Once, exclusive
from compatmatrix.envs.interpreters import Interpreter, Interpreters
from compatmatrix.envs.sources import Sources, TooManyFilesError
from compatmatrix.envs.uv import Reply, Uv
from compatmatrix.errors import NoVerdictError, PackageError
from compatmatrix.files import digest
from compatmatrix.testing._conditions import normalise


class Wheel(msgspec.Struct, frozen=True):
    path: Path
    content: str
    """Changes when the sources do."""
    name: str
    version: str
    extras: tuple[str, ...]
    requires: tuple[str, ...]

    def requirement(self) -> str:
        return f"{self.name}[{','.join(self.extras)}] @ {self.path.as_uri()}"


class Builds:
    def __init__(
        self,
        root: Path,
        cache: Path,
        interpreters: Interpreters,
        scan: Callable[[Path], Sources],
        cancel: threading.Event,
    ) -> None:
        self._root, self._cache, self._interpreters = root, cache / "builds", interpreters
        self._scan, self._cancel, self._once = scan, cancel, Once()

    def wheel(self, local: Local, python: str, uv: Uv) -> Wheel:
        source = (self._root / local.path).resolve()
        sources, content = self._once.get(source, lambda: self._look_at(source))
        path = (
            source
            if source.suffix == ".whl"
            else self._fitting(source, sources, content, python, uv)
        )
        name, version, requires = self._once.get(("metadata", path), lambda: _metadata(path))
        return Wheel(path, content, name, version, local.extras, requires)

    def _look_at(self, source: Path) -> tuple[Sources, str]:
        try:
            sources = self._scan(source)
        except TooManyFilesError as error:
            raise NoVerdictError(f"{error}, too many to build from", "install") from None
        return sources, sources.fingerprint()

    def _fitting(self, source: Path, sources: Sources, content: str, python: str, uv: Uv) -> Path:
        """The host builds first: its wheel often fits all, and old Pythons lack new backends."""
        from compatmatrix.envs.wheel_tags import fits_python

        def built_by(interpreter: Interpreter) -> Path:
            key = digest(content, interpreter.identity)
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
        folder = self._cache / key
        if wheel := next(folder.glob("*.whl"), None):
            os.utime(folder)
            return wheel
        with exclusive(self._cache / f"{digest(str(source))}.lock", self._cancel):
            if not folder.is_dir():
                with tempfile.TemporaryDirectory(dir=self._cache, prefix="partial-") as name:
                    reply = _attempts(source, sources, Path(name), python, uv)
                    if not reply.ok:
                        raise (NoVerdictError if reply.is_outside_fault else PackageError)(
                            f"{source.name} could not be built: {reply.error} {last_error(reply)}",
                            "install",
                            reply.output,
                        )
                    (Path(name) / "out").rename(folder)
        return next(folder.glob("*.whl"))


def last_error(reply: Reply) -> str:
    """The line of a build's output that is likeliest to say why it failed."""
    lines = [line.strip() for line in reply.output.split("\nhint:")[0].splitlines()[1:]]
    lines = [line.removeprefix("error: ").removeprefix("cause: ") for line in lines]
    errors = [line for line in lines if "error" in line.lower() and line not in reply.error]
    return f"({errors[-1]})" if errors else ""


def _attempts(source: Path, sources: Sources, work: Path, python: Interpreter, uv: Uv) -> Reply:
    options: list[str | Path] = ["--python", python.path, "--out-dir", work / "out", "--no-sources"]
    if source.is_file():
        return uv.with_index(["build", "--wheel", source, *options], work)
    # From a copy, so that the checkout stays clean and an old build/ cannot leak into the wheel.
    copy = work / "source" / source.name
    for path in sources.stamps:
        relative = Path(path).relative_to(source)
        if relative.parts[:1] != ("build",):
            (copy / relative).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy / relative)
    if (source / ".git").is_dir():  # For backends that take the version from git.
        (copy / ".git").write_text(f"gitdir: {source / '.git'}\n", encoding="utf-8")
    reply = uv.with_index(["build", "--wheel", copy, *options], work)
    # A build that reaches outside its folder works only in place; an sdist keeps that one clean.
    in_place = reply if reply.ok else uv.with_index(["build", source, *options], work)
    return in_place if in_place.ok else reply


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
