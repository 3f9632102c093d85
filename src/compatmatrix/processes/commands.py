"""The debug log of the commands that compatmatrix starts.

Every command is started by `run_command` or by `tree.Tree`, so that each is logged once.
"""

import logging
import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from compatmatrix.redaction import Redactor

_log = logging.getLogger(__name__)


def run_command(
    argv: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    **options: Any,
) -> subprocess.CompletedProcess[Any]:
    """Log a command, and run it with `subprocess.run`, which takes the same options."""
    log_command(argv, cwd, env)
    return subprocess.run(argv, cwd=cwd, env=env, **options)


def log_command(
    argv: Sequence[str | Path], cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> None:
    """Log a command and its working folder as a shell line, with secrets masked.

    `env` is the child's environment. It tells which values are secret, and is never logged.
    """
    if not _log.isEnabledFor(logging.DEBUG):
        return
    redact = Redactor(os.environ, more_variables=env)
    # Masking comes first, because quoting changes the spelling of a secret that holds a quote.
    folder = redact(str(cwd or Path.cwd()))
    words = redact.command(map(str, argv))
    _log.debug("cd %s && %s", shlex.quote(folder), shlex.join(words))
