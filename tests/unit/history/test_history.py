"""What triage, `diff` and the store make of earlier runs, and of tests with several failures."""

import pytest
from msgspec.structs import replace
from support.sample_runs import cell, record, result

from compatmatrix.config.models import Bug
from compatmatrix.errors import UsageError
from compatmatrix.history.diff import diff
from compatmatrix.history.queries import last_pass
from compatmatrix.history.still_red import still_red
from compatmatrix.history.store import RunStore
from compatmatrix.history.triage import triage
from compatmatrix.results.record import Failure, Run


def novelty(root, cells):
    run, _, store = record(root, cells)
    (finding,) = triage(run, store)
    return finding.new, finding.compared_with


@pytest.mark.parametrize("status", ["error", "failed"])
@pytest.mark.parametrize("was_recorded", [True, False])
def test_nothing_is_new_since_a_run_that_never_finished_the_cell(tmp_path, status, was_recorded):
    _, folder, _ = record(tmp_path, [cell("1"), cell("2", "cancelled")], status="cancelled")
    if not was_recorded:
        (folder.cell_folder("m-lib2") / "result.json").unlink()
    assert novelty(tmp_path, [cell("1", status), cell("2", status)]) == (None, None)


def test_a_failure_is_new_since_the_run_that_cleared_all_its_cells(tmp_path):
    whole, _, _ = record(tmp_path, [cell("1"), cell("2")])
    record(tmp_path, [cell("1"), cell("2", "cancelled")], status="cancelled")
    assert novelty(tmp_path, [cell(version, "failed") for version in "123"]) == (True, whole.run)


@pytest.mark.parametrize(
    ("before", "new"),
    [
        (cell("1", "conflict"), None),
        (cell("1", tests=[result("test_a", "skipped"), result("test_b")]), None),
        (cell("1", "failed", [result("tests/conftest.py", "failed", "E", collection=True)]), None),
        (cell("1", "cancelled", [result("test_a", "not-run"), result("test_b")]), None),
        (cell("1", "cancelled", [result("test_a")]), True),
        (cell("1", tests=[result("test_b")]), True),
        (cell("1", "known-bug"), False),
    ],
)
def test_only_a_run_that_reached_the_test_is_evidence(tmp_path, before, new):
    record(tmp_path, [before])
    assert novelty(tmp_path, [cell("1", "failed")])[0] is new


def failing_with(*errors, **fields):
    test = result("test_a", "failed", errors[-1], failures=tuple(map(Failure, errors)))
    return Run(run="r", cells=(cell("1", "failed", [replace(test, **fields)]),))


def headlines(run):
    return [finding.cause.headline for finding in triage(run, None)]


def test_each_failure_of_a_test_is_triaged_unless_a_bug_explains_it():
    run = failing_with("KeyError: 1", "KeyError: 2", "OSError: known", "TypeError: new")
    assert headlines(run) == ["KeyError: 1", "OSError: known", "TypeError: new"]
    assert [len(finding.cause.cells["m-lib1"]) for finding in triage(run, None)] == [1, 1, 1]
    explained = replace(run, bugs={"b": Bug(error="OSError: known")})
    assert headlines(explained) == ["KeyError: 1", "TypeError: new"]
    crashed = failing_with("KeyError: 1", outcome="crashed", message="killed by SIGSEGV")
    assert headlines(crashed) == ["killed by SIGSEGV", "KeyError: 1"]


def test_diff_sees_a_second_failure_behind_the_first():
    old = failing_with("KeyError: a")
    new = failing_with("KeyError: a", "TypeError: b", message="KeyError: a")
    (change,) = diff(old, new).cells
    assert [test.message for test in change.tests] == ["TypeError: b"]


@pytest.mark.parametrize("name", ["run.json", "cells/m-lib1/result.json"])
@pytest.mark.parametrize("content", [b"", b'{"format": 1, "rec', b"[]", b'{"id": "\xff"}'])
def test_history_goes_on_past_a_damaged_record(tmp_path, name, content):
    good, _, _ = record(tmp_path, [cell("1"), cell("2", "failed")])
    _, damaged, _ = record(tmp_path, [cell("1")])
    (damaged.path / name).write_bytes(content)
    warnings = []
    store = RunStore(tmp_path, warn=warnings.append)
    assert list(still_red(store)) == ["m-lib2"]
    assert last_pass(store, "m-lib1")[0] == good.run
    (warning,) = warnings
    assert str(damaged.path / name) in warning
    with pytest.raises(UsageError, match="not a readable"):
        store.find("last").load()
    assert novelty(tmp_path, [cell("1", "failed")]) == (True, good.run)
