"""A first matrix file for the project in a folder."""

from pathlib import Path
from typing import Any

import msgspec

from compatmatrix.config.requirements import Local, project, read_deps
from compatmatrix.config.uv_sources import ProjectSources
from compatmatrix.errors import NoVerdictError, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.plan.cells import EnvironmentSpec
from compatmatrix.plan.naming import requirement_name
from compatmatrix.redaction import without_credentials
from compatmatrix.scaffold import dependencies, first_axes, layout
from compatmatrix.scaffold.draft import Draft, list_as_comment, matrix_text
from compatmatrix.scaffold.find_suite import find_suite
from compatmatrix.scaffold.slow_imports import preload_line
from compatmatrix.scaffold.suite_packages import packages_of
from compatmatrix.shared.conditions import normalise

NO_TESTS = (
    "There are no tests yet. Add tests/test_smoke.py, or put your own folder under `tests`:\n"
    "def test_it_imports():\n    import json  # your package here"
)
_COMMENTS = {
    "project": "Built, and installed in every cell together with what it requires.",
    "groups": "Dependency groups of pyproject.toml.",
    "deps": 'Requirements, or "-r FILE". pytest is added unless it is named.',
    "python": "Every value must be installed, or be one that uv can download.",
}
_PACKAGE_AXIS = '"1.2" is the newest 1.2.x, "1.2.3" that release, and "<2" the newest that matches.'
_MORE_AXES = """\
# Any package can be an axis, as a list or as a range of its releases:
# numpy = ["1.26", "latest"]
# numpy = { range = ">=1.26", pick = "each-minor" }
"""


class FoundMatrix(msgspec.Struct, frozen=True):
    """A matrix without axes that runs a project's tests, and what it was made from."""

    keys: dict[str, Any]
    declared: dependencies.Declared
    has_tests: bool
    own_deps: list[str]
    """The `deps` that stand for the project's own requirements."""
    copied_groups: list[str]
    notes: list[str]
    not_carried: list[str]


def find_matrix(engine: Engine) -> FoundMatrix:
    """Find the tests of the project in the engine's folder, and what they need."""
    root = engine.root
    pyproject = layout.read_pyproject(root)
    notes: list[str] = []
    declared, installs = _declared(engine, pyproject, notes)
    suite = find_suite(engine, pyproject, declared, notes)
    packages = packages_of(suite, root, pyproject, declared, installs)

    own = usable_deps(packages.own, root, suite.not_carried)
    for_tests = usable_deps(packages.for_tests, root, suite.not_carried)
    in_place = {"PYTHONPATH": "src"} if not installs and (root / "src").is_dir() else {}
    has_tests = bool(suite.tests) or suite.finds_own_tests
    matrix: dict[str, Any] = {
        "tests": suite.tests if has_tests else ["tests"],
        "pytest-args": suite.pytest_args,
        "python-args": suite.python_args,
        "project": packages.project,
        "groups": packages.groups,
        "deps": list(dict.fromkeys(own + for_tests)),
        "env": in_place | suite.env,
        "pass-env": sorted(set(suite.pass_env)),
        "setup": suite.setup,
    }
    return FoundMatrix(
        matrix, declared, has_tests, own, packages.copied_groups, notes, suite.not_carried
    )


def draft_for_project(root: Path) -> Draft:
    engine = Engine(root)
    found = find_matrix(engine)
    matrix = found.keys
    declared = found.declared
    pythons = first_axes.admitted_pythons(engine, declared.requires_python)
    direct = declared.requirements if matrix["project"] else []
    candidates = direct or read_deps(found.own_deps, root).requirements
    with_a_source = ProjectSources(root).entries
    candidates = [line for line in candidates if requirement_name(line) not in with_a_source]
    axes, left_out = first_axes.choose_axes(engine, matrix, pythons, candidates)

    comments = dict.fromkeys(axes, _PACKAGE_AXIS) | _COMMENTS
    if copied := found.copied_groups:
        comments["deps"] += f"\nCopied from the dependency group {' and '.join(copied)}."
    if others := [python for python in pythons if python not in axes["python"]]:
        comments["python"] += f"\nThe project also admits {', '.join(others)}."
    summary = "; ".join(f"{name} {', '.join(values)}" for name, values in axes.items())
    ending = _MORE_AXES + list_as_comment("Not carried over:", found.not_carried)
    notes = [f"Axes: {summary}", *found.notes, *left_out]
    if preload := preload_line(_requirements(found, root)):
        notes.append(f"For quicker runs, uncomment `{preload}`.")
        preload += "  # import these once for each environment"
    return Draft(
        matrix_text(matrix | {"axes": axes}, comments, ending, preload),
        notes=notes,
        not_carried=found.not_carried,
        to_do=[] if found.has_tests else [NO_TESTS],
    )


def _requirements(found: FoundMatrix, root: Path) -> list[str]:
    """Return what the matrix asks for by name, in the project, its extras, groups and `deps`."""
    matrix = found.keys
    lines = dependencies.requirement_lines(matrix["deps"], root)
    if matrix["project"]:
        lines += found.declared.requirements
        for extra in project(matrix["project"], root).extras:
            lines += found.declared.extras.get(normalise(extra), [])
    groups = dependencies.groups_of(layout.read_pyproject(root))
    return lines + [line for group in matrix["groups"] for line in groups.get(normalise(group), [])]


def usable_deps(lines: list[str], root: Path, complaints: list[str]) -> list[str]:
    """Return the lines that a matrix file accepts, without credentials. Complain of the rest."""
    usable = []
    for written in lines:
        line = without_credentials(written)
        try:
            read_deps([line], root)
        except UsageError as error:
            complaints.append(f"Left out `{line}`: {without_credentials(str(error))}")
            continue
        if line != written:
            complaints.append(f"Left out the credentials of `{line}`")
        usable.append(line)
    return usable


def _declared(
    engine: Engine, pyproject: dict[str, Any], notes: list[str]
) -> tuple[dependencies.Declared, bool]:
    """Return what the project requires, and whether cells should install it."""
    written = dependencies.from_pyproject(pyproject)
    poetry = layout.lookup(pyproject, "tool", "poetry")
    is_package = "build-system" in pyproject or (engine.root / "setup.py").is_file()
    poetry_opts_out = layout.lookup(poetry, "package-mode") is False
    uv_opts_out = layout.lookup(pyproject, "tool", "uv", "package") is False
    if poetry_opts_out or uv_opts_out or not (is_package or "project" in pyproject):
        return written, False
    try:
        wheel = engine.packages.wheels(EnvironmentSpec(first_axes.HOST, locals=(Local("."),)))[0]
    except NoVerdictError as error:
        # With no build system it is likely an application, which was never meant to be built.
        outcome = "Cells need that to work" if is_package else "Cells will use its files in place"
        notes.append(f"{error}. {outcome}.")
        return written, is_package
    built = dependencies.from_metadata(wheel.name, wheel.requires)
    # Authors tend to put the requirement that matters most first, and metadata is sorted.
    order = {requirement_name(line): at for at, line in enumerate(written.requirements)}
    built.requirements.sort(key=lambda line: order.get(requirement_name(line), len(order)))
    return built, True
