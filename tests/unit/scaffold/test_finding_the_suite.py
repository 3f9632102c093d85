"""What plain `init` makes of a project's files, without uv or tox."""

import shlex
import textwrap

import pytest

from compatmatrix.errors import UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.scaffold import dependencies, layout
from compatmatrix.scaffold.find_suite import find_suite
from compatmatrix.scaffold.installers import add_installed
from compatmatrix.scaffold.pytest_commands import read_pytest_command
from compatmatrix.scaffold.suite import Offered, Suite
from compatmatrix.scaffold.suite_packages import packages_of

PROJECT = """
[project]
name = "app"
[project.optional-dependencies]
yaml = ["PyYAML"]
bson = ["pymongo"]
gpu = ["torch"]
everything = ["PyYAML", "torch", "app[bson]"]
"""


@pytest.fixture
def suite_of(tmp_path):
    def find(files):
        for name, text in {"pyproject.toml": PROJECT, "tests/test_a.py": "", **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        pyproject = layout.read_pyproject(tmp_path)
        return find_suite(Engine(tmp_path), pyproject, dependencies.from_pyproject(pyproject), [])

    return find


@pytest.mark.parametrize(
    ("command", "python_args", "tests", "options"),
    [
        ("pytest --cov src qa", "", "qa", "--cov src"),
        ("py.test --runslow qa qa/test_a.py::test_b", "", "qa qa/test_a.py::test_b", "--runslow"),
        ("pytest --data data", "", "", "--data data"),
        ("pytest --pyargs qa data/", "", "data", "--pyargs qa"),
        ("pytest --junitxml out.xml --cov-report=html -m qa", "", "", "-m qa"),
        ("/e/bin/python3.12 -X dev -Im pytest", "-X dev -I", "", ""),
        ("python -W error -m coverage run -m pytest -x", "-W error", "", "-x"),
        ("uv run --with pytest python -mpytest qa", "", "qa", ""),
    ],
)
def test_a_pytest_command_is_taken_apart(tmp_path, command, python_args, tests, options):
    for name in ("src/app.py", "qa/test_a.py", "data/a.csv"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    found = read_pytest_command(shlex.split(command), tmp_path, tmp_path)
    assert found.python_args == python_args.split()
    assert found.tests == tests.split()
    assert [word for option in found.options for word in option] == options.split()


def test_installing_pytest_is_not_running_it(tmp_path):
    assert read_pytest_command(["pip", "install", "pytest"], tmp_path, tmp_path) is None


@pytest.mark.parametrize(
    ("command", "extras", "groups", "deps"),
    [
        ("uv run pytest", [], ["dev"], []),
        ("uv sync --all-extras --no-extra b --group=qa --no-dev", ["a"], ["qa"], []),
        ("uv run --only-group qa --with six pytest", [], ["qa"], ["six"]),
        ("python -m pip install -e .[a,b] -rqa.txt", [], [], ["-r qa.txt", ".[a,b]"]),
        ("uv pip install -U --python 3.12 six==1.16", [], [], ["six==1.16"]),
        ("poetry install -E a --with qa", ["a"], ["qa"], []),
        ("pdm sync -G b,qa", ["b"], ["qa"], []),
    ],
)
def test_what_an_installer_installs(command, extras, groups, deps):
    suite = Suite()
    offered = Offered({"a": [], "b": []}, {"dev": [], "qa": []}, ["dev"])
    assert add_installed(suite, command.split(), offered)
    assert (suite.extras, suite.groups, suite.deps) == (extras, groups, deps)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("Justfile", 'test *a="-x":\n    uv run {{ if p { "-p" } }} --extra gpu pytest {{a}}\n'),
        ("Makefile", "docs:\n\tuv run --all-extras x\ntest: a\n\t@uv run \\\n\t--extra gpu pytest"),
    ],
)
def test_the_test_recipe_names_extras(suite_of, file, text):
    assert suite_of({file: text}).extras == ["gpu"]


@pytest.mark.parametrize(
    ("test", "extras"),
    [
        ("import yaml", ["yaml"]),
        ("from app.formats import mongo", ["bson"]),
        ("from .shared import x", ["gpu"]),
        ("import app", []),
        ("try:\n    import torch\nexcept ImportError:\n    pass", []),
        ("try:\n    import torch\nexcept ImportError:\n    print()\n    sys.exit(1)", ["gpu"]),
        ("try:\n    import torch\nexcept ImportError:\n    raise unittest.SkipTest", []),
        ("import pytest\npytest.importorskip('torch')\nimport torch", []),
        ("this is not Python", []),
    ],
)
def test_extras_that_the_tests_import_from(suite_of, test, extras):
    files = {
        "src/app/__init__.py": "",
        "src/app/formats/mongo.py": "import bson",
        "tests/shared.py": "import torch",
        "tests/test_a.py": test,
    }
    assert suite_of(files).extras == extras


@pytest.mark.parametrize(
    ("files", "deps"),
    [
        ({"setup.cfg": "[tool:pytest]\nDJANGO_SETTINGS_MODULE = s"}, ["pytest-django"]),
        ({".pytest.ini": "[pytest]\nrequired_plugins = a>=1 b"}, ["a>=1", "b"]),
        ({"pytest.ini": "[pytest]\naddopts = --cov=app -nauto"}, ["pytest-cov", "pytest-xdist"]),
        ({"pytest.ini": "", "setup.cfg": "[tool:pytest]\nasyncio_mode = auto"}, []),
        (
            {"pytest.ini": "[pytest]\ntimeout = 5", "test-requirements.txt": "pytest_timeout<3"},
            ["-r test-requirements.txt"],
        ),
        ({"pyproject.toml": 'project.name = "pytest-timeout"\ntool.pytest.timeout = "5"'}, []),
    ],
)
def test_plugins_that_the_settings_need(suite_of, files, deps):
    assert suite_of(files).deps == deps


@pytest.mark.parametrize(
    ("files", "tests"),
    [
        ({"bench/test_speed.py": ""}, ["tests"]),
        ({"bench/test_speed.py": "", "hatch.toml": 'envs.a.scripts.b = "pytest"'}, ["."]),
        ({"pytest.ini": "[pytest]\naddopts = --doctest-modules"}, ["."]),
        ({"pytest.ini": "[pytest]\ntestpaths = ."}, ["."]),
        ({"pytest.ini": "[pytest]\naddopts = --pyargs\ntestpaths = app"}, []),
        ({"hatch.toml": 'envs.a.scripts.b = "pytest -c other.ini"'}, []),
        ({"pytest.ini": "[pytest]\npython_files = check_*.py", "app/check_a.py": ""}, ["."]),
        ({"hatch.toml": 'envs.a.scripts.b = "pytest --pyargs app"'}, []),
        (
            {"hatch.toml": 'envs.a.scripts.b = "pytest qa && pytest tests"', "qa/a.py": ""},
            ["qa", "tests"],
        ),
    ],
)
def test_no_test_that_the_project_runs_is_left_out(suite_of, files, tests):
    assert suite_of(files).tests == tests


def test_hatch_test(suite_of):
    table = """
        [envs.default]
        dependencies = ["not-inherited"]
        [envs.hatch-test]
        extra-dependencies = ["six", "lib @ {root:uri}/lib"]
        extra-args = ["-W", "error"]
        parallel = true
        env-vars = { DATA = "{root}/data", OUTER = "{env:OUTER}" }
    """
    suite = suite_of({"hatch.toml": table})
    assert suite.deps[:3] == ["six", "lib @ ./lib", "pytest-mock"]
    assert suite.pytest_args == ["-W", "error", "-n", "logical"]
    assert suite.env == {"DATA": "./data"}
    assert "OUTER" in suite.not_carried[0]


def test_commands_before_pytest(suite_of):
    table = """
        [envs.test.scripts]
        test = ["pip install {root}/lib", "mypy", "python make.py", "uv run other.py", "pytest"]
    """
    suite = suite_of({"hatch.toml": table})
    assert suite.deps == ["./lib"]
    assert suite.setup == [["python", "make.py"]]
    assert suite.not_carried == ["the command `uv run other.py`"]


def test_a_circle_of_hatch_templates_is_an_error(suite_of):
    with pytest.raises(UsageError, match="its own template"):
        suite_of({"hatch.toml": 'envs = { a.template = "b", b.template = "a" }'})


SETTINGS_IN_SCRIPT = {"tests/runtests.py": "os.environ['DJANGO_SETTINGS_MODULE'] = 'mine'"}


@pytest.mark.parametrize(
    ("files", "env"),
    [
        (SETTINGS_IN_SCRIPT, {"DJANGO_SETTINGS_MODULE": "mine", "PYTHONPATH": "tests"}),
        (
            {"hatch.toml": 'envs.test.scripts.test = "django-admin test --settings=a.b"'},
            {"DJANGO_SETTINGS_MODULE": "a.b"},
        ),
        (SETTINGS_IN_SCRIPT | {"tests/conftest.py": "django.setup()"}, {}),
    ],
)
def test_djangos_settings(suite_of, files, env):
    suite = suite_of(files)
    assert suite.env == env
    assert ("pytest-django" in suite.deps) == bool(env)


def test_an_application_is_not_asked_of_the_index(suite_of, tmp_path):
    groups = '[dependency-groups]\ntest = ["app[everything]", "six"]'
    suite = suite_of({"pyproject.toml": PROJECT + groups})
    pyproject = layout.read_pyproject(tmp_path)
    declared = dependencies.from_pyproject(pyproject)
    packages = packages_of(suite, tmp_path, pyproject, declared, installs=False)
    assert packages.groups == []
    assert packages.for_tests == ["PyYAML", "torch", "pymongo", "six"]
