"""`compatmatrix.api`, as a script, a thread and a notebook use it."""

import json
import re
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import msgspec
import psutil
import pytest
from jupyter_client.manager import start_new_kernel
from support.project import wait_for

from compatmatrix.api import CellFinished, CellProgress, CompatmatrixError, Project

API_PAGE = Path(__file__).parents[3] / "docs/api.md"
EVERY_JOB = """
from compatmatrix.api import Project

def every_job():
    project = Project.load(".")
    locks = project.lock()
    run = project.run(jobs=2)
    answer = project.bisect("3.0.1", package="werkzeug", good="2.3.8", bad="3.0.1")
    project.report("report.html")
    return [locks.locked, run.exit_code, answer.culprits[0].first_bad]
"""
WAITS_FOR_EVER = """
import os, pathlib, time

def test_waits():
    pathlib.Path(os.environ["PID_FILE"]).write_text(str(os.getpid()))
    time.sleep(600)
"""


@pytest.fixture
def web(project, index):
    """The project of docs/api.md, on made-up releases that lose `url_quote` at 3.0.0."""
    index.add("werkzeug", "2.3.8", "url_quote = str")
    index.add("werkzeug", "3.0.0")
    index.add("werkzeug", "3.0.1")
    project.write("compatmatrix.toml", re.search(r"(?s)```toml\n(.*?)```", API_PAGE.read_text())[1])
    project.tests("def test_quote():\n    from werkzeug import url_quote\n")
    return project


@pytest.fixture
def here(web, monkeypatch):
    """That project, opened in this very process."""
    monkeypatch.setattr("os.environ", web.env)
    monkeypatch.chdir(web.root)
    return Project.load(web.root)


def python(project, *arguments):
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=project.root,
        env=project.env,
        capture_output=True,
        text=True,
        timeout=600,
    )


def test_the_examples_of_the_manual(web):
    done = python(web, "-m", "doctest", "-v", API_PAGE)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"{API_PAGE.read_text().count('>>> ')} passed" in done.stdout


def test_a_thread_does_every_job_and_prints_nothing(web):
    web.write(".compatmatrix/runs/20200101-000000-0/run.json", "damaged, and so warned of")
    script = """
        import concurrent.futures, json, pathlib, signal
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        with concurrent.futures.ThreadPoolExecutor() as pool:
            results = pool.submit(every_job).result()
        assert every_job() == results
        assert handlers == [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        pathlib.Path("../results.json").write_text(json.dumps(results))
    """
    done = python(web, "-c", EVERY_JOB + textwrap.dedent(script))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert json.loads((web.root / "../results.json").read_text()) == [2, 1, "3.0.0"]
    assert "web-werkzeug3.0.1" in (web.root / "report.html").read_text(encoding="utf-8")


def test_a_notebook_kernel_does_every_job_and_prints_only_what_it_is_asked_to(web, tmp_path):
    env = web.env | {"IPYTHONDIR": str(tmp_path / "ipython")}
    manager, client = start_new_kernel(cwd=web.root, env=env, startup_timeout=300)

    def output_of(code):
        messages = []
        reply = client.execute_interactive(code, output_hook=messages.append, timeout=600)
        assert reply["content"]["status"] == "ok", reply["content"]
        return "".join(m["content"]["text"] for m in messages if m["msg_type"] == "stream")

    try:
        assert output_of(EVERY_JOB + "assert every_job() == [2, 1, '3.0.0']") == ""
        printed = output_of("run = Project.load().run('3.0.1', on_event=print)")
        assert "web-werkzeug3.0.1: failed (1 failed)" in printed
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_results_have_the_fields_of_the_json_documents(here, web):
    def as_json(result):
        return json.loads(msgspec.json.encode(result))

    first = here.run()
    run = here.run(bundle="run.zip")
    assert as_json(run) == web.cli("report", "--json").json
    assert as_json(here.cells()) == web.cli("list", "--json").json["cells"]
    assert as_json(here.lock(check=True)) == web.cli("lock", "--check", "--json").json
    assert as_json(here.diff(first, "run.zip")) == web.cli("diff", "--json").json
    assert here.show(run=first, log=True).logs.keys() == {cell.id for cell in run.cells}


def test_events_come_in_order_and_a_failing_callback_cancels_the_run(here):
    events = []

    def stop_at_first_result(event):
        events.append(event)
        if isinstance(event, CellFinished):
            raise ZeroDivisionError

    waits = "import time, werkzeug\ndef test_it():\n    hasattr(werkzeug, 'url_quote') or time.sleep(600)"
    (here.path.parent / "tests/test_it.py").write_text(waits)
    with pytest.raises(ZeroDivisionError):
        here.run(jobs=2, on_event=stop_at_first_result)
    assert events[0] == CellProgress(events[0].cell, "resolving")
    assert events[-1].result.id == "web-werkzeug2.3.8"
    run = here.show()
    assert [run.status, *(cell.status for cell in run.cells)] == [
        "cancelled",
        "passed",
        "cancelled",
    ]


def test_ctrl_c_ends_the_tests_and_reaches_the_caller(project, tmp_path):
    pid_file = tmp_path / "pid"
    project.matrix(f'env = {{ PID_FILE = "{pid_file}" }}')
    project.tests(WAITS_FOR_EVER)
    script = """
        import signal
        from compatmatrix.api import Project
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            Project.load().run()
        except KeyboardInterrupt:
            print(Project.load().show().status)
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    with subprocess.Popen(
        command, cwd=project.root, env=project.env, stdout=subprocess.PIPE, text=True
    ) as process:
        wait_for(lambda: pid_file.exists() and pid_file.read_text())
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=120)[0] == "cancelled\n"
    assert not psutil.pid_exists(int(pid_file.read_text()))


def test_the_cache_can_be_cleaned_between_two_jobs(here, web, tmp_path):
    web.env["COMPATMATRIX_CACHE_DIR"] = str(tmp_path / "own-cache")
    here.run("2.3.8")
    assert web.cli("cache", "clean", "--json").json["in_use"] == 0
    assert here.run("2.3.8").status == "passed"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda project: Project.load("absent.toml"), "absent.toml"),
        (lambda project: Project.load(3), "path takes a string or a path, not 3"),
        (lambda project: project.cells(matrix=["nope"]), "no matrix is named 'nope'"),
        (lambda project: project.cells(where=[3]), "where takes a string or a list of strings"),
        (lambda project: project.cells(strategy="all"), "`strategy`"),
        (lambda project: project.run(jobs=0), "jobs must be 1 or more"),
        (lambda project: project.run(jobs="2"), "`jobs`"),
        (lambda project: project.run("2.3.8", pytest_args="--pdb"), "needs the terminal"),
        (lambda project: project.lock(upgrade=True, check=True), "cannot go with"),
        (lambda project: project.bisect(package="werkzeug", good=2.3), "`good`"),
        (lambda project: project.bisect(good="1"), "needs --package"),
        (lambda project: project.report("report.pdf"), "give --format"),
        (lambda project: project.show(), "no run is recorded"),
    ],
)
def test_a_mistake_raises_an_error_that_names_it(here, capfd, call, message):
    with pytest.raises(CompatmatrixError, match=message) as caught:
        call(here)
    assert caught.value.exit_code == 2
    assert capfd.readouterr() == ("", "")
