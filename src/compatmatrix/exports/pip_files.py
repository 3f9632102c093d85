"""One environment as a requirements file, or as a pylock.toml."""

import shlex
from pathlib import Path
from typing import Any

import tomlkit

from compatmatrix.exports.export import Export, ExportedCell, local_path
from compatmatrix.files import relative_path
from compatmatrix.locking.pylock import locate_files
from compatmatrix.redaction import without_credentials
from compatmatrix.shared.pythons import minor_version


def requirements(exported: ExportedCell, folder: Path) -> Export:
    """Return a requirements file. Its paths hold only for an installer that is run in `folder`."""
    export = Export()
    lock = exported.lock
    # Once one line has a hash pip wants one on all, and a git address has none.
    hashed = bool(lock.hashes) and not lock.urls
    lines = _heading(exported, "pip install --no-deps -r FILE", folder, hashed, export)
    for flag, value in exported.index_options(folder, export.warnings):
        lines.append(f"{flag} {value if '://' in value else _quoted(value)}".strip())
    if hashed:
        lines += lock.lines()
    else:
        lines += exported.pins()
        lines += [exported.path_from(folder, wheel.local.path) for wheel in exported.wheels()]
    export.text = "\n".join([*lines, ""])
    return export


def pylock(exported: ExportedCell, folder: Path) -> Export:
    export = Export()
    lock = exported.lock
    heading = _heading(exported, "pip install --no-deps -r pylock.toml", folder, True, export)
    text = locate_files(exported.engine.resolver, exported.cell.spec, exported.pins())
    document: Any = tomlkit.parse(without_credentials(text))
    document["created-by"] = "compatmatrix"
    # The pins hold for the Python that they were resolved for, and say nothing of later ones.
    document["requires-python"] = f"=={minor_version(lock.python)}.*"
    for package in document["packages"]:
        if allowed := lock.hashes.get(package["name"]):
            _keep_locked_files(package, allowed)
        paths = _make_paths_relative(package, folder)
        if not all(path.is_relative_to(exported.config.root) for path in paths):
            export.warnings.append(
                f"{package['name']} comes from {paths[0].parent}, outside the matrix file's "
                "folder; the export installs only where that folder is copied along with it"
            )
    export.text = "\n".join([*heading, tomlkit.dumps(document)])
    return export


def _make_paths_relative(package: Any, folder: Path) -> list[Path]:
    """Name a package's local files by their way from `folder`, and return where they are."""
    if local_path(package.get("index", "")):
        del package["index"]  # It is only a note of origin, and an address of this machine.
    files = [package[kind] for kind in ("sdist", "archive") if kind in package]
    paths = []
    for file in [*files, *package.get("wheels", ())]:
        if place := local_path(file.get("url", "")) or file.get("path"):
            paths.append(Path(place).resolve())
            file.pop("url", None)
            file["path"] = Path(relative_path(paths[-1], folder)).as_posix()
    return paths


def _keep_locked_files(package: Any, allowed: tuple[str, ...]) -> None:
    def is_locked(file: Any) -> bool:
        return any(f"{kind}:{value}" in allowed for kind, value in file.get("hashes", {}).items())

    if "sdist" in package and not is_locked(package["sdist"]):
        del package["sdist"]
    for wheel in [wheel for wheel in package.get("wheels", ()) if not is_locked(wheel)]:
        package["wheels"].remove(wheel)


def _heading(
    exported: ExportedCell, how: str, folder: Path, hashed: bool, export: Export
) -> list[str]:
    lock = exported.lock
    lines = [
        f"The packages of {exported.cell.lock_name}, for Python {lock.python} on {lock.platform}.",
        f"Install them from this file's folder with `{how}`.",
    ]
    changed = [f"forces {pin}" for pin in lock.forced]
    changed += [f"omits {name}" for name in lock.excluded]
    if changed:
        lines.append(f"--no-deps is needed: the cell {', '.join(changed)}.")
    if hashed and exported.wheels():
        then = exported.project_command(folder)
        lines.append(f"Then install the project with `{then}`.")
        export.warnings.append(f"pip takes no folder among hashed files; afterwards run `{then}`")
    return [f"# {line}" for line in lines]


def _quoted(value: str) -> str:
    return shlex.quote(value) if " " in value else value
