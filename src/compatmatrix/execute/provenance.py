"""The commit that a run tested."""

import subprocess
from pathlib import Path

from compatmatrix.processes.commands import run_command


def commit_of(root: Path) -> tuple[str | None, bool]:
    """The commit, if there is one, and whether tracked files differ from it."""
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return None, False
    argv = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "-uno"]
    try:
        lines = run_command(argv, cwd=root, capture_output=True, check=True).stdout.splitlines()
    except (OSError, subprocess.CalledProcessError):
        return None, False
    commit = lines[0].split()[-1].decode()
    return commit if commit.isalnum() else None, any(not line.startswith(b"#") for line in lines)
