"""A program from the index, run without installing it anywhere lasting."""

import os
import sys

from compatmatrix.envs.uv import Uv


def tool_command(uv: Uv, name: str) -> tuple[list[str], dict[str, str]]:
    """The command line and variables that start the newest release, on our own Python."""
    from uv import find_uv_bin

    index = uv.index
    argv = [find_uv_bin(), "--no-config", "--quiet", "tool", "run", "--python", sys.executable]
    argv += ["--no-index"] * index.no_index
    places = {
        "UV_DEFAULT_INDEX": index.default,
        "UV_INDEX": " ".join(index.extra),
        "UV_FIND_LINKS": ",".join(index.find_links),
    }
    env = {**dict(index.transport), **os.environ, **{n: v for n, v in places.items() if v}}
    return [*argv, f"{name}@latest"], env
