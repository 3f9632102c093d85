"""What was red when it last ran, over however many runs it takes to know."""

from collections.abc import Iterable

import msgspec

from compatmatrix.history.store import RunStore
from compatmatrix.results.record import RED_OUTCOMES, CellResult, Run


class Red(msgspec.Struct, frozen=True):
    matrix: str
    run: str
    """The newest run that had the cell."""
    tests: tuple[str, ...]
    """Ids of tests or files; empty for the whole cell."""


def still_red(store: RunStore) -> dict[str, Red]:
    """By cell id. A run of other cells, or with `-k`, does not make a failure forgotten."""
    histories: dict[str, list[tuple[Run, CellResult]]] = {}
    settled = set()
    for folder in store.newest_first():
        header = folder.header()
        for planned in header.planned:
            if planned.id not in settled and (cell := folder.cell(planned.id)):
                histories.setdefault(cell.id, []).append((header.record, cell))
                if _is_complete(header.record, cell):
                    settled.add(cell.id)
    return {
        cell_id: Red(history[0][1].matrix, history[0][0].run, tests)
        for cell_id, history in histories.items()
        if (tests := to_repeat(history)) is not None
    }


def to_repeat(newest_first: Iterable[tuple[Run, CellResult]]) -> tuple[str, ...] | None:
    """Of one cell: None for nothing, and no ids for all of it."""
    wanted: list[str] = []
    decided: set[str] = set()
    for run, cell in newest_first:
        if cell.status == "conflict" and cell.allowed:
            break
        red = [test for test in cell.tests if test.outcome in RED_OUTCOMES]
        # `-- -k typo` is an error of the command line, and says nothing of the cell.
        if cell.is_red and not red and _is_complete(run, cell):
            return ()
        if any(_stands_for_the_cell(test.id) for test in red):
            return ()
        left = [test for test in cell.tests if test.outcome == "not-run" and red]
        # No id selects the cases of an artifact that was never named.
        if any(test.lacks_artifact and test.collection for test in left):
            return ()
        wanted += [test.id for test in [*red, *left] if test.id not in decided]
        decided |= {test.id for test in cell.tests if test.outcome != "not-run"}
    return tuple(dict.fromkeys(wanted)) or None


def _is_complete(run: Run, cell: CellResult) -> bool:
    """Whether older results add nothing. `--failed` alone ran all that was red in them."""
    return cell.status != "cancelled" and not (cell.partial and run.pytest_args)


def _stands_for_the_cell(test_id: str) -> bool:
    return (
        test_id.startswith(("<", ".::")) or test_id in ("", ".") or test_id.endswith("conftest.py")
    )
