"""A matrix from `init --from-tox` gives the verdicts that the real tox gives."""

import importlib.util
import json
import subprocess
import sys
import tomllib

import pytest
from support.index import repack_installed
from uv import find_uv_bin

HOST = f"3.{sys.version_info.minor}"
PYPROJECT = f"""
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "app"
version = "1"
requires-python = "=={HOST}.*"
dependencies = ["lib"]

[dependency-groups]
tests = ["pytest", "helper"]
"""
VERSION_TEST = """
import os, lib

def test_version():
    assert lib.__version__ == os.environ["EXPECTED"]
"""


@pytest.fixture
def app(project, index, tmp_path, need):
    need(importlib.util.find_spec("tox_uv"), "tox-uv")
    index.add("lib", "1.0.0")
    index.add("helper", "1.0")
    repack_installed(tmp_path, "setuptools")
    index.publish(next(tmp_path.glob("setuptools-*.whl")))
    project.write("pyproject.toml", PYPROJECT)
    project.write("src/app/__init__.py", "")
    return project


def call(project, *command):
    return subprocess.run(
        command, cwd=project.root, env=project.env, capture_output=True, text=True
    )


def statuses_in_tox(project):
    path = project.root.parent / "tox.json"
    done = call(project, sys.executable, "-m", "tox", "run", "--result-json", path)
    assert path.is_file(), done.stdout + done.stderr
    statuses = {}
    for name, env in json.loads(path.read_text())["testenvs"].items():
        if not name.startswith("."):
            assert env.get("test"), done.stdout
            statuses[name] = "passed" if env["result"]["success"] else "failed"
    return statuses


def statuses_in_cells(project):
    project.said = project.cli("init", "--from-tox", "--json", code=0).json
    statuses = project.run().statuses
    return {cell.removeprefix("tests-"): status for cell, status in statuses.items()}


@pytest.mark.slow
def test_the_interpreters_options_and_every_place_of_tests_are_kept(app):
    app.write(
        "tox.ini",
        """
        [tox]
        env_list = plain, warnings, bytes, dev, module, docs
        [testenv]
        package = wheel
        deps = pytest
        change_dir =
            module,docs: .tmp/{env_name}
            !module-!docs: {tox_root}
        commands =
            plain: python -m pytest tests
            warnings: python -W error -m pytest tests -k warns
            bytes: python -bb -m pytest tests -k bytes
            dev: python -X dev -m pytest tests -k dev_mode
            module: pytest --pyargs app {tox_root}/tests
            docs: pytest --pyargs app -k 'not inside' --doctest-glob=*.rst {tox_root}/docs
        """,
    )
    app.write("src/app/test_inside.py", "def test_inside(): assert False")
    app.write("docs/index.rst", ">>> 1\n2\n")
    app.tests(
        """
        import sys, warnings

        def test_warns():
            warnings.warn("old")

        def test_bytes():
            assert str(b"a")

        def test_dev_mode():
            assert not sys.flags.dev_mode
        """
    )
    expected = dict.fromkeys(["warnings", "bytes", "dev", "module", "docs"], "failed")
    expected["plain"] = "passed"
    assert statuses_in_tox(app) == expected
    assert statuses_in_cells(app) == expected
    assert app.said["not_carried"] == []


@pytest.mark.slow
def test_the_lock_runner_gives_its_groups_at_the_versions_in_uv_lock(app, index):
    app.write(
        "tox.ini",
        """
        [tox]
        env_list = locked, newer
        [testenv]
        runner = uv-venv-lock-runner
        package = wheel
        dependency_groups = tests
        set_env =
            locked: EXPECTED = 1.0.0
            newer: EXPECTED = 2.0.0
        commands =
            newer: uv pip install lib==2.0.0
            pytest
        """,
    )
    app.tests("import app, helper\n" + VERSION_TEST)
    assert call(app, find_uv_bin(), "lock").returncode == 0
    index.add("lib", "2.0.0")
    index.add("lib", "3.0.0")
    app.env["UV_NO_CACHE"] = "1"
    expected = {"locked": "passed", "newer": "passed"}
    assert statuses_in_tox(app) == expected
    assert statuses_in_cells(app) == expected
    # Plain `init` tries newer packages, but not a pytest that the suite has never met.
    app.cli("init", "--config", "plain.toml", code=0)
    assert f'"pytest<={pytest.__version__}"' in (app.root / "plain.toml").read_text()


def test_an_address_is_tested_and_an_unpinned_package_is_resolved(app, index, second_index):
    index.add("lib", "2.0.0")
    index.add("picky", "1.0", requires=["lib<2"])
    unreleased = second_index.add("lib", "9.0.dev0")
    address = f"{second_index.url.removesuffix('simple')}files/{unreleased.name}"
    app.write(
        "tox.ini",
        f"""
        [tox]
        env_list = pinned, free, main
        [testenv]
        skip_install = true
        deps =
            pytest
            pinned: lib==2.0.0
            free: lib
            free: picky
            main: {address}
        set_env =
            pinned: EXPECTED = 2.0.0
            free: EXPECTED = 1.0.0
            main: EXPECTED = 9.0.dev0
        commands = pytest
        """,
    )
    app.tests(VERSION_TEST)
    expected = dict.fromkeys(["pinned", "free", "main"], "passed")
    assert statuses_in_tox(app) == expected
    assert statuses_in_cells(app) == expected


def test_a_cell_that_lacks_a_command_is_not_green_until_its_guard_is_deleted(app):
    app.write(
        "tox.ini",
        """
        [tox]
        env_list = unit
        [testenv]
        skip_install = true
        deps = pytest
        commands =
            pytest
            pip install lib
        """,
    )
    app.tests()
    app.cli("init", "--from-tox", code=0)
    stopped = app.cli("run")
    assert stopped.code != 0
    assert "Not carried over from tox: the command `pip install lib`" in stopped.text

    path = app.root / "compatmatrix.toml"
    before, _, setup = path.read_text().partition("setup = [")
    path.write_text(before + setup.partition("\n]\n")[2])
    assert app.run(code=0).outcomes == {"test_ok": "passed"}


def test_environments_without_pytest_have_the_verdicts_of_tox(app, index):
    index.add("lib", "2.0.0")
    app.write(
        "tox.ini",
        """
        [tox]
        env_list = good, bad, oldest
        [testenv]
        skip_install = true
        deps = lib>=1
        uv_resolution =
            oldest: lowest-direct
        commands =
            good,oldest: python check.py 2.0.0 {env_tmp_dir}/out
            bad: python check.py 1.0.0 {env_tmp_dir}/out
            good: - python check.py 0 {env_tmp_dir}/out
        """,
    )
    app.write(
        "check.py",
        "import sys, lib; open(sys.argv[2], 'w'); assert lib.__version__ == sys.argv[1]",
    )
    expected = {"good": "passed", "bad": "failed", "oldest": "failed"}
    assert statuses_in_tox(app) == expected
    assert statuses_in_cells(app) == {f"checks-{name}": one for name, one in expected.items()}


def test_many_environments_are_read_with_progress(app):
    numbers = ",".join(str(number) for number in range(101))
    app.write(
        "tox.ini",
        f"""
        [tox]
        env_list = case_{{{numbers}}}
        [testenv]
        set_env = CASE = {{env_name}}
        commands = pytest
        """,
    )
    result = app.cli("init", "--from-tox", code=0)
    assert "100 of 101" in result.err
    matrix = tomllib.loads((app.root / "compatmatrix.toml").read_text())["matrix"]["tests"]
    assert len(matrix["axes"]["case"]["values"]) == 101
