"""The name of the folder that holds the locks, which must not get in the way of a build."""

import re
from pathlib import Path

from compatmatrix.config.toml_file import parse_toml, table_at

LOCKS_FOLDER = "locks"
# No build backend takes a folder with a dot in its name for a package.
DOTTED_LOCKS_FOLDER = "compatmatrix.locks"

_SETTINGS_THAT_NAME_CODE = {"packages", "py-modules", "package-dir"}


def lock_folder(root: Path) -> Path:
    """Return the folder that has the locks already, or else one that is safe to create."""
    plain = root / LOCKS_FOLDER
    dotted = root / DOTTED_LOCKS_FOLDER
    if dotted.is_dir():
        return dotted
    if _holds_locks(plain):
        return plain
    is_taken = plain.is_file() or any(plain.glob("*.py"))
    return dotted if is_taken or _takes_folders_for_packages(root) else plain


def lock_folder_warnings(root: Path, folder: Path) -> list[str]:
    """Return a warning if the locks in `folder` break the user's own build."""
    if folder.name != LOCKS_FOLDER or not _takes_folders_for_packages(root):
        return []
    return [
        f"setuptools takes {LOCKS_FOLDER}/ for a package, which breaks your own `pip install .`; "
        f"rename the folder to {DOTTED_LOCKS_FOLDER}"
    ]


def _holds_locks(folder: Path) -> bool:
    suffixes = (".txt", ".conflict", ".json")
    return any(path.suffix in suffixes for path in folder.glob("*/*-*/*"))


def _takes_folders_for_packages(root: Path) -> bool:
    """Say whether setuptools is left to find the code of a project that has no src/."""
    if (root / "src").is_dir():
        return False
    path = root / "pyproject.toml"
    pyproject = parse_toml(path) if path.is_file() else {}
    backend = str(table_at(pyproject, "build-system").get("build-backend", "setuptools"))
    is_project = "project" in pyproject or "build-system" in pyproject
    if not backend.startswith("setuptools") or not (is_project or (root / "setup.py").is_file()):
        return False
    if _SETTINGS_THAT_NAME_CODE & table_at(pyproject, "tool", "setuptools").keys():
        return False
    scripts = [path for path in (root / "setup.py", root / "setup.cfg") if path.is_file()]
    names_code = re.compile(rb"""\b(packages|py[_-]modules|package[_-]dir)["']?\s*[=:]""")
    return not any(names_code.search(script.read_bytes()) for script in scripts)
