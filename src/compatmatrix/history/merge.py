"""Shards into one run, or the reason that they are not one. Pure."""

from collections.abc import Callable, Hashable, Sequence

import msgspec
from msgspec.structs import replace

from compatmatrix.errors import UsageError
from compatmatrix.history.store import unfinished
from compatmatrix.locking.lockfile import parse_lock
from compatmatrix.results.record import CellResult, Run, Shard, planned
from compatmatrix.results.verdicts import run_status
from compatmatrix.words import abbreviate

_SHARDS_LISTED = 10
# By the keys of `Shard.parts`. An earlier difference brings the later ones with it.
_DIFFERENCES = {
    "cells": "their cells differ; give all the same selection, and lock ranges before the split",
    "settings": "their cells' packages or settings differ; give all the same matrix file",
    "code": "their tests, project or inputs differ; run all from the same files",
    "bugs": "their known bugs differ; give all the same registry",
    "options": "their pytest arguments, --strict or --retries differ; give all the same",
    "split": "they were split differently; give all the same --durations file",
}


class Part(msgspec.Struct, frozen=True):
    name: str
    """Where it came from, for messages."""
    run: Run

    @property
    def shard(self) -> Shard:
        """A whole run is the only shard of its plan."""
        if self.run.shard:
            return self.run.shard
        return Shard(1, 1, "", tuple(map(planned, self.run.cells)))


def merge(parts: Sequence[Part]) -> Run:
    """Shards that cannot belong together are refused. A gap gives a run that has not passed."""
    _check_alike(parts)
    _check_locks(parts)
    parts = sorted(parts, key=lambda part: part.shard.index)
    results = _results(parts)
    runs = [part.run for part in parts]
    count = parts[0].shard.count
    missing = _missing(count, [part.shard.index for part in parts])
    gaps = [missing] if missing else []
    gaps += [
        f"shard {part.shard.index}/{count} ({part.name}) was interrupted; run it again"
        for part in parts
        if part.run.status in ("cancelled", "running")
    ]
    cells = tuple(
        results.get(cell.id)
        or replace(unfinished(cell, missing or "no shard ran this cell"), status="error")
        for cell in parts[0].shard.cells
    )
    status = run_status(cells)
    warnings = [warning for run in runs for warning in run.warnings]
    warnings += gaps + _resolved_apart(cells)
    return replace(
        runs[0],
        job="merge",
        status="error" if gaps and status == "passed" else status,
        started=min(run.started for run in runs),
        duration=max(run.duration for run in runs),
        dirty=any(run.dirty for run in runs),
        shard=None,
        warnings=tuple(dict.fromkeys(warnings)),
        cells=cells,
    )


def _check_alike(parts: Sequence[Part]) -> None:
    first = parts[0]
    if len(parts) > 1 and (whole := next((p for p in parts if p.run.shard is None), None)):
        raise UsageError(
            f"{whole.name} is a whole run, not a shard; leave it out, or make it with `run --shard`"
        )
    facts: dict[str, Callable[[Part], object]] = {
        "commits": lambda part: part.run.commit or "none",
        "platforms": lambda part: part.run.platform,
        "versions of compatmatrix": lambda part: part.run.version,
        "numbers of shards": lambda part: part.shard.count,
    }
    for part in parts[1:]:
        both = f"{first.name} and {part.name} are of different"
        for what, fact in facts.items():
            if fact(first) != fact(part):
                raise UsageError(
                    f"{both} {what} ({fact(first)} and {fact(part)}); "
                    "merge the shards of one run, and no others"
                )
        if first.shard.plan != part.shard.plan:
            ours = first.shard.parts
            theirs = part.shard.parts
            why = (text for key, text in _DIFFERENCES.items() if ours.get(key) != theirs.get(key))
            raise UsageError(f"{both} plans: {next(why, 'run them again')}")


def _check_locks(parts: Sequence[Part]) -> None:
    seen: dict[str, Part] = {}
    for part in parts:
        for key, content in part.shard.locks.items():
            if (other := seen.setdefault(key, part)).shard.locks[key] != content:
                raise UsageError(
                    f"{other.name} and {part.name} are of different plans: their locks of "
                    f"{key.partition(' ')[0]} differ; lock once, and give all the same locks"
                )


def _resolved_apart(cells: Sequence[CellResult]) -> list[str]:
    """Return a warning if pairs that should share an environment got different packages.

    A consumer's environment is in the shard of each of its producers, and each may resolve it.
    """
    alike: dict[Hashable, dict[str, str]] = {}
    for cell in cells:
        if cell.producer and cell.lock:
            id_by_lock = alike.setdefault((cell.matrix, frozenset(cell.axes.items())), {})
            id_by_lock.setdefault(cell.lock, cell.id)
    differing = []
    for id_by_lock in alike.values():
        first_by_inputs: dict[str, tuple[str, list[str]]] = {}
        for text, cell_id in id_by_lock.items():
            # A rule on the producer may give one consumer several locks, each with its own inputs.
            lock = parse_lock(text, f"the lock of {cell_id}")
            first, pins = first_by_inputs.setdefault(lock.inputs, (cell_id, lock.lines()))
            if pins != lock.lines():
                differing.append(f"{first} and {cell_id}")
    if not differing:
        return []
    return [
        "shards resolved one consumer to different packages, so these differ in more than their "
        f"producer: {abbreviate(differing, limit=2, separator='; ')}; commit the locks"
    ]


def _results(parts: Sequence[Part]) -> dict[str, CellResult]:
    planned_ids = {cell.id for cell in parts[0].shard.cells}
    results: dict[str, CellResult] = {}
    seen: dict[int, Part] = {}
    for part in parts:
        index = part.shard.index
        count = part.shard.count
        if index in seen:
            raise UsageError(
                f"duplicate shard: {seen[index].name} and {part.name} are both shard "
                f"{index}/{count}; leave one out"
            )
        seen[index] = part
        own = {cell.id: cell for cell in part.run.cells}
        if not 1 <= index <= count or own.keys() - planned_ids or own.keys() & results.keys():
            raise UsageError(f"{part.name} does not fit the plan that it names; run it again")
        results |= own
    return results


def _missing(count: int, present: Sequence[int]) -> str:
    absent = count - len(present)
    # The count comes from a bundle, and may be too large to list.
    last = min(count, len(present) + _SHARDS_LISTED)
    numbers = [number for number in range(1, last + 1) if number not in present][:_SHARDS_LISTED]
    listing = ", ".join(f"{number}/{count}" for number in numbers)
    if absent > _SHARDS_LISTED:
        listing += ", ..."
    if absent > 1:
        return f"{absent} shards are missing: {listing}"
    return f"shard {listing} is missing" if absent else ""
