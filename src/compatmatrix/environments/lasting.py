"""An environment in a folder of the user's, which shares no file with the store or uv's cache."""

import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from packaging.version import Version

import compatmatrix
from compatmatrix.cache import Cache
from compatmatrix.environments import install
from compatmatrix.environments.recipe import Recipe
from compatmatrix.errors import UsageError
from compatmatrix.files import digest, relative_path, write_whole

_MARK = "compatmatrix-cell.txt"
"""A file with the cell's id. Only a folder that has it is ever replaced."""
_PLUGIN = "compatmatrix.testing.plugin"


def check_replaceable(path: Path, root: Path) -> None:
    """Raise a UsageError unless `path` is free, empty, or an environment that was made here."""
    shown = relative_path(path)
    is_free = not path.exists() or (path.is_dir() and not any(path.iterdir()))
    is_ours = (path / _MARK).is_file() and (path / "pyvenv.cfg").is_file()
    if not (is_free or is_ours):
        raise UsageError(
            f"{shown} exists, and `compatmatrix env` did not make it; "
            "remove it yourself, or name another folder with --path"
        )
    needed = {
        "the project": root,
        "the working folder": Path.cwd(),
        "this compatmatrix": Path(sys.prefix),
    }
    for what, folder in needed.items():
        if folder.resolve().is_relative_to(path):
            raise UsageError(f"{shown} holds {what}; name another folder with --path")


def can_read_toml(recipe: Recipe) -> bool:
    """Return whether the plugin can read the matrix file there. pytest 7 brings it `tomli`."""
    return Version(recipe.python.version) >= Version("3.11") or "tomli" in recipe.lock.pins


def make_lasting(
    recipe: Recipe, path: Path, cell_id: str, plugin: Iterable[Path], root: Path, cache: Cache
) -> dict[str, str | None]:
    """Build the environment beside `path`, and put it there once it is whole.

    `plugin` has the files of `compatmatrix.testing`. The result has each package that was built
    from a folder, with None if it is editable, and otherwise the reason why not.
    """
    work = path.with_name(f".{path.name}.compatmatrix-partial")
    venv = work / path.name  # Its name is in the prompt of `activate`.
    with cache.exclusive(Path("builds", f"{digest(str(path))}.lock")):
        shutil.rmtree(work, ignore_errors=True)  # A killed command may have left it.
        work.mkdir(parents=True)
        try:
            install.install_lock(recipe, venv, cache, private=True, movable=True)
            install.install_wheels(recipe.uv, recipe.wheels, venv)
            editable = install.make_editable(recipe.uv, recipe.wheels, root, venv, cache)
            _add_plugin(venv, plugin, can_read_toml(recipe))
            write_whole(venv / _MARK, f"{cell_id}\n")
            check_replaceable(path, root)  # Building takes long enough for that to change.
            _swap(venv, path, work / f"{path.name}.old")
        finally:
            shutil.rmtree(work, ignore_errors=True)
    return editable


def _add_plugin(venv: Path, files: Iterable[Path], for_pytest: bool) -> None:
    """Let the tests import `compatmatrix.testing`. With `for_pytest`, pytest loads its plugin.

    It is at the end of the path and outside site-packages, so an installed compatmatrix wins.
    """
    home = venv / "compatmatrix-plugin"
    packages = Path(compatmatrix.__file__).parent.parent
    for file in files:
        write_whole(home / file.relative_to(packages), file.read_bytes())
    info = home / f"compatmatrix_testing-{compatmatrix.__version__}.dist-info"
    metadata = f"Name: compatmatrix-testing\nVersion: {compatmatrix.__version__}\n"
    write_whole(info / "METADATA", f"Metadata-Version: 2.1\n{metadata}")
    if for_pytest:
        write_whole(info / "entry_points.txt", f"[pytest11]\n{_PLUGIN} = {_PLUGIN}\n")
    site = install.site_packages(venv)
    write_whole(site / "zz-compatmatrix-plugin.pth", f"{relative_path(home, site)}\n")


def _swap(new: Path, path: Path, aside: Path) -> None:
    try:
        if path.exists():
            path.rename(aside)
        new.rename(path)
    finally:
        if aside.exists() and not path.exists():
            aside.rename(path)
