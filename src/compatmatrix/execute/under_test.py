"""The modules that a cell is there to test, and the copy of each that its tests should import."""

from dataclasses import dataclass
from pathlib import Path

from compatmatrix.environments.recipe import Recipe
from compatmatrix.environments.store import Environment
from compatmatrix.plan.cells import Cell
from compatmatrix.shared.test_ids import TestId

_NOT_PACKAGES = {"test", "tests", "conftest", "setup"}


@dataclass(frozen=True)
class UnderTest:
    names: list[str]
    """The top-level modules of the project and of the axes."""
    checkouts: dict[str, str]
    """Where the checkout has each of the project's."""
    holding_tests: set[str]
    """Those whose folder in the checkout holds the tests themselves."""

    @property
    def tests_are_in_the_project(self) -> bool:
        return not self.holding_tests.isdisjoint(self.checkouts)

    def installed_first(self, use_checkout: bool) -> list[str]:
        """Return the names that must come from the environment, whatever is on `sys.path`."""
        from_checkout = self.holding_tests | set(self.checkouts if use_checkout else ())
        return [name for name in self.names if name not in from_checkout]


def modules_under_test(
    root: Path, cell: Cell, recipe: Recipe, environment: Environment
) -> UnderTest:
    modules = environment.contents.modules
    own = {name for wheel in recipe.wheels for name in modules(wheel.name)} - _NOT_PACKAGES
    of_axes = {
        name for package in cell.spec.axis_packages for name in modules(package.dist)
    } - _NOT_PACKAGES
    projects = [root / local.path for local in cell.spec.locals]
    checkouts = {name: path for name in own if (path := _find_source(name, projects))}
    targets = [(root / TestId.parse(test).path).resolve() for test in cell.tests or ["."]]
    names = sorted(own | of_axes)
    return UnderTest(names, checkouts, {name for name in names if _holds_tests(name, targets)})


def _find_source(name: str, projects: list[Path]) -> str | None:
    """Look at the top of each project, then in `src`, then in its other folders."""
    folders = []
    for project in filter(Path.is_dir, projects):
        others = [folder for folder in sorted(project.iterdir()) if _may_hold_source(folder)]
        folders += [project, project / "src", *others]
    for folder in folders:
        if (folder / f"{name}.py").is_file():
            return str((folder / f"{name}.py").resolve())
        if (folder / name / "__init__.py").is_file():
            return str((folder / name).resolve())
    # As for Python, a folder without `__init__.py` is a namespace package if nothing else is found.
    namespaces = (folder / name for folder in folders if any((folder / name).rglob("*.py")))
    return next((str(folder.resolve()) for folder in namespaces), None)


def _may_hold_source(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in ("build", "dist", *_NOT_PACKAGES):
        return False
    return folder.is_dir() and not (folder / "__init__.py").exists()


def _holds_tests(name: str, targets: list[Path]) -> bool:
    around = [path for target in targets for path in (target, *target.parents) if path.name == name]
    if any((package / "__init__.py").is_file() for package in around):
        return True
    below = [folder / name for target in targets for folder in (target, target / "src")]
    return any(any(package.rglob("test_*.py")) for package in below if package.is_dir())
