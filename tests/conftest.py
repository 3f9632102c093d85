import os
import shutil

import pytest
from support.index import Index, repack_installed
from support.project import Project

from compatmatrix.execute.engine import Engine

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Some tests import onnxruntime.


@pytest.fixture(scope="session")
def session_folder(tmp_path_factory):
    """Caches that the tests share. Each test's index has an address, and so entries, of its own."""
    folder = tmp_path_factory.mktemp("session")
    (folder / "wheels").mkdir()
    repack_installed(folder / "wheels", "pytest", "pytest-check", "pytest-cov", "pytest-xdist")
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def index(tmp_path, session_folder):
    (tmp_path / "index").mkdir()
    server = Index(tmp_path / "index", session_folder / "wheels")
    yield server
    server.close()


@pytest.fixture
def machine_env(session_folder):
    """This machine's variables, with a cache of the test session's own."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    return env | {"COMPATMATRIX_CACHE_DIR": str(session_folder / "cache")}


@pytest.fixture
def project(tmp_path, index, machine_env):
    """A folder whose only index is `index`. Its cells can use the host's Python and no other."""
    env = {n: v for n, v in machine_env.items() if not n.startswith(("UV_", "PIP_"))}
    env |= {
        "UV_DEFAULT_INDEX": index.url,
        "UV_CACHE_DIR": str(tmp_path / "uv"),
        "UV_NO_CONFIG": "1",
        "UV_HTTP_RETRIES": "0",
        "UV_PYTHON_DOWNLOADS": "never",
        "PIP_CONFIG_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
    }
    yield Project(tmp_path / "project", env)
    shutil.rmtree(tmp_path / "uv", ignore_errors=True)


@pytest.fixture
def online_project(tmp_path, machine_env):
    """A folder that uses this machine's real index."""
    return Project(tmp_path / "online", machine_env)


@pytest.fixture
def need():
    """`need(found, "what")` skips where something is absent, and fails in CI, which installs it."""

    def check(found, what):
        if not found:
            required = os.environ.get("COMPATMATRIX_REQUIRE_ALL")
            (pytest.fail if required else pytest.skip)(f"{what} is not installed")
        return found

    return check


@pytest.fixture
def need_python(need, tmp_path, session_folder, monkeypatch):
    monkeypatch.setenv("COMPATMATRIX_CACHE_DIR", str(session_folder / "cache"))
    return lambda version: need(Engine(tmp_path).interpreters.find(version), f"Python {version}")


@pytest.fixture
def second_index(tmp_path):
    """An index that starts empty, and that nothing uses until a test names it."""
    (tmp_path / "second").mkdir()
    server = Index(tmp_path / "second", tmp_path / "second")
    yield server
    server.close()


@pytest.fixture
def uv_project(project, tmp_path):
    """A `project` in which uv reads its files, with a user's and a system's of the test's own."""
    del project.env["UV_NO_CONFIG"]
    project.env["XDG_CONFIG_HOME"] = str(tmp_path / "user")
    project.env["XDG_CONFIG_DIRS"] = str(tmp_path / "system")
    project.write("../system/uv/uv.toml", "")
    return project
