"""Kills, a disk that takes no more, and runs that share a cache. scripts/kill_sweep.py kills more."""

import contextlib
import functools
import json
import sys

import pytest
from support.backend import write_source_tree
from support.kills import PHASES, Kills
from support.project import Project

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and rlimits")


def with_room(size):
    """Options for a command that can write no file larger than this."""
    import resource

    limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))
    # Under the limit Python would leave its own bytecode cut short, for the runs that follow.
    return {"preexec_fn": limit, "env": {"PYTHONDONTWRITEBYTECODE": "1"}}


@posix_only
def test_a_kill_in_each_phase(project, index, tmp_path):
    kills = Kills(tmp_path / "work", index, project.env)
    for phase in PHASES:
        # No cell runs until every lock is made.
        finished = {} if phase == "lock" else {"m-lib1.0": "passed", "m-lib2.0": "failed"}
        kills.kill_in(phase, finished)
        assert kills.phase() == phase
        assert kills.kept_results() == finished
        kills.check_next_run()


@posix_only
def test_an_install_that_is_cut_short_is_not_used(project, index, tmp_path):
    """The kill comes from the index, so it lands between making the environment and filling it."""
    index.add("lib", "1.0.0")
    project.matrix('deps = "lib"')
    project.tests("def test_it(): import lib")
    project.env["COMPATMATRIX_CACHE_DIR"] = str(tmp_path / "cache")
    project.cli("lock", code=0, env={"UV_NO_CACHE": "1"})
    index.fault = lambda handler: "files/lib" in handler.path and (runner.kill() or True)
    with project.start("run") as runner:
        runner.communicate()
    assert runner.returncode == -9 and any(tmp_path.glob("cache/envs/*/*/venv"))
    index.fault = None
    project.run(code=0)
    assert len(list(tmp_path.glob("cache/envs/*/*/venv"))) == 1


@posix_only
@pytest.mark.parametrize(("room", "what"), [(200, "a record"), (20_000, "an install")])
def test_a_write_that_fails_gives_no_verdict_and_the_next_run_recovers(project, index, room, what):
    index.add("lib", "1.0.0")
    project.matrix('deps = "lib"')
    project.write(
        "known-bugs.toml",
        'bugs.b = { title = "B", unreported = true, stage = "install", error = "could not" }',
    )
    project.tests("def test_it(): import lib")
    project.cli("lock", code=0)
    result = project.run(code=3, **with_room(room))
    assert ("run.json" if what == "a record" else "could not install") in result.err
    assert "File too large" in result.err or "File size limit" in result.err
    assert list(project.root.rglob("*.partial")) == []
    assert project.run(code=0).cell["status"] == "passed"


@posix_only
def test_a_write_that_fails_leaves_the_old_file(project, index):
    index.add("lib", "1.0.0")
    project.matrix('axes.lib = { range = ">=1" }')
    project.cli("lock", code=0)
    (plan,) = project.root.glob("locks/*/*/plan.json")
    before = plan.read_text()
    project.matrix('axes.lib = { range = ">=0.1" }')
    assert "plan.json" in project.cli("lock", code=3, **with_room(20)).err
    assert plan.read_text() == before


@pytest.mark.slow
def test_four_runs_and_a_prune_at_once(project, index, tmp_path):
    """Two of the runs share a folder as well, and all four build one source tree."""
    project.env["COMPATMATRIX_CACHE_DIR"] = str(tmp_path / "cache")
    write_source_tree(tmp_path / "source", tmp_path / "builds", requires=["lib"])
    for version in ("1.0.0", "2.0.0"):
        index.add("lib", version)
    gates = tmp_path / "gates"
    gates.mkdir()
    folders = [Project(tmp_path / name, project.env) for name in "aabc"]
    for folder in folders:
        folder.matrix('project = "../source"\naxes.lib = ["1.0.0", "2.0.0"]')
        folder.tests(f"""
            import pathlib, time, uuid
            def test_it():
                gate = pathlib.Path({str(gates)!r}, uuid.uuid4().hex)
                gate.touch()
                while gate.exists():
                    time.sleep(0.02)
                import lib, mine
                assert lib.__version__ == "1.0.0"
        """)
    with contextlib.ExitStack() as stack:
        runs = [stack.enter_context(f.start("run", "--json", "--no-cache")) for f in folders]
        while any(run.poll() is None for run in runs):
            # Each test waits through one whole prune before it imports its packages.
            waiting = list(gates.iterdir())
            project.cli("cache", "prune", "--max-size", "1B", code=0)
            for gate in waiting:
                gate.unlink()
        records = [json.loads(run.communicate()[0]) for run in runs]
    for folder, record in zip(folders, records, strict=True):
        found = [(cell["status"], cell["message"]) for cell in record["cells"]]
        assert found == [("passed", "1 passed"), ("failed", "1 failed")]
        logs = sorted(folder.root.glob(f".compatmatrix/runs/{record['run']}/cells/*/log.txt"))
        assert ["1 failed" in log.read_text() for log in logs] == [False, True]


def test_bytecode_that_a_full_disk_cut_short_is_neither_used_nor_shared(project, index, tmp_path):
    project.env["COMPATMATRIX_CACHE_DIR"] = str(tmp_path / "cache")
    index.add("lib", "1.0.0", f"text = {'x' * 9000!r}")
    project.matrix('deps = "lib"')
    project.tests("import os, lib\ndef test_it(): os.truncate(lib.__cached__, 4096)")
    project.run(code=0)
    assert not [p for p in tmp_path.glob("cache/bytecode/*/*") if p.stat().st_size == 4096]
    project.tests("def test_it(): import lib")
    project.run(code=0)
    # As if the runner had died of the full disk too, before it could look.
    for pattern in ("envs/**/lib/__pycache__/*.pyc", "plugin/**/_guards*.pyc"):
        for path in (tmp_path / "cache").glob(pattern):
            head = path.read_bytes()[:1024]
            path.unlink()
            path.write_bytes(head)
    project.run("--no-cache", code=0)
