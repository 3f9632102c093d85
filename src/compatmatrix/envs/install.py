"""Puts a lock's packages, and nothing else, in a new virtual environment."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from compatmatrix.config import values
from compatmatrix.envs.builds import Wheel, last_error
from compatmatrix.envs.interpreters import Interpreter
from compatmatrix.envs.lockfile import Lock
from compatmatrix.envs.uv import Reply, Uv
from compatmatrix.errors import NoVerdictError, PackageError
from compatmatrix.files import write_whole
from compatmatrix.redaction import without_credentials

_NOT_LISTED = re.compile(r"was not found in the|there (is no version|are no versions) of")


def python_in(venv: Path) -> Path:
    return venv / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def site_packages(venv: Path) -> Path:
    return next(
        venv.glob("Lib/site-packages" if sys.platform == "win32" else "lib/*/site-packages")
    )


def install_lock(
    uv: Uv, python: Interpreter, lock: Lock, venv: Path, built: Path, addresses: Sequence[str]
) -> None:
    """`built` keeps the wheels that uv builds from sdists, which its own cache forgets whenever it
    resolves them again. `addresses` are the lock's direct ones, with their credentials."""
    _check(uv.run(["venv", "--no-project", "--python", python.path, venv], venv.parent))
    text = "\n".join(lock.lines())
    for address in addresses:
        host = re.match(r"[^/]*//[^/]*/", address)
        text = text.replace(without_credentials(host[0]), host[0]) if host else text
    requirements = venv / "requirements.txt"
    requirements.write_text(text, encoding="utf-8")
    command = [*_install_into(venv), "--requirements", "requirements.txt"]
    command += ["--require-hashes"] if lock.hashes and not lock.urls else []
    links = [built] if built.is_dir() and not lock.hashes else []
    try:
        # Offline first: a lock whose files are cached needs nothing from the index.
        reply = uv.with_index([*command, "--offline"], venv, *links)
        if not reply.ok:
            reply = uv.with_index(command, venv, *links)
        if not reply.ok and lock.as_of and "Failed to build" in reply.output:
            # An old sdist may need the build tools of its own time.
            aged = f"--exclude-newer={values.cut_off(lock.as_of).isoformat()}"
            second = uv.with_index([*command, aged], venv, *links)
            reply = second if second.ok else reply
    finally:
        requirements.unlink(missing_ok=True)
    _check(reply)
    _keep_built_wheels(uv, reply, python, built)


def install_wheels(uv: Uv, wheels: Sequence[Wheel], venv: Path) -> None:
    if wheels:
        options = ["--reinstall", "--offline", "--no-cache", "--link-mode=copy"]
        _check(uv.run([*_install_into(venv), *options, *(wheel.path for wheel in wheels)], venv))


def _install_into(venv: Path) -> list[str | Path]:
    return ["pip", "install", "--no-deps", "--python", python_in(venv)]


def _check(reply: Reply) -> None:
    if not reply.ok:
        message = f"could not install: {reply.error} {last_error(reply)}".strip()
        # The lock resolved once, so a release that is not there now is the index's doing too.
        gone = reply.error.startswith("No solution found") and _NOT_LISTED.search(reply.error)
        kind = NoVerdictError if gone or reply.is_outside_fault else PackageError
        raise kind(message, "install", reply.output)


def _keep_built_wheels(uv: Uv, reply: Reply, python: Interpreter, built: Path) -> None:
    if pins := re.findall(r"^\s*Built ([\w.-]+)==(\S+)$", reply.output, re.MULTILINE):
        from compatmatrix.envs.wheel_tags import fits_python

        cache = Path(uv.run(["cache", "dir"], Path.cwd()).output.strip())
        for name, version in pins:
            places = [f"sdists-*/{source}/{name}/{version}/*/*.whl" for source in ("*", "index/*")]
            found = [
                w for p in places for w in cache.glob(p) if fits_python(w.name, python.version)
            ]
            if wheel := max(found, key=os.path.getmtime, default=None):
                write_whole(built / wheel.name, wheel.read_bytes())
