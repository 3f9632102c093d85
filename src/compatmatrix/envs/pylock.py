"""The files of pinned packages, with their addresses and hashes, by uv."""

import tempfile
from pathlib import Path

from compatmatrix.envs.tools import Tools
from compatmatrix.errors import NoVerdictError
from compatmatrix.plan.cells import Needs


def locate_files(tools: Tools, needs: Needs, pins: list[str]) -> str:
    """The text of a pylock.toml that holds these pins and nothing else."""
    command = ["pip", "compile", "pins.txt", "--no-deps", "--no-header", "-o", "pylock.toml"]
    command += [f"--python={tools.interpreters.host().path}", f"--python-version={needs.python}"]
    with tempfile.TemporaryDirectory(prefix="compatmatrix-") as name:
        work = Path(name)
        (work / "pins.txt").write_text("\n".join(pins), encoding="utf-8")
        reply = tools.uv(needs.index_options).with_index(command, work)
        if not reply.ok:
            message = f"could not find the files of the lock's packages: {reply.error}"
            raise NoVerdictError(message, log=reply.output)
        return (work / "pylock.toml").read_text(encoding="utf-8")
