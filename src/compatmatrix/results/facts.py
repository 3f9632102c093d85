"""What a known bug's condition sees of a cell."""

from collections.abc import Mapping, Sequence

from compatmatrix.results.record import CellResult
from compatmatrix.shared.conditions import with_short_names


def facts_of(cell: CellResult, aliases: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Every package, and the axis values where nothing was resolved."""
    facts = with_short_names(cell.packages, aliases)
    for name, label in () if cell.packages else cell.axes.items():
        if label != "none":
            facts |= dict.fromkeys([name, *aliases.get(name, ())], label)
    facts |= cell.variables | cell.producer_facts
    return facts | {"python": cell.python, "platform": cell.platform.split("-")[0]}
