"""Known bugs on producers and consumers, over results that the runner's own judge has made."""

import itertools

import pytest
from msgspec.structs import replace

from compatmatrix.config.load import load_config
from compatmatrix.config.models import Bug
from compatmatrix.diagnose.applicable import match, producer_names
from compatmatrix.diagnose.audit import audit, without_verdict
from compatmatrix.diagnose.evidence import got_past
from compatmatrix.diagnose.reach import places_of, unknown_names
from compatmatrix.diagnose.suggest import suggest
from compatmatrix.execute.job import blank_result, make_job, supplied
from compatmatrix.locking.lockfile import Lock
from compatmatrix.plan.planner import Host, Planner
from compatmatrix.results.record import Artifact, Failure, Guard, Run, TestResult
from compatmatrix.results.supply import with_missing_artifacts, without_artifacts
from compatmatrix.results.verdicts import Judge

MATRIX = """
[matrix.export]
tests = ["export"]
axes.writer = ["1", "2", "3"]

[matrix.serve]
tests = ["serve"]
consumes = "export"
axes.reader = ["1", "2", "3"]
"""
PLATFORM = "linux-x86_64"
SERVE = "serve/t.py::test_serve"


def entry(*when, **fields):
    return Bug(title="It breaks", unreported=True, when=when, **{"error": "too new"} | fields)


def outcome_of(test_id, error, **fields):
    """Return a passing test, or one that failed with the error, or one that crashed."""
    if error == "crash":
        return TestResult(test_id, "crashed", message="SIGSEGV", **fields)
    if error:
        return TestResult(test_id, "failed", message=error, failures=(Failure(error),), **fields)
    return TestResult(test_id, "passed", **fields)


def fine(*_):
    return ""


def fails_if(condition, error="ValueError: too new"):
    return lambda *facts: error if condition(*facts) else ""


class Grid:
    """Three writers, which each make the artifacts `a` and `b`, by three readers."""

    def __init__(self, folder):
        for name in ("export", "serve"):
            (folder / name).mkdir()
        (folder / "compatmatrix.toml").write_text(MATRIX)
        self.config = load_config(folder / "compatmatrix.toml")
        host = Host("3.11", "linux")
        export = Planner(self.config, "export", host, None)
        self.producers = export.cells(export.product())
        serve = Planner(self.config, "serve", host, None, self.producers)
        self.pairs = serve.cells(serve.product())

    def lock(self, cell):
        pins = dict(cell.axes)
        if "writer" in pins:
            pins["codec"] = "1" if pins["writer"] == "1" else "2"
        return Lock(python="3.11", platform=PLATFORM, pins=pins)

    def places(self, lock_of=None):
        return list(places_of(self.config, self.pairs, lock_of or self.lock, PLATFORM).values())

    def run(self, exports=fine, serves=fine, bugs=None, guards=(), is_audit=False):
        """`exports(writer, name)` and `serves(writer, reader, name)` give each test's error."""
        bugs = bugs or {}

        def job_of(cell):
            return replace(make_job(self.config, cell, self.lock(cell)), bugs=bugs, audit=is_audit)

        results = {cell.id: self._produce(job_of(cell), exports) for cell in self.producers}
        for cell in self.pairs:
            job = supplied(job_of(cell), results[cell.producer.id])
            results[cell.id] = self._consume(job, serves, guards)
        return Run(run="r", cells=tuple(results.values()), bugs=bugs)

    def audit(self, **arguments):
        return audit(self.run(is_audit=True, **arguments), self.places(), {})

    def _produce(self, job, exports):
        judge = Judge(blank_result(job), job.bugs, {})
        errors = {name: exports(int(job.cell.axes["writer"]), name) for name in "ab"}
        tests = [
            judge.test(outcome_of(f"export/t.py::test_{name}", error, produced=(name,)))
            for name, error in errors.items()
        ]
        artifacts = tuple(Artifact(name, name, 1) for name, error in errors.items() if not error)
        return replace(judge.tested(tests, None), artifacts=artifacts)

    def _consume(self, job, serves, guards):
        if not job.supply.artifacts:
            return without_artifacts(blank_result(job), job.supply)
        judge = Judge(blank_result(job), job.bugs, {})
        versions = int(job.cell.producer.axes["writer"]), int(job.cell.axes["reader"])
        tests = []
        for name in "ab":
            error = serves(*versions, name)
            test = outcome_of(f"{SERVE}[{name}]", error, artifact=name, guards=guards)
            if name not in {artifact.name for artifact in job.supply.artifacts}:
                test = TestResult(test.id, "skipped", artifact=name, guards=guards)
            tests.append(judge.test(test, job.audit))
        return with_missing_artifacts(judge.tested(tests, None, job.supply.has_gaps), job.supply)


@pytest.fixture
def grid(tmp_path):
    return Grid(tmp_path)


def reached(places, *when):
    return {place.id for place in places if place.may_show(entry(*when))}


def pair_ids(readers, writers):
    both = itertools.product(readers, writers)
    return {f"serve-reader{reader}-from-export-writer{writer}" for reader, writer in both}


def test_a_condition_on_the_producer_is_held_against_the_producers_lock(grid):
    places = grid.places()
    assert reached(places, "export.codec>=2", "reader<2") == pair_ids("1", "23")
    assert reached(places, "codec>=2") == {"export-writer2", "export-writer3"}
    assert reached(places, "export.absent") == set()
    conditions = ["export.codec>=9", "export.python", "export.codek", "exprt.codec"]
    assert unknown_names(conditions, places) == ["export.codek", "exprt-codec"]


def test_only_the_side_that_lacks_a_lock_may_have_any_package(grid):
    places = grid.places(lambda cell: grid.lock(cell) if cell.producer else None)
    assert reached(places, "export.codec>=2") == pair_ids("123", "123")
    assert reached(places, "reader", "codec") == {cell.id for cell in grid.producers}
    places = grid.places(lambda cell: None if cell.producer else grid.lock(cell))
    assert reached(places, "export.codec>=2") == pair_ids("123", "23")
    assert reached(places, "export.absent") == set()


def test_no_bug_shows_in_the_tests_of_a_pair_whose_producer_is_in_conflict(grid):
    def lock_of(cell):
        is_broken = cell.id == "export-writer3"
        return replace(grid.lock(cell), pins={}, conflict="no") if is_broken else grid.lock(cell)

    assert reached(grid.places(lock_of), "export.writer>=2") == pair_ids("123", "2")


def test_an_environment_cannot_decide_a_condition_on_a_producer(grid):
    def matched(*when):
        return match(entry(*when), {"reader": "1", "writer": "1"}, producer_names(grid.config), {})

    found = matched("export.writer>=2", "reader<2")
    assert (found.versions, found.undecided) == ({"reader": "1"}, ("export.writer>=2",))
    assert matched("export.writer>=2", "reader>=2") is None
    assert matched("zope.interface") is None


@pytest.mark.parametrize(
    ("when", "kinds", "fits"),
    [
        (["export.writer>=3", "reader<3"], [], None),
        (["export.codec>=2", "reader<3"], ["too-wide"], ("export.writer>=3", "reader<3")),
        (["export.writer>=3", "reader<2"], ["too-narrow"], ("export.writer>=3", "reader<3")),
        (["export.writer<2"], ["stale", "too-narrow"], ("export.writer>=3", "reader<3")),
    ],
)
def test_an_audit_holds_an_entry_against_both_sides(grid, when, kinds, fits):
    serves = fails_if(lambda writer, reader, _: writer == 3 and reader < 3)
    findings = grid.audit(serves=serves, bugs={"new": entry(*when, tests=(SERVE,))}).findings
    assert [finding.kind for finding in findings] == kinds
    assert (findings[-1].fits if findings else None) == fits


def test_an_audit_tells_a_misspelt_name_from_a_version_that_no_producer_has(grid):
    bugs = {"late": entry("export.codec>=9"), "typo": entry("export.codek>=2")}
    late, typo = (finding.message for finding in grid.audit(bugs=bugs).findings)
    assert late == "no cell has export.codec>=9"
    assert "no cell has 'export.codek' at all, did you mean 'export.codec'" in typo


def test_a_producers_known_bug_is_no_evidence_in_its_pairs(grid):
    exports = fails_if(lambda writer, name: (writer, name) == (3, "b"), "OSError: cannot save")
    bugs = {
        "save": entry("writer>=3", error="cannot save"),
        "load": entry("export.writer>=3"),
    }
    run = grid.run(exports=exports, bugs=bugs)
    assert [cell.stale for cell in run.cells] == [()] * 12
    found = grid.audit(exports=exports, bugs=bugs)
    assert (found.findings, found.seen, found.unchecked) == ([], ["save"], ["load"])

    stale = {cell.id for cell in grid.run(bugs={"load": bugs["load"]}).cells if cell.stale}
    assert stale == pair_ids("123", "3")


def test_a_producers_known_bug_does_not_vouch_for_a_consumers_guard(grid):
    guard = Guard("serve/t.py:1", "skip_if", (("reader",),), False, None, None, "Old", fires=True)
    exports = fails_if(lambda _, name: name == "b", "OSError: cannot save")
    bugs = {"save": entry("writer", error="cannot save")}
    found = grid.audit(exports=exports, bugs=bugs, guards=(guard,))
    (finding,) = found.findings
    assert ("may show only where" in finding.message, found.hidden) == (True, [])


@pytest.mark.parametrize(
    ("lost", "tests", "kinds"),
    [
        ("b", (SERVE,), ["too-wide"]),
        ("b", (f"{SERVE}[a]",), ["stale"]),
        ("b", (), ["too-wide"]),
        ("ab", (SERVE,), ["too-wide"]),
        ("", (SERVE,), ["stale"]),
    ],
)
def test_an_entry_is_not_stale_while_a_case_that_it_covers_lacks_its_artifact(
    grid, lost, tests, kinds
):
    exports = fails_if(lambda writer, name: writer == 3 and name in lost, "OSError: cannot save")
    bugs = {"load": entry("export.writer>=2", tests=tests)}
    if lost:
        bugs["save"] = entry("writer>=3", error="cannot save")
    assert [finding.kind for finding in grid.audit(exports=exports, bugs=bugs).findings] == kinds


def test_a_pair_that_never_started_shows_nothing_of_installing(grid):
    exports = fails_if(lambda writer, _: writer == 3, "OSError: cannot save")
    run = grid.run(exports=exports, bugs={"save": entry("writer>=3", error="cannot save")})
    assert {cell.id for cell in run.cells if not got_past(cell, "install")} == pair_ids("123", "3")
    assert all(got_past(cell, "resolve") for cell in run.cells)


def test_a_crash_that_a_skip_hides_in_a_producer_leaves_an_audit_complete(grid):
    exports = fails_if(lambda writer, name: (writer, name) == (3, "b"), "crash")
    skip = entry("writer>=3", error=None, action="skip", tests=("export/t.py::test_b",))
    run = grid.run(exports=exports, bugs={"dies": skip}, is_audit=True)
    assert without_verdict(run) == []
    assert [(t.outcome, t.bug) for t in run.cells[-1].tests][1] == ("known-bug", "dies")
    found = audit(run, grid.places(), {})
    assert (found.findings, [hidden.bug for hidden in found.hidden]) == ([], ["dies"])


def test_a_red_producer_leaves_an_audit_incomplete_unless_it_is_allowed(grid):
    run = grid.run(exports=fails_if(lambda writer, _: writer == 3), is_audit=True)
    assert set(without_verdict(run)) == pair_ids("123", "3")
    allowed = tuple(replace(cell, allowed=True) for cell in run.cells)
    assert without_verdict(replace(run, cells=allowed)) == []


@pytest.mark.parametrize(
    ("fails", "conditions"),
    [
        (lambda writer, reader, _: writer >= 2, [("export.writer>=2",)]),
        (lambda writer, reader, _: reader < 2, [("reader<2",)]),
        (lambda writer, reader, _: writer == 3 and reader < 3, [("export.writer>=3", "reader<3")]),
        (
            lambda writer, reader, _: writer > reader,
            [("export.writer>=2", "reader<2"), ("export.writer>=3", "reader<3")],
        ),
    ],
)
def test_a_draft_follows_the_side_that_the_fault_follows(grid, fails, conditions):
    drafts, leftovers = suggest(grid.run(serves=fails_if(fails)))
    assert ([draft.bug.when for draft in drafts], leftovers) == (conditions, [])
    assert not any("." in draft.id for draft in drafts)
    bugs = {draft.id: draft.bug for draft in drafts}
    assert not any(c.is_red or c.stale for c in grid.run(serves=fails_if(fails), bugs=bugs).cells)


def test_a_draft_prefers_the_producers_package_that_the_error_names(grid):
    serves = fails_if(lambda writer, *_: writer >= 2, "ValueError: unknown codec")
    (draft,), _ = suggest(grid.run(serves=serves))
    assert (draft.bug.when, draft.also_fits) == (("export.codec>=2",), (("export.writer>=2",),))


def test_a_draft_names_a_producers_package_once_and_its_python_by_the_minor_version(grid):
    def changed(cell):
        if not cell.producer:
            return cell
        writer = cell.producer_facts["export.writer"]
        python = "3.11.9" if writer == "3" else "3.11.2"
        facts = cell.producer_facts | {"export.writer-cpu": writer, "export.python": python}
        return replace(cell, producer_facts=facts)

    run = grid.run(serves=fails_if(lambda writer, *_: writer == 3))
    run = replace(run, cells=tuple(map(changed, run.cells)), aliases={"writer": ["writer-cpu"]})
    (draft,), _ = suggest(run)
    assert (draft.bug.when, draft.also_fits) == (("export.writer>=3",), ())


def test_an_earlier_pass_with_another_producer_bounds_a_draft(grid):
    run = grid.run(serves=fails_if(lambda writer, *_: writer == 3))
    now = tuple(cell for cell in run.cells if cell.id.endswith("writer3"))
    earlier = [cell for cell in run.cells if cell.id.endswith("writer2")]
    (draft,), _ = suggest(replace(run, cells=now), earlier)
    assert draft.bug.when == ("export.writer>=3",)


@pytest.mark.parametrize("lost", ["b", "ab"])
def test_nothing_is_drafted_for_a_pair_that_merely_had_no_verdict(grid, lost):
    exports = fails_if(lambda writer, name: writer == 3 and name in lost)
    (draft,), leftovers = suggest(grid.run(exports=exports))
    assert (draft.cells, draft.bug.when, leftovers) == (("export-writer3",), ("writer>=3",), [])


def test_a_case_without_its_artifact_does_not_bound_a_drafted_skip(grid):
    exports = fails_if(lambda writer, name: (writer, name) == (2, "b"), "OSError: cannot save")
    serves = fails_if(lambda _, reader, name: (reader, name) == (1, "b"), "crash")
    bugs = {"save": entry("writer==2", error="cannot save")}
    (draft,), _ = suggest(grid.run(exports=exports, serves=serves, bugs=bugs))
    assert (draft.bug.action, draft.bug.when) == ("skip", ("reader<2",))
