"""Splits a plan into shards. Only its arguments decide the split, so every machine agrees."""

import re
import statistics
from collections.abc import Mapping, Sequence

from compatmatrix.errors import UsageError
from compatmatrix.plan.cells import Cell, Needs

MAX_SHARDS = 10_000


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= MAX_SHARDS:
        raise UsageError(
            f"--shard {text!r} is not I/N with I from 1 to N, and N at most {MAX_SHARDS:,}; "
            "the first of three is 1/3"
        )
    return int(match[1]), int(match[2])


def by_environment(cells: Sequence[Cell]) -> list[list[Cell]]:
    groups: dict[Needs, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(cell.needs, []).append(cell)
    return list(groups.values())


def split(cells: Sequence[Cell], count: int, durations: Mapping[str, float]) -> list[list[Cell]]:
    """The longest environment goes to the lightest shard, until none is left.

    A cell with no recorded duration counts as the median one. Shards keep the plan's order.
    """
    usual = statistics.median([durations[c.id] for c in cells if c.id in durations] or [1.0])

    def weight(group: Sequence[Cell]) -> int:
        # Whole milliseconds, as a sum of floats depends on its order and on Python's version.
        return sum(max(1, round(durations.get(cell.id, usual) * 1000)) for cell in group)

    loads, homes = [0] * count, {}
    for group in sorted(by_environment(cells), key=lambda g: (-weight(g), min(c.id for c in g))):
        lightest = loads.index(min(loads))
        loads[lightest] += weight(group)
        homes[group[0].needs] = lightest
    shards: list[list[Cell]] = [[] for _ in range(count)]
    for cell in cells:
        shards[homes[cell.needs]].append(cell)
    return shards
