"""Running the commands of either side, with their output kept in a log."""

import os
import shlex
import subprocess
from collections.abc import Container, Mapping, Sequence
from pathlib import Path

# These would reach plain pytest from the shell that started the comparison.
_NOT_INHERITED = ("PYTEST_", "PYTHON", "VIRTUAL_ENV")


class StepError(Exception):
    """A step failed, so that there is nothing to compare."""


def call(
    command: Sequence[str],
    folder: Path,
    log: Path,
    variables: Mapping[str, str] | None = None,
    accepted: Container[int] = (0,),
) -> subprocess.CompletedProcess[bytes]:
    """Run a command to its end. An exit code that is not accepted raises a StepError."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    env.update(variables or {})
    done = subprocess.run(
        command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True
    )
    shown = shlex.join(command)
    with log.open("ab") as file:
        file.write(f"$ {shown}\n".encode() + done.stderr + done.stdout)
    if done.returncode not in accepted:
        raise StepError(f"`{shown}` exited with {done.returncode}; see {log}")
    return done
