"""What every export is made from, and what it gives."""

import os
import shlex
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import msgspec

from compatmatrix.builds.wheels import Wheel
from compatmatrix.config.load import Config
from compatmatrix.config.requirements import PLACE_OPTIONS
from compatmatrix.execute.engine import Engine
from compatmatrix.files import relative_path
from compatmatrix.locking.lockfile import Lock
from compatmatrix.plan.cells import Cell
from compatmatrix.plan.commands import commands_by_id, with_temp_folder
from compatmatrix.redaction import is_secret, without_credentials
from compatmatrix.shared.bug_scope import names_test


class Export(msgspec.Struct):
    text: str = ""
    beside: dict[str, bytes] = {}
    """Files that the text needs, by their paths from its folder."""
    warnings: list[str] = []


class ExportedCell(msgspec.Struct, frozen=True):
    """This class gives the parts of a cell that resolves, in a form that is fit to export.

    Only what the matrix file says is exported, and never this machine's index settings or the
    values of passed variables.
    """

    config: Config
    engine: Engine
    cell: Cell
    lock: Lock

    def path_from(self, folder: Path, path: str = ".") -> str:
        """Return a path of the matrix file, in a form that no installer takes for a package."""
        relative = Path(relative_path(self.config.root / path, folder)).as_posix()
        is_plain_path = os.path.isabs(relative) or relative.split("/")[0] in (".", "..")
        return relative if is_plain_path else f"./{relative}"

    def wheels(self) -> list[Wheel]:
        """Return the project and the other local packages, with those of [tool.uv.sources]."""
        return self.engine.packages.wheels(self.cell.spec, self.lock)

    def pins(self) -> list[str]:
        """Return the lock's lines, without hashes."""
        return msgspec.structs.replace(self.lock, hashes={}).lines()

    def index_options(self, folder: Path, warnings: list[str]) -> list[tuple[str, str]]:
        options = []
        for name, index in self.engine.packages.in_lock(self.cell.spec, self.lock).indexes.items():
            warnings.append(
                f"{name} must come from the index {index['name']!r} of [tool.uv.sources], which "
                "this export cannot say; an installer may take a namesake from another index"
            )
        for flag, written in self.cell.spec.index_options:
            if flag not in PLACE_OPTIONS:
                continue
            place = without_credentials(written)
            if place != written:
                warnings.append(f"the credentials of {place} are left out; put them in ~/.netrc")
            if flag == "--find-links":
                place = local_path(place) or place
            options.append((flag, self.path_from(folder, place) if is_folder(place) else place))
        return options

    def variables(self, warnings: list[str]) -> tuple[dict[str, str], list[str]]:
        """Return the variables that the cell sets, and the names or globs of those to pass in."""
        secret = [name for name, value in self.cell.env.items() if is_secret(name, value)]
        warnings += [f"{name} may be secret, so its value is left out; set it" for name in secret]
        passed = [*self.config.matrices[self.cell.matrix].pass_env, *secret]
        values = {name: value for name, value in self.cell.env.items() if name not in secret}
        return values, passed

    def programs(self) -> list[str]:
        """Return the programs, other than Python, that the cell's `setup` and `commands` start."""
        commands = [*self.cell.setup, *self.cell.commands]
        return sorted({command[0] for command in commands} - {"python"})

    def commands(self, temp_folder: str, warnings: list[str]) -> list[list[str]]:
        """Return the cell's `commands`, with `temp_folder` in place of the cell's own."""
        for command_id in commands_by_id(self.cell):
            for bug_id, bug in self.config.bugs.items():
                if names_test(bug_id, bug.tests, command_id, marks=()):
                    warnings.append(f"the known bug {bug_id} will not excuse {command_id} there")
        return [with_temp_folder(command, temp_folder) for command in self.cell.commands]

    def project_command(self, folder: Path) -> str:
        """Return the command that installs the local packages, which a hashed file cannot list."""
        paths = [self.path_from(folder, wheel.local.path) for wheel in self.wheels()]
        return shlex.join(["pip", "install", "--no-deps", *paths])


def local_path(address: str) -> str | None:
    """Return the path in a `file:` address, and None for any other."""
    return url2pathname(urlsplit(address).path) if address.startswith("file:") else None


def is_folder(place: str) -> bool:
    """Return whether the value of an index option is a folder, and no address or variable."""
    return bool(place) and "://" not in place and not place.startswith("$")
