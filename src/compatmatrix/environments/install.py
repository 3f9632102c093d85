"""Puts a lock's packages, and nothing else, in a new virtual environment."""

import os
import re
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from compatmatrix.builds.interpreters import Interpreter
from compatmatrix.builds.wheels import Wheel, last_error
from compatmatrix.cache import Cache
from compatmatrix.config import values
from compatmatrix.environments.recipe import Recipe
from compatmatrix.errors import NoVerdictError, PackageError
from compatmatrix.files import digest, write_whole
from compatmatrix.indexes.uv import Reply, Uv
from compatmatrix.locking.pinned_inputs import pinned_inputs
from compatmatrix.plan.cells import EnvironmentSpec
from compatmatrix.redaction import without_credentials

_NOT_LISTED = re.compile(r"was not found in the|there (is no version|are no versions) of")


def python_in(venv: Path) -> Path:
    return venv / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def site_packages(venv: Path) -> Path:
    pattern = "Lib/site-packages" if sys.platform == "win32" else "lib/*/site-packages"
    return next(venv.glob(pattern), venv / "site-packages")  # There PyPy had it before 3.8.


def install_lock(
    recipe: Recipe, venv: Path, cache: Cache, private: bool, movable: bool = False
) -> None:
    """Make the environment and install the lock's pins.

    A `private` environment gets copies, since an edit to a hard link shows in other environments.
    The scripts of a `movable` one still work after its folder is renamed.
    """
    uv = recipe.uv
    lock = recipe.lock
    # It keeps the wheels built from sdists, which uv's cache forgets when it resolves them again.
    built = cache.path / "wheels" / recipe.origin
    options = ["--relocatable"] if movable else []
    _check(uv.run(["venv", "--no-project", *options, "--python", recipe.python.path, venv]))
    addresses = [*_addresses(recipe.spec), *recipe.own.urls.values()]
    lines = [_with_credentials(line, addresses) for line in lock.lines()]
    links = [built] if built.is_dir() and not lock.hashes else []
    with tempfile.TemporaryDirectory(prefix="compatmatrix-") as folder:
        inputs = pinned_inputs(uv, lines, recipe.own.indexes, Path(folder))
        command = [*_install_into(venv), *inputs.options]
        command += [f"--requirements={file}" for file in inputs.files]
        if lock.hashes and not lock.urls:
            command.append("--require-hashes")
        if private:
            command.append("--link-mode=copy")
        # uv knows a cached wheel by its name alone, and one on disk may have been built again.
        command += [f"--reinstall-package={name}" for name in recipe.on_disk]
        # Offline first: a lock whose files are cached needs nothing from the index.
        reply = uv.pip([*command, "--offline"], links)
        if not reply.ok:
            reply = uv.pip(command, links)
        if lock.as_of and reply.is_build_fault:
            # An old sdist may need the build tools of its own time.
            aged = f"--exclude-newer={values.cut_off(lock.as_of).isoformat()}"
            second = uv.pip([*command, aged], links)
            if second.ok:
                reply = second
    _check(reply)
    _keep_built_wheels(uv, reply, recipe.python, built)


def install_wheels(uv: Uv, wheels: Sequence[Wheel], venv: Path) -> None:
    if wheels:
        options = ["--reinstall", "--offline", "--no-cache", "--link-mode=copy", "--no-config"]
        paths = dict.fromkeys(wheel.path for wheel in wheels)
        _check(uv.run(["pip", *_install_into(venv), *options, *paths]))


def make_editable(
    uv: Uv, wheels: Iterable[Wheel], root: Path, venv: Path, cache: Cache
) -> dict[str, str | None]:
    """Put a link to its folder in the place of each wheel that was built from one.

    Return those packages, each with None, or with the reason why its wheel must stay.
    """
    reasons = {}
    for wheel in wheels:
        folder = (root / wheel.local.path).resolve()
        if folder.is_dir():
            # Such a build writes in the folder itself, so no two may run at once.
            with cache.exclusive(Path("builds", f"{digest(str(folder))}.lock")):
                reasons[wheel.name] = _install_editable(uv, wheel.name, folder, venv)
    return reasons


def _install_editable(uv: Uv, name: str, folder: Path, venv: Path) -> str | None:
    if name in uv.index.overridden:
        return "uv's override-dependencies names it"
    options = ["--reinstall", "--link-mode=copy", "--editable", folder.as_uri()]
    reply = uv.pip([*_install_into(venv), *options])
    if reply.ok:
        return None
    if reply.is_outside_fault:
        _check(reply)
    return last_error(reply)[1:-1] or reply.error


def _addresses(spec: EnvironmentSpec) -> Sequence[str]:
    """Return the direct addresses that a cell asks for, with their credentials."""
    addresses = []
    for line in spec.requirements:
        _, at, address_and_marker = line.partition(" @ ")
        if at:
            addresses.append(address_and_marker.split()[0])
    return addresses + [package.url for package in spec.axis_packages if package.url]


def _with_credentials(line: str, addresses: Sequence[str]) -> str:
    for address in addresses:
        if host := re.match(r"[^/]*//[^/]*/", address):
            line = line.replace(without_credentials(host[0]), host[0])
    return line


def _install_into(venv: Path) -> list[str | Path]:
    return ["install", "--no-deps", "--no-compile-bytecode", "--python", python_in(venv)]


def _check(reply: Reply) -> None:
    if not reply.ok:
        message = f"could not install: {reply.error} {last_error(reply)}".strip()
        # The lock resolved once, so a release that is not there now is the index's doing too.
        gone = reply.error.startswith("No solution found") and _NOT_LISTED.search(reply.error)
        kind = NoVerdictError if gone or reply.is_outside_fault else PackageError
        raise kind(message, "install", reply.output)


def _keep_built_wheels(uv: Uv, reply: Reply, python: Interpreter, built: Path) -> None:
    """Copy the wheels that an install built from sdists out of uv's cache, into `built`."""
    pins = re.findall(r"^\s*Built ([\w.-]+)==(\S+)$", reply.output, re.MULTILINE)
    if not pins:
        return
    from compatmatrix.indexes.wheel_tags import fits_python

    cache = Path(uv.run(["cache", "dir"]).output.splitlines()[-1])
    for name, version in pins:
        wheels = list(cache.glob(f"sdists-*/*/{name}/{version}/*/*.whl"))
        wheels += cache.glob(f"sdists-*/index/*/{name}/{version}/*/*.whl")
        fitting = [wheel for wheel in wheels if fits_python(wheel.name, python.name)]
        if fitting:
            newest = max(fitting, key=os.path.getmtime)
            write_whole(built / newest.name, newest.read_bytes())
