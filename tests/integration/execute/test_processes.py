"""A crash, a hang or a blow-up is one test's result, and nothing outlives the run."""

import signal

import psutil
import pytest
from support.project import wait_for

FIVE = """
import ctypes, os, sys, time
from compatmatrix.testing import stage
def test_1(): pass
def test_2(): pass
def test_3():
    print("last words", file=sys.stderr)
    with stage("convert"):
        {fault}
def test_4(): pass
def test_5(): pass
"""
FAULTS = {
    "segfault": ("ctypes.string_at(0)", "crashed", "SIGSEGV"),
    "abort": ("os.abort()", "crashed", "SIGABRT"),
    "silent exit": ("os._exit(0)", "crashed", "exited with code 0"),
    "hang": ("time.sleep(600)", "timeout", "test-timeout"),
    "memory": ("x = b'x' * (400 << 20); time.sleep(600)", "crashed", "memory cap"),
}


def limits(kind):
    return {"hang": 'test-timeout = "3s"', "memory": 'memory = "300MiB"'}.get(kind, "")


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_in_the_third_of_five_tests(project, kind):
    fault, outcome, words = FAULTS[kind]
    project.matrix(limits(kind))
    project.tests(FIVE.format(fault=fault))
    result = project.run(code=1)
    assert list(result.outcomes.values()) == ["passed", "passed", outcome, "passed", "passed"]
    test = result.tests["test_3"]
    assert words in test["message"]
    assert test["stage"] == "convert"
    assert "last words" in test["output"]
    assert kind == "silent exit" or "in test_3" in test["output"]


@pytest.mark.parametrize("kind", ["segfault", "hang", "silent exit"])
def test_a_fault_at_import_names_the_file(project, kind):
    fault, outcome, _ = FAULTS[kind]
    project.matrix(limits(kind))
    project.tests("def test_a(): pass", "test_a.py")
    project.tests(f"import ctypes, os, time\n{fault}\ndef test_b(): pass", "test_b.py")
    project.tests("def test_c(): pass", "test_c.py")
    expected = {"tests/test_b.py": outcome, "test_a": "passed", "test_c": "passed"}
    assert project.run(code=1).outcomes == expected


@pytest.mark.parametrize("kind", ["segfault", "hang"])
def test_a_fault_under_xdist(project, kind):
    fault, outcome, _ = FAULTS[kind]
    project.matrix(f'deps = ["pytest-xdist"]\n{limits(kind)}')
    project.tests(FIVE.format(fault=fault))
    outcomes = project.run("--", "-n", "2", code=1).outcomes
    assert list(outcomes.values()) == ["passed", "passed", outcome, "passed", "passed"]


def test_a_crash_after_the_last_test_is_red(project):
    project.matrix()
    project.tests("import atexit, os\ndef test_ok(): atexit.register(os.abort)")
    assert project.run(code=1).outcomes == {"test_ok": "passed", "<exit>": "crashed"}


def test_the_cell_timeout_leaves_the_rest_not_run(project):
    project.matrix('timeout = "8s"')
    project.tests(FIVE.format(fault="time.sleep(600)"))
    outcomes = project.run(code=1).outcomes
    assert list(outcomes.values()) == ["passed", "passed", "timeout", "not-run", "not-run"]


def test_a_flood_of_output_keeps_head_and_tail(project):
    project.matrix('memory = "200MiB"')
    project.tests("""
        def test_flood():
            print("the head")
            for _ in range(300): print("x" * 2**20)
            print("the tail")
            assert False
    """)
    result = project.run(code=1)
    output = result.tests["test_flood"]["output"]
    assert result.outcomes == {"test_flood": "failed"}
    assert output.startswith("the head") and output.endswith("the tail\n")
    assert sum(p.stat().st_size for p in project.root.rglob("*") if p.is_file()) < 3 * 2**20


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_whole_tree_and_keeps_finished_cells(project, number):
    project.matrix('[matrix.m.axes]\nmode = { values = ["quick", "slow"], env = "MODE" }')
    project.tests("""
        import os, pathlib, subprocess, time
        def test_it():
            if os.environ["MODE"] == "slow":
                daemon = subprocess.Popen(["sleep", "600"], start_new_session=True)
                pathlib.Path("partial").write_text(f"{os.getpid()} {daemon.pid}")
                os.rename("partial", "pids")
                time.sleep(600)
    """)
    with project.start("run", "-j", "2") as runner:
        wait_for((project.root / "pids").exists)
        wait_for(lambda: any(project.root.glob(".compatmatrix/runs/*/cells/*quick/result.json")))
        runner.send_signal(number)
        runner.communicate(timeout=60)
    assert runner.returncode == (-number if number == signal.SIGKILL else 130)
    for pid in map(int, (project.root / "pids").read_text().split()):
        wait_for(lambda pid=pid: is_gone(pid), 30)
    statuses = project.cli("show", "--json").statuses
    assert statuses == {"m-mode_quick": "passed", "m-mode_slow": "cancelled"}
