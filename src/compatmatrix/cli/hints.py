"""A further line for the mistakes that habits from pytest and tox lead to."""

import argparse
import os
import shlex

from compatmatrix.errors import NoSuchCellError, NoSuchMatrixError, UsageError
from compatmatrix.shared.test_ids import TestId


def for_option(arguments: argparse.Namespace, option: str) -> str:
    if hasattr(arguments, "command_words"):
        return "\nthe command goes after --"
    if option.partition("=")[0] == "--python" and hasattr(arguments, "where"):
        return "\nchoose cells by their Python with --where, such as --where python==3.11"
    return "\noptions for pytest go after --" if hasattr(arguments, "pytest_args") else ""


def for_error(arguments: argparse.Namespace, error: UsageError) -> str:
    runs_tests = hasattr(arguments, "pytest_args")
    if isinstance(error, NoSuchMatrixError) and runs_tests:
        return "\npytest's own -m goes after --"
    if not (isinstance(error, NoSuchCellError) and error.part):
        return ""
    word = error.part
    test = TestId.parse(word)
    if runs_tests and os.path.exists(test.path):
        words = [word] if test.name else ["-k", os.path.basename(os.path.abspath(word))]
        return f"\nto choose tests, write {shlex.join(['--', *words])}"
    is_run = word in ("last", "previous") or word.endswith(".zip") or word[:8].isdecimal()
    if is_run and hasattr(arguments, "run"):
        return f"\nto choose a run, write --run {shlex.quote(word)}"
    return ""
