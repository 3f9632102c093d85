"""Patterns, separating conditions and suggested entries, held against the runner's own judge."""

import itertools
import random
import re
import tomllib

import msgspec
import pytest

from compatmatrix.config.models import Bug
from compatmatrix.config.registry import load_registry
from compatmatrix.diagnose.entries import entry_text
from compatmatrix.diagnose.error_patterns import Sighting, error_pattern, telling_text
from compatmatrix.diagnose.separation import separate
from compatmatrix.diagnose.suggest import suggest
from compatmatrix.reports.text import Printer
from compatmatrix.results.facts import facts_of
from compatmatrix.results.record import CellResult, Failure, Run, TestResult
from compatmatrix.results.verdicts import Judge
from compatmatrix.shared.bug_scope import names_test
from compatmatrix.shared.conditions import holds


def failed(error, test_id="t.py::test_a", output=None, **more):
    failure = Failure(error, needs_output=output is not None)
    return TestResult(
        test_id, "failed", message=error, failures=(failure,), output=output or "", **more
    )


def cell(name, packages, *tests, axes=None, **more):
    status = "failed" if any(test.outcome != "passed" for test in tests) else "passed"
    fields = {"status": status, "python": "3.11.7", "platform": "linux-x86_64"} | more
    axes = packages if axes is None else axes
    return CellResult(id=name, matrix="m", axes=axes, packages=packages, tests=tests, **fields)


def pattern_of(test):
    return error_pattern([Sighting(telling_text(test))])


def suggested(*cells, earlier=()):
    return suggest(Run(run="r", cells=cells), earlier)


PASSED = TestResult("t.py::test_a", "passed")


@pytest.mark.parametrize(
    ("seen", "again", "other"),
    [
        (
            "ImportError: cannot import name 'old' from 'lib' (/home/a b/env/lib/__init__.py)",
            "ImportError: cannot import name 'old' from 'lib' (C:\\env\\lib\\__init__.py)",
            "ImportError: cannot import name 'new' from 'lib' (/env/lib/__init__.py)",
        ),
        ("KeyError: 'keras_tensor_3'", "KeyError: 'keras_tensor_117'", "KeyError: 'dense_3'"),
        ("E: <Model at 0x7f3a> [*]", "E: <Model at 0xb0> [*]", "E: <Layer at 0x7f3a> [*]"),
        ("OSError: /a/b/c.so: bad ELF", "OSError: /x/y/z/c.so: bad ELF", "OSError: /a/b: gone"),
        ("E: job 3f2a9c1e-77b0 died", "E: job 00aa11bb-0c0c died", "E: job 3f2a9c1e-77b0 hung"),
        ("E: token **** refused", "E: token s3cret refused", "E: token **** expired"),
        ("E: \x1b[31mred\x1b[0m", "E: \x1b[31mred\x1b[0m", "E: green"),
        (
            "TypeError: The model could not be converted to that format. Cos is unknown.",
            "TypeError: The model could not be converted to that format. Cos is unknown.",
            "TypeError: The model could not be converted to that format. Sin is unknown.",
        ),
        ("ValueError", "ValueError", "ValueError: something new"),
        ("TypeError: in user code:\n  x\nValueError: bad", "ValueError: bad", "TypeError: in user"),
        ("E: mismatch:\n  shape 3", "E: mismatch:\n shape 3", "E: mismatch:\n  shape 4"),
        ("OSError: no '/a/b/model.h5'", "OSError: no '/c/d/model.h5'", "OSError: no '/a/b/x.h5'"),
        ("E: /tmp/tmpa1b2c3d4.h5 is empty", "E: /t/u/tmp_9zzzzzz.h5 is empty", "E: /a/b is empty"),
        ("E: http://a:8041/in", "E: http://a:8041/in", "E: http://a:8041/out"),
        ("E: 127.0.0.1:8041 said 404", "E: 127.0.0.1:9 said 404", "E: 127.0.0.1:8041 said 500"),
        ("E: pid 7 took 0.53s", "E: pid 81 took 1.2s", "E: pid 7 took 0.53s again"),
        ("E: 2024-01-02 03:04:05 late", "E: 2025-11-12 13:14:15 late", "E: 03:04:05 early"),
        ("E: a.cc:17 IR version 10", "E: a.cc:21 IR version 10", "E: a.cc:17 IR version 11"),
        ("E: failed\nCaused by F: a", "E: failed\nCaused by F: a", "E: failed\nCaused by F: b"),
        (f"E: {'a ' * 900}end", f"E: {'a ' * 900}end", f"E: {'a ' * 900}other"),
    ],
)
def test_a_pattern_fits_its_error_anywhere_and_no_other(seen, again, other):
    pattern = pattern_of(failed(seen))
    assert re.search(pattern, seen)
    assert re.search(pattern, again)
    assert not re.search(pattern, other)


def test_a_bare_exception_takes_its_pattern_from_what_was_printed():
    test = failed("ImportError", output="noise\nAttributeError: _ARRAY_API not found\n")
    assert pattern_of(test) == "(?m)^AttributeError: _ARRAY_API not found$"


def test_any_text_gives_a_pattern_that_matches_and_an_entry_that_survives_the_terminal():
    rng = random.Random(3)
    pieces = [*"\\'\"[](){}*+?.|^$ /:#\n\t\x00\x7f\u202eé😀", "##[", "::", "0x1f", "12", "word"]
    for _ in range(1500):
        error = "Error: " + "".join(rng.choices(pieces, k=rng.choice([3, 12, 200])))
        pattern = pattern_of(failed(error))
        assert re.search(pattern, error), error
        bug = Bug(title=error, unreported=True, error=pattern, tests=(error, error))
        printed = Printer().render(entry_text("lib-1.2", bug))
        assert msgspec.convert(tomllib.loads(printed)["bugs"]["lib-1.2"], Bug) == bug


@pytest.mark.parametrize(
    ("failing", "passing", "expected"),
    [
        (["2.0.0", "2.1.0"], ["1.9.0"], [("lib>=2",)]),
        (["1.20.3"], ["1.19.5"], [("lib>=1.20",)]),
        (["1.9.2"], ["1.9.3"], [("lib<1.9.3",)]),
        (["2.9.0"], ["2.10.1"], [("lib<2.10",)]),
        (["2.0"], ["1.0", "3.0"], [("lib>=2,<3",)]),
        (["1.0", "3.0"], ["2.0"], [("lib<2",), ("lib>=3",)]),
        (["2.0rc1"], ["1.0", "2.0"], [("lib>=2.0rc1,<=2.0rc1",)]),
        (["1.0+cpu"], [None], [("lib",)]),
        (["eager"], ["graph", "xla"], [("lib==eager",)]),
        (["eager", "xla"], ["graph"], [("lib!=graph",)]),
        (["1.0"], [], [()]),
    ],
)
def test_the_simplest_condition(failing, passing, expected):
    bad, good = ([{"lib": v} if v else {} for v in values] for values in (failing, passing))
    assert [separation.fits[0] for separation in separate(bad, good, {})] == expected


def test_conditions_are_as_short_as_a_search_of_all_of_them_finds():
    rng, names = random.Random(1), "abc"
    clauses = [f"{name}{sign}{n}" for name in names for sign in (">=", "<") for n in (2, 3)]
    everything = [dict(zip(names, p, strict=True)) for p in itertools.product("123", repeat=3)]
    for _ in range(150):
        truth, cells = rng.sample(clauses, rng.randint(1, 3)), rng.sample(everything, 12)
        bad = [facts for facts in cells if holds(truth, facts)]
        good = [facts for facts in cells if facts not in bad]
        if not bad:
            continue
        shortest = next(
            size
            for size in range(4)
            for when in itertools.combinations(clauses, size)
            if [facts for facts in cells if holds(when, facts)] == bad
        )
        (found,) = separate(bad, good, {})
        for when in found.fits:
            assert [facts for facts in cells if holds(when, facts)] == bad
            assert sum(condition.count(",") + 1 for condition in when) == shortest


def test_a_tie_goes_to_the_package_in_the_error_then_to_an_axis_and_the_rest_are_named():
    def when(error):
        old, new = ({"app": v, "dep": v, "aaa": v} for v in ("1.0", "2.0"))
        cells = (
            cell("a", old, PASSED, axes={"app": "1"}),
            cell("b", new, failed(error), axes={"app": "2"}),
        )
        (entry,), _ = suggested(*cells)
        return [entry.bug.when, *entry.also_fits]

    assert when("Error: no") == [("app>=2",), ("aaa>=2",), ("dep>=2",)]
    assert when("Error: module 'dep' is odd")[0] == ("dep>=2",)


def test_a_pass_of_an_earlier_run_is_spared():
    earlier = [cell("old", {"lib": "1.0"}, PASSED)]
    (entry,), _ = suggested(cell("new", {"lib": "2.0"}, failed("E: x")), earlier=earlier)
    assert entry.bug.when == ("lib>=2",)


def test_what_no_entry_can_cover_is_said():
    died = TestResult("u.py", "crashed", message="SIGSEGV", collection=True)
    entries, leftovers = suggested(
        cell("a", {"lib": "1.0"}, PASSED), cell("b", {"lib": "1.0"}, failed("E: x"), died)
    )
    assert not entries
    assert ["outside any test" in left.reason for left in leftovers] == [True, False]
    assert "flaky" in leftovers[1].reason


def test_a_conflict_is_not_told_from_its_neighbour_by_how_its_label_is_spelt():
    clash = {"status": "conflict", "stage": "resolve", "message": "a, but lib depends on dep"}
    (entry,), _ = suggested(
        cell("a", {"lib": "2.1.4", "dep": "1.0"}, PASSED, axes={"lib": "2.1", "dep": "1"}),
        cell("b", {}, axes={"lib": "2.1", "dep": "2"}, **clash),
    )
    assert (entry.bug.when, entry.also_fits, entry.bug.stage) == (("dep>=2",), (), "resolve")


def test_entries_turn_any_run_green_and_touch_no_passing_test(tmp_path):
    rng = random.Random(7)
    ids = ["t.py::test_a", "t.py::test_b[1]", "t.py::test_b[2]", "t.py::test_b[*]", "u.py::C::test"]
    outcomes = [
        lambda i: TestResult(i, "passed"),
        lambda i: failed(f"KeyError: 'x_{rng.randrange(99)}'", i),
        lambda i: failed("ValueError: no", i),
        lambda i: TestResult(i, "crashed", message="SIGABRT"),
    ]
    for _ in range(100):
        cells = [
            cell(a + b, {"a": a, "b": b}, *(rng.choices(outcomes, [5, 2, 1, 1])[0](i) for i in ids))
            for a, b in itertools.product(["1.0", "1.2", "2.0"], ["3.0", "3.0.1"])
        ]
        entries, leftovers = suggested(*cells)
        # This id is also a glob for its siblings, so it alone may be past covering.
        assert all("test_b[*]" in left.reason for left in leftovers)
        (tmp_path / "bugs.toml").write_text("".join(entry_text(e.id, e.bug) for e in entries))
        bugs = load_registry([tmp_path / "bugs.toml"])
        for result in cells:
            skips = [b for b in bugs.values() if b.action == "skip"]
            skips = [b for b in skips if holds(b.when, facts_of(result, {}))]
            for test in (test for test in result.tests if "*" not in test.id):
                hidden = any(names_test("", bug.tests, test.id, ()) for bug in skips)
                assert hidden == (test.outcome == "crashed")
                judged = Judge(result, bugs, {}).test(test).outcome
                assert judged == {"failed": "known-bug"}.get(test.outcome, test.outcome)
