"""`compatmatrix downstream`."""

import argparse

from compatmatrix.cli import shared
from compatmatrix.downstream.view import DependentProgress, print_downstream
from compatmatrix.errors import ExitCode
from compatmatrix.jobs.downstream import DownstreamOptions, downstream

EXAMPLES = """
  compatmatrix downstream jinja2                  # its newest sdist, against your newest release
  compatmatrix downstream jinja2==2.11.3 --against 2.0.1
  compatmatrix downstream jinja2 ../plugin        # a folder or a git address will do too
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "projects",
        nargs="+",
        metavar="PROJECT",
        help="a name with perhaps a version, a folder, an sdist or a git address; "
        "its code runs as you, without your secret variables but in no sandbox",
    )
    add("--against", metavar="VERSION", help="your release to compare with (default: the newest)")
    add(
        "--python",
        metavar="X.Y",
        help="the Python for the tests (default: compatmatrix's own, if both projects admit it)",
    )
    add(
        "-m",
        "--matrix",
        help="the matrix whose project and indexes count (default: the first with a project)",
    )
    shared.add_common(parser, "the matrix file, or a project's folder (default: found upward)")


def execute(arguments: argparse.Namespace) -> ExitCode:
    options = DownstreamOptions(
        projects=tuple(arguments.projects),
        against=arguments.against,
        python=arguments.python,
        matrix=arguments.matrix,
    )
    out = shared.printer(arguments)
    with DependentProgress(out) as progress:
        answer = downstream(shared.invocation(arguments), options, progress)
    print_downstream(out, answer)
    if arguments.json:
        shared.print_json(answer)
    return answer.exit_code
