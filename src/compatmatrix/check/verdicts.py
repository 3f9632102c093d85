"""From the results of a check's cells to a verdict on each release. Pure."""

import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from compatmatrix.check.answer import Release, Remedy, Verdict
from compatmatrix.modelcheck.errors import BadInputError, WrongOutputError
from compatmatrix.modelcheck.runtimes import RUNTIMES
from compatmatrix.results.causes import short_headline
from compatmatrix.results.record import RED_OUTCOMES, CellResult, TestResult

_BY_STAGE: dict[str | None, Verdict] = {"load": "refused", "run": "failed", "compare": "wrong"}
_BY_OUTCOME: dict[str, Verdict] = {"crashed": "crashed", "timeout": "hung"}


def bad_input(producer: CellResult) -> str | None:
    """Return the message of the BadInputError that the reference raised, if it raised one."""
    for test in producer.tests:
        error_type, _, message = test.message.partition(": ")
        if error_type == BadInputError.__name__:
            return message
    return None


def red_test(cell: CellResult, artifact: str | None = None) -> TestResult | None:
    """Return a cell's first red test. For a producer, give the artifact that it was to make."""
    red = (test for test in cell.tests if test.outcome in RED_OUTCOMES)
    return next((test for test in red if artifact is None or artifact in test.produced), None)


def release_of(cell: CellResult, producer: CellResult, served_as: Mapping[str, str]) -> Release:
    runtime = next(name for name in cell.axes if name in RUNTIMES)
    version = cell.axes[runtime].removeprefix("==")
    release = Release(runtime=runtime, version=version, cell=cell.id, verdict="not-tested")
    if cell.status == "passed":
        (measured,) = (test.measurements for test in cell.tests if test.outcome == "passed")
        return replace(
            release,
            verdict="works",
            latency_ms=measured["latency_ms"],
            rounding_error=measured.get("rounding_error"),
        )
    if test := red_test(cell):
        verdict = _BY_OUTCOME.get(test.outcome) or _BY_STAGE.get(test.stage, "not-tested")
        message = re.sub(RUNTIMES[runtime].BOILERPLATE, "", test.message)
        reason = short_headline(replace(test, message=message))
        reason = reason.removeprefix(f"{WrongOutputError.__name__}: ")
        return replace(release, verdict=verdict, reason=reason)
    if test := red_test(producer, served_as[runtime]):
        if test.stage == "convert":
            return replace(release, verdict="not-converted", reason=short_headline(test))
        return replace(release, reason=f"the reference failed: {short_headline(test)}")
    return replace(release, reason=cell.message)


def with_other_releases(releases: Sequence[Release]) -> list[Release]:
    """Offer each release that fails the nearest ones of its runtime that work.

    The releases of a runtime are in order, oldest first.
    """
    found = []
    for place, release in enumerate(releases):
        older = _working(releases[:place], release.runtime)
        newer = _working(releases[place + 1 :], release.runtime)
        nearest = [*older[-1:], *newer[:1]]
        if nearest and release.verdict not in ("works", "not-tested"):
            remedy = Remedy("release", f"{release.runtime} {' or '.join(nearest)}")
            release = replace(release, remedies=(remedy, *release.remedies))
        found.append(release)
    return found


def _working(releases: Sequence[Release], runtime: str) -> list[str]:
    return [r.version for r in releases if r.runtime == runtime and r.verdict == "works"]
