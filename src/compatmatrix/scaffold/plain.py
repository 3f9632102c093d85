"""A first matrix file for the project in a folder."""

from pathlib import Path
from typing import Any

from compatmatrix.config.requirements import Local, read_deps
from compatmatrix.envs.tools import Tools
from compatmatrix.errors import NoVerdictError, UsageError
from compatmatrix.plan.cells import Needs
from compatmatrix.plan.naming import requirement_name
from compatmatrix.redaction import without_credentials
from compatmatrix.scaffold import dependencies, first_axes, layout
from compatmatrix.scaffold.draft import Draft, matrix_text

NO_TESTS = (
    "There are no tests yet. Add tests/test_smoke.py, or put your own folder under `tests`:\n"
    "def test_it_imports():\n    import json  # your package here"
)
_COMMENTS = {
    "project": "Built, and installed in every cell together with what it requires.",
    "deps": 'Requirements, or "-r FILE". pytest is added unless it is named.',
    "python": "Every value must be installed, or be one that uv can download.",
}
_PACKAGE_AXIS = '"1.2" is the newest 1.2.x, "1.2.3" that release, and "<2" the newest that matches.'
_MORE_AXES = """\
# Any package can be an axis, as a list or as a range of its releases:
# numpy = ["1.26", "latest"]
# numpy = { range = ">=1.26", pick = "each-minor" }
"""


def draft_for_project(root: Path) -> Draft:
    tools, pyproject = Tools(root), layout.read_pyproject(root)
    notes: list[str] = []
    declared, installs = _declared(tools, pyproject, notes)
    groups = dependencies.groups_of(pyproject)
    needs = dependencies.needs_of_tests(root, declared.extras, groups)

    own = [] if installs else list(declared.requirements)
    if not declared.requirements:
        main = ("requirements.txt", "requirements/base.txt")
        own = [f"-r {name}" for name in main if (root / name).is_file()]
    own = usable_deps(own, root, notes)
    for_tests = [line for name in needs.extras if not installs for line in declared.extras[name]]
    for_tests += [line for name in needs.groups for line in groups[name]]
    for_tests += [f"-r {name}" for name in needs.files]
    if not installs:  # Such as "app[extra]", which the index must not be asked for.
        name = requirement_name(layout.lookup(pyproject, "project", "name") or "")
        for_tests = [line for line in for_tests if not name or requirement_name(line) != name]

    tests = layout.find_tests(root)
    extras = f"[{','.join(needs.extras)}]" if needs.extras else ""
    matrix: dict[str, Any] = {
        "tests": tests or ["tests"],
        "project": f".{extras}" if installs else None,
        "deps": list(dict.fromkeys(own + usable_deps(for_tests, root, notes))),
        "env": {"PYTHONPATH": "src"} if not installs and (root / "src").is_dir() else {},
    }
    pythons = first_axes.admitted_pythons(tools, declared.requires_python)
    direct = declared.requirements if installs else []
    axes, left_out = first_axes.choose_axes(
        tools, matrix, pythons, direct or read_deps(own, root).requirements
    )
    comments = dict.fromkeys(axes, _PACKAGE_AXIS) | _COMMENTS
    if needs.groups:
        comments["deps"] += f"\nCopied from the dependency group {' and '.join(needs.groups)}."
    if others := [python for python in pythons if python not in axes["python"]]:
        comments["python"] += f"\nThe project also admits {', '.join(others)}."
    summary = "; ".join(f"{name} {', '.join(values)}" for name, values in axes.items())
    return Draft(
        matrix_text(matrix | {"axes": axes}, comments, _MORE_AXES),
        notes=[f"Axes: {summary}", *notes, *left_out],
        to_do=[] if tests else [NO_TESTS],
    )


def usable_deps(lines: list[str], root: Path, complaints: list[str]) -> list[str]:
    """Those that a matrix file accepts, with no credentials."""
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
    tools: Tools, pyproject: dict[str, Any], notes: list[str]
) -> tuple[dependencies.Declared, bool]:
    """What the project requires, and whether cells should install it."""
    written = dependencies.from_pyproject(pyproject)
    poetry = layout.lookup(pyproject, "tool", "poetry")
    is_package = "build-system" in pyproject or (tools.root / "setup.py").is_file()
    opted_out = (
        layout.lookup(poetry, "package-mode"),
        layout.lookup(pyproject, "tool", "uv", "package"),
    )
    if False in opted_out or not (is_package or "project" in pyproject):
        return written, False
    try:
        (wheel,) = tools.wheels(Needs(first_axes.HOST, locals=(Local("."),)))
    except NoVerdictError as error:
        # With no build system it is likely an application, which was never meant to be built.
        outcome = "Cells need that to work" if is_package else "Cells will use its files in place"
        notes.append(f"{error}. {outcome}.")
        return written, is_package
    built = dependencies.from_metadata(wheel.requires)
    # Authors tend to put the requirement that matters most first, and metadata is sorted.
    order = {requirement_name(line): n for n, line in enumerate(written.requirements)}
    built.requirements.sort(key=lambda line: order.get(requirement_name(line), len(order)))
    return built, True
