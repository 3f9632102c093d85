"""Gets a private copy of a dependent's files. None of its code runs here."""

import hashlib
import os
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path

import msgspec
from packaging.specifiers import SpecifierSet

from compatmatrix.builds import sources
from compatmatrix.builds.copies import copy_among_neighbours
from compatmatrix.downstream import sdists
from compatmatrix.downstream.origins import OnDisk, Origin, Published, Repository
from compatmatrix.errors import CancelledError, NoVerdictError
from compatmatrix.indexes.index_client import IndexClient
from compatmatrix.indexes.index_settings import Index
from compatmatrix.indexes.releases import File, Release, Releases
from compatmatrix.indexes.uv import Uv
from compatmatrix.processes.tree import run_to_end
from compatmatrix.redaction import Redactor, without_credentials

CHUNK_BYTES = 2**16
# A git hook sets these, and they would turn our commands on the user's own repository.
_OF_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")


class Fetched(msgspec.Struct, frozen=True):
    root: Path
    """The top of the project, in the copy."""
    is_sdist: bool = False
    version: str = ""


class Fetcher:
    def __init__(self, uv: Uv, releases: Releases, cancel: threading.Event) -> None:
        self._uv = uv
        self._releases = releases
        self._cancel = cancel

    def fetch(self, origin: Origin, folder: Path) -> Fetched:
        """Put the dependent's files somewhere below `folder`, which must not exist yet."""
        if isinstance(origin, Published):
            return self._download(origin, folder)
        if isinstance(origin, Repository):
            return Fetched(self._clone(origin, folder))
        if origin.path.is_dir():
            return Fetched(_copy(origin, folder))
        return Fetched(sdists.unpack(origin.path, folder), is_sdist=True)

    def _download(self, origin: Published, folder: Path) -> Fetched:
        release = newest_release(self._releases, origin.name, origin.specifier)
        if release is None:
            raise NoVerdictError(f"the index has no release {origin.name}{origin.specifier}")
        found = [file for file in release.files if not file.name.endswith(".whl")]
        if not found:
            raise NoVerdictError(
                f"{origin.name} {release.version} has no sdist, and so no tests to run; "
                "give its git address or a folder"
            )
        path = folder.with_name(Path(found[0].name).name)
        try:
            self._save(found[0], path)
        except OSError as error:
            raise NoVerdictError(self._uv.redact(f"could not get {path.name}: {error}")) from None
        return Fetched(sdists.unpack(path, folder), is_sdist=True, version=str(release.version))

    def _save(self, file: File, path: Path) -> None:
        checksum = hashlib.sha256()
        with path.open("wb") as saved:
            for chunk in self._content(file):
                if self._cancel.is_set():
                    raise CancelledError("interrupted")
                if saved.tell() > sdists.MAX_BYTES:
                    raise OSError(f"it is larger than {sdists.MAX_BYTES >> 30} GiB")
                checksum.update(chunk)
                saved.write(chunk)
        if file.sha256 and file.sha256.lower() != checksum.hexdigest():
            raise OSError("its hash is not the one that the index lists")

    def _content(self, file: File) -> Iterator[bytes]:
        assert file.index is not None
        # Only an index on this machine may link to a file on it.
        if file.index.path and (path := Index(file.address).path):
            with path.open("rb") as stream:
                yield from iter(lambda: stream.read(CHUNK_BYTES), b"")
            return
        with IndexClient(self._uv).download(file.index, file.address) as response:
            response.raise_for_status()
            yield from response.iter_content(CHUNK_BYTES)

    def _clone(self, origin: Repository, folder: Path) -> Path:
        if not shutil.which("git"):
            raise NoVerdictError("a git address needs git, which is not on PATH")
        folder.mkdir()
        clone = folder / "checkout"
        # Hard links would let a test edit the objects of a repository on this machine.
        self._git(folder, "clone", "--quiet", "--no-hardlinks", "--", origin.address, clone.name)
        if origin.revision.startswith("refs/"):  # Such as a pull request's, which a clone lacks.
            self._git(clone, "fetch", "--quiet", "origin", origin.revision)
            self._git(clone, "checkout", "--quiet", "FETCH_HEAD", "--")
        elif origin.revision:
            self._git(clone, "checkout", "--quiet", origin.revision, "--")
        self._git(clone, "remote", "set-url", "origin", without_credentials(origin.address))
        root = (clone / origin.subdirectory).resolve()
        if not root.is_relative_to(clone) or not root.is_dir():
            raise NoVerdictError(f"the repository has no folder {origin.subdirectory!r}")
        return root

    def _git(self, folder: Path, *arguments: str) -> None:
        variables = dict(os.environ, GIT_TERMINAL_PROMPT="0")
        for name in _OF_ANOTHER_REPOSITORY:
            variables.pop(name, None)
        code, output = run_to_end(["git", *arguments], folder, variables, self._cancel)
        if code:
            reason = Redactor(variables, arguments)(" ".join(output.split()))
            raise NoVerdictError(f"git {arguments[0]} failed: {reason}")


def newest_release(releases: Releases, name: str, specifier: str) -> Release | None:
    """Return the release that an installer would take.

    A pre-release is taken only if there is no other, and a yanked one only if it is pinned.
    """
    wanted = SpecifierSet(specifier)
    found = releases.available(name, specifier, None)
    found = found or releases.available(name, specifier, None, pre=True)
    if not found and any(clause.operator == "==" for clause in wanted) and "*" not in specifier:
        found = [release for release in releases.of(name) if wanted.contains(release.version)]
    return found[-1] if found else None


def _copy(origin: OnDisk, folder: Path) -> Path:
    """Copy a folder among links to its neighbours, so that its paths such as `../lib` hold."""
    try:
        return copy_among_neighbours(origin.path, sources.scan([origin.path]), folder)
    except sources.TooManyFilesError as error:
        raise NoVerdictError(f"{error}, too many to copy") from None
