"""From the results of the two sides to the tests that the working tree broke. Pure."""

import posixpath
from collections.abc import Callable, Iterable

import msgspec

from compatmatrix.errors import NoVerdictError
from compatmatrix.results.causes import short_headline
from compatmatrix.results.record import PASSING_OUTCOMES, RED_OUTCOMES, CellResult, TestResult
from compatmatrix.shared.test_ids import TestId

# This is how pytest.importorskip words its reason.
_SKIPPED_FOR_AN_IMPORT = "could not import"
_MOST_REPEATS = 4
_QUICK_SECONDS = 60


class Difference(msgspec.Struct, frozen=True):
    """How one run with the tree differs from one with the release."""

    worse: dict[str, str] = {}
    """The error of each test that got worse."""
    no_longer_run: list[str] = []


class Comparison(msgspec.Struct, frozen=True):
    passed_with_release: int
    failed_with_release: int
    regressions: dict[str, str]
    """The error of each test that was worse with the tree every time."""
    flaky: list[str]
    no_longer_run: list[str]
    gap: str
    """Why the release's side did not show all that could have regressed, if it did not."""


class _Results:
    """The results of one run, by test id.

    A case's id may be random, or hold a version. So a case whose id is new goes under the id of a
    case of the same function that `earlier` has and this run lacks.
    """

    def __init__(self, cell: CellResult, earlier: Iterable[str] = ()) -> None:
        self.cell = cell
        known = dict.fromkeys(earlier)
        present = {test.id for test in cell.tests}
        gone: dict[TestId, list[str]] = {}
        for test_id in reversed(known):
            if test_id not in present:
                gone.setdefault(_function(test_id), []).append(test_id)
        self.by_id: dict[str, TestResult] = {}
        for test in cell.tests:
            candidates = None if test.id in known else gone.get(_function(test.id))
            self.by_id[candidates.pop() if candidates else test.id] = test
        self.passing = self._with_outcome(PASSING_OUTCOMES)
        self.red = self._with_outcome(RED_OUTCOMES)
        self._files = [test for test in cell.tests if test.collection]

    def of(self, test_id: str) -> TestResult | None:
        """Return a test's result, or else that of the file which was to supply it."""
        if test_id in self.by_id:
            return self.by_id[test_id]
        return next((file for file in self._files if _holds(file.id, test_id)), None)

    def first_error(self) -> str:
        return next(map(short_headline, self.red.values()), self.cell.message)

    def _with_outcome(self, outcomes: frozenset[str]) -> dict[str, TestResult]:
        return {key: test for key, test in self.by_id.items() if test.outcome in outcomes}


def has_passing_test(cell: CellResult) -> bool:
    return any(test.outcome in PASSING_OUTCOMES for test in cell.tests)


def require_passing_test(release: CellResult) -> None:
    if not has_passing_test(release):
        raise NoVerdictError(f"no test passes with the release: {_Results(release).first_error()}")


def compare(
    baseline: CellResult,
    with_release: Callable[[], CellResult],
    with_tree: Callable[[], CellResult],
) -> Comparison:
    """Hold the tree against a run with the release, and run both sides again if they differ.

    A repeat has the whole suite, since a test may fail only after others.
    """
    release = _Results(baseline)
    tree = _Results(with_tree(), release.by_id)
    first = _difference(release, tree)
    regressions = first.worse
    suspects = list(first.worse)
    no_longer_run = first.no_longer_run
    gap = _gap(release)
    for _ in range(_repeats(release, tree, regressions)):
        if regressions:
            tree = _Results(with_tree(), [*release.by_id, *tree.by_id])
            latest = _difference(release, tree)
            regressions = _also_in(regressions, latest)
            suspects += latest.worse
            no_longer_run = latest.no_longer_run
        if regressions:
            again = _Results(with_release(), release.by_id)
            require_passing_test(again.cell)
            regressions = _also_in(regressions, _difference(again, tree))
            gap = gap or _gap(again)
    flaky = [test_id for test_id in dict.fromkeys(suspects) if test_id not in regressions]
    return Comparison(
        len(release.passing), len(release.red), regressions, flaky, no_longer_run, gap
    )


def _repeats(release: _Results, tree: _Results, suspects: Iterable[str]) -> int:
    """Return how often a difference must recur.

    A test that fails half the time would survive one repeat in 1 of 16 comparisons, and four in 1
    of 1,024. A failed import is seldom chance, and a slow suite is not worth so many runs.
    """
    stops_an_import = any(test_id not in tree.by_id for test_id in suspects)
    is_slow = release.cell.duration + tree.cell.duration > _QUICK_SECONDS
    return 1 if stops_an_import or is_slow else _MOST_REPEATS


def _gap(release: _Results) -> str:
    is_cut_short = any(test.outcome == "not-run" for test in release.cell.tests)
    if is_cut_short or release.cell.status == "error":
        return f"its tests gave no full result with the release: {release.cell.message}"
    return ""


def _difference(release: _Results, tree: _Results) -> Difference:
    difference = Difference()
    accounted_for = set()
    for test_id in release.passing:
        now = tree.of(test_id)
        if now and now.outcome in PASSING_OUTCOMES:
            continue
        if now and now.outcome in RED_OUTCOMES:
            difference.worse[test_id] = short_headline(now)
            accounted_for.add(now.id)
        elif now and now.outcome == "skipped":
            if _SKIPPED_FOR_AN_IMPORT in now.message or not tree.passing:
                difference.worse[test_id] = f"skipped: {now.message}"
            else:
                difference.no_longer_run.append(test_id)
        elif now or not tree.passing:
            difference.worse[test_id] = f"did not run: {tree.first_error()}"
        else:
            difference.no_longer_run.append(test_id)

    red_functions = set(map(_function, release.red))
    for test_id, test in tree.red.items():
        if test.id in accounted_for:
            continue
        before = release.of(test_id)
        is_new = before is None and _function(test_id) not in red_functions
        if is_new or (before and before.outcome == "skipped"):
            difference.worse[test_id] = short_headline(test)

    # A plugin can fail a session in which every test has passed.
    if tree.cell.is_red and not (tree.red or difference.worse or release.cell.is_red):
        difference.worse["<exit>"] = tree.cell.message
    return difference


def _also_in(errors: dict[str, str], difference: Difference) -> dict[str, str]:
    return {test_id: error for test_id, error in errors.items() if test_id in difference.worse}


def _function(test_id: str) -> TestId:
    return TestId.parse(test_id).function


def _holds(collector: str, test_id: str) -> bool:
    """Return whether a test comes from this folder, file or class, or needs this conftest.py."""
    if collector == "<start-up>":
        return True
    outer = TestId.parse(collector)
    inner = TestId.parse(test_id)
    folder, name = posixpath.split(outer.path)
    place = folder if name == "conftest.py" else outer.path
    return inner.is_under(place) and inner.names[: len(outer.names)] == outer.names
