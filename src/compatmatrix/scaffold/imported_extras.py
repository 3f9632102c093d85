"""The extras that a suite cannot be imported without."""

import ast
import contextlib
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from compatmatrix.plan.naming import requirement_name
from compatmatrix.shared.conditions import normalise
from compatmatrix.shared.test_ids import TestId


def imported_extras(
    root: Path, tests: Iterable[str], extras: Mapping[str, list[str]], installed: Iterable[str]
) -> list[str]:
    """Return the extras that supply a module which the tests import and `installed` does not.

    A module is matched by name alone, to an extra or to one of its packages. Where several extras
    would do, the smallest is taken.
    """
    supplied = _likely_modules(installed)
    offers = {extra: {extra} | _likely_modules(lines) for extra, lines in extras.items()}
    chosen = []
    for module in sorted(_foreign_imports(root, tests)):
        offering = [extra for extra in extras if module in offers[extra]]
        if offering and module not in supplied:
            smallest = min(offering, key=lambda extra: len(extras[extra]))
            chosen.append(smallest)
            supplied |= offers[smallest]
    return chosen


def _likely_modules(requirements: Iterable[str]) -> set[str]:
    """Return the packages' names, also without the prefix that PyYAML and python-dotenv have."""
    names = set(map(requirement_name, requirements))
    return names | {re.sub(r"^(python-|py)", "", name) for name in names}


def _foreign_imports(root: Path, tests: Iterable[str]) -> set[str]:
    """Return the top-level modules that the tests import, also through the project's own."""
    waiting = [root / "conftest.py"]
    for path in tests:
        place = root / TestId.parse(path).path
        waiting += [place, *place.rglob("test*.py"), *place.rglob("*_test.py")]
        waiting += place.rglob("conftest.py")
    seen: set[Path] = set()
    foreign = set()
    while waiting:
        file = waiting.pop()
        if file in seen or not file.is_file():
            continue
        seen.add(file)
        for level, parts in _imports(file):
            bases = file.parents[level - 1 : level] if level else (root, root / "src")
            own = [found for base in bases for found in _files_of(base, parts)]
            waiting += own
            if not own and not level:
                foreign.add(normalise(parts[0]))
    return foreign


def _imports(file: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of leading dots and the name of each import that a file always runs."""
    statements = []
    # A suite may hold files that are invalid on purpose, or written for a newer Python.
    with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        statements = ast.parse(file.read_bytes()).body
    for statement in _with_fatal_tries_opened(statements):
        if isinstance(statement, ast.Import):
            for alias in statement.names:
                yield 0, alias.name.split(".")
        elif isinstance(statement, ast.ImportFrom):
            package = statement.module.split(".") if statement.module else []
            for alias in statement.names:
                yield statement.level, [*package, alias.name]
        elif isinstance(statement, ast.Expr | ast.Assign) and _may_skip_the_file(statement):
            return


def _with_fatal_tries_opened(statements: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield the statements, and the bodies of those `try`s whose handlers only give up."""
    for statement in statements:
        if isinstance(statement, ast.Try) and all(map(_gives_up, statement.handlers)):
            yield from statement.body
        else:
            yield statement


def _gives_up(handler: ast.ExceptHandler) -> bool:
    last = ast.unparse(handler.body[-1])
    return last.startswith(("raise", "sys.exit(", "exit(")) and "skip" not in last.lower()


def _may_skip_the_file(statement: ast.Expr | ast.Assign) -> bool:
    call = statement.value
    return isinstance(call, ast.Call) and ast.unparse(call.func).endswith("importorskip")


def _files_of(base: Path, parts: list[str]) -> Iterator[Path]:
    """Yield the files under `base` that run when a dotted name is imported."""
    for part in parts:
        base /= part
        for file in (base / "__init__.py", base.with_name(f"{part}.py")):
            if file.is_file():
                yield file
