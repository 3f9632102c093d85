"""Lets a build backend that takes its version from git find the same one in a copy."""

import re
import shutil
import tempfile
from pathlib import Path

from compatmatrix.config.toml_file import table_at
from compatmatrix.config.uv_project import pyproject_in
from compatmatrix.processes.commands import run_command

_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_VERSION_TOOLS = re.compile(
    rb"scm|vcs|versioneer|versioningit|[-_]versioning|pbr|git.{1,4}describe"
)


def checkout_of(project: Path) -> Path | None:
    """Return the top of the checkout, worktree or submodule that holds the project."""
    return next((p for p in (project, *project.parents) if (p / ".git").exists()), None)


def description(project: Path) -> str:
    """Return what git would make the version from, or "" if the project does not ask git."""
    if not _asks_git(project):
        return ""
    return _git(project, "describe", "--tags", "--long", "--always")


def is_above(project: Path) -> bool:
    """Say whether the project asks git, and is only a part of its checkout."""
    return _asks_git(project) and checkout_of(project) not in (None, project)


def attach(copy: Path, checkout: Path) -> None:
    """Make `copy` a worktree of the checkout's repository, which is not told or written to."""
    found = _git(checkout, "rev-parse", "--absolute-git-dir", "--git-common-dir").splitlines()
    if len(found) != 2:
        return
    real = Path(found[0])
    private = Path(tempfile.mkdtemp(dir=copy.parent))
    (private / "commondir").write_text(f"{checkout / found[1]}\n", encoding="utf-8")
    for file in [real / "HEAD", *real.glob("index"), *real.glob("sharedindex.*")]:
        shutil.copy2(file, private)
    if (real / "reftable").is_dir():
        shutil.copytree(real / "reftable", private / "reftable")
    (copy / ".git").unlink(missing_ok=True)
    (copy / ".git").write_text(f"gitdir: {private}\n", encoding="utf-8")
    # A copy lacks some files, such as the locks, and that must not give it a "dirty" version.
    changed = _git(checkout, "ls-files", "--modified", "-z").split("\0")
    unchanged = set(_git(checkout, "ls-files", "-z").split("\0")) - {"", *changed}
    _git(copy, "update-index", "--assume-unchanged", "-z", "--stdin", given="\0".join(unchanged))


def _asks_git(project: Path) -> bool:
    if not project.is_dir() or "version" in table_at(pyproject_in(project), "project"):
        return False
    files = [project / name for name in _BUILD_FILES]
    return any(_VERSION_TOOLS.search(file.read_bytes()) for file in files if file.is_file())


def _git(folder: Path, *arguments: str, given: str = "") -> str:
    """Return git's answer, or "" where there is no git or no repository."""
    if not shutil.which("git"):
        return ""
    done = run_command(
        ["git", "-C", folder, *arguments],
        input=given,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
    )
    return "" if done.returncode else done.stdout
