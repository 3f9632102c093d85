"""Tests a project's bounds in some cells, from reading its requirements to the findings."""

from msgspec.structs import replace

from compatmatrix.config.load import Config
from compatmatrix.diagnose.bisect.answer import Probe
from compatmatrix.diagnose.bisect.drift import Pins
from compatmatrix.diagnose.bisect.prober import CellProber, Observer
from compatmatrix.diagnose.bounds import conclusion
from compatmatrix.diagnose.bounds.answer import Bound, CellAtBounds
from compatmatrix.diagnose.bounds.cells import project_of
from compatmatrix.diagnose.bounds.declared import (
    Declared,
    installed_extras,
    is_worth_testing,
    read_declared,
)
from compatmatrix.diagnose.bounds.probing import CellTrier, at_newest
from compatmatrix.diagnose.bounds.search import CellSearch, Raised, find_floors
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import make_job
from compatmatrix.execute.selecting import selecting
from compatmatrix.machine import marker_values
from compatmatrix.plan.cells import Cell

_EXTRA_IS_OFF = "no cell installs that extra; name it in the matrix's `project`"
_MARKER_IS_FALSE = "its marker holds in no cell"
_NOT_FROM_INDEX = "no cell installs it from an index"
_OUTRANKED = "another requirement of that package sets the bound"
_REASONS = [_EXTRA_IS_OFF, _MARKER_IS_FALSE, _NOT_FROM_INDEX, _OUTRANKED]


class Survey:
    """Give it each cell with `add`, and then ask for the `findings`."""

    def __init__(
        self,
        config: Config,
        engine: Engine,
        observer: Observer,
        pytest_args: tuple[str, ...],
        use_cache: bool,
    ) -> None:
        self._config = config
        self._engine = engine
        self._log = _ProbeLog(observer)
        self._pytest_args = pytest_args
        self._use_cache = use_cache
        self._searches: dict[CellSearch, CellTrier] = {}
        self._why_skipped: dict[Declared, str] = {}
        """Every requirement, with the reason to give if no cell tests it."""

    def add(self, cell: Cell) -> None:
        """Check that the cell passes with the newest releases, and prepare its search."""
        lines = self._requirements_in(cell)
        if not lines:
            return
        packages = {line.package for line in lines}
        cell, lock = at_newest(self._engine, cell, packages, self._config.aliases)
        lines_by_package: dict[str, list[Declared]] = {}
        for line in lines:
            if line.package in lock.pins:
                lines_by_package.setdefault(line.package, []).append(line)
                self._note(line, _OUTRANKED)
            else:
                self._note(line, _NOT_FROM_INDEX)
        if not lines_by_package:
            return
        job = selecting(make_job(self._config, cell, lock), self._pytest_args, self._config.root)
        newest = {package: lock.pins[package] for package in lines_by_package}
        observer = _CellObserver(self._log, cell, newest)
        prober = CellProber(job, (), self._engine, observer, self._use_cache)
        trier = CellTrier(prober, lines_by_package)
        trier.check_newest()
        releases = {package: trier.releases(its) for package, its in lines_by_package.items()}
        from_index = [line for line in lines if line.package in releases]
        self._searches[CellSearch(trier, from_index, releases)] = trier

    def findings(self) -> tuple[dict[Declared, Bound], list[CellAtBounds]]:
        floors = find_floors(list(self._searches))
        bounds = {line: self._finding(line, floors.get(line)) for line in self._why_skipped}
        return bounds, [_at_bounds(search, trier) for search, trier in self._searches.items()]

    def _finding(self, line: Declared, raised: Raised | None) -> Bound:
        searches = [search for search in self._searches if line in search.bounds.values()]
        if not searches:
            return conclusion.skipped(line, self._why_skipped[line])
        return conclusion.conclude(line, raised, searches)

    def _requirements_in(self, cell: Cell) -> list[Declared]:
        """Return the project's requirements that hold in a cell, and note why the others do not."""
        project = project_of(self._config, cell)
        assert project is not None
        wheels = self._engine.packages.wheels(cell.spec)
        of_project = [wheel for wheel in wheels if wheel.local.path == project.path]
        name = of_project[0].name
        declared = read_declared(self._config.root / project.path, of_project[0])
        markers = marker_values(self._engine.interpreters.get(cell.spec.python).name)
        asked = [extra for wheel in of_project for extra in wheel.extras]
        extras = installed_extras(declared, name, asked, markers)
        holding = []
        for line in declared:
            if not is_worth_testing(line, name):
                continue
            if line.extra and line.extra not in extras:
                self._note(line, _EXTRA_IS_OFF)
            else:
                self._note(line, _MARKER_IS_FALSE)
                if line.marker_holds(markers):
                    holding.append(line)
        return holding

    def _note(self, line: Declared, reason: str) -> None:
        """Keep the reason from the cell that came nearest to testing the requirement."""
        earlier = self._why_skipped.get(line, reason)
        self._why_skipped[line] = max(earlier, reason, key=_REASONS.index)


def _at_bounds(search: CellSearch, trier: CellTrier) -> CellAtBounds:
    return CellAtBounds(
        id=trier.cell_id,
        python=trier.python,
        together={package: search.together[package] for package in search.rows},
        skipped=trier.skipped_with(search.together),
    )


class _ProbeLog:
    """The probes of all cells in one numbering, under a heading wherever the cell changes."""

    def __init__(self, observer: Observer) -> None:
        self.observer = observer
        self._count = 0
        self._cell_id = ""

    def add(self, cell: Cell, probe: Probe) -> None:
        if cell.id != self._cell_id:
            self._cell_id = cell.id
            self.observer.note(f"in {cell.id}, on Python {cell.spec.python}")
        self._count += 1
        self.observer.probed(self._count, probe)


class _CellObserver:
    """The observer of one cell's prober. It names the first probe by its `newest` releases."""

    def __init__(self, log: _ProbeLog, cell: Cell, newest: Pins) -> None:
        self._log = log
        self._newest = newest
        self._cell = cell

    def note(self, text: str) -> None:
        self._log.observer.note(text)

    def doing(self, text: str) -> None:
        self._log.observer.doing(f"{self._cell.id}: {text}")

    def probed(self, number: int, probe: Probe) -> None:
        self._log.add(self._cell, replace(probe, changes=probe.changes or dict(self._newest)))

    def repeated(self, probe: Probe) -> None:
        self._log.observer.repeated(probe)
