"""The uv settings that belong to the user's project, and the folder in which uv is to find them."""

import os
import tempfile
from pathlib import Path
from typing import Any

from compatmatrix.config import uv_project
from compatmatrix.config.toml_file import table_at
from compatmatrix.indexes.pip_settings import is_true

# These are about another uv, another environment or a compiled file of the project's own.
_NOT_FOR_CELLS = {
    "required-version",
    "no-build-isolation",
    "no-build-isolation-package",
    "upgrade",
    "upgrade-package",
    "reinstall",
    "reinstall-package",
    "target",
    "prefix",
    "system",
    "python-platform",
    "python-version",
    "extra",
    "no-extra",
    "all-extras",
    "group",
    "no-emit-package",
    "require-hashes",
}
_DECIDE_VERSIONS = {
    "exclude-newer",
    "exclude-newer-package",
    "override-dependencies",
    "constraint-dependencies",
    "exclude-dependencies",
    "dependency-metadata",
    "resolution",
    "prerelease",
    "prerelease-package",
    "no-build",
    "no-build-package",
    "no-binary",
    "no-binary-package",
    "only-binary",
    "torch-backend",
}
_PLACES = ("index-url", "extra-index-url", "find-links")


class ProjectSettings:
    """The uv settings of the matrix file's folder `root`, or of the matrix's `project`."""

    def __init__(self, root: Path, project: Path) -> None:
        self.file = None if _files_are_off() else _find(root, project)
        self._table = uv_project.settings_in(self.file) if self.file else {}
        self.folder = self.file.parent if self.file else project
        """The folder to give uv as --project."""
        if self.file and self._needs_a_copy(self.file):
            self._copy = tempfile.TemporaryDirectory(prefix="compatmatrix-")
            self.folder = Path(self._copy.name)
            _write_settings(self.folder, _for_cells(self._table, self.file.parent))

    def deciding(self) -> dict[str, Any]:
        """Return the settings whose change puts a lock out of date.

        Those of the user or the machine are not among them, since a lock is shared.
        """
        merged = self._table | table_at(self._table, "pip")
        return {key: value for key, value in merged.items() if key in _DECIDE_VERSIONS and value}

    def _needs_a_copy(self, file: Path) -> bool:
        keys = {*self._table, *table_at(self._table, "pip")}
        return bool(keys & _NOT_FOR_CELLS) or uv_project.settings_file(file.parent) != file


def _files_are_off() -> bool:
    return is_true(os.environ.get("UV_NO_CONFIG", "")) or bool(os.environ.get("UV_CONFIG_FILE"))


def _find(root: Path, project: Path) -> Path | None:
    """Return the file of settings. A lone uv.toml beside the matrix file comes first."""
    if (root / "uv.toml").is_file() and not (root / "pyproject.toml").is_file():
        return root / "uv.toml"
    return uv_project.settings_file(project) or uv_project.settings_file(root)


def _for_cells(table: dict[str, Any], base: Path) -> dict[str, Any]:
    """Return the settings that suit a cell, with paths that hold in any folder."""

    def moved(value: Any) -> Any:
        if isinstance(value, list):
            return [moved(item) for item in value]
        if isinstance(value, dict) and "url" in value:
            return value | {"url": moved(value["url"])}
        return uv_project.as_address(value, base) if isinstance(value, str) else value

    kept = {key: value for key, value in table.items() if key not in _NOT_FOR_CELLS}
    for key in kept.keys() & {"index", *_PLACES}:
        kept[key] = moved(kept[key])
    if isinstance(kept.get("pip"), dict):
        kept["pip"] = _for_cells(kept["pip"], base)
    return kept


def _write_settings(folder: Path, table: dict[str, Any]) -> None:
    import tomlkit

    # As a workspace of its own, it keeps uv from looking in the folders above.
    document: dict[str, Any] = {"tool": {"uv": table | {"workspace": {}, "sources": {}}}}
    (folder / "pyproject.toml").write_text(tomlkit.dumps(document), encoding="utf-8")
