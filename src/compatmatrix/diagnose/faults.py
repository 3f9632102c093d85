"""Sorts failures into faults, so that each drafted entry covers one fault and its tests. Pure."""

import posixpath
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import msgspec
from msgspec.structs import replace

from compatmatrix.config.registry import WHOLE_CELL_STAGES
from compatmatrix.diagnose.error_patterns import Sighting, error_pattern, shape_of, telling_text
from compatmatrix.diagnose.evidence import facts_as_locked
from compatmatrix.diagnose.same_fault import same_fault
from compatmatrix.results.record import CellResult, TestResult
from compatmatrix.shared.test_ids import TestId

WHOLE_CELL = ""
"""It stands in place of a glob, for an entry that names no tests."""


class Seen(msgspec.Struct, frozen=True):
    """One failure, and the number of the cell's result that it is in."""

    result: int
    test: TestResult


def by_pattern(seen: Iterable[Seen], results: Sequence[CellResult]) -> dict[str, list[Seen]]:
    """Return the error patterns that the failures need, each with the failures that it is for.

    A pattern is widened by the rewordings in one test and by the cases of one function. Other
    tests share it only if they need the very same pattern.
    """
    by_function: dict[Hashable, list[list[Seen]]] = defaultdict(list)
    for fault in _faults_of_each_test(seen):
        test = fault[0].test
        function = TestId.parse(test.id).function
        by_function[function, shape_of(telling_text(test))].append(fault)
    versions = [versions_of(result) for result in results]
    patterns: dict[str, list[Seen]] = defaultdict(list)
    for faults in by_function.values():
        sightings = [
            Sighting(telling_text(one.test), number, versions[one.result])
            for number, fault in enumerate(faults)
            for one in fault
        ]
        patterns[error_pattern(sightings)] += [one for fault in faults for one in fault]
    return patterns


def versions_of(cell: CellResult) -> Hashable:
    """Return a key that is equal for cells which no condition of an entry can tell apart."""
    return frozenset(facts_as_locked(replace(cell, axes={}), {}).items())


def glob_for(test: TestResult) -> str:
    """Return what names a test in an entry. A broken conftest.py takes its folder with it."""
    if test.collection and posixpath.basename(test.id) == "conftest.py":
        return posixpath.dirname(test.id)
    return WHOLE_CELL if test.id == "." or test.id.startswith("<") else test.id


def shared_stage(stages: set[str | None]) -> str | None:
    """Return the stage for an entry, if all its failures have the same one.

    In an entry, "resolve" and "install" mean a whole cell, whatever a test calls its stages.
    """
    (stage, *others) = stages
    return None if others or stage in WHOLE_CELL_STAGES else stage


def _faults_of_each_test(seen: Iterable[Seen]) -> list[list[Seen]]:
    by_test: dict[str, list[list[Seen]]] = defaultdict(list)
    for one in seen:
        faults = by_test[one.test.id]
        for fault in faults:
            # Two failures in one result are two faults, however alike they read.
            if fault[-1].result != one.result and same_fault(fault[0].test, one.test):
                fault.append(one)
                break
        else:
            faults.append([one])
    return [fault for faults in by_test.values() for fault in faults]
