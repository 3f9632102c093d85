"""The `list` job: which cells the matrix file gives."""

import msgspec

from compatmatrix.config.models import Strategy
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.locking.planning import Plan, make_plan
from compatmatrix.plan.chosen import Clash, Labels
from compatmatrix.plan.selection import Selection
from compatmatrix.results.record import Planned, planned


class ListOptions(msgspec.Struct, frozen=True, kw_only=True):
    selection: Selection = Selection()
    strategy: Strategy | None = None


class Gaps(msgspec.Struct, frozen=True):
    """The pairs of values that a matrix's strategy could not cover."""

    impossible: list[Labels]
    undecided: list[Labels]
    clashes: list[list[Clash]]
    """For each of `impossible`, the clashes that leave it no cell."""


class CellList(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    cells: list[Planned]
    coverage: dict[str, Gaps]
    """By matrix. One with the full strategy has no entry."""
    warnings: list[str]


def list_cells(invocation: Invocation, options: ListOptions) -> CellList:
    config = invocation.config()
    with invocation.engine() as engine:
        plan = make_plan(config, engine.resolver, engine.locks, options.selection, options.strategy)
    return CellList(
        cells=[planned(cell) for cell in plan.cells],
        coverage=gaps_of(plan),
        warnings=plan.warnings,
    )


def gaps_of(plan: Plan) -> dict[str, Gaps]:
    return {
        matrix.name: Gaps(chosen.impossible, chosen.undecided, chosen.clashes)
        for matrix in plan.matrices
        if (chosen := matrix.chosen)
    }
