"""Asks uv for the files of pinned packages, with their addresses and hashes."""

import tempfile
from pathlib import Path

from compatmatrix.errors import NoVerdictError
from compatmatrix.locking.pinned_inputs import pinned_inputs
from compatmatrix.locking.pip_compile import PLAIN_COMPILE
from compatmatrix.locking.resolver import Resolver
from compatmatrix.locking.target import target_options
from compatmatrix.plan.cells import EnvironmentSpec
from compatmatrix.plan.naming import requirement_name


def locate_files(resolver: Resolver, spec: EnvironmentSpec, pins: list[str]) -> str:
    """Return the text of a pylock.toml that holds these pins and nothing else."""
    command = [*PLAIN_COMPILE, "--no-deps"]
    command += target_options(resolver.interpreters, spec.python, resolver.platform)
    uv = resolver.indexes.uv(spec.index_options)
    names = frozenset(map(requirement_name, pins))
    own = resolver.packages.find(spec, names)
    with tempfile.TemporaryDirectory(prefix="compatmatrix-") as name:
        work = Path(name)
        inputs = pinned_inputs(uv, pins, own.indexes, work)
        reply = uv.pip([*command, *inputs.files, *inputs.options, "-o", work / "pylock.toml"])
        if not reply.ok:
            message = f"could not find the files of the lock's packages: {reply.error}"
            raise NoVerdictError(message, log=reply.output)
        return (work / "pylock.toml").read_text(encoding="utf-8")
