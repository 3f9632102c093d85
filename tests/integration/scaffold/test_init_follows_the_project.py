"""Plain `init` takes what the project's own tox, hatch and pytest settings name."""

import sys
import tomllib

import pytest
from support.backend import publish_sdist
from support.index import repack_installed

HOST = f"3.{sys.version_info.minor}"
PYPROJECT = f"""
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "app"
version = "1"
requires-python = "=={HOST}.*"
optional-dependencies = {{ fast = ["speedup"], dev = ["not-on-the-index"] }}

[dependency-groups]
qa = ["helper"]
"""
TESTS = """
import os, sys
import app, helper, speedup

def test_settings():
    assert os.environ["MODE"] == "strict"
    assert sys.flags.bytes_warning == 2

def test_slow():
    assert False
"""
COMMAND = "python -bb -m pytest -k 'not slow'"
DESCRIPTIONS = {
    "tox.ini": f"""
        [tox]
        env_list = lint, py3{{11,12}}
        [testenv]
        extras = fast
        dependency_groups = qa
        set_env = MODE = strict
        commands = {COMMAND} --basetemp={{envtmpdir}} {{posargs:{{toxinidir}}/checks}}
        [testenv:lint]
        deps = not-on-the-index
        commands = ruff check
    """,
    "tox.toml": """
        env_list = ["types", "unit"]
        env.types = { deps = ["not-on-the-index"], commands = [["mypy"]] }
        [env.unit]
        runner = "uv-venv-lock-runner"
        extras = ["fast"]
        dependency_groups = ["qa"]
        set_env.MODE = "strict"
        commands = [["python", "-bb", "-m", "pytest", "-k", "not slow", "checks"]]
    """,
    "hatch.toml": f"""
        [envs.default]
        features = ["fast"]
        env-vars = {{ MODE = "{{env:MODE:strict}}" }}
        [envs.test]
        dependency-groups = ["qa"]
        scripts = {{ test = "inner checks", inner = "{COMMAND} {{args:elsewhere}}" }}
    """,
}


@pytest.fixture
def app(project, index, tmp_path):
    for name in ("helper", "speedup", "lib"):
        index.add(name, "1.0")
    index.add("lib", "2.0")
    repack_installed(tmp_path, "setuptools")
    index.publish(next(tmp_path.glob("setuptools-*.whl")))
    project.write("pyproject.toml", PYPROJECT)
    project.write("src/app/__init__.py", "")
    return project


def init(project, **options):
    project.said = project.cli("init", "--json", code=0, **options).json
    matrix = tomllib.loads((project.root / "compatmatrix.toml").read_text())["matrix"]["tests"]
    return {key: value for key, value in matrix.items() if key != "axes"}


@pytest.mark.parametrize("file", DESCRIPTIONS)
def test_groups_extras_variables_and_arguments_are_taken(app, file):
    app.write(file, DESCRIPTIONS[file])
    app.write("checks/test_it.py", TESTS)
    app.tests("def test_not_run_by_the_project(): assert False")
    assert init(app, env={"MODE": "of this shell"}) == {
        "tests": ["checks"],
        "pytest-args": ["-k", "not slow"],
        "python-args": ["-bb"],
        "project": ".[fast]",
        "groups": ["qa"],
        "env": {"MODE": "strict"},
    }
    assert app.said["not_carried"] == []
    assert app.run(code=0).outcomes == {"test_settings": "passed"}


@pytest.mark.parametrize("factor", ["", "tests: "])
def test_a_package_that_tox_varies_is_installed_and_not_pinned(app, factor):
    app.write(
        "tox.ini",
        f"""
        [tox]
        env_list = tests-{{old,new}}
        [testenv]
        deps =
            helper==1.0
            old: lib==1.0
            new: lib==2.0
        commands =
            {factor}pytest
        """,
    )
    app.tests()
    assert init(app)["deps"] == ["helper==1.0", "lib"]


def test_secrets_stay_out_of_the_file_and_what_is_lost_is_named(app):
    app.write("local.env", "FROM_FILE=hunter2\n")
    app.write(
        "tox.ini",
        """
        [testenv]
        set_env =
            API_TOKEN = hunter2
            OUTER = {env:OUTER:}
            SCRATCH = {envtmpdir}
            file|local.env
        commands =
            pytest tests
            pytest -m slow
            python check_docs.py
        """,
    )
    app.tests()
    matrix = init(app, env={"OUTER": "hunter2"})
    assert matrix["pass-env"] == ["API_TOKEN", "FROM_FILE", "OUTER"]
    text = (app.root / "compatmatrix.toml").read_text()
    assert "hunter2" not in text
    for lost in ("API_TOKEN", "SCRATCH", "pytest -m slow", "check_docs.py"):
        assert lost in " ".join(app.said["not_carried"])
        assert lost in text.partition("# Not carried over")[2]


def test_a_tox_file_that_cannot_be_read_is_named_and_the_usual_names_are_used(app):
    app.write("tox.toml", "env_list = [")
    app.write("requirements-test.txt", "helper")
    app.tests()
    assert init(app)["deps"] == ["-r requirements-test.txt"]
    assert "all of tox.toml" in app.said["not_carried"][0]


def test_a_tox_file_that_only_lints_is_not_followed(app):
    app.write("tox.ini", "[testenv]\ndeps = not-on-the-index\ncommands = flake8")
    app.write("requirements-test.txt", "helper")
    app.tests()
    assert init(app)["deps"] == ["-r requirements-test.txt"]


def test_a_plugin_that_only_the_settings_name_is_installed(app):
    app.write("pyproject.toml", PYPROJECT.replace("not-on-the-index", "helper"))
    app.write("pytest.toml", '[pytest]\naddopts = ["-n", "1"]')
    app.tests()
    assert init(app)["deps"] == ["pytest-xdist"]
    assert app.run(code=0).outcomes == {"test_ok": "passed"}


@pytest.mark.parametrize(
    ("head", "deps"),
    [
        ('project = { name = "app", version = "1", dependencies = ["lib"] }', ["lib"]),
        ("", ["./packages/mine"]),
    ],
)
def test_a_workspace_member_is_never_taken_from_the_index(app, head, deps):
    app.write(
        "pyproject.toml",
        f"""
        {head}
        [tool.uv]
        package = false
        workspace.members = ["packages/*"]
        sources.lib.workspace = true
        """,
    )
    app.write("packages/mine/pyproject.toml", 'project = { name = "lib", version = "0.1" }')
    app.write("packages/mine/src/lib/__init__.py", "MINE = True")
    app.tests("def test_it():\n    from lib import MINE\n")
    assert init(app)["deps"] == deps
    assert app.run(code=0).cell["packages"]["lib"] == "0.1"


def test_a_suite_for_djangos_runner_runs_whole(online_project):
    project = online_project
    project.write("requirements.txt", "django==5.2.7")
    project.write(
        "manage.py", 'import os\nos.environ.setdefault("DJANGO_SETTINGS_MODULE", "site_settings")'
    )
    project.write(
        "site_settings.py",
        """
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}
        INSTALLED_APPS = ["django.contrib.contenttypes"]
        """,
    )
    project.write("shop/__init__.py", "")
    project.write(
        "shop/tests.py",
        """
        from django.contrib.contenttypes.models import ContentType
        from django.test import TestCase

        class Shop(TestCase):
            def test_database(self):
                self.assertEqual(ContentType.objects.count(), 1)
        """,
    )
    project.cli("init", code=0)
    assert project.run(code=0).outcomes == {"test_database": "passed"}


def test_a_python_that_lacks_a_wheel_is_passed_over(project, index, need_python, tmp_path):
    need_python("3.12")
    need_python("3.13")
    index.add("native", "1.0", tag="cp311.cp312-none-any")
    publish_sdist(index, tmp_path / "builds", "native", "1.0")
    project.write(
        "pyproject.toml",
        """
        [project]
        name = "app"
        version = "1"
        requires-python = ">=3.11,<3.14"
        dependencies = ["native"]
        [tool.uv]
        package = false
        """,
    )
    project.tests()
    notes = project.cli("init", "--json", code=0).json["notes"]
    assert notes[0] == "Axes: python 3.11, 3.12"
    assert "Left out Python 3.13: native 1.0 has no wheel for it" in notes
