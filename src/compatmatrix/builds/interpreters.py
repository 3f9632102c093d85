"""Finding a Python by name: on PATH, under pyenv, among uv's own, or by download."""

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
from compatmatrix.shared import pythons

_PROBE = (
    "import json,sys;print(json.dumps([getattr(sys,'_base_executable',sys.executable),"
    "'%d.%d.%d'%sys.version_info[:3],"
    "sys.implementation.name+getattr(sys,'abiflags','t'*('free-threading' in sys.version)),"
    "sys.version]))"
)
_KINDS = {
    "cpython": pythons.STANDARD,
    "cpythonm": pythons.STANDARD,
    "cpythont": pythons.FREE_THREADED,
    "pypy": pythons.PYPY,
}


class Interpreter(msgspec.Struct, frozen=True):
    path: str
    version: str
    kind: str
    """The implementation and its ABI flags, such as "cpython" or "cpythont"."""
    identity: str
    """A digest that changes when the program behind the path does."""

    @property
    def name(self) -> str:
        """What a `python` axis would call it, such as "3.13.1t"."""
        return pythons.spell_python(self.version, _KINDS.get(self.kind, pythons.STANDARD))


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

    def find(self, name: str) -> Interpreter | None:
        """Return an installed Python. Each candidate is asked what it is, whatever its name."""
        return self._once.get(name, lambda: self._first(name, self._candidates(name)))

    def get(self, name: str) -> Interpreter:
        """Return an installed Python, or else have uv download it."""
        return self.find(name) or self._once.get(("get", name), lambda: self._fetch(name))

    def known_versions(self) -> list[str]:
        """Return every minor version of CPython that a cell can ask for, as far as uv knows."""
        return self._once.get("known versions", self._list_versions)

    def _list_versions(self) -> list[str]:
        arguments = ["python", "list", "--only-downloads", "--all-platforms", "--all-versions"]
        listing = self._indexes.uv().run(arguments).output
        minors = {int(minor) for minor in re.findall(r"cpython-3\.(\d+)\.\d+-", listing)}
        newest = max(minors, default=sys.version_info.minor)
        return [f"3.{minor}" for minor in range(6, newest + 1)]

    def _fetch(self, name: str) -> Interpreter:
        version, kind = pythons.parse_python(name)
        request = f"pypy@{version}" if kind == pythons.PYPY else f"cpython@{name}"
        reply = self._indexes.uv().run(["python", "install", "--no-bin", "--no-registry", request])
        if found := self._first(name, self._managed(name)):
            return found
        raise NoVerdictError(
            f"Python {name} is not on PATH, under pyenv or among uv's, and uv could not "
            f"download it; install it with `uv python install {name}` or `pyenv install {name}`",
            "install",
            reply.output,
        )

    def _first(self, name: str, candidates: Iterator[str]) -> Interpreter | None:
        for found in filter(None, map(self._probe, candidates)):
            if found.kind in _KINDS and pythons.is_instance(found.name, name):
                return found
        return None

    def _candidates(self, name: str) -> Iterator[str]:
        """Yield the paths that may be this Python, the likeliest first."""
        program = pythons.program_of(name)
        pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
        installed = _under_pyenv(pyenv, name)
        # pyenv's shims fail for every version that is not active, so its folders stand in for them.
        folders = [folder for folder in os.get_exec_path() if folder]
        for folder in folders:
            if Path(folder) == pyenv / "shims":
                yield from installed
            elif path := shutil.which(program, path=folder):
                yield path
        yield sys.executable
        yield from installed
        vague_programs = ["python3", "python"]
        if pythons.parse_python(name).kind == pythons.PYPY:
            vague_programs = ["pypy3", "pypy", *vague_programs]
        for folder in folders:
            if Path(folder) == pyenv / "shims":
                continue
            for vague_program in vague_programs:
                if path := shutil.which(vague_program, path=folder):
                    yield path
        yield from self._managed(name)

    def _managed(self, name: str) -> Iterator[str]:
        arguments = ["python", "find", "--managed-python", "--system", "--no-project", name]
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


def _under_pyenv(pyenv: Path, name: str) -> list[str]:
    """Return pyenv's Pythons of a minor version, the newest first.

    Its folders have names such as 3.13.1, 3.13.1t and pypy3.11-7.3.19.
    """

    def numbers_in(path: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", path)]

    minor = pythons.minor_version(name)
    is_pypy = pythons.parse_python(name).kind == pythons.PYPY
    folder = f"pypy{minor}-*" if is_pypy else f"{minor}.*"
    paths = list(pyenv.glob(f"versions/{folder}/bin/python"))
    paths += pyenv.glob(f"pyenv-win/versions/{folder}/python.exe")
    return sorted(map(str, paths), key=numbers_in, reverse=True)


def _stamp(path: str) -> str:
    status = os.stat(path)
    return digest(path, status.st_size, status.st_mtime_ns)
