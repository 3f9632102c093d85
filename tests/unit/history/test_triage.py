"""Triage, `diff` and `--failed`, on made-up records."""

import itertools
import re

import pytest
from msgspec.structs import replace

from compatmatrix.diagnose.error_patterns import Sighting, error_pattern, telling_text
from compatmatrix.history.diff import Move, diff
from compatmatrix.history.still_red import still_red
from compatmatrix.history.store import RunFolder, RunStore
from compatmatrix.history.triage import triage
from compatmatrix.results.record import CellResult, Planned, Run, TestResult


def cell(name="c", axes=None, packages=None, status=None, partial=False, **tests):
    """Each test is an outcome, or else the error that it failed with."""
    plain = ("passed", "skipped", "not-run")
    results = tuple(
        TestResult(test, how if how in plain else "failed", message="" if how in plain else how)
        for test, how in tests.items()
    )
    failed = any(test.outcome == "failed" for test in results)
    return CellResult(
        id=name,
        matrix="m",
        axes=axes or {},
        packages={"pytest": "8"} | (packages or {}),
        status=status or ("failed" if failed else "passed"),
        partial=partial,
        tests=results,
    )


@pytest.fixture
def store(tmp_path):
    return RunStore(tmp_path)


@pytest.fixture
def record(store):
    def write(*cells, args=()):
        run = Run(run=f"r{len(store.ids())}", cells=cells, pytest_args=args)
        folder = RunFolder(store.state / "runs" / run.run)
        folder.write_header(run, [Planned(c.id, c.matrix, c.axes) for c in cells])
        for result in cells:
            folder.write_cell(result)
        return run

    return write


@pytest.mark.parametrize(
    ("breaks", "common"),
    [
        (lambda a, b: a == "1.10", ("a 1.10",)),
        (lambda a, b: a != "1.2", ("a>=1.9",)),
        (lambda a, b: a != "1.10", ("a<=1.9",)),
        (lambda a, b: a != "1.9", ("a 1.2 or 1.10",)),
        (lambda a, b: b == "none", ("no b",)),
        (lambda a, b: b != "none", ("any b",)),
        (lambda a, b: a == "1.2" and b == "2", ("a 1.2", "b 2")),
        (lambda a, b: True, ()),
    ],
)
def test_what_red_cells_have_in_common(breaks, common):
    cells = [
        cell(f"{a}-{b}", {"a": a, "b": b}, t=f"E: at /tmp/{a}/x" if breaks(a, b) else "passed")
        for a, b in itertools.product(["1.2", "1.9", "1.10"], ["1", "2", "none"])
    ]
    (finding,) = triage(Run(run="r", cells=tuple(cells)), None)
    assert (finding.common, finding.new, finding.command[0]) == (common, None, "repro")


def test_a_cell_that_skipped_the_test_clears_no_package():
    cells = (
        cell("red", packages={"dep": "2"}, t="E: x"),
        cell("green", packages={"dep": "1"}, t="passed"),
        cell("skips", packages={"dep": "2"}, t="skipped", u="passed"),
    )
    assert triage(Run(run="r", cells=cells), None)[0].common == ("dep 2",)


def test_history_looks_past_runs_that_could_not_have_shown_it(store, record):
    record(cell(packages={"dep": "1"}, t="passed", u="passed"))
    first = record(cell(packages={"dep": "2"}, t="E: x", u="passed"))
    (finding,) = triage(first, store)
    assert (finding.new, finding.compared_with, finding.command) == (True, "r0", ("bisect", "c"))
    record(cell(packages={"dep": "2"}, partial=True, u="passed"), args=("-k", "u"))
    record(cell(status="error"))
    record(cell("other", t="passed"))
    old, new = triage(record(cell(packages={"dep": "2"}, t="E: x", u="F: y")), store)
    assert (old.new, old.compared_with, new.new) == (False, "r1", True)
    assert (old.last_passed, old.changes) == ("r0", ("dep 1 -> 2",))
    assert triage(first, store)[0].command == ("repro", "c", "--from", "r1")


def test_a_damaged_old_record_costs_only_the_history(store, record):
    record(cell(t="passed"))
    (store.find().cell_folder("c") / "result.json").write_text("{")
    (finding,) = triage(record(cell(t="E: x")), store)
    assert (finding.new, finding.last_passed) == (None, None)


def test_failures_are_remembered_until_they_pass(store, record):
    def wanted():
        return {name: red.tests for name, red in still_red(store).items()}

    record(
        cell(t="E", u="E", v="not-run", w="passed"),
        cell("exit", **{"<exit>": "E", "t": "E"}),
        cell("conftest", **{"tests/conftest.py": "E"}),
        cell("install", status="error"),
        replace(cell("allowed", status="conflict"), allowed=True),
    )
    assert wanted() == {"c": ("t", "u", "v"), "exit": (), "conftest": (), "install": ()}
    record(*(cell(name, t="passed") for name in ("exit", "conftest", "install")))
    record(cell(partial=True, t="passed"), args=("-k", "t"))
    record(cell(partial=True, status="error"), args=("-k", "typo"))
    record(cell(status="cancelled"))
    assert wanted() == {"c": ("u", "v")}
    record(cell(partial=True, u="passed", v="passed"))
    assert wanted() == {}


def test_diff_sorts_cells_by_what_happened():
    pairs = [
        (cell("red", packages={"a": "1"}, t="passed"), cell("red", packages={"a": "2"}, t="E")),
        (cell("green", t="E"), cell("green", t="passed")),
        (cell("other", t="E: x"), cell("other", t="F: y")),
        (cell("same", t="E: at 0x1f"), cell("same", t="E: at 0x2e")),
        (cell("dodged", t="E", u="passed"), cell("dodged", partial=True, u="passed")),
        (cell("gone", t="passed"), cell("added", t="passed")),
    ]
    found = diff(*(Run(run="r", cells=cells) for cells in zip(*pairs, strict=True)))
    assert [(c.id, c.change, len(c.tests)) for c in found.cells] == [
        ("red", "newly-red", 1),
        ("green", "newly-green", 1),
        ("other", "changed", 1),
        ("dodged", "changed", 0),
        ("added", "added", 0),
        ("gone", "gone", 0),
    ]
    assert (found.cells[0].packages, found.unchanged) == ({"a": Move("1", "2")}, 1)


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("/c/envs/57f/venv/lib/python3.11/site-packages/w/urls.py", ".../site-packages/w/urls.py"),
        ("C:\\c\\venv\\Lib\\site-packages\\six.py", "...\\site-packages\\six.py"),
        ("/project/src/app.py", "/project/src/app.py"),
    ],
)
def test_a_headline_leaves_out_where_the_environment_lies(path, shown):
    error = "ImportError: from /etc/a to 'w' ({})"
    red = cell(t=error.format(path))
    run = Run(run="r", cells=(red,))
    assert triage(run, None)[0].cause.headline == error.format(shown)
    (change,) = diff(Run(run="q", cells=(cell(t="passed"),)), run).cells
    assert change.tests[0].message == error.format(shown)
    assert re.search(error_pattern([Sighting(telling_text(red.tests[0]))]), error.format(path))


def test_a_conflict_names_every_axis_in_the_clash():
    message = "the cell asks for a==2 and b-dist==1, but a==2 depends on b-dist>=2"
    cells = (
        replace(cell("red", {"a": "2", "b": "1", "c": "1"}, status="conflict"), message=message),
        cell("green", {"a": "1", "b": "1", "c": "1"}, t="passed"),
    )
    run = Run(run="r", cells=cells, aliases={"b": ["b-dist"]})
    assert triage(run, None)[0].common == ("a 2", "b 1")


@pytest.mark.parametrize(
    ("error", "common"), [("E: x", ("a 1",)), ("E: no module named 'extra'", ("a 1", "no extra"))]
)
def test_what_an_axis_brings_is_a_lead_only_if_the_error_names_it(error, common):
    cells = cell("red", {"a": "1"}, t=error), cell("green", {"a": "2"}, {"extra": "1"}, t="passed")
    assert triage(Run(run="r", cells=cells), None)[0].common == common
