"""Compares compatmatrix with plain pytest on public projects, test by test.

python benchmarks/differential [PROJECT ...]
"""

import argparse
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import sdists
from commands import StepError
from outcomes import differences, package_differences, renamed_tests
from projects import DEFAULT_LIST, Project, read_projects
from with_compatmatrix import init_and_run
from with_plain_pytest import install_and_test

_LINES_SHOWN = 20


def main() -> int:
    """Compare the chosen projects, and return 1 if any of them differs."""
    parser = _parser()
    arguments = parser.parse_args()
    projects = read_projects(arguments.list)
    if unknown := [name for name in arguments.names if name not in projects]:
        parser.error(f"{arguments.list} does not list {', '.join(unknown)}")
    names = arguments.names or list(projects)

    agreeing = 0
    for name in names:
        project = projects[name]
        print(f"{name} {project.version} ({project.kind})", flush=True)
        folder = Path(tempfile.mkdtemp(prefix=f"differential-{name}-"))
        try:
            agrees = _compare(name, project, folder, arguments.last_cell)
        except StepError as error:
            print(f"  not compared: {error}")
            agrees = False
        if agrees:
            agreeing += 1
            shutil.rmtree(folder)
        else:
            print(f"  the files and logs are kept in {folder}")
    print(f"{agreeing} of {len(names)} projects agree with plain pytest, with no edit")
    return 0 if agreeing == len(names) else 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="differential", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PROJECT", help="default: the whole list")
    parser.add_argument("--list", type=Path, default=DEFAULT_LIST, help="another list of projects")
    parser.add_argument(
        "--last-cell", action="store_true", help="run only the newest cell of each project"
    )
    return parser


def _compare(name: str, project: Project, folder: Path, last_cell_only: bool) -> bool:
    """Print how each of the project's cells compares, and return whether all of them agree."""
    sdist = sdists.fetch(name, project.version, folder)
    our_root = sdists.unpack(sdist, folder / "compatmatrix")
    agrees = True
    for cell in init_and_run(our_root, folder / "compatmatrix.log", last_cell_only):
        plain_root = sdists.unpack(sdist, folder / cell.id)
        plain = install_and_test(project, plain_root, cell, folder / f"{cell.id}.log")
        found = differences(cell.outcomes, plain)
        counts = sorted(Counter(plain.tests.values()).items())
        summary = ", ".join(f"{count} {outcome}" for outcome, count in counts)
        if renamed := renamed_tests(cell.outcomes, plain) & plain.tests.keys():
            summary += f" ({len(renamed)} matched by their function alone)"
        print(f"  {cell.id}: {summary}; {len(found)} differences", flush=True)
        lines = found + package_differences(cell.outcomes, plain)
        (folder / f"{cell.id}.differences").write_text("\n".join(lines), encoding="utf-8")
        for line in lines[:_LINES_SHOWN]:
            print(f"    {line}")
        agrees = agrees and not found
    return agrees


if __name__ == "__main__":
    sys.exit(main())
