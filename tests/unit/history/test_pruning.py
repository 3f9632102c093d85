"""Which old runs are removed."""

import os

from support.sample_runs import cell, record

from compatmatrix.history.pruning import prune_runs
from compatmatrix.history.queries import last_pass
from compatmatrix.history.store import RunStore


def recorded(root, cells, **fields):
    return record(root, cells, **fields)[0].run


def test_only_the_newest_runs_stay(tmp_path):
    runs = [recorded(tmp_path, [cell("1")]) for _ in range(5)]
    store = RunStore(tmp_path)
    assert prune_runs(store, keep=2) == runs[2::-1]
    assert sorted(path.name for path in (store.state / "runs").iterdir()) == runs[3:]


def test_a_cell_keeps_its_last_pass_and_its_last_results(tmp_path):
    recorded(tmp_path, [cell("1"), cell("2")])
    other_cell = recorded(tmp_path, [cell("2")])
    passed = recorded(tmp_path, [cell("1")])
    recorded(tmp_path, [cell("1", "failed")])
    failed = recorded(tmp_path, [cell("1", "failed")])
    recorded(tmp_path, [cell("1", partial=True)])
    partial = recorded(tmp_path, [cell("1", partial=True)])
    recorded(tmp_path, [cell("1", "cancelled")], status="cancelled")
    recorded(tmp_path, [cell("1")], audit=True)
    store = RunStore(tmp_path)
    prune_runs(store, keep=0)
    assert store.ids() == [other_cell, passed, failed, partial]
    assert last_pass(store, "m-lib1")[0] == passed


def test_a_run_in_progress_and_an_unreadable_one_are_spared(tmp_path):
    store = RunStore(tmp_path, warn=lambda _: None)
    killed_long_ago = recorded(tmp_path, [cell("1")], status="running")
    os.utime(store.folder(killed_long_ago).path, (0, 0))
    recorded(tmp_path, [cell("1")], status="running")
    from_the_future = recorded(tmp_path, [cell("1")])
    (store.folder(from_the_future).path / "run.json").write_text('{"format": 99}')
    recorded(tmp_path, [cell("1")])
    assert prune_runs(store, keep=1) == [killed_long_ago]
