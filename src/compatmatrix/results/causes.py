"""Failures grouped by cause: fourteen cells with one error are one entry."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from compatmatrix.config.models import Bug
from compatmatrix.results.pairs import lacks_only_artifacts, producers_of
from compatmatrix.results.record import RED_OUTCOMES, CellResult, TestResult
from compatmatrix.results.verdicts import Judge

_PLACE = re.compile(r"(?:\b[A-Za-z]:|\.{3})?(?:[/\\][\w.+@~-]+){2,}(?::\d+)?|0x[0-9a-fA-F]+")
_VARYING = re.compile(rf"({_PLACE.pattern}|(?<![A-Za-z\d])\d+(?:\.\d+)*)")
_ENVIRONMENT = re.compile(r"""(?<![^\s'"(\[=,])[^\s'"(\[=,]+?(?=[/\\]site-packages[/\\])""")
_RAISED = re.compile(r"^[\w.]*(?:Error|Exception)\b: .+", re.MULTILINE)
_FATAL = re.compile(
    r"^(?!Fatal Python error).*\b(?:ERROR|FATAL|Check failed|terminate called)\b.*", re.M
)


class Cause(msgspec.Struct):
    headline: str
    stage: str | None
    cells: dict[str, list[TestResult]]
    """By cell id, the tests that failed so; none for a cell that never reached its tests."""
    blocked: list[str] = []
    """The pairs that have no verdict because one of those cells made no artifact for them."""
    lines: dict[str, list[str]] = {}
    """Each spelling of the headline, with the cells that had it. Mostly their numbers differ."""

    @property
    def key(self) -> tuple[str, str | None]:
        return signature(self.headline), self.stage


def headline(test: TestResult) -> str:
    """The one line that says most about a failure, as it was written: patterns come from it."""
    lines = [line.strip() for line in test.message.splitlines() if line.strip()] or [test.outcome]
    if test.outcome == "crashed" and (fatal := _FATAL.findall(test.output)):
        return f"{lines[0]}: {fatal[-1].strip()}"
    needs_output = any(failure.needs_output for failure in test.failures)
    if needs_output and ": " not in lines[0] and (printed := _RAISED.findall(test.output)):
        return f"{lines[0]}, after {printed[-1].strip()}"
    # Some frameworks put a whole traceback in the message, with the real error last.
    if lines[0].endswith(":") and len(lines) > 1:
        inner = [line for line in lines[1:] if _RAISED.match(line)]
        return inner[-1] if inner else f"{lines[0]} {lines[1]}"
    return lines[0]


def short_headline(test: TestResult) -> str:
    """The headline for a reader."""
    return short_paths(headline(test))


def short_paths(line: str) -> str:
    """Where an environment lies in the cache says nothing, and pushes the rest off the screen."""
    return _ENVIRONMENT.sub("...", line)


def signature(line: str) -> str:
    """Without the paths, addresses and counters that differ between cells."""
    return _VARYING.sub("*", line)[:300]


def pieces(line: str) -> list[str]:
    """Split a line before and after each path, address and number."""
    return _VARYING.split(line)


def without_places(line: str) -> str:
    """Return a line without its paths, line numbers and addresses, which say little."""
    return _PLACE.sub("*", line)


def each_failure(test: TestResult) -> list[TestResult]:
    """Return the test once for each way in which it failed, such as the leaves of a group."""
    is_fatal = test.outcome in ("crashed", "timeout")
    if len(test.failures) + is_fatal < 2:
        return [test]
    raised = [
        replace(test, outcome="failed", message=one.error, stage=one.stage, failures=(one,))
        for one in test.failures
    ]
    return [replace(test, failures=()), *raised] if is_fatal else raised


def causes(
    cells: Iterable[CellResult],
    bugs: Mapping[str, Bug] | None = None,
    aliases: Mapping[str, Sequence[str]] | None = None,
) -> list[Cause]:
    """Group the failures of the red cells, the commonest first.

    A test is in the entry of each of its failures, except those that one of `bugs` explains.
    Pairs share an entry only with pairs of their own matrix, since only those can be compared.
    """
    found: dict[tuple[str, str | None, str | None], Cause] = {}

    def entry(line: str, stage: str | None, cell: CellResult) -> list[TestResult]:
        key = (signature(line), stage, cell.matrix if cell.producer else None)
        cause = found.setdefault(key, Cause(line, stage, {}))
        spelt_so = cause.lines.setdefault(line, [])
        if cell.id not in spelt_so[-1:]:
            spelt_so.append(cell.id)
        return cause.cells.setdefault(cell.id, [])

    red_cells = {cell.id: cell for cell in cells if cell.is_red}
    blockers = {}
    for cell in red_cells.values():
        if producer := _blocker(cell, red_cells):
            blockers[cell.id] = producer.id
            continue
        red = [test for test in cell.tests if test.outcome in RED_OUTCOMES]
        for failure in _unexplained(red, cell, bugs or {}, aliases or {}):
            tests = entry(short_headline(failure), failure.stage, cell)
            if not tests or tests[-1].id != failure.id:
                tests.append(failure)
        if not red:
            has_stage = not (cell.never_ran or lacks_only_artifacts(cell))
            entry(short_paths(cell.message), cell.stage if has_stage else None, cell)
    for cause in found.values():
        cause.blocked = [pair for pair, producer in blockers.items() if producer in cause.cells]
    return sorted(found.values(), key=lambda cause: -len(cause.cells))


def _blocker(cell: CellResult, red_cells: Mapping[str, CellResult]) -> CellResult | None:
    """Return the producer whose own failure is all that keeps a pair from a verdict."""
    blocker = None
    for producer in producers_of(cell, red_cells):
        # A pair that fails the run must not be listed only under a failure that is allowed.
        if not lacks_only_artifacts(cell) or (producer.allowed and not cell.allowed):
            break
        blocker = producer
        cell = producer
    return blocker


def _unexplained(
    red: Sequence[TestResult],
    cell: CellResult,
    bugs: Mapping[str, Bug],
    aliases: Mapping[str, Sequence[str]],
) -> Iterator[TestResult]:
    judge = None
    for test in red:
        failures = each_failure(test)
        if len(failures) > 1:
            judge = judge or Judge(cell, bugs, aliases)
            failures = [one for one in failures if judge.test(one).outcome != "known-bug"]
        yield from failures or [test]
