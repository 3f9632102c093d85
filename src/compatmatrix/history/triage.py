"""For each cause of a red run: what its cells share, whether it is new, and what to do next."""

import functools
from collections.abc import Mapping, Sequence

import msgspec

from compatmatrix.history.moves import is_python, versions_moved
from compatmatrix.history.novelty import novelty
from compatmatrix.history.queries import last_pass
from compatmatrix.history.store import RunStore
from compatmatrix.results.causes import Cause, causes
from compatmatrix.results.pairs import Side, lacks_only_artifacts, side_followed
from compatmatrix.results.record import GREEN_STATUSES, PASSING_OUTCOMES, CellResult, Run
from compatmatrix.results.shared_traits import in_common

_CELLS_TRACED = 8
"""Of one cause. A cell that never passed costs a look into every recorded run."""


class Lead(msgspec.Struct, frozen=True, kw_only=True):
    cause: Cause
    common: tuple[str, ...]
    """True of all its cells and, taken together, of no green one: "numpy>=2.0.0", "no tvm"."""
    side: Side | None
    """For pairs, the side that decides whether they fail. None where the run does not tell."""
    new: bool | None
    """None where no earlier run could have shown it."""
    compared_with: str | None
    """The earlier run that `new` speaks of."""
    cell: str
    """The cell that the remaining fields speak of."""
    last_passed: str | None
    """The run in which that cell last passed."""
    changes: tuple[str, ...]
    """Since that run: "numpy 1.26.4 -> 2.0.0"."""
    command: tuple[str, ...]
    """What to do next, as words for `reports.text.command(run.config, *words)`."""


def triage(run: Run, store: RunStore | None, bundle: str | None = None) -> list[Lead]:
    """The commonest first. Without a store, nothing is known of earlier runs.

    `bundle` is the file that the run was read from, for the commands to name.
    """
    found = causes(run.cells, run.bugs, run.aliases)
    history = _History(run, store if found else None)
    return [_lead(run, cause, history, bundle) for cause in found]


def changes_since_passed(
    run: Run, cell: CellResult, store: RunStore | None
) -> tuple[str, list[str]] | None:
    """The last run before this one in which the cell passed, and what has moved since."""
    passed = last_pass(_quiet(store), cell.id, run.run) if store and cell.packages else None
    return passed and (passed[0], moved(passed[1], cell, run.aliases))


def moved(old: CellResult, new: CellResult, aliases: Mapping[str, Sequence[str]]) -> list[str]:
    moves = versions_moved(old, new, aliases).items()
    return [f"{name} {was or 'absent'} -> {now or 'absent'}" for name, (was, now) in moves]


def _quiet(store: RunStore) -> RunStore:
    """History only adds leads to a report, so a damaged record is not worth a warning in each."""
    return RunStore(store.root, warn=lambda _: None)


class _History:
    def __init__(self, run: Run, store: RunStore | None) -> None:
        folders = list(_quiet(store).newest_first()) if store else []
        self.earlier = [folder for folder in folders if folder.path.name < run.run]
        self._later = [folder for folder in folders if folder.path.name > run.run]
        self.cells = {cell.id: cell for cell in run.cells}
        self.since_passed = functools.cache(
            lambda cell_id: changes_since_passed(run, self.cells[cell_id], store)
        )

    def is_superseded(self, cell_id: str) -> bool:
        """Whether a command that names no run would take a later result of this cell."""
        return any(folder.cell_folder(cell_id).is_dir() for folder in self._later)


def _lead(run: Run, cause: Cause, history: _History, bundle: str | None) -> Lead:
    red = [history.cells[cell_id] for cell_id in cause.cells]
    traced = [(cell, history.since_passed(cell.id)) for cell in red[:_CELLS_TRACED]]
    # The fewest changes are the best lead, and none at all clears the packages.
    cell, since = min(traced, key=lambda pair: (pair[1] is None, len(pair[1][1]) if pair[1] else 0))
    last_passed, changes = since or (None, [])
    # Nothing was learnt of such cells, so their versions and their history are no lead.
    is_untried = cell.never_ran or lacks_only_artifacts(cell)
    green = [] if is_untried else _green(run, cause, red)
    new, compared_with = (None, None) if is_untried else novelty(cause, history.earlier)
    source = bundle or (run.run if history.is_superseded(cell.id) else None)
    return Lead(
        cause=cause,
        common=in_common(red, green, run.aliases, cause.headline),
        side=side_followed(red, green),
        new=new,
        compared_with=compared_with,
        cell=cell.id,
        last_passed=last_passed,
        changes=tuple(changes),
        command=_command(cell, changes, source),
    )


def _green(run: Run, cause: Cause, red: Sequence[CellResult]) -> list[CellResult]:
    """Where the same tests passed, if they did anywhere: a cell that skipped them shows nothing."""
    matrices = {cell.matrix for cell in red}
    failing = {test.id for tests in cause.cells.values() for test in tests}
    others = [c for c in run.cells if c.matrix in matrices and c.id not in cause.cells]
    passing = [
        cell
        for cell in others
        if any(test.id in failing and test.outcome in PASSING_OUTCOMES for test in cell.tests)
        and not any(test.id in failing and test.failures for test in cell.tests)
    ]
    return passing or [cell for cell in others if _is_green_evidence(cell, failing)]


def _is_green_evidence(cell: CellResult, failing: set[str]) -> bool:
    """A pair may be green without having tried the artifact at all, which clears neither side."""
    if not cell.producer:
        return cell.status in GREEN_STATUSES
    left_out = any(test.id in failing for test in cell.tests)
    return cell.status == "passed" and not left_out


def _command(cell: CellResult, changes: list[str], source: str | None) -> tuple[str, ...]:
    run_option = ("--run", source) if source else ()
    if cell.never_ran:
        return "run", cell.id
    if cell.producer and lacks_only_artifacts(cell):
        return "show", cell.producer, *run_option
    if not cell.tests:
        return "show", cell.id, "--log", *run_option
    if source:
        return "repro", cell.id, "--from", source
    drifted = any(not is_python(change.split()[0]) for change in changes)
    return "bisect" if drifted and cell.status == "failed" else "repro", cell.id
