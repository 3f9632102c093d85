"""Everything that goes into one environment, and the key under which the store keeps it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from compatmatrix.builds.interpreters import Interpreter, Interpreters
from compatmatrix.builds.wheels import Wheel
from compatmatrix.environments.files_on_disk import files_on_disk
from compatmatrix.files import digest
from compatmatrix.indexes.access import Indexes
from compatmatrix.indexes.uv import Uv
from compatmatrix.locking.local_packages import LocalPackages
from compatmatrix.locking.lockfile import Lock
from compatmatrix.locking.own_packages import OwnPackages
from compatmatrix.once import Once
from compatmatrix.plan.cells import Cell, EnvironmentSpec
from compatmatrix.redaction import Redactor
from compatmatrix.shared.pythons import is_instance


@dataclass(frozen=True)
class Recipe:
    spec: EnvironmentSpec
    lock: Lock
    python: Interpreter
    uv: Uv
    own: OwnPackages
    on_disk: dict[str, list[str]]
    """By package, the digests of the files on this machine that its pin may come from."""
    origin: str
    """A digest of the Python and the packages' places, as a pin may be other code elsewhere."""
    key: str
    locals: list[str]
    """Digests of the user's own wheels. Where only these differ, an environment is updated."""

    @property
    def wheels(self) -> list[Wheel]:
        return self.own.wheels


class Recipes:
    def __init__(
        self, indexes: Indexes, interpreters: Interpreters, packages: LocalPackages
    ) -> None:
        self._indexes = indexes
        self._interpreters = interpreters
        self._packages = packages
        self._files_read = Once()

    def of(self, cell: Cell, lock: Lock) -> Recipe:
        """Find the cell's interpreter, build the user's own packages, and return the recipe."""
        python = self._interpreter(cell, lock)
        uv = self._indexes.uv(cell.spec.index_options)
        own = self._packages.in_lock(cell.spec, lock)
        on_disk = files_on_disk(lock.pins, uv.index, own.indexes, self._files_read)
        origin = digest(python.identity, [uv.index.identity(), own.places(), on_disk])
        names = [wheel.name for wheel in own.wheels]
        editable = [wheel.name for wheel in own.wheels if wheel.local.editable]
        key = digest(origin, lock.lines(), names, editable)
        built = [digest(w.content, str(w.path), w.local.editable) for w in own.wheels]
        return Recipe(cell.spec, lock, python, uv, own, on_disk, origin, key, built)

    def redactor(self, cell: Cell, variables: Mapping[str, str]) -> Callable[[str], str]:
        """Return a function that hides the secrets of the cell's indexes and of its variables."""
        of_indexes = self._indexes.uv(cell.spec.index_options).redact
        of_variables = Redactor(variables)
        return lambda text: of_variables(of_indexes(text))

    def _interpreter(self, cell: Cell, lock: Lock) -> Interpreter:
        host = self._interpreters.host()
        if "python" not in cell.axes and is_instance(host.name, lock.python):
            return host
        return self._interpreters.get(lock.python)
