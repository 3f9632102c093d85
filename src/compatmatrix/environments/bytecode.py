"""Compiled modules, shared between environments.

Most of a new environment's cost is compiling the same sources again. What a cell's imports compile
is kept under the source's own hash, one folder an interpreter, and linked into later environments.
Python still checks each file against its source's size and time, and corrects the path in it. Only
whole files are ever linked, so concurrent runs need no lock.
"""

import base64
import contextlib
import functools
import hashlib
import os
import struct
from collections.abc import Iterator
from pathlib import Path

from compatmatrix.builds.interpreters import Interpreter
from compatmatrix.environments.contents import Contents, InstalledFile
from compatmatrix.files import write_whole


def drop_if_cut_short(compiled: str | Path) -> bool:
    """Remove bytecode that may be cut short, and say whether it was removed.

    On a full disk Python can leave bytecode that ends with a block, and then fails on it at
    every import. The odd whole file of such a size is merely compiled again.
    """
    with contextlib.suppress(OSError):
        if os.stat(compiled).st_size % 1024 == 0:
            os.unlink(compiled)
            return True
    return False


class Bytecode:
    def __init__(self, cache: Path, python: Interpreter, contents: Contents) -> None:
        self._store = f"{cache}/bytecode/{python.identity}"
        self._contents = contents
        major, minor = python.version.split(".")[:2]
        tag = "pypy" if python.kind == "pypy" else "cpython-"
        self._suffix = f".{tag}{major}{minor}.pyc"
        # Python 3.7 put a word of flags between the magic number and the source's time and size.
        self._stamp_at = 4 if minor == "6" else 8

    def seed(self, link: bool = True) -> None:
        """Give the environment the stored bytecode of each source that has none yet.

        Without `link` it gets copies, through which nothing can write in the store.
        """
        made: set[str] = set()
        for file, compiled in self._sources():
            stored = f"{self._store}/{file.sha256}"
            if not os.access(stored, os.F_OK) or os.access(compiled, os.F_OK):
                continue
            folder = compiled.rpartition("/")[0]
            with contextlib.suppress(OSError):
                if folder not in made:
                    made.add(folder)
                    with contextlib.suppress(FileExistsError):
                        os.mkdir(folder)
                self._place(stored, compiled, file, link)

    def _place(self, stored: str, compiled: str, file: InstalledFile, link: bool) -> None:
        with open(stored, "rb", buffering=0) as original:
            head = original.read(self._stamp_at + 8)
            if link and head[self._stamp_at :] == _stamp(file):
                os.link(stored, compiled)
                return
            # The same source in another release or copy, so with another time.
            content = head[: self._stamp_at] + _stamp(file) + original.read()
        write_whole(Path(compiled), content)

    def harvest(self, mark: Path) -> None:
        """Store the bytecode that the environment has gained, and remove any that was cut short.

        The environment must be otherwise unchanged. The time of the file `mark` is when the last
        harvest began, so only the folders that Python has written in since are looked into.
        """
        since = max(0, _modified(mark))
        began = mark.with_name(f"{mark.name}-{os.urandom(4).hex()}")
        with contextlib.suppress(OSError):  # The disk may still be full.
            began.touch()
            os.makedirs(self._store, exist_ok=True)
            os.utime(self._store)  # Pruning goes by last use.
        modified = functools.cache(_modified)
        for file, compiled in self._sources():
            if modified(compiled.rpartition("/")[0]) >= since and not drop_if_cut_short(compiled):
                self._keep(compiled, file)
        with contextlib.suppress(OSError):
            began.replace(mark)

    def _keep(self, compiled: str, file: InstalledFile) -> None:
        stored = f"{self._store}/{file.sha256}"
        with contextlib.suppress(OSError):
            if not os.access(stored, os.F_OK) and self._is_of(compiled, file):
                os.link(compiled, stored)

    def _is_of(self, compiled: str, file: InstalledFile) -> bool:
        """Say whether the bytecode was compiled from the very source that the RECORD lists.

        Another distribution may have overwritten the file, and a RECORD may be wrong.
        """
        with (
            open(compiled, "rb") as bytecode,
            open(f"{self._contents.site}/{file.path}", "rb") as source,
        ):
            checksum = base64.urlsafe_b64encode(hashlib.sha256(source.read()).digest()).rstrip(b"=")
            stamp = bytecode.read(self._stamp_at + 8)[self._stamp_at :]
        return stamp == _stamp(file) and checksum.decode() == file.sha256

    def _sources(self) -> Iterator[tuple[InstalledFile, str]]:
        """Yield each installed source that has a checksum, with the path of its bytecode."""
        for files in self._contents.files.values():
            for file in files:
                if file.path.endswith(".py") and file.sha256 and "/" not in file.sha256:
                    folder, _, name = f"{self._contents.site}/{file.path}".rpartition("/")
                    yield file, f"{folder}/__pycache__/{name[:-3]}{self._suffix}"


def _modified(path: str | Path) -> int:
    """Return a path's time of modification, or -1 if it is absent."""
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return -1


def _stamp(file: InstalledFile) -> bytes:
    """Return the source's time and size, as the header of its bytecode has them."""
    seconds = file.mtime_ns // 10**9
    return struct.pack("<II", seconds & 0xFFFFFFFF, file.size & 0xFFFFFFFF)
