"""Finding a Python by version: on PATH, under pyenv, among uv's own, or by download."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec

from compatmatrix.errors import NoVerdictError
from compatmatrix.files import digest, write_whole
from compatmatrix.indexes.access import Indexes
from compatmatrix.once import Once
from compatmatrix.processes.commands import run_command

_PROBE = (
    "import json,sys;print(json.dumps([getattr(sys,'_base_executable',sys.executable),"
    "'%d.%d.%d'%sys.version_info[:3],sys.implementation.name+getattr(sys,'abiflags',''),"
    "sys.version]))"
)


class Interpreter(msgspec.Struct, frozen=True):
    path: str
    version: str
    kind: str
    """The implementation and its ABI flags, such as "cpython" or "cpythont"."""
    identity: str
    """A digest that changes when the program behind the path does."""


class Interpreters:
    def __init__(self, cache: Path, indexes: Indexes) -> None:
        self._cache = cache
        self._indexes = indexes
        self._once = Once()

    def host(self) -> Interpreter:
        found = self._once.get("host", lambda: self._probe(sys.executable))
        if found is None:
            raise NoVerdictError(f"{sys.executable} cannot be run", "install")
        return found

    def find(self, version: str) -> Interpreter | None:
        """Return an installed Python. Each candidate is asked its version, whatever its name."""
        return self._once.get(version, lambda: self._first(version, self._candidates(version)))

    def get(self, version: str) -> Interpreter:
        """Return an installed Python, or else have uv download it."""
        return self.find(version) or self._once.get(("get", version), lambda: self._fetch(version))

    def known_versions(self) -> list[str]:
        """Return every minor version of CPython that a cell can ask for, as far as uv knows."""
        return self._once.get("known versions", self._list_versions)

    def _list_versions(self) -> list[str]:
        arguments = ["python", "list", "--only-downloads", "--all-platforms", "--all-versions"]
        listing = self._indexes.uv().run(arguments).output
        minors = {int(minor) for minor in re.findall(r"cpython-3\.(\d+)\.\d+-", listing)}
        newest = max(minors, default=sys.version_info.minor)
        return [f"3.{minor}" for minor in range(6, newest + 1)]

    def _fetch(self, version: str) -> Interpreter:
        arguments = ["python", "install", "--no-bin", "--no-registry", f"cpython@{version}"]
        reply = self._indexes.uv().run(arguments)
        if found := self._first(version, self._managed(version)):
            return found
        raise NoVerdictError(
            f"Python {version} is not on PATH, under pyenv or among uv's, and uv could not "
            f"download it; install it with `uv python install {version}` or "
            f"`pyenv install {version}`",
            "install",
            reply.output,
        )

    def _first(self, version: str, candidates: Iterator[str]) -> Interpreter | None:
        for found in filter(None, map(self._probe, candidates)):
            has_version = f"{found.version}.".startswith(f"{version}.")
            if has_version and found.kind in ("cpython", "cpythonm"):
                return found
        return None

    def _candidates(self, version: str) -> Iterator[str]:
        """Yield the paths that may be this Python, the likeliest first."""
        minor = ".".join(version.split(".")[:2])
        pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
        installed = _under_pyenv(pyenv, minor)
        # pyenv's shims fail for every version that is not active, so its folders stand in for them.
        folders = [folder for folder in os.get_exec_path() if folder]
        for folder in folders:
            if Path(folder) == pyenv / "shims":
                yield from installed
            elif path := shutil.which(f"python{minor}", path=folder):
                yield path
        yield sys.executable
        yield from installed
        for folder in folders:
            if Path(folder) == pyenv / "shims":
                continue
            for name in ("python3", "python"):
                if path := shutil.which(name, path=folder):
                    yield path
        yield from self._managed(version)

    def _managed(self, version: str) -> Iterator[str]:
        arguments = ["python", "find", "--managed-python", "--system", "--no-project", version]
        reply = self._indexes.uv().run([*arguments, "--quiet"])
        if reply.ok:
            yield from reply.output.splitlines()[-1:]

    def _probe(self, path: str) -> Interpreter | None:
        real = os.path.realpath(path)
        try:
            note = self._cache / "interpreters" / f"{_stamp(real)}.json"
            if note.is_file():
                return msgspec.json.decode(note.read_bytes(), type=Interpreter)
            argv = [real, "-I", "-S", "-c", _PROBE]
            answer = run_command(argv, capture_output=True, stdin=subprocess.DEVNULL, timeout=30)
            program, version, kind, build = json.loads(answer.stdout)
            program = os.path.realpath(program)
            found = Interpreter(program, version, kind, digest(_stamp(program), build))
        except (OSError, ValueError, subprocess.TimeoutExpired):
            return None
        if program == real:  # What a launcher script starts may change while the script does not.
            write_whole(note, msgspec.json.encode(found))
        return found


def _under_pyenv(pyenv: Path, minor: str) -> list[str]:
    """Return pyenv's Pythons of a minor version, the newest first."""

    def numbers_in(path: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", path)]

    paths = list(pyenv.glob(f"versions/{minor}.*/bin/python"))
    paths += pyenv.glob(f"pyenv-win/versions/{minor}.*/python.exe")
    return sorted(map(str, paths), key=numbers_in, reverse=True)


def _stamp(path: str) -> str:
    status = os.stat(path)
    return digest(path, status.st_size, status.st_mtime_ns)
