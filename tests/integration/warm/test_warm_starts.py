"""A warm cell has all that a plain one has, and its imports are paid for once."""

import json
import signal

import psutil
import pytest
from support.project import wait_for

MODES = 'axes.mode = { values = ["a", "b", "c"], env = "HEAVY_MODE" }\n'


def test_cells_share_one_import_and_nothing_else(project, heavy, tmp_path):
    heavy.write("import random, tempfile; tempfile.gettempdir(); state = []", MODES)
    project.tests(f"""
        import json, os, random, sys, tempfile

        def test_it():
            assert "heavy" not in sys.modules
            import heavy
            heavy.state.append(1)
            assert heavy.state == [1]
            assert os.getpgid(0) == os.getsid(0) == os.getpid()
            assert tempfile.gettempdir() == os.environ["TMPDIR"]
            assert os.getcwd() in sys.path
            with open(os.path.join({str(tmp_path)!r}, os.environ["HEAVY_MODE"] + ".json"), "w") as file:
                json.dump([random.random(), os.environ["TMPDIR"], os.environ["COMPATMATRIX_CELL"]], file)
    """)
    cells = project.run("-j2", code=0).json["cells"]
    assert [(cell["warm"], cell["warnings"]) for cell in cells] == [(True, [])] * 3
    assert heavy.imports == 1
    seen = [json.loads((tmp_path / f"{mode}.json").read_text()) for mode in "abc"]
    assert all(len(set(values)) == 3 for values in zip(*seen, strict=True))

    cold = project.run("--cold", code=0).json["cells"]
    assert [(cell["warm"], cell["cached"]) for cell in cold] == [(False, False)] * 3
    assert [cell["hash_seed"] for cell in cold] == [cell["hash_seed"] for cell in cells]
    assert heavy.imports == 4


@pytest.mark.parametrize(
    "reading",
    [
        "os.environ['HEAVY_MODE']",
        "dict(os.environ)['HEAVY_MODE']",
        "subprocess.check_output('echo $HEAVY_MODE', shell=True).decode().strip()",
    ],
)
def test_cells_that_differ_in_a_variable_that_was_read_share_no_parent(project, heavy, reading):
    heavy.write(f"import os, subprocess; mode = {reading}", MODES)
    project.tests("import os, heavy\ndef test_it(): assert heavy.mode == os.environ['HEAVY_MODE']")
    cells = project.run("-j2", code=0).json["cells"]
    assert [(cell["warm"], cell["warnings"]) for cell in cells] == [(True, [])] * 3
    assert heavy.imports == 3


def test_crashes_and_retries_cost_no_import_but_the_confirming_one(project, heavy):
    heavy.write()
    project.tests("""
        import os, pytest, heavy

        @pytest.mark.parametrize("number", range(3))
        def test_crash(number): os.abort()
        def test_fail(): print("captured"); assert False
        def test_ok(): pass
    """)
    result = project.run("--retries", "1", code=1)
    assert list(result.outcomes.values()) == [*["crashed"] * 3, "failed", "passed"]
    assert "SIGABRT" in result.tests["test_crash[0]"]["message"]
    assert "captured" in result.tests["test_fail"]["output"]
    assert (result.cell["warm"], result.cell["warnings"]) == (True, [])
    assert heavy.imports == 3  # The parent, one of the crashes, and the failure.


def test_confirming_a_failure_keeps_the_whole_junit_file(project, heavy):
    heavy.write()
    project.tests("def test_ok(): pass\ndef test_fail(): assert False")
    project.run("--", "--junitxml=junit.xml", code=1)
    assert 'tests="2"' in (project.root / "junit.xml").read_text()


def test_what_the_parent_read_counts_for_the_cache(project, heavy, tmp_path):
    setting = tmp_path / "setting.txt"
    setting.write_text("good")
    heavy.write(f"setting = open({str(setting)!r}).read()")
    project.tests("import heavy\ndef test_it(): assert heavy.setting == 'good'")
    first = project.run(code=0).cell
    assert (first["warm"], first["not_cached"]) == (True, "")
    assert project.run(code=0).cell["cached"]
    setting.write_text("bad")
    project.run(code=1)


def test_limits_hold_and_no_process_is_left(project, heavy, tmp_path):
    heavy.write(matrix='test-timeout = "2s"\nmemory = "300MiB"')
    project.tests(f"""
        import os, time, heavy

        def test_daemon():
            if os.fork() == 0:
                os.setsid()
                if os.fork() == 0:
                    open({str(tmp_path / "pid")!r}, "w").write(str(os.getpid()))
                    time.sleep(60)
                os._exit(0)
        def test_memory(): held = b"x" * 2**29; time.sleep(60)
        def test_daemon_is_gone():
            path = "/proc/%s/stat" % open({str(tmp_path / "pid")!r}).read()
            assert not os.path.exists(path) or ") Z" in open(path).read()
        def test_hang(): time.sleep(60)
    """)
    result = project.run(code=1)
    assert list(result.outcomes.values()) == ["passed", "crashed", "passed", "timeout"]
    assert (result.cell["warm"], result.cell["warnings"]) == (True, [])


def test_a_parent_that_dies_is_replaced(project, heavy):
    heavy.write("import os; parent = os.getpid()", MODES)
    project.tests("""
        import os, time, heavy

        def test_it():
            if os.environ["HEAVY_MODE"] == "a":
                os.kill(heavy.parent, 9)
                time.sleep(0.2)
    """)
    cells = project.run("-j1", code=0).json["cells"]
    assert [(cell["warm"], cell["warnings"]) for cell in cells] == [(True, [])] * 3
    assert heavy.imports == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("where", ["import", "test"])
def test_parents_end_with_the_run(project, heavy, tmp_path, number, where):
    wait = f"import time; open({str(tmp_path / 'ready')!r}, 'w').close(); time.sleep(60)"
    heavy.write(wait if where == "import" else "")
    project.tests(f"import heavy\ndef test_it(): {wait}")
    with project.start("run") as runner:
        wait_for((tmp_path / "ready").exists)
        children = psutil.Process(runner.pid).children(recursive=True)
        assert any("compatmatrix.warm" in child.cmdline() for child in children)
        runner.send_signal(number)
        runner.communicate(timeout=20)
    wait_for(lambda: not any(map(is_alive, children)), seconds=10)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("python", ["3.6", "3.8", "3.13"])
def test_real_numpy_on_old_and_new_pythons(online_project, need_python, python):
    need_python(python)
    online_project.matrix(
        f'deps = ["numpy"]\npreload = ["numpy"]\naxes.python = ["{python}"]\n{MODES}'
    )
    online_project.tests("""
        import numpy
        from compatmatrix.testing import measure

        def test_it():
            assert (numpy.ones((600, 600)) @ numpy.ones((600, 600))).min() == 600  # In threads.
            measure("drawn", numpy.random.rand())
    """)
    cells = online_project.run(code=0).json["cells"]
    assert [(cell["warm"], cell["warnings"]) for cell in cells] == [(True, [])] * 3
    assert len({cell["tests"][0]["measurements"]["drawn"] for cell in cells}) == 3
