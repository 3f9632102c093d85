"""The cells in which bounds are tested."""

from collections.abc import Sequence

from packaging.version import Version

from compatmatrix.config import values
from compatmatrix.config.load import Config
from compatmatrix.config.requirements import Local
from compatmatrix.errors import UsageError
from compatmatrix.plan.axes import age_of
from compatmatrix.plan.cells import Cell
from compatmatrix.shared.pythons import minor_version


def project_of(config: Config, cell: Cell) -> Local | None:
    return config.locals.get(config.matrices[cell.matrix].project or "")


def choose_cells(config: Config, selected: Sequence[Cell]) -> list[Cell]:
    """Return one cell for each matrix, Python and value of a variable, the oldest Python first.

    The search sets the versions itself, so of cells that differ only in those it takes the newest.
    """
    cells = [cell for cell in selected if project_of(config, cell) and cell.producer is None]
    if not cells:
        raise UsageError(
            "bounds tests the requirements of a matrix's `project`, and no selected cell has one "
            '(pairs do not count); add `project = "."` to the matrix that runs your tests'
        )
    paths = sorted({project.path for cell in cells if (project := project_of(config, cell))})
    if len(paths) > 1:
        raise UsageError(
            f"the selected cells test several projects ({', '.join(paths)}); choose one with -m"
        )
    # Beside a suite, a cell of commands alone is a linter or a docs build.
    cells = [cell for cell in cells if cell.has_pytest] or cells
    cells = [cell for cell in cells if not cell.allow_failure] or cells
    alike: dict[object, list[Cell]] = {}
    for cell in cells:
        key = (cell.matrix, cell.spec.python, frozenset(cell.variables.items()))
        alike.setdefault(key, []).append(cell)
    chosen = [max(group, key=_newness) for group in alike.values()]
    return sorted(chosen, key=lambda cell: Version(minor_version(cell.spec.python)))


def _newness(cell: Cell) -> tuple[bool, list[tuple[int, Version]]]:
    """Rank a cell by its axes. One with a build or a pre-release is a last resort."""
    is_unreleased = any(package.url or package.pre for package in cell.spec.axis_packages)
    labels = [label for name, label in cell.axes.items() if name not in cell.variables]
    return not is_unreleased, [age_of(label) for label in labels if label != values.AUTO]
