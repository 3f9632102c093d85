"""The two sides of a recorded pair. Pure."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from compatmatrix.results.record import CellResult
from compatmatrix.shared.conditions import producer_name

Side = Literal["producer", "consumer", "both"]


class Consumer(NamedTuple):
    """A pair's own side, which its pairs with other producers share."""

    name: str
    axes: tuple[tuple[str, str], ...]


def all_axes(cell: CellResult) -> dict[str, str]:
    return cell.axes | cell.producer_axes


def consumer_of(pair: CellResult) -> Consumer:
    ending = f"-from-{pair.producer}"
    name = pair.id.removesuffix(ending)
    if name == pair.id:
        # A long id is cut short and ends in a digest, so it has only the start of that ending.
        kept = pair.id.rpartition("-")[0]
        starts = (start for start in range(len(kept)) if ending.startswith(kept[start:]))
        name = kept[: next(starts, len(kept))]
    return Consumer(name, tuple(pair.axes.items()))


def producers_of(cell: CellResult, by_id: Mapping[str, CellResult]) -> list[CellResult]:
    """Return a cell's producer, then that one's, as far as `by_id` has them."""
    found: dict[str, CellResult] = {}
    while cell.producer and cell.producer in by_id and cell.producer not in found:
        cell = by_id[cell.producer]
        found[cell.id] = cell
    return list(found.values())


def producer_versions(pair: CellResult, aliases: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Return the Python and the packages of a pair's producers, as in `export.numpy`.

    A package is named once, by its distribution. A producer that was not resolved has none.
    """
    facts = pair.producer_facts
    versions = {}
    for fact, version in facts.items():
        matrix, _, name = fact.partition(".")
        # Every producer has pytest. Without it, the facts are only the labels of the axes.
        was_resolved = producer_name(matrix, "pytest") in facts
        dists = [producer_name(matrix, dist) for dist in aliases.get(name, ()) if dist != name]
        is_short_name = any(facts.get(dist) == version for dist in dists)
        if was_resolved and name != "platform" and not is_short_name:
            versions[fact] = version
    return versions


def lacks_only_artifacts(cell: CellResult) -> bool:
    """Return whether a pair has no verdict only because its producer was red."""
    not_run = [test for test in cell.tests if test.outcome == "not-run"]
    return cell.status == "error" and bool(not_run) and all(test.lacks_artifact for test in not_run)


def side_followed(red: Sequence[CellResult], green: Iterable[CellResult]) -> Side | None:
    """Return the side that decides whether a pair fails, or None where the pairs do not tell.

    A side decides if none of its cells is in both a red pair and a green one. If that is true of
    each side, or there is no green pair, then either could be at fault.
    """
    if not all(cell.producer for cell in red):
        return None
    producers = {cell.producer for cell in red}
    consumers = {consumer_of(cell) for cell in red}
    pairs = [cell for cell in green if cell.producer]
    has_green_producer = any(cell.producer in producers for cell in pairs)
    has_green_consumer = any(consumer_of(cell) in consumers for cell in pairs)
    if has_green_producer and has_green_consumer:
        return "both"
    if has_green_producer:
        return "consumer"
    return "producer" if has_green_consumer else None
