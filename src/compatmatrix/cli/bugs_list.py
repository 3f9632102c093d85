"""`compatmatrix bugs list`."""

import argparse
from collections.abc import Sequence

from compatmatrix.cli import bugs_shared, shared
from compatmatrix.cli.bugs_shared import counted, print_field
from compatmatrix.config.models import Bug
from compatmatrix.errors import ExitCode
from compatmatrix.history.store import RunStore
from compatmatrix.plan.selection import Selection
from compatmatrix.results.record import CellResult
from compatmatrix.shared.bug_scope import names_test

EXAMPLES = """
  compatmatrix bugs list               # the whole registry, against every matrix
  compatmatrix bugs list -m incidents  # only the bugs that can show there
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_selection(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    from compatmatrix.diagnose.evidence import spelt
    from compatmatrix.execute.engine import Engine

    config, out = shared.config(arguments), shared.printer(arguments)
    selection = shared.selection(arguments)
    places = bugs_shared.places(config, Engine(config.root), selection)
    recorded: dict[str, list[CellResult]] = {}
    for cell in bugs_shared.newest_results(RunStore(config.root)):
        recorded.setdefault(cell.id, []).append(cell)
    listed = []
    for bug_id, bug in config.bugs.items():
        tests = {p.id: _covered(bug_id, bug, recorded.get(p.id, [])) for p in places}
        reached = [place for place in places if place.may_show(bug, bool(tests[place.id]))]
        if not reached and selection != Selection():
            continue
        cells = [
            {"id": p.id, "certain": p.surely_holds(bug.when), "tests": tests[p.id]} for p in reached
        ]
        listed.append(bugs_shared.bug_json(bug_id, bug) | {"cells": cells})
        if arguments.json:
            continue
        bugs_shared.print_heading(out, bug_id, bug)
        print_field(out, "when", [spelt(bug.when)])
        effect = f"expects {bug.error}" if bug.action == "expect" else "skips its tests"
        print_field(out, "effect", [effect + f", at {bug.stage}" * bool(bug.stage)])
        names = [
            p.id + " (perhaps: its lock cannot say)" * (not p.surely_holds(bug.when))
            for p in reached
        ]
        print_field(out, "cells", names or ["none"])
        seen = list(dict.fromkeys(test for place in reached for test in tests[place.id]))
        print_field(out, "tests", seen or bug.tests)
        print_field(out, "workaround", [bug.workaround] if bug.workaround else [])
        out.line()
    if arguments.json:
        shared.print_json({"format": 1, "bugs": listed})
    else:
        out.line(f"{counted(len(listed), 'known bug')}, against {counted(len(places), 'cell')}")
    return ExitCode.OK


def _covered(bug_id: str, bug: Bug, results: Sequence[CellResult]) -> list[str]:
    """Marks are known only once the tests are collected, so this reads recorded runs."""
    return [
        test.id
        for cell in results
        for test in cell.tests
        if test.bug == bug_id or names_test(bug_id, bug.tests, test.id, test.marks)
    ]
