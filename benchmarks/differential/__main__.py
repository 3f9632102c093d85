"""Compares compatmatrix with plain pytest on public projects, test by test.

python benchmarks/differential [PROJECT ...]
"""

import argparse
import enum
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import sdists
from commands import StepError
from outcomes import Outcomes, differences, package_differences, renamed_tests
from projects import DEFAULT_LIST, Project, read_projects
from with_compatmatrix import Cell, init_and_run
from with_plain_pytest import install_and_test

_LINES_SHOWN = 20
# Most of the projects have no dependencies, so `--warm` preloads these too.
_STANDARD_MODULES = ("asyncio", "decimal", "multiprocessing", "unittest.mock")


class Verdict(enum.IntEnum):
    AGREES = 0
    NEEDS_AN_EDIT = 1
    """`init` chose a cell that cannot be installed, by either side."""
    DIFFERS = 2


def main() -> int:
    """Compare the chosen projects, and return 1 if any of them differs."""
    parser = _parser()
    arguments = parser.parse_args()
    projects = read_projects(arguments.list)
    if unknown := [name for name in arguments.names if name not in projects]:
        parser.error(f"{arguments.list} does not list {', '.join(unknown)}")
    names = arguments.names or list(projects)

    verdicts: list[Verdict] = []
    for name in names:
        project = projects[name]
        print(f"{name} {project.version} ({project.kind})", flush=True)
        folder = Path(tempfile.mkdtemp(prefix=f"differential-{name}-"))
        try:
            verdict = _compare(name, project, folder, arguments)
        except StepError as error:
            print(f"  not compared: {error}")
            verdict = Verdict.DIFFERS
        verdicts.append(verdict)
        if verdict is Verdict.AGREES:
            shutil.rmtree(folder)
        else:
            print(f"  the files and logs are kept in {folder}")
    differing = verdicts.count(Verdict.DIFFERS)
    unedited = verdicts.count(Verdict.AGREES)
    print(f"Of {len(names)} projects, {differing} differ, and {unedited} agree and need no edit")
    return 1 if differing else 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="differential", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PROJECT", help="default: the whole list")
    parser.add_argument("--list", type=Path, default=DEFAULT_LIST, help="another list of projects")
    parser.add_argument(
        "--last-cell", action="store_true", help="run only the newest cell of each project"
    )
    parser.add_argument("--warm", action="store_true", help="add `preload` to each matrix")
    return parser


def _compare(name: str, project: Project, folder: Path, arguments: argparse.Namespace) -> Verdict:
    """Print how each of the project's cells compares, and return the worst verdict."""
    sdist = sdists.fetch(name, project.version, folder)
    our_root = sdists.unpack(sdist, folder / "compatmatrix")
    verdicts = []
    preload = (*_STANDARD_MODULES, *project.preload) if arguments.warm else ()
    for cell in init_and_run(our_root, folder / "compatmatrix.log", arguments.last_cell, preload):
        if preload:
            print(f"  {cell.id}: {'warm' if cell.warm else 'not warm'}", *cell.warnings, sep="; ")
        plain_root = sdists.unpack(sdist, folder / cell.id)
        plain = install_and_test(project, plain_root, cell, folder / f"{cell.id}.log")
        verdicts.append(_compare_cell(cell, plain, project, folder))
    return max(verdicts)


def _compare_cell(cell: Cell, plain: Outcomes | None, project: Project, folder: Path) -> Verdict:
    ours = cell.outcomes
    if ours is None and plain is None:
        print(f"  {cell.id}: neither side can install it", flush=True)
        return Verdict.NEEDS_AN_EDIT
    if ours is None or plain is None:
        print(f"  {cell.id}: no test ran {'here' if plain else 'under plain pytest'}", flush=True)
        return Verdict.DIFFERS
    ours = ours.without(project.timed)
    plain = plain.without(project.timed)
    found = differences(ours, plain)
    counts = sorted(Counter(plain.tests.values()).items())
    summary = ", ".join(f"{count} {outcome}" for outcome, count in counts)
    if renamed := renamed_tests(ours, plain) & plain.tests.keys():
        summary += f" ({len(renamed)} matched by their function alone)"
    if project.timed:
        summary += f" ({len(project.timed)} left out for asserting on the clock)"
    print(f"  {cell.id}: {summary}; {len(found)} differences", flush=True)
    lines = found + package_differences(ours, plain)
    (folder / f"{cell.id}.differences").write_text("\n".join(lines), encoding="utf-8")
    for line in lines[:_LINES_SHOWN]:
        print(f"    {line}")
    return Verdict.DIFFERS if found else Verdict.AGREES


if __name__ == "__main__":
    sys.exit(main())
