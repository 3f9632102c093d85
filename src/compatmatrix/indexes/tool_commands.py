"""A program from the index, run without installing it anywhere lasting."""

import os
import sys

from compatmatrix.indexes.index_settings import Index
from compatmatrix.indexes.uv import Uv
from compatmatrix.indexes.uv_setup import with_links


def tool_command(uv: Uv, name: str) -> tuple[list[str], dict[str, str]]:
    """Return the command and the variables that start a tool's newest release on our Python."""
    from uv import find_uv_bin

    argv = [find_uv_bin(), "--quiet", "tool", "run", "--python", sys.executable]
    if uv.index.no_index:
        argv.append("--no-index")
    # uv runs a tool without the project's settings, so the places are passed on.
    searched = uv.index.searched()
    links = [index.address for index in (*uv.index.find_links, *searched) if index.flat]
    env = {**os.environ, **uv.variables, **with_links({}, links)}
    for variable, is_default in (("UV_DEFAULT_INDEX", True), ("UV_INDEX", False)):
        indexes = [index for index in searched if index.default == is_default and not index.flat]
        if indexes:
            env[variable] = " ".join(map(_spelt, indexes))
    return [*argv, f"{name}@latest"], env


def _spelt(index: Index) -> str:
    return f"{index.name}={index.address}" if index.name else index.address
