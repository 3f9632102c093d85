"""What each key and command of a tox environment becomes, given tox's answer about it."""

import threading
import tomllib
from types import SimpleNamespace

import pytest

from compatmatrix.config.load import load_config
from compatmatrix.errors import UsageError
from compatmatrix.plan.commands import TEMP_FOLDER
from compatmatrix.scaffold.from_tox import draft_of
from compatmatrix.scaffold.tox_config import ToxConfig
from compatmatrix.scaffold.tox_import.source import Source

WORK = "/tox-work"
SITE = f"{WORK}/e0/lib/python3.10/site-packages"
ARCHIVE = "https://example.org/team/lib/archive/main.tar.gz"
PYPROJECT = """
[project]
name = "app"
version = "1"
dependencies = ["lib"]
optional-dependencies = { fast = ["speedup"], all = ["app[fast]", "more"] }
[dependency-groups]
old = ["lib==1.0.0"]
"""
# tox sets these in every environment.
TOXS_OWN = {
    "VIRTUAL_ENV": f"{WORK}/e",
    "TOX_ENV_NAME": "e",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PYTHONIOENCODING": "utf-8",
}


@pytest.fixture
def root(tmp_path):
    for name in ("tests/test_a.py", "docs/index.rst", "make.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("")
    (tmp_path / "runtests.py").write_text("import pytest; pytest.main()")
    (tmp_path / "pyproject.toml").write_text(PYPROJECT)
    return tmp_path


def imported(root, *envs, unlisted=()):
    """Return the draft for environments with these keys. ROOT stands for the project's folder."""
    answers = {}
    for number, keys in enumerate(envs):
        given = {"runner": "virtualenv", "base_python": ["py310"], "change_dir": "ROOT"}
        given |= {"commands": ["pytest"], "pass_env": [], **keys}
        given["set_env"] = TOXS_OWN | keys.get("set_env", {})
        answers[f"e{number}"] = placed(given, root)
    tox = ToxConfig("tox.ini", str(envs), "tox", WORK, answers, list(unlisted), str(root), [])
    source = Source(tox, root, None, threading.Event())
    draft = draft_of(source, SimpleNamespace(find=lambda python: True))
    (root / "compatmatrix.toml").write_text(draft.matrix_file)
    load_config(root / "compatmatrix.toml")
    return draft


def placed(value, root):
    if isinstance(value, dict):
        return {key: placed(inner, root) for key, inner in value.items()}
    if isinstance(value, list):
        return [placed(inner, root) for inner in value]
    return value.replace("ROOT", str(root)) if isinstance(value, str) else value


def matrix(draft):
    (only,) = tomllib.loads(draft.matrix_file)["matrix"].values()
    return only


def only_cell(draft):
    """Return the keys of a draft's one cell, wherever in the matrix they stand."""
    keys = matrix(draft)
    keys |= {name: value for name, (value,) in keys.pop("axes", {}).items()}
    for cell in keys.pop("cells", ()):
        keys |= cell
    return {
        key: value for key, value in keys.items() if key not in ("python", "label", "test-timeout")
    }


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("pytest -v --tb=short tests", {"tests": ["tests"]}),
        ("python -W error -m pytest", {"python-args": ["-W", "error"]}),
        ("python -bb -X dev -m pytest", {"python-args": ["-bb", "-X", "dev"]}),
        (f"{WORK}/e/bin/python -OOm pytest", {"python-args": ["-OO"]}),
        ("python -Werror -m coverage run -p -m pytest", {"python-args": ["-Werror"]}),
        ("uv run --no-sync python -X utf8 -m pytest", {"python-args": ["-X", "utf8"]}),
        ("env MODE=a pytest", {"env": {"MODE": "a"}}),
        ("sh -c 'MODE=a python -b -m pytest'", {"env": {"MODE": "a"}, "python-args": ["-b"]}),
        ("pytest -m 'not slow' -W error", {"pytest-args": ["-m", "not slow", "-W", "error"]}),
        ("pytest --runslow --db sqlite", {"pytest-args": ["--runslow", "--db", "sqlite"]}),
        ("pytest --ignore docs tests", {"pytest-args": ["--ignore", "docs"], "tests": ["tests"]}),
        ("pytest ROOT/tests/test_a.py::test_it", {"tests": ["tests/test_a.py::test_it"]}),
        (f"pytest {SITE}/app/core", {"pytest-args": ["--pyargs", "app.core"]}),
        (f"pytest --cov {SITE}/app --basetemp={WORK}/t", {"pytest-args": ["--cov", "app"]}),
        ("python -m unittest tests.test_a.Case", {"tests": ["tests/test_a.py::Case"]}),
        ("- pytest", {"allow-failure": True}),
    ],
)
def test_what_the_test_command_says_is_kept(root, command, expected):
    assert only_cell(imported(root, {"commands": [command]})) == expected


@pytest.mark.parametrize(
    ("folder", "command", "tests", "arguments"),
    [
        ("ROOT/.tmp/e", "pytest --pyargs app ROOT/docs", ["docs"], ["--pyargs", "app"]),
        ("ROOT/.tmp/e", "pytest ../../docs --pyargs app", ["docs"], ["--pyargs", "app"]),
        (f"{WORK}/e/tmp", "pytest --pyargs app.a app.b", None, ["--pyargs", "app.a", "app.b"]),
        ("ROOT/tests", "pytest", ["tests"], None),
        ("ROOT/tests", "pytest test_a.py ../docs", ["tests/test_a.py", "docs"], None),
        ("ROOT/tests", "pytest --ignore=test_a.py", ["tests"], ["--ignore=tests/test_a.py"]),
    ],
)
def test_paths_and_modules_survive_a_change_of_folder(root, folder, command, tests, arguments):
    cell = only_cell(imported(root, {"change_dir": folder, "commands": [command]}))
    assert cell.get("tests") == tests
    assert cell.get("pytest-args") == arguments
    assert "setup" not in cell


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (ARCHIVE, f"lib @ {ARCHIVE}"),
        ("git+https://example.org/a/speed-up", "speedup @ git+https://example.org/a/speed-up"),
        ("git+https://example.org/a/lib.git@main", "lib @ git+https://example.org/a/lib.git@main"),
        ("git+https://example.org/a/b#egg=other", "other @ git+https://example.org/a/b"),
        ("-e git+https://example.org/a/lib", "lib @ git+https://example.org/a/lib"),
        (
            "https://example.org/new-1-py3-none-any.whl",
            "new @ https://example.org/new-1-py3-none-any.whl",
        ),
    ],
)
def test_an_address_is_kept_under_its_packages_name(root, line, expected):
    assert only_cell(imported(root, {"deps": [line]})) == {"deps": [expected]}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"package": "wheel", "extras": ["fast"]}, {"project": ".[fast]"}),
        ({"package": "deps-only", "extras": ["all"]}, {"deps": ["lib", "more", "speedup"]}),
        ({"dependency_groups": ["old"]}, {"groups": ["old"]}),
        ({"pip_pre": True}, {"prerelease": "allow"}),
        ({"uv_resolution": "lowest-direct"}, {"resolution": "lowest-direct"}),
        ({"set_env": {"UV_RESOLUTION": "lowest"}}, {"resolution": "lowest"}),
        ({"set_env": {"UV_EXCLUDE_NEWER": "2024-01-01"}}, {"as-of": "2024-01-01"}),
        ({"set_env": {"PIP_ONLY_BINARY": "lib"}}, {"deps": ["--only-binary lib"]}),
        ({"set_env": {"DATA": "ROOT/docs"}}, {"env": {"DATA": "docs"}}),
        ({"commands_pre": [f"{WORK}/e/bin/python make.py"]}, {"setup": [["python", "make.py"]]}),
        ({"commands": ["pytest", "ls -l docs", f"cat {WORK}/e/log"]}, {}),
        ({"commands_pre": ["pip install -e .[fast]"]}, {"project": ".[fast]"}),
        ({"commands_pre": [f"uv pip install {ARCHIVE}"]}, {"deps": [f"lib @ {ARCHIVE}"]}),
        ({"deps": ["lib<2"], "commands_pre": ["pip install lib==2"]}, {"deps": ["lib==2"]}),
        (
            {"deps": ["lib<2"], "commands_pre": ["pip install -U --pre lib"]},
            {"deps": ["lib"], "lib": "pre"},
        ),
        ({"deps": ["lib"], "commands_pre": ["pip uninstall -y lib"]}, {"lib": "none"}),
        (
            {"dependency_groups": ["old"], "commands_pre": ["pip install lib==2.0.0"]},
            {"groups": ["old"], "deps": ["lib==2.0.0"], "force": ["lib==2.0.0"]},
        ),
        (
            {"commands": ["coverage run --source app -m pytest", "coverage report --fail-under 9"]},
            {"deps": ["pytest-cov"], "pytest-args": ["--cov=app", "--cov-fail-under=9"]},
        ),
    ],
)
def test_what_is_installed_and_prepared_is_kept(root, keys, expected):
    draft = imported(root, keys)
    assert only_cell(draft) == expected
    assert draft.not_carried == []


@pytest.mark.parametrize("open_range", ["lib", "lib>=1", "lib<3", "lib!=2.0"])
def test_a_conditional_dependency_with_no_pin_is_left_to_the_resolver(root, open_range):
    cells = matrix(imported(root, {"deps": ["lib>=1.0,<1.1"]}, {"deps": [open_range]}, {}))["cells"]
    assert cells == [
        {"label": "e0", "python": "3.10", "lib": "<1.1,>=1.0"},
        {"label": "e1", "python": "3.10", "deps": [open_range]},
        {"label": "e2", "python": "3.10"},
    ]


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        (["ruff check ROOT/docs", "pip list", "mypy"], [["ruff", "check", "docs"], ["mypy"]]),
        (["python -Werror runtests.py -v"], [["python", "-Werror", "runtests.py", "-v"]]),
        (["xvfb-run pytest"], [["xvfb-run", "pytest"]]),
        (["bash -c 'cd tests && pytest'"], [["bash", "-c", "cd tests && pytest"]]),
        (["uv run --no-sync coverage run make.py"], [["coverage", "run", "make.py"]]),
        (["uv build", "twine check dist"], [["uv", "build"], ["twine", "check", "dist"]]),
        (
            [f"{WORK}/e0/bin/sphinx-build -d {WORK}/trees docs {WORK}/e0/tmp/html"],
            [["sphinx-build", "-d", f"{TEMP_FOLDER}/trees", "docs", f"{TEMP_FOLDER}/html"]],
        ),
        # Beside commands pytest needs `tests`, and any path there would add to this run.
        (["pytest --pyargs app", "mypy"], [["pytest", "--pyargs", "app"], ["mypy"]]),
    ],
)
def test_an_environment_without_pytest_keeps_its_commands(root, commands, expected):
    draft = imported(root, {"commands": commands})
    assert only_cell(draft) == {"commands": expected}
    assert draft.not_carried == []


@pytest.mark.parametrize(("settings", "tests"), [("", ["."]), ("testpaths = docs", ["docs"])])
def test_commands_beside_pytest_leave_it_the_same_tests(root, settings, tests):
    (root / "pytest.ini").write_text(f"[pytest]\n{settings}")
    draft = imported(root, {"commands": ["mypy", "python make.py", "pytest", "ls made.txt"]})
    assert only_cell(draft) == {
        "tests": tests,
        "setup": [["python", "make.py"]],
        "commands": [["mypy"], ["ls", "made.txt"]],
    }


def test_a_pytest_before_the_commands_is_never_lost(root):
    draft = imported(root, {"commands_pre": ["pytest --pyargs app"], "commands": ["mypy"]})
    assert only_cell(draft) == {"commands": [["pytest", "--pyargs", "app"], ["mypy"]]}


def test_environments_are_sorted_into_matrices(root):
    suite = {"commands": ["python runtests.py"]}
    others = [{"commands": [line]} for line in ("flake8", "mypy", "python make.py --release")]
    draft = imported(
        root, suite, suite | {"base_python": ["py311"]}, *others, unlisted=["e3", "e4"]
    )
    file = tomllib.loads(draft.matrix_file)
    assert file["default"] == ["tests", "checks"]
    assert file["matrix"]["tests"]["axes"] == {"python": ["3.10", "3.11"]}
    assert file["matrix"]["checks"]["commands"] == [["flake8"]]
    assert file["matrix"]["unlisted"]["commands"] == [["mypy"]]
    assert draft.not_carried == ["e4: the whole environment: it is not in env_list"]


def test_a_series_is_no_axis_value_where_its_lowest_release_is_wanted(root):
    lowest = {"deps": ["lib>=1,<2"], "uv_resolution": "lowest-direct"}
    first, second = matrix(imported(root, lowest, {"deps": ["lib>=2,<3"]}))["cells"]
    assert first["deps"] == ["lib>=1,<2"]
    assert second["lib"] == "<3,>=2"


def test_each_run_of_pytest_is_a_cell(root):
    commands = ["pytest tests", "python make.py", "python -O -m pytest docs"]
    first, second = matrix(imported(root, {"commands": commands}))["cells"]
    assert first == {"label": "e0-1", "python": "3.10", "tests": ["tests"]}
    assert second["tests"] == ["docs"]
    assert second["python-args"] == ["-O"]
    assert second["setup"] == [["python", "make.py"]]


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"commands": ["mypy", "pip install lib==2", "mypy"]}, "between two commands"),
        ({"commands": [f"mypy {SITE}/app"]}, "tox's own folders"),
        ({"commands": ["mypy"], "change_dir": f"{WORK}/e/tmp"}, "only tox makes"),
        ({"commands": ["pytest --cov", "coverage xml", "diff-cover coverage.xml"]}, "diff-cover"),
        ({"commands": ["! pytest"]}, "has to fail"),
        ({"commands": ["pytest", "pip install lib==2"]}, "runs after the tests"),
        ({"commands": ["pytest docs", "pytest tests", "ls build/made.txt"]}, "made.txt"),
        ({"commands": ["pytest", "coverage report --fail-under=90"]}, "limit on coverage"),
        (
            {"commands": ["coverage run -m pytest", "coverage report --fail-under=90", "pytest"]},
            "limit on coverage",
        ),
        ({"commands": [f"pytest {WORK}/e/generated"]}, ".tox/e/generated"),
        ({"commands_pre": ["pip install --no-deps lib"]}, "--no-deps"),
        ({"commands_pre": ["pip install --no-build-isolation ."]}, "--no-build-isolation"),
        ({"commands_pre": ["poetry install"]}, "poetry install"),
        ({"commands_pre": ["pip uninstall -y lib", "pip check"]}, "pip check"),
        ({"commands": ["pip uninstall -y lib", "pytest", "uv pip check"]}, "pip check"),
        ({"install_command": "pip install --no-deps {packages}"}, "install_command"),
        ({"deps": ["-r absent.txt"]}, "absent.txt"),
        ({"dependency_groups": ["absent"]}, "absent"),
        ({"set_env": {"PATH": "ROOT/bin"}}, "PATH"),
        ({"set_env": {"DATA": f"{WORK}/e/data"}}, "DATA"),
        ({"system_site_packages": True}, "system_site_packages"),
        ({"runner": "conda"}, "conda"),
        ({"package": "external"}, "external"),
    ],
)
def test_what_cannot_be_kept_stops_the_cell(root, keys, named):
    draft = imported(root, keys)
    table = matrix(draft)
    last_cell = table.get("cells", [{}])[-1]
    guard = (table | last_cell)["setup"][0]
    assert guard[:3] == ["python", "-c", "import sys; sys.exit(sys.argv[1])"]
    assert named in guard[3]
    assert any(named in line and line.endswith("(guarded)") for line in draft.not_carried)


def test_no_secret_is_copied(root):
    keys = {
        "deps": ["lib @ https://me:hunter2@example.org/lib-1.tar.gz"],
        "set_env": {"MY_TOKEN": "hunter2"},
        "commands": ["pytest --password=hunter2"],
    }
    draft = imported(root, keys)
    assert "hunter2" not in repr(draft)
    assert matrix(draft)["pass-env"] == ["MY_TOKEN"]
    assert "Export MY_TOKEN" in "\n".join(draft.to_do)


def test_a_plain_environment_has_no_notice(root):
    keys = {"commands": ["pip list", "pip check", "pytest -q", "coverage html", "rm -f .coverage"]}
    draft = imported(root, keys)
    assert draft.not_carried == []
    assert only_cell(draft) == {}


def test_pypy_and_free_threaded_builds_become_values_of_the_axis(root):
    names = ["pypy310", "py314t", "python3.13t"]
    draft = imported(root, *({"base_python": [name]} for name in names))
    assert set(matrix(draft)["axes"]["python"]) == {"pypy3.10", "3.14t", "3.13t"}


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"commands": ["pip list"]}, "no command that tests or checks"),
        ({"commands": ["coverage combine", "coverage report"]}, "coverage of other environments"),
        ({"base_python": ["pypy3"]}, "not pypy3"),
        ({"base_python": ["graalpy3.11"]}, "not graalpy3.11"),
        ({"base_python": ["py27"]}, "not py27"),
        ({"platform": "beos"}, "platform beos"),
        ({"deps": {"error": "no such file"}}, "tox cannot give deps: no such file"),
    ],
)
def test_an_environment_that_cannot_be_a_cell_is_named(root, keys, reason):
    (line,) = imported(root, {}, keys).not_carried
    assert line.startswith("e1: ")
    assert reason in line
    with pytest.raises(UsageError, match=reason):
        imported(root, keys)


def test_preload_is_suggested_only_for_what_is_slow_to_import(root):
    assert 'preload = ["torch"]' in imported(root, {"deps": ["torch>=2", "lib"]}).notes[-1]
    assert not any("preload" in note for note in imported(root, {"deps": ["lib"]}).notes)
