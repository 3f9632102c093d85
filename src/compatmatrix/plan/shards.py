"""A plan, split into shards. Only its arguments decide the split, so every machine agrees."""

import re
import statistics
from collections.abc import Mapping, Sequence

from compatmatrix.errors import UsageError
from compatmatrix.plan.cells import Cell, EnvironmentSpec

MAX_SHARDS = 10_000


def parse_shard(text: str) -> tuple[int, int]:
    """Return the index and the count in a text such as "1/3"."""
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if match:
        index, count = map(int, match.groups())
        if 1 <= index <= count <= MAX_SHARDS:
            return index, count
    raise UsageError(
        f"--shard {text!r} is not I/N with I from 1 to N, and N at most {MAX_SHARDS:,}; "
        "the first of three is 1/3"
    )


def by_environment(cells: Sequence[Cell]) -> list[list[Cell]]:
    """Return the groups of cells that no shard splits.

    A group is the cells of one environment and all their consumers, so no producer runs twice.
    """
    groups: dict[EnvironmentSpec, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(cell.first_producer.spec, []).append(cell)
    return list(groups.values())


def split(cells: Sequence[Cell], count: int, durations: Mapping[str, float]) -> list[list[Cell]]:
    """Split cells into shards, giving the longest environment left to the lightest shard.

    A cell with no recorded duration counts as the median one. Shards keep the plan's order.
    """
    recorded = [durations[cell.id] for cell in cells if cell.id in durations]
    usual = statistics.median(recorded) if recorded else 1.0

    def weight(group: Sequence[Cell]) -> int:
        # Whole milliseconds, as a sum of floats depends on its order and on Python's version.
        return sum(max(1, round(durations.get(cell.id, usual) * 1000)) for cell in group)

    def heaviest_first(group: Sequence[Cell]) -> tuple[int, str]:
        return -weight(group), min(cell.id for cell in group)

    loads = [0] * count
    shard_of: dict[EnvironmentSpec, int] = {}
    for group in sorted(by_environment(cells), key=heaviest_first):
        lightest = loads.index(min(loads))
        loads[lightest] += weight(group)
        shard_of[group[0].first_producer.spec] = lightest
    shards: list[list[Cell]] = [[] for _ in range(count)]
    for cell in cells:
        shards[shard_of[cell.first_producer.spec]].append(cell)
    return shards
