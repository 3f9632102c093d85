"""`compatmatrix list`."""

import argparse
import sys

from compatmatrix.cli import shared
from compatmatrix.errors import ExitCode
from compatmatrix.execute.engine import Engine
from compatmatrix.locking.planning import make_plan
from compatmatrix.reports.text import Printer

EXAMPLES = """
  compatmatrix list
  compatmatrix list -m conversion --where 'numpy>=2'
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_selection(parser)
    shared.add_strategy(parser)
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    config = shared.config(arguments)
    engine = Engine(config.root)
    plan = make_plan(
        config, engine.resolver, engine.locks, shared.selection(arguments), arguments.strategy
    )
    for warning in plan.warnings:
        Printer(sys.stderr).warning(warning)
    if arguments.json:
        cells = [{"id": cell.id, "matrix": cell.matrix, "axes": cell.axes} for cell in plan.cells]
        shared.print_json({"format": 1, "cells": cells, "coverage": plan.coverage()})
    else:
        print("\n".join(cell.id for cell in plan.cells))
    return ExitCode.OK
