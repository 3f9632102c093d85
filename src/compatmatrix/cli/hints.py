"""A further line for the mistakes that habits from pytest and tox lead to."""

import argparse
import os
import shlex


def for_option(arguments: argparse.Namespace, option: str) -> str:
    if option.partition("=")[0] == "--python" and hasattr(arguments, "where"):
        return "\nchoose cells by their Python with --where, such as --where python==3.11"
    return "\noptions for pytest go after --" if hasattr(arguments, "pytest_args") else ""


def for_error(arguments: argparse.Namespace, message: str) -> str:
    runs_tests = hasattr(arguments, "pytest_args")
    if runs_tests and message.startswith("no matrix is named"):
        return "\npytest's own -m goes after --"
    for word in getattr(arguments, "cells", None) or [getattr(arguments, "cell", None)]:
        if not (word and message.startswith(f"no cell matches {word!r}")):
            continue
        if runs_tests and os.path.exists(word.partition("::")[0]):
            words = [word] if "::" in word else ["-k", os.path.basename(os.path.abspath(word))]
            return f"\nto choose tests, write {shlex.join(['--', *words])}"
        is_run = word in ("last", "previous") or word.endswith(".zip") or word[:8].isdecimal()
        if is_run and hasattr(arguments, "run"):
            return f"\nto choose a run, write --run {shlex.quote(word)}"
    return ""
