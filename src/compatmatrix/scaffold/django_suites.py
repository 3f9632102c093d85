"""What a suite that was written for Django's test runner needs in order to run in pytest."""

import re
from pathlib import Path

from compatmatrix.scaffold.pytest_settings import PytestSettings
from compatmatrix.scaffold.suite import Suite

_VARIABLE = "DJANGO_SETTINGS_MODULE"
_USUAL_SCRIPTS = ("runtests.py", "run_tests.py", "manage.py")
_ASSIGNMENT = re.compile(rf"""{_VARIABLE}["']\s*(?:,|\]\s*=)\s*["']([\w.]+)["']""")
_OPTION = re.compile(r"--settings[= ]([\w.]+)")


def adapt_django_suite(suite: Suite, root: Path, settings: PytestSettings) -> str | None:
    """Give the suite Django's settings and pytest-django, and return a note that says so.

    A project that already runs in pytest is left alone: pytest-django would keep its tests from
    the database.
    """
    if suite.runs_pytest or _VARIABLE.lower() in settings.table or _sets_django_up(root):
        return None
    commands = " ".join(word for command in suite.other_runners for word in command)
    if option := _OPTION.search(commands):
        suite.env[_VARIABLE] = option[1]
    for script in _scripts(root, suite):
        if _VARIABLE not in suite.env and (found := _ASSIGNMENT.search(_source(script))):
            suite.env[_VARIABLE] = found[1]
            if script.parent != root:
                suite.env.setdefault("PYTHONPATH", script.parent.relative_to(root).as_posix())
    if _VARIABLE not in suite.env:
        return None
    suite.deps.append("pytest-django")
    return f"Added pytest-django, to run Django's tests with the settings {suite.env[_VARIABLE]}."


def _scripts(root: Path, suite: Suite) -> list[Path]:
    """Return the scripts that may choose the settings, with those that the project runs first."""
    named = [word for command in suite.other_runners for word in command if word.endswith(".py")]
    usual = [folder + name for folder in ("", "tests/", "src/") for name in _USUAL_SCRIPTS]
    paths = [root / name for name in [*named, *usual]]
    return [path for path in paths if path.is_file() and path.is_relative_to(root)]


def _sets_django_up(root: Path) -> bool:
    conftests = [*root.glob("conftest.py"), *root.glob("test*/conftest.py")]
    return any(re.search(r"django\.setup\(|settings\.configure\(", _source(c)) for c in conftests)


def _source(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")
