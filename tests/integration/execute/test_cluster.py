"""A real `dask scheduler` and real `dask worker` processes on loopback, each with its own cache."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys

import psutil
import pytest
from support.index import write_wheel
from support.project import wait_for
from support.src_layout import write_src_layout

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these tests send POSIX signals")

# It has a child, reports itself, and waits until it is told to go on.
WAITING_TEST = """
    import os, pathlib, subprocess, sys, time
    def test_before(): pass
    def test_waits():
        signals = pathlib.Path(os.environ["SIGNALS"])
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
        (signals / f"{os.getppid()} {os.getpid()} {child.pid}.started").touch()
        while not (signals / "go").exists():
            time.sleep(0.05)
"""


class Cluster:
    def __init__(self, folder, env):
        self.folder, self.env, self.processes, self.workers = folder, env, [], []
        folder.mkdir()

    def start(self, *options, env=None):
        file = self.folder / "scheduler.json"
        self.scheduler = self._dask(
            "scheduler",
            ["scheduler", "--port", "0", "--scheduler-file", file, *options],
            # A scheduler needs nothing of ours.
            self.hiding_compatmatrix() | (env or {}),
        )
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        return self

    def add_workers(self, *envs, options=()):
        names = [f"worker{len(self.workers) + n}" for n in range(len(envs))]
        for name, env in zip(names, envs, strict=True):
            own = {
                n: str(self.folder / name / n) for n in ("COMPATMATRIX_CACHE_DIR", "UV_CACHE_DIR")
            }
            words = ["worker", self.address, "--nthreads", "1", "--no-nanny", *options]
            self.workers.append(self._dask(name, words, own | env))
        wait_for(lambda: all("Registered to" in self.log(name) for name in names))

    def hiding_compatmatrix(self):
        return self.customised("import sys; sys.modules['compatmatrix'] = None")

    def customised(self, code):
        """Variables for a process that first runs `code`."""
        folder = self.folder / f"site-{os.urandom(4).hex()}"
        folder.mkdir()
        (folder / "sitecustomize.py").write_text(code)
        return {"PYTHONPATH": str(folder)}

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def _dask(self, name, words, env):
        quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        env = self.env | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)} | env
        with (self.folder / f"{name}.log").open("w") as log:
            argv = [sys.executable, "-m", "dask", *map(str, words), *quiet]
            process = subprocess.Popen(argv, cwd=self.folder, env=env, stdout=log, stderr=log)
        self.processes.append(process)
        return process


@pytest.fixture
def cluster(project, tmp_path):
    with contextlib.closing(Cluster(tmp_path / "cluster", project.env)) as started:
        yield started


@pytest.fixture
def signals(project, tmp_path):
    folder = tmp_path / "signals"
    folder.mkdir()
    project.env = project.env | {"SIGNALS": str(folder)}
    project.matrix('pass-env = ["SIGNALS"]')
    project.tests(WAITING_TEST)
    return folder


@contextlib.contextmanager
def in_the_middle(project, cluster, signals):
    """A run whose test is waiting: the client, the worker's pid, and the test's processes."""
    with project.start("run", "--json", "--scheduler", cluster.address) as client:
        try:
            wait_for(lambda: any(signals.glob("*.started")) or client.poll() is not None)
            assert client.poll() is None, client.communicate()
            (mark,) = signals.glob("*.started")
            mark.unlink()
            worker, *pids = map(int, mark.stem.split())
            yield client, worker, [psutil.Process(pid) for pid in pids]
        finally:
            client.kill()


def ended(processes):
    def alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return not any(map(alive, processes))


def finish(client, code):
    out, err = client.communicate(timeout=120)
    assert client.returncode == code, err
    assert "Traceback" not in err, err
    return json.loads(out)


def outcomes(run):
    return [
        (
            cell["id"],
            cell["status"],
            cell["packages"],
            {t["id"]: t["outcome"] for t in cell["tests"]},
        )
        for cell in run["cells"]
    ]


BACKEND = """
    import shutil
    def build_wheel(folder, config_settings=None, metadata_directory=None):
        return shutil.copy("built/own-1.0-py3-none-any.whl", folder).rpartition("/")[2]
"""


def test_workers_get_all_they_need_and_give_the_outcomes_of_a_local_run(project, cluster, tmp_path):
    wheels, built = tmp_path / "wheel house", project.root / "built"
    wheels.mkdir()
    built.mkdir()
    for version in ("1.0.0", "2.0.0"):
        write_wheel(wheels, "lib", version, {"lib.py": f"version = {version!r}"})
    write_wheel(built, "own", "1.0", {"own.py": "answer = 42"})
    project.write("backend.py", BACKEND)
    project.write(
        "pyproject.toml",
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    )
    project.write(
        "matrix/compatmatrix.toml",
        f"""
        [matrix.m]
        tests = ["../tests"]
        project = ".."
        find-links = [{json.dumps(str(wheels))}]
        setup = [["./prepare.sh"]]
        axes = {{ lib = ["1.0.0", "2.0.0"], mode = {{ values = ["a", "b"], env = "MODE" }} }}
        """,
    )
    tally = project.write("matrix/tally", "prepared ")
    project.write("matrix/prepare.sh", "#!/bin/sh\nprintf I >> tally; cat tally\n").chmod(0o755)
    project.write("data/große Datei", "x" * 9_000_000)
    (project.root / "tests").mkdir()
    (project.root / "tests" / "data").symlink_to("../data")
    runner_log = project.root.parent / "runner.log"
    project.tests(f"""
        import os, pathlib, time, lib, own
        def test_files():
            data = pathlib.Path(__file__).parent / "data" / "große Datei"
            assert (own.answer, data.read_text()) == (42, "x" * 9_000_000)
        def test_variables():
            assert "OMP_NUM_THREADS" not in os.environ and os.environ["PYTHONHASHSEED"] != "6640"
        def test_fails_once(tmp_path):
            (tmp_path / "where.txt").write_text(__file__)
            marked = (lib.version, os.environ["MODE"]) == ("2.0.0", "b")
            if marked and "COMPATMATRIX_CACHE_DIR" in __file__:
                # On a worker, wait until the runner's log says that this cell is running.
                log = pathlib.Path({str(runner_log)!r})
                while "running    " + os.environ["COMPATMATRIX_CELL"] not in log.read_text():
                    time.sleep(0.05)
            assert not marked, "a marked failure"
    """)
    as_under_a_nanny = {"OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "6640"}
    cluster.start().add_workers(as_under_a_nanny, as_under_a_nanny)

    with runner_log.open("w") as log:
        remote = project.run("--scheduler", cluster.address, code=1, stderr=log)
    assert list(remote.statuses.values()) == ["passed", "passed", "passed", "failed"]
    (kept,) = project.root.rglob("where.txt")
    assert kept.read_text().startswith(str(cluster.folder))
    logs = project.cli("show", "--log").out
    assert "a marked failure" in logs
    # Sent once a worker: a later cell finds what an earlier one wrote there.
    assert "prepared II" in logs
    assert tally.read_text() == "prepared "
    for name in ("worker0", "worker1"):
        cache = cluster.folder / name / "COMPATMATRIX_CACHE_DIR"
        assert any(cache.glob("envs/*/*/ready"))
        assert not any(cache.glob("cluster/*/"))
    assert outcomes(remote.json) == outcomes(project.run("-j", 1, code=1).json)


@pytest.mark.slow
def test_a_killed_worker_loses_no_cell_and_leaves_no_process(project, cluster, signals):
    cluster.start().add_workers({}, {})
    with in_the_middle(project, cluster, signals) as (client, pid, processes):
        (worker,) = [worker for worker in cluster.workers if worker.pid == pid]
        worker.kill()
        wait_for(lambda: ended(processes))
        (signals / "go").touch()
        remote = finish(client, 0)
    assert "was lost, so the cell ran again" in remote["cells"][0]["warnings"][0]
    assert outcomes(remote) == outcomes(project.run(code=0).json)
    assert project.run("--scheduler", cluster.address, code=0).cell["cached"]
    assert not project.run("--scheduler", cluster.address, "--no-cache", code=0).cell["cached"]


@pytest.mark.slow
def test_an_artifact_outlives_its_worker_and_reaches_another_and_the_client(
    project, cluster, signals, tmp_path
):
    project.env["COMPATMATRIX_CACHE_DIR"] = str(tmp_path / "client")
    matrices = f"""
        [matrix.export]
        tests = ["export"]
        pass-env = ["SIGNALS"]
        axes.mode = {{ values = ["a"], env = "MODE" }}
        [matrix.serve]
        tests = [{json.dumps(str(project.root / "tests"))}]
        consumes = "export"
        pass-env = ["SIGNALS"]
    """
    project.write("compatmatrix.toml", matrices)
    exports = """
        import os
        from compatmatrix.testing import produce
        def test_export():
            (produce("model") / "weights").write_bytes(b"x" * 9_000_000)
            with open(os.environ["SIGNALS"] + "/exports", "a") as tally:
                tally.write("I")
    """
    project.write("export/test_export.py", exports)
    serves = """
        def test_serve(artifact):
            assert (artifact.path / "weights").read_bytes() == b"x" * 9_000_000
    """
    project.tests(serves, name="test_serve.py")
    cluster.start().add_workers({}, {})
    with in_the_middle(project, cluster, signals) as (client, pid, _):
        # The consumer has the producer's environment, and so went to the same worker.
        (maker,) = [worker for worker in cluster.workers if worker.pid == pid]
        assert len(list(cluster.folder.glob("worker*/*/artifacts/*"))) == 1
        maker.kill()
        (signals / "go").touch()
        producer, pair = finish(client, 0)["cells"]
    assert (signals / "exports").read_text() == "I"
    assert (pair["producer"], pair["producer_axes"]) == (producer["id"], {"export.mode": "a"})
    assert "was lost, so the cell ran again" in pair["warnings"][0]
    (artifact,) = producer["artifacts"]
    stores = [tmp_path / "client", *cluster.folder.glob("worker*/COMPATMATRIX_CACHE_DIR")]
    held = [[path.name for path in store.glob("artifacts/*")] for store in stores]
    assert held == [[artifact["digest"]]] * 3


@pytest.mark.slow
def test_remote_tests_stop_with_the_client_or_the_scheduler(project, cluster, signals):
    cluster.start().add_workers({})
    with in_the_middle(project, cluster, signals) as (client, _, processes):
        client.send_signal(signal.SIGINT)
        (cell,) = finish(client, 130)["cells"]
        assert ended(processes)
    assert (cell["status"], cell["tests"][0]["outcome"]) == ("cancelled", "passed")

    with in_the_middle(project, cluster, signals) as (client, _, processes):
        client.kill()
        wait_for(lambda: ended(processes))
        wait_for(lambda: not any(cluster.folder.glob("worker0/*/cluster/*/")))

    with in_the_middle(project, cluster, signals) as (client, _, processes):
        cluster.scheduler.kill()
        (cell,) = finish(client, 3)["cells"]
        wait_for(lambda: ended(processes))
    assert f"lost the scheduler at {cluster.address}" in cell["message"]


@pytest.mark.slow
def test_a_cluster_that_cannot_serve_is_a_clear_error(project, cluster):
    project.matrix()
    project.tests()
    cluster.start()
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        nowhere = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with project.start("run", "--json", "--scheduler", nowhere) as client:
            assert "has no workers" in project.run("--scheduler", cluster.address, code=3).err
            assert f"cannot reach a Dask scheduler at {nowhere}" in finish(client, 3)["message"]

    cluster.add_workers(
        cluster.hiding_compatmatrix(),
        cluster.customised("import compatmatrix; compatmatrix.__version__ = '0.0.0'"),
        cluster.customised("import platform; platform.machine = lambda: 'riscv64'"),
    )
    message = project.run("--scheduler", cluster.address, code=3).err
    assert "cannot import compatmatrix" in message
    assert "has compatmatrix 0.0.0" in message
    assert "-riscv64, and the locks are for" in message

    assert "is not an address" in project.run("--scheduler", "tcp://", code=2).err
    no_dask = cluster.customised("import sys; sys.modules['distributed'] = None")
    assert "compatmatrix[dask]" in project.run("--scheduler", nowhere, env=no_dask, code=2).err


@pytest.mark.slow
def test_tls(project, cluster, need):
    project.matrix()
    project.tests()
    cert, key = str(cluster.folder / "cert.pem"), str(cluster.folder / "key.pem")
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=dask", "-days", "1"]
    openssl = need(shutil.which("openssl"), "openssl")
    subprocess.run([openssl, *request, "-keyout", key, "-out", cert], check=True)
    tls = ["--tls-ca-file", cert, "--tls-cert", cert, "--tls-key", key, "--protocol", "tls"]
    cluster.start(*tls).add_workers({}, options=tls)
    assert cluster.address.startswith("tls://")

    settings = {"CA_FILE": cert, "CLIENT__CERT": cert, "CLIENT__KEY": key}
    env = {f"DASK_DISTRIBUTED__COMM__TLS__{name}": value for name, value in settings.items()}
    assert project.run("--scheduler", cluster.address, env=env, code=0).cell["status"] == "passed"
    assert "TLS" in project.run("--scheduler", cluster.address, code=3).err


@pytest.mark.slow
def test_a_worker_runs_commands_on_the_clients_files(project, cluster):
    project.write("check.sh", "#!/bin/sh\ncat data.txt; exit 1").chmod(0o755)
    project.write("data.txt", "from the client")
    project.write("compatmatrix.toml", '[matrix.m]\ncommands = [["./check.sh"], ["python", "-V"]]')
    cluster.start().add_workers({})
    result = project.run("--scheduler", cluster.address, code=1)
    assert result.outcomes == {"./check.sh": "failed", "python -V": "passed"}
    assert result.tests["./check.sh"]["output"] == "from the client"


@pytest.mark.slow
def test_the_coverage_of_workers_combines_in_the_checkout(project, cluster):
    write_src_layout(project, "def a():\n    return 1\ndef b():\n    return 1\n")
    axis = 'axes.mode = { values = ["a", "b"], env = "MODE" }'
    project.matrix(f'project = "."\ndeps = ["pytest-cov"]\n{axis}')
    project.tests("import os, mine\ndef test_it(): assert getattr(mine, os.environ['MODE'])()\n")
    cluster.start().add_workers({}, {})
    project.run("--scheduler", cluster.address, "--", "--cov=mine", "--cov=tests", code=0)
    files = project.cli("coverage", "--json", "--fail-under", "100", code=0).json["files"]
    assert [file["path"] for file in files] == ["src/mine/__init__.py", "tests/test_it.py"]
