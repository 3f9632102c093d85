"""What a producer's result gives its consumers, and what a missing artifact means there. Pure."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

import msgspec
from msgspec.structs import replace

from compatmatrix.results.facts import facts_of
from compatmatrix.results.record import PASSING_OUTCOMES, Artifact, CellResult, Status, TestResult
from compatmatrix.shared.conditions import seen_by_consumer, with_short_names
from compatmatrix.words import abbreviate, count_text


class Missing(msgspec.Struct, frozen=True):
    """An artifact that was not made, or a test that ended before it could name any."""

    name: str | None
    test: str
    outcome: Literal["not-run", "skipped", "known-bug"]
    """The outcome that the consumer gets for it."""
    reason: str
    bug: str | None = None
    url: str | None = None


class Supply(msgspec.Struct, frozen=True, kw_only=True):
    """All that a pair knows of its producer. It holds nothing that varies between equal runs."""

    producer: str
    facts: dict[str, str]
    """What conditions see, under names such as `export.numpy`."""
    packages: dict[str, str]
    artifacts: tuple[Artifact, ...]
    missing: tuple[Missing, ...]
    is_allowed: bool
    """The producer is red, and that does not fail the run."""

    @property
    def has_gaps(self) -> bool:
        """Whether a fault of the producer, known or not, cost the pair an artifact."""
        return any(missing.outcome != "skipped" for missing in self.missing)


def supply_of(producer: CellResult, aliases: Mapping[str, Sequence[str]]) -> Supply:
    return Supply(
        producer=producer.id,
        facts=seen_by_consumer(producer.matrix, facts_of(producer, aliases)),
        packages=with_short_names(producer.packages, aliases),
        artifacts=producer.artifacts,
        missing=tuple(_missing(producer)),
        is_allowed=producer.allowed and producer.is_red,
    )


def without_artifacts(cell: CellResult, supply: Supply) -> CellResult:
    """Return the result of a pair that got no artifact, and so is not run."""
    tests = tuple(map(_stand_in, supply.missing))
    outcomes = {missing.outcome for missing in supply.missing}
    is_known = "known-bug" in outcomes and "not-run" not in outcomes
    why = abbreviate(dict.fromkeys(m.reason for m in supply.missing), limit=2, separator="; ")
    return replace(
        cell,
        status="known-bug" if is_known else "error",
        message=f"no artifact: {why or f'no test of {supply.producer} called produce()'}",
        allowed=cell.allowed or supply.is_allowed,
        tests=tests,
    )


def with_missing_artifacts(cell: CellResult, supply: Supply) -> CellResult:
    """Return the result of a pair that ran, once the artifacts that it did not get are counted."""
    by_name = {missing.name: missing for missing in supply.missing if missing.name}
    tests = [_as_missing(test, by_name.get(test.artifact or "")) for test in cell.tests]
    # A narrowed run speaks only of the tests that it selected.
    unnamed = [] if cell.partial else [m for m in supply.missing if m.name is None]
    tests += map(_stand_in, unnamed)
    cell = replace(cell, tests=tuple(tests))
    if cell.status not in ("passed", "known-bug", "error"):
        return cell
    if gaps := [test.message for test in tests if test.outcome == "not-run" and test.message]:
        message = f"no verdict: {abbreviate(dict.fromkeys(gaps), limit=2, separator='; ')}"
        is_only_fault = cell.status != "error"
        allowed = cell.allowed or (supply.is_allowed and is_only_fault)
        return replace(cell, status="error", message=message, allowed=allowed)
    if cell.status == "error":
        return cell
    status, message = _by_artifacts(cell)
    return replace(cell, status=status, message=message)


def is_gap(test: TestResult) -> bool:
    """Return whether a fault of the producer, known or not, kept this case from running."""
    return test.lacks_artifact and test.outcome != "skipped"


def had_gaps(cell: CellResult) -> bool:
    return any(map(is_gap, cell.tests))


def had_red_producer(cell: CellResult) -> bool:
    """Return whether a pair lacks a verdict on an artifact because its producer was red."""
    return any(test.lacks_artifact and test.outcome == "not-run" for test in cell.tests)


def ran_no_case(cell: CellResult) -> bool:
    """Return whether this is a pair that ran no test. If it got no artifact, it never started."""
    return cell.producer is not None and all(test.lacks_artifact for test in cell.tests)


def _by_artifacts(cell: CellResult) -> tuple[Status, str]:
    """Return the status of a green pair, which has passed only if a test of an artifact has."""
    counts = count_text(Counter(test.outcome for test in cell.tests))
    cases = [test for test in cell.tests if test.artifact]
    if any(test.outcome in PASSING_OUTCOMES for test in cases) or (cell.partial and not cases):
        return cell.status, counts
    if any(test.outcome == "known-bug" for test in cell.tests):
        return "known-bug", counts
    why = "each was skipped" if cases else "no test takes the `artifact` fixture"
    return "error", f"no artifact was tested: {why}"


def _missing(producer: CellResult) -> list[Missing]:
    kept = {artifact.name for artifact in producer.artifacts}
    found = []
    for test in producer.tests:
        found += [_not_made(producer, test, name) for name in test.produced if name not in kept]
        if not test.produced and test.outcome not in PASSING_OUTCOMES:
            # It may have ended before its call of `produce`.
            found.append(_not_made(producer, test, None))
    is_explained = any(missing.outcome == "not-run" for missing in found)
    if producer.bug:
        reason = f"{producer.id} met the known bug {producer.bug}"
        found.append(Missing(None, producer.id, "known-bug", reason, producer.bug))
    elif producer.status in ("error", "conflict") and not is_explained:
        reason = f"{producer.id} ended in {producer.status}: {producer.message}"
        found.append(Missing(None, producer.id, "not-run", reason))
    return found


def _not_made(producer: CellResult, test: TestResult, name: str | None) -> Missing:
    maker = f"{test.id} in {producer.id}"
    if test.outcome == "known-bug":
        reason = f"{maker} met the known bug {test.bug}"
        return Missing(name, test.id, "known-bug", reason, test.bug, test.url)
    if test.outcome == "skipped":
        return Missing(name, test.id, "skipped", f"{maker} was skipped: {test.message}")
    return Missing(name, test.id, "not-run", f"the outcome of {maker} was {test.outcome}")


def _as_missing(test: TestResult, missing: Missing | None) -> TestResult:
    """Give its true outcome to a case that the plugin skipped because its artifact is missing."""
    if missing is None or test.outcome not in ("skipped", "known-bug"):
        return test
    return replace(
        test,
        outcome=missing.outcome,
        message=missing.reason,
        bug=missing.bug,
        url=missing.url,
        lacks_artifact=True,
    )


def _stand_in(missing: Missing) -> TestResult:
    """Return a result that stands for the cases which a missing artifact would have had."""
    subject = f"artifact {missing.name}" if missing.name else f"artifacts of {missing.test}"
    return TestResult(
        id=f"<{subject}>",
        outcome=missing.outcome,
        bug=missing.bug,
        url=missing.url,
        message=missing.reason,
        collection=True,
        artifact=missing.name,
        lacks_artifact=True,
    )
