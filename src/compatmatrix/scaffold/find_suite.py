"""Everything that a project says about its tests, completed by convention."""

from pathlib import Path
from typing import Any

from compatmatrix.errors import NoVerdictError, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.plan.naming import requirement_name
from compatmatrix.scaffold import dependencies, layout
from compatmatrix.scaffold.dependencies import Declared
from compatmatrix.scaffold.django_suites import adapt_django_suite
from compatmatrix.scaffold.imported_extras import imported_extras
from compatmatrix.scaffold.pytest_settings import PytestSettings, read_pytest_settings
from compatmatrix.scaffold.suite import Offered, Suite
from compatmatrix.scaffold.suite_of_hatch import suite_of_hatch
from compatmatrix.scaffold.suite_of_recipes import suite_of_recipes
from compatmatrix.scaffold.suite_of_tox import suite_of_tox
from compatmatrix.scaffold.tox_config import find_tox_file
from compatmatrix.shared.conditions import normalise

_UNITTEST_FILES = "test*.py"


def find_suite(
    engine: Engine, pyproject: dict[str, Any], declared: Declared, notes: list[str]
) -> Suite:
    """Return how the project's tests are run, and add what was found to `notes`."""
    root = engine.root
    offered = _offered(pyproject, declared)
    settings = read_pytest_settings(root)
    suite = _described_suite(engine, pyproject, offered)
    if suite.source:
        notes.append(f"Followed {suite.source}.")
    suite.extras = _declared_only(suite.extras, offered.extras, "extra", suite)
    suite.groups = _declared_only(suite.groups, offered.groups, "group", suite)
    # A script that runs the tests may install more than the tool that calls it.
    is_complete = suite.runs_pytest and suite.names_packages and not suite.may_need_more
    if not is_complete:
        _add_usual_packages(suite, offered, root)
    if note := adapt_django_suite(suite, root, settings):
        notes.append(note)
    suite.finds_own_tests = _finds_own_tests(suite, settings)
    if not suite.tests and not suite.finds_own_tests:
        _choose_tests(suite, root, settings, notes)
    if not is_complete:
        # An extra's own name may be that of the module which it supplies.
        installed = _requirements(suite, declared, offered, root) + suite.extras
        if extras := imported_extras(root, suite.tests, offered.extras, installed):
            suite.extras += extras
            notes.append(f"Added the extras that the tests import from: {', '.join(extras)}.")

    lines = _requirements(suite, declared, offered, root)
    present = {declared.name, *map(requirement_name, lines)}
    needed = settings.plugins(suite.pytest_args)
    if plugins := [line for line in needed if requirement_name(line) not in present]:
        suite.deps += plugins
        notes.append(f"Added the plugins that pytest's settings need: {', '.join(plugins)}.")
    return suite


def _add_usual_packages(suite: Suite, offered: Offered, root: Path) -> None:
    """Add the extras, groups and files whose names say that they are for the tests."""
    needs = dependencies.needs_of_tests(root, offered.extras, offered.groups)
    may_lack_all = not suite.names_packages or (suite.may_need_more and not suite.groups)
    if needs.are_for_tests or may_lack_all:
        suite.extras += needs.extras
        suite.groups += needs.groups
        suite.deps += [f"-r {name}" for name in needs.files]


def _offered(pyproject: dict[str, Any], declared: Declared) -> Offered:
    groups = dependencies.groups_of(pyproject)
    named = layout.lookup(pyproject, "tool", "uv", "default-groups")
    default = ["dev"] if named is None else named
    wanted = list(groups) if default == "all" else [normalise(name) for name in default]
    return Offered(declared.extras, groups, [name for name in wanted if name in groups])


def _described_suite(engine: Engine, pyproject: dict[str, Any], offered: Offered) -> Suite:
    """Return the suite of the first tool that runs pytest, or else of the first that has one."""
    root = engine.root
    found: list[Suite | None] = []
    unread = []
    if file := find_tox_file(root):
        try:
            found.append(suite_of_tox(engine, offered))
        except (UsageError, NoVerdictError) as error:
            unread.append(f"all of {file}: {error}")
    found += [suite_of_hatch(root, pyproject, offered), suite_of_recipes(root, offered)]
    suites = [suite for suite in found if suite] or [Suite()]
    suite = next((suite for suite in suites if suite.runs_pytest), suites[0])
    suite.not_carried += unread
    return suite


def _declared_only(
    names: list[str], declared: dict[str, list[str]], kind: str, suite: Suite
) -> list[str]:
    unknown = [name for name in names if name not in declared]
    suite.not_carried += [f"the {kind} {name}, which is empty or not declared" for name in unknown]
    return [name for name in names if name in declared]


def _finds_own_tests(suite: Suite, settings: PytestSettings) -> bool:
    """Return whether pytest is told of its tests by module names, or in a file of settings."""
    if "--pyargs" in settings.words("addopts") and settings.words("testpaths"):
        return True
    return not {"--pyargs", "-c"}.isdisjoint(suite.pytest_args)


def _choose_tests(suite: Suite, root: Path, settings: PytestSettings, notes: list[str]) -> None:
    """Give the suite the paths that the project's own command would collect tests from."""
    suite.tests = layout.find_tests(root)
    if settings.words("testpaths"):
        return
    patterns = settings.words("python_files")
    if not suite.runs_pytest and not patterns and layout.has_unittest_only_files(root):
        patterns = [_UNITTEST_FILES, "*_test.py"]
        suite.pytest_args += ["-o", f"python_files={' '.join(patterns)}"]
    places = layout.places_of_tests(root, patterns)
    beyond = [place for place in places if not any(map(Path(place).is_relative_to, suite.tests))]
    options = [*settings.words("addopts"), *suite.pytest_args]
    has_doctests = any(word.startswith(("--doctest-modules", "--doctest-glob")) for word in options)
    if has_doctests or (beyond and (suite.runs_pytest or patterns)):
        suite.tests = ["."]
    elif beyond:
        notes.append(f"There are also test files in {', '.join(beyond)}; add them to `tests`.")


def _requirements(suite: Suite, declared: Declared, offered: Offered, root: Path) -> list[str]:
    """Return the requirement lines of the project and of all that the suite names so far."""
    lines = list(declared.requirements)
    lines += [line for name in suite.extras for line in offered.extras[name]]
    lines += [line for name in suite.groups for line in offered.groups[name]]
    return lines + dependencies.requirement_lines(suite.deps, root)
