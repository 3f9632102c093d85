"""`compatmatrix export`."""

import argparse
import functools
import os
import sys
from pathlib import Path

from compatmatrix.cli import shared
from compatmatrix.errors import ExitCode
from compatmatrix.jobs.export import ExportOptions, export
from compatmatrix.jobs.export_github import MAX_JOBS, GitHubOptions, export_github
from compatmatrix.reports.text import Printer

_FORMATS = {
    name: (summary, f"\n  compatmatrix export {name} {rest}")
    for name, summary, rest in [
        ("github", "a job matrix for GitHub Actions' fromJSON", "--max-jobs 8"),
        ("tox", "a tox.ini with an environment for each cell", "-o tox.ini"),
        ("dockerfile", "an image of one cell, in a single file", "numpy1.26 -o Dockerfile"),
        ("requirements", "one cell's packages, for pip or uv", "numpy1.26 -o requirements.txt"),
        ("pylock", "the same with each file's address and hash", "numpy1.26 -o pylock.toml"),
    ]
}
EXAMPLES = "".join(example for _, example in _FORMATS.values())


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name, sub in shared.add_subcommands(parser, "format", _FORMATS).items():
        shared.add_selection(sub)
        shared.add_strategy(sub)
        if name == "github":
            _add_github_arguments(sub)
        else:
            sub.add_argument(
                "-o", "--output", type=shared.output_path, metavar="FILE", help="default: print it"
            )


def _add_github_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--max-jobs",
        type=functools.partial(shared.at_least, 1),
        default=MAX_JOBS,
        metavar="N",
        help=f"pack the environments into at most N jobs (default: {MAX_JOBS}, GitHub's limit)",
    )
    parser.add_argument(
        "--durations", type=Path, metavar="FILE", help="the file that `run --shard` will be given"
    )


def execute(arguments: argparse.Namespace) -> ExitCode:
    if arguments.format == "github":
        _export_github(arguments)
    else:
        _export_file(arguments)
    return ExitCode.OK


def _export_github(arguments: argparse.Namespace) -> None:
    options = GitHubOptions(
        selection=shared.selection(arguments),
        strategy=arguments.strategy,
        max_jobs=arguments.max_jobs,
        durations=arguments.durations,
    )
    result = export_github(shared.invocation(arguments), options)
    shared.print_warnings(result.warnings)
    shared.print_json(result if arguments.json else result.matrix)


def _export_file(arguments: argparse.Namespace) -> None:
    options = ExportOptions(
        format=arguments.format,
        selection=shared.selection(arguments),
        strategy=arguments.strategy,
        output=arguments.output,
    )
    result = export(shared.invocation(arguments), options)
    shared.print_warnings(result.warnings)
    if arguments.json:
        shared.print_json(result)
    elif arguments.output:
        *others, output = result.files
        folder = os.path.dirname(output)
        beside = [os.path.join(folder, name) for name in shared.names_beside(output, others)]
        Printer(sys.stderr).line(f"Wrote {' and '.join([output, *beside])}")
    else:
        shared.print_text(result.text)
