"""Mistakes in a matrix file that show only when one key is held against another, or the disk."""

import functools
import os
import shlex
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import msgspec

from compatmatrix.config import requirements, values
from compatmatrix.config.commands import as_lists
from compatmatrix.config.groups import read_group
from compatmatrix.config.models import AxisTable, Build, Changes, ExplicitCell, Matrix, MatrixFile
from compatmatrix.config.producers import check_consumes, producers_of
from compatmatrix.config.shapes import Problems
from compatmatrix.errors import UsageError, suggestion
from compatmatrix.shared.conditions import alias_table, name_among, normalise, producer_name
from compatmatrix.shared.test_ids import TestId

_SETTINGS = {field.encode_name for field in msgspec.structs.fields(Matrix)} | {"exclude", "when"}


def check_file(file: MatrixFile, table: dict[str, Any], root: Path, problems: Problems) -> None:
    if not file.matrix and not problems.lines:
        problems.add("matrix", "is missing; add a [matrix.NAME] table, or run `compatmatrix init`")
    for name in file.default:
        if name not in file.matrix:
            advice = suggestion(name, file.matrix, "matrices")
            problems.add("default", f"no matrix is named {name!r}; {advice}")
    _check_twins("packages", file.packages, problems)
    _check_twins("matrix", file.matrix, problems)
    check_consumes(file.matrix, problems)
    for name, matrix in file.matrix.items():
        _MatrixCheck(file, name, table["matrix"][name], root, problems).run(matrix)


def missing_tests(tests: Iterable[str], root: Path) -> Iterable[str]:
    """Yield a message for each test whose file or folder does not exist."""
    for test in tests:
        path = root / TestId.parse(test).path
        if not path.exists():
            beside = sorted(entry.name for entry in path.parent.glob("[!.]*"))
            yield f"{test!r} does not exist; {suggestion(path.name, beside, 'entries there')}"


def aliases_of(file: MatrixFile) -> dict[str, list[str]]:
    """Return the distributions that each name of the [packages] table stands for."""
    aliases: dict[str, list[str]] = {}
    for short, package in file.packages.items():
        aliases |= alias_table(short, package.dist or [short], package.provides)
    return aliases


class _MatrixCheck:
    """The checks of one matrix. `written` is its TOML table, which has the rejected values too."""

    def __init__(
        self, file: MatrixFile, name: str, written: dict[str, Any], root: Path, problems: Problems
    ) -> None:
        self.key = f"matrix.{name}"
        self.written = written
        self.producers = {other: file.matrix[other] for other in producers_of(name, file.matrix)}
        self.root = root
        self.problems = problems
        self.aliases = aliases_of(file)
        self.packages = {normalise(name): package for name, package in file.packages.items()}

    def run(self, matrix: Matrix) -> None:
        self._changes(self.key, matrix)
        self._project(matrix)
        _check_twins(f"{self.key}.axes", matrix.axes, self.problems)
        self._one_axis_a_package(f"{self.key}.axes", matrix.axes)
        for name, axis in matrix.axes.items():
            key = f"{self.key}.axes.{name}"
            if _variable_of(axis):
                self._axis(name, axis)
            elif not self._is_misplaced(key, name):
                self._spelling(key, name, ["python", *self.aliases], matrix.axes)
                self._axis(name, axis)
        self._variables(matrix)
        self._inputs(matrix)
        self._without_pytest(matrix)
        declared = self._declared_axes()
        variables = {normalise(name) for name, axis in matrix.axes.items() if _variable_of(axis)}
        for key, cell in self.problems.numbered(f"{self.key}.cells", matrix.cells):
            self._cell(key, cell, declared, variables)
        self._rules(matrix, declared + self._keys_of_cells())

    def _inputs(self, matrix: Matrix) -> None:
        """Check that the inputs exist, since a misspelt one would let a stale pass stand."""
        if matrix.setup:
            return  # A setup command may be what writes them.
        for message in missing_tests(matrix.inputs, self.root):
            self.problems.add(f"{self.key}.inputs", message)

    def _declared_axes(self) -> list[str]:
        """Return the axes' names, rejected ones included, so that rules on those are accepted."""
        axes = self.written.get("axes")
        if not isinstance(axes, dict):
            return []
        return [normalise(name) for name in axes]

    def _keys_of_cells(self) -> list[str]:
        cells = self.written.get("cells")
        if not isinstance(cells, list):
            return []
        names: list[str] = []
        for cell in cells:
            if isinstance(cell, dict):
                names.extend(map(normalise, cell))
        return names

    def _cell(self, key: str, cell: ExplicitCell, declared: list[str], variables: set[str]) -> None:
        """Check an explicit cell. `variables` are the declared axes that set a variable."""
        self._changes(key, cell)
        _check_twins(key, cell.rest, self.problems)
        self._one_axis_a_package(key, cell.rest)
        for name, value in cell.rest.items():
            place = f"{key}.{name}"
            if normalise(name) not in declared:
                if self._is_misplaced(place, name):
                    continue
                self._spelling(place, name, ["python", *declared, *self.aliases], cell.rest)
            if normalise(name) not in variables:
                self._value(place, name, value)
            elif isinstance(value, Build):
                self.problems.add(place, "installs nothing; write a string here")

    def _project(self, matrix: Matrix) -> None:
        """Check `project`, and the groups that the matrix, its cells and its rules take from it."""
        try:
            folder = requirements.project_folder(matrix.project, self.root)
        except UsageError as error:
            self.problems.add(f"{self.key}.project", str(error))
            return

        def read(group: str) -> None:
            requirements.read_deps(read_group(group, folder), self.root)

        for key, holder in self._holders(matrix):
            for group in holder.groups:
                self.problems.check(f"{key}.groups", read, group)

    def _rules(self, matrix: Matrix, axes: list[str]) -> None:
        names = self._names_in_rules(axes)
        for other, producer in self.producers.items():
            written = [*producer.axes, *(name for cell in producer.cells for name in cell.rest)]
            theirs = self._names_in_rules([normalise(name) for name in written])
            names += [producer_name(other, name) for name in theirs]
        for key, rule in self.problems.numbered(f"{self.key}.rules", matrix.rules):
            self._changes(key, rule)
            for condition in rule.when:
                name = name_among(condition, names)
                if name not in names:
                    advice = suggestion(name, names, "names that rules see")
                    self.problems.add(f"{key}.when", f"{name!r} is not an axis here; {advice}")

    def _names_in_rules(self, axes: list[str]) -> list[str]:
        names = [*axes, "python", "platform"]
        names += [dist for axis in axes for dist in self.aliases.get(axis, ())]
        names += [short for short, dists in self.aliases.items() if set(dists) & set(axes)]
        return names

    def _axis(self, name: str, axis: tuple[str | Build, ...] | AxisTable) -> None:
        key = f"{self.key}.axes.{name}"
        written = self.written["axes"][name]
        if not isinstance(axis, AxisTable):
            if written == []:
                self.problems.add(key, "has no values; add one, or remove the axis")
            for place, value in self.problems.numbered(key, axis):
                self._value(place, name, value)
        elif "env" in written:
            reserved = normalise(name) in ("python", "platform")
            if reserved or {"range", "pick", "last"} & set(written):
                self.problems.add(key, "an axis with env installs nothing; give it only values")
        elif "values" in written:
            self.problems.add(key, 'values needs env = "NAME"; for a package, write a plain list')
        elif not written:
            self.problems.add(key, 'is empty; write a list, or a range such as { range = ">=1" }')

    def _variables(self, matrix: Matrix) -> None:
        """Check that each variable is set by one axis, and that the axis has values.

        Otherwise a cell's label would say one thing while the cell tests another.
        """
        named = {normalise(name) for cell in matrix.cells for name in cell.rest}
        setters: dict[str, str] = {}
        for name, axis in matrix.axes.items():
            variable = _variable_of(axis)
            if not variable:
                continue
            key = f"{self.key}.axes.{name}"
            first = setters.setdefault(variable, name)
            if first != name:
                self.problems.add(f"{key}.env", f"{first!r} sets {variable} too; rename one")
            if not self.written["axes"][name].get("values") and normalise(name) not in named:
                self.problems.add(key, 'has no values; add values = ["..."], or remove the axis')

    def _one_axis_a_package(self, key: str, names: Iterable[str]) -> None:
        axes: dict[str, str] = {}
        for name in dict.fromkeys(map(normalise, names)):
            dists = self.packages[name].dist if name in self.packages else ()
            for dist in alias_table(name, dists or [name], ())[name]:
                first = axes.setdefault(dist, name)
                if first != name:
                    self.problems.add(f"{key}.{name}", f"{first!r} installs {dist} too; keep one")

    def _is_misplaced(self, key: str, name: str) -> bool:
        """Report a setting that stands where a package should, and say whether it is one.

        This is easy to write, since TOML puts every key below [matrix.NAME.axes] in that table.
        """
        if name not in _SETTINGS or name in self.packages:
            return False
        home = "a rule" if name in ("exclude", "when") else f"[{self.problems.prefix}{self.key}]"
        self.problems.add(
            key, f"belongs in {home}; for a package of that name, add `{name} = {{}}` to [packages]"
        )
        return True

    def _value(self, key: str, name: str, value: str | Build) -> None:
        if normalise(name) == "python":
            text = value if isinstance(value, str) else value.requirement
            if value != values.AUTO:
                self.problems.check(key, values.python_version, text)
        elif normalise(name) == "platform":
            self.problems.add(key, "platform is the machine that runs the cell; use it in rules")
        elif isinstance(value, Build):
            find = functools.partial(requirements.local, root=self.root)
            self.problems.check(f"{key}.requirement", find, value.requirement)
        else:
            self.problems.check(key, values.axis_specifier, value)

    def _changes(self, key: str, changes: Changes | Matrix) -> None:
        read = functools.partial(requirements.read_deps, root=self.root)
        for line in changes.deps:
            self.problems.check(f"{key}.deps", read, [line])
        for name, commands in (("setup", changes.setup), ("commands", changes.commands)):
            for program, *arguments in commands:
                if " " in program and not os.path.exists(self.root / program):
                    lists = as_lists([f"{program} {shlex.join(arguments)}".strip()])
                    self.problems.add(f"{key}.{name}", f"there is no shell; write it as {lists}")

    def _without_pytest(self, matrix: Matrix) -> None:
        """Report what is meant for pytest where `commands` have taken its place."""
        holders = self._holders(matrix)
        if any(holder.tests for _, holder in holders):
            return
        advice = "and with `commands` and no `tests` pytest does not run; add `tests`"
        if matrix.commands and matrix.consumes:
            self.problems.add(f"{self.key}.consumes", f"gives artifacts to tests, {advice}")
        for key, holder in holders:
            if not (matrix.commands or holder.commands):
                continue
            arguments = {"pytest-args": holder.pytest_args, "python-args": holder.python_args}
            for name in filter(arguments.get, arguments):
                message = f"is for pytest, {advice}, or put the arguments in the command"
                self.problems.add(f"{key}.{name}", message)

    def _holders(self, matrix: Matrix) -> list[tuple[str, Matrix | Changes]]:
        """Return the matrix, its explicit cells and its rules, each with its key."""
        holders: list[tuple[str, Matrix | Changes]] = [(self.key, matrix)]
        holders += self.problems.numbered(f"{self.key}.cells", matrix.cells)
        holders += self.problems.numbered(f"{self.key}.rules", matrix.rules)
        return holders

    def _spelling(self, key: str, name: str, known: list[str], beside: Collection[str]) -> None:
        """Report a name that is a slip of the fingers away from a known one.

        Nothing looser counts as a mistake, since any name could be a real package.
        """
        if normalise(name) in known:
            return
        present = {normalise(other) for other in beside}
        for other in known:
            if other not in present and _is_slip(normalise(name), other):
                self.problems.add(
                    key, f"did you mean {other!r}? If not, add `{name} = {{}}` to [packages]"
                )
                return


def _variable_of(axis: tuple[str | Build, ...] | AxisTable) -> str | None:
    """Return the variable that an axis sets, or None for an axis of a package."""
    return axis.env if isinstance(axis, AxisTable) else None


def _is_slip(typed: str, meant: str) -> bool:
    """Say whether `typed` is `meant` with a letter swapped with the next, left out or doubled.

    Digits and short names do not count: boto and boto3 are different packages.
    """
    if typed == meant or len(meant) <= 4:
        return False
    for position, letter in enumerate(meant):
        if not letter.isalpha():
            continue
        before = meant[:position]
        after = meant[position + 1 :]
        swapped = before + after[:1] + letter + after[1:]
        doubled = before + letter + letter + after
        if typed in (swapped, doubled):
            return True
        if before and typed == before + after:
            return True
    return False


def _check_twins(key: str, names: Iterable[str], problems: Problems) -> None:
    """Report names that differ only in case or punctuation."""
    seen: dict[str, str] = {}
    for name in names:
        first = seen.setdefault(normalise(name), name)
        if first != name:
            problems.add(f"{key}.{name}", f"is another spelling of {first!r}; keep one")
