"""`compatmatrix bisect`."""

import argparse

from compatmatrix.cli import shared
from compatmatrix.diagnose.bisect.view import SearchProgress, print_answer
from compatmatrix.errors import ExitCode
from compatmatrix.jobs.bisect import BisectOptions, bisect
from compatmatrix.plan.selection import Selection

EXAMPLES = """
  compatmatrix bisect                  # the red cell, since it last passed
  compatmatrix bisect numpy2.1 --good-as-of 2022-02-01
  compatmatrix bisect numpy2.1 --package numpy --good 1.26.4 --bad 2.1.0
  compatmatrix bisect numpy2.1 --package onnxruntime --find-fix
  compatmatrix bisect --good-freeze freeze.txt --bad-freeze failing.txt
  compatmatrix bisect numpy2.1 -- tests/test_it.py::test_lstm
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_one_cell(parser, "the only cell, or the only red one")
    shared.add_filters(parser)
    add = parser.add_argument_group("over one package's releases").add_argument
    add(
        "--package",
        metavar="NAME",
        help="an axis or any locked package; MATRIX.NAME for a producer's",
    )
    add("--good", metavar="VERSION", help="a release that passes (default: from recorded runs)")
    add("--bad", metavar="VERSION", help="a release that fails (default: the locked one)")
    add(
        "--find-fix",
        action="store_true",
        help="find the first later release that passes (--good is then the newest by default)",
    )
    add = parser.add_argument_group(
        "over all that changed (default: since the last run in which the cell passed)"
    ).add_argument
    add("--good-as-of", metavar="DATE", help="a day on which the cell worked")
    add("--good-run", metavar="RUN", help="a recorded run in which the cell passed")
    add = parser.add_argument_group(
        "between two package lists, such as `pip freeze` prints (default for one: the cell's lock)"
    ).add_argument
    add("--good-freeze", metavar="FILE", help="a list with which the tests pass")
    add("--bad-freeze", metavar="FILE", help="a list with which they fail")
    add("--python", metavar="X.Y", help="the Python that the lists came from")
    parser.add_argument("--no-cache", action="store_true", help="run remembered probes again")
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    ids = () if arguments.cell is None else (arguments.cell,)
    options = BisectOptions(
        selection=Selection(ids, tuple(arguments.matrix), tuple(arguments.where)),
        pytest_args=arguments.pytest_args,
        package=arguments.package,
        good=arguments.good,
        bad=arguments.bad,
        find_fix=arguments.find_fix,
        good_as_of=arguments.good_as_of,
        good_run=arguments.good_run,
        good_freeze=arguments.good_freeze,
        bad_freeze=arguments.bad_freeze,
        python=arguments.python,
        use_cache=not arguments.no_cache,
    )
    out = shared.printer(arguments)
    with SearchProgress(out) as progress:
        answer = bisect(shared.invocation(arguments), options, progress)
    print_answer(out, answer)
    if arguments.json:
        shared.print_json(answer)
    return answer.exit_code
