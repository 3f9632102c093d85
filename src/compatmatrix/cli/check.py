"""`compatmatrix check`."""

import argparse
import functools
import sys
import threading
from pathlib import Path

from compatmatrix.check.progress import CheckProgress
from compatmatrix.check.request import DEFAULT_TIMEOUT, CheckOptions, parse_shapes
from compatmatrix.check.view import print_check
from compatmatrix.cli import run_output, shared
from compatmatrix.errors import ExitCode
from compatmatrix.jobs.check import check
from compatmatrix.modelcheck.runtimes import RUNTIMES
from compatmatrix.reports.text import Printer

EXAMPLES = """
  compatmatrix check model.onnx
  compatmatrix check model.onnx --on 'onnxruntime>=1.16' --on openvino --html report.html
  compatmatrix check model.keras --on tvm --on litert --inputs batch.npz
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    whole_number = functools.partial(shared.at_least, 1)
    add("model", type=Path, metavar="MODEL", help=".onnx, .tflite, .keras, .h5 or a SavedModel")
    add(
        "--on",
        action="append",
        default=[],
        metavar="RUNTIME[SPECIFIER]",
        help=f"{', '.join(RUNTIMES)}: its newest release, or each minor one in a range "
        "(repeatable; default: each minor release of the format's own runtime)",
    )
    add(
        "--from",
        dest="loaders",
        action="append",
        default=[],
        metavar="REQUIREMENT",
        help="what loads and converts a Keras model or SavedModel "
        "(repeatable; default: the release that saved it)",
    )
    add("--opset", type=whole_number, metavar="N", help="for a conversion to ONNX")
    add("--inputs", type=Path, metavar="NPZ", help="arrays by name (default: seeded ones that fit)")
    add("--expected", type=Path, metavar="NPZ", help="the right outputs for --inputs")
    add(
        "--shape",
        action="append",
        default=[],
        metavar="NAME=1,3,224,224",
        help="the shape of a generated input (repeatable)",
    )
    add("--rtol", type=float, help="relative tolerance (default: one that fits the type)")
    add("--atol", type=float, help="absolute tolerance (default: one that fits the output's size)")
    add(
        "--trust-model",
        action="store_true",
        help="let the model and the arrays run code of their own: Lambda layers and pickles",
    )
    add(
        "--timeout",
        default=DEFAULT_TIMEOUT,
        metavar="DURATION",
        help=f"for each release to load and run the model (default: {DEFAULT_TIMEOUT})",
    )
    add("--save", type=Path, metavar="FOLDER", help="keep the check there, as an ordinary matrix")
    add(
        "-j", "--jobs", type=whole_number, metavar="N", help="cells at a time (default: one a core)"
    )
    add("--no-cache", action="store_true", help="run releases whose pass is cached, too")
    run_output.add_arguments(parser)
    shared.add_output_options(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    options = CheckOptions(
        model=arguments.model,
        on=tuple(arguments.on),
        loaders=tuple(arguments.loaders),
        opset=arguments.opset,
        inputs=arguments.inputs,
        expected=arguments.expected,
        shapes=parse_shapes(arguments.shape),
        rtol=arguments.rtol,
        atol=arguments.atol,
        trust_model=arguments.trust_model,
        timeout=arguments.timeout,
        save=arguments.save,
        jobs=arguments.jobs,
        use_cache=not arguments.no_cache,
    )
    with CheckProgress(Printer(sys.stderr)) as progress:
        checked = check(options, run_output.files(arguments), threading.Event(), progress)
    arguments.config = checked.config
    run_output.tell_github(arguments, checked)
    print_check(shared.printer(arguments), checked)
    if arguments.json:
        shared.print_json(checked)
    return checked.exit_code
