"""Having `modelcheck.tools.investigate` find the blame and the remedies for releases that fail."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec

from compatmatrix.check.answer import Release, Remedy
from compatmatrix.check.tools import job_with, launched, run_tool
from compatmatrix.check.verdicts import red_test
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob
from compatmatrix.execute.launch import Launch
from compatmatrix.modelcheck.formats import FORMATS
from compatmatrix.modelcheck.runtimes import RUNTIMES
from compatmatrix.processes.memory import default_cap
from compatmatrix.results.record import Blame, CellResult

SECONDS_EACH = 180
SECONDS_IN_ALL = 600
_SECONDS_OF_A_HANG = 20
"""A part of a model that hangs is given no longer, or the budget would pay for few trials."""


class Fault(msgspec.Struct, frozen=True):
    release: Release
    result: CellResult
    job: CellJob


class Investigated(msgspec.Struct, frozen=True):
    cell: str
    remedies: tuple[Remedy, ...] = ()
    blame: Blame | None = None
    is_whole_file: bool = False
    """Even a trivial model with the same IR version and opsets fails so."""
    did_not_recur: bool = False
    """The first trial, which has every node, did not fail as the cell did."""
    agrees_with: str = ""
    """What gave the same numbers as the release in that trial."""
    ran_out_of_time: bool = False


def investigate(
    engine: Engine,
    faults: Sequence[Fault],
    served_as: str,
    example: Path,
    reproducers: Path,
    on_answer: Callable[[Investigated], object],
) -> None:
    """Investigate faults that have one example, and pass on each answer as it comes."""
    tools = job_with(engine, "tools", (*FORMATS["onnx"].REQUIREMENTS, "psutil"))
    with contextlib.ExitStack() as stack:
        described = [
            _described(fault, stack.enter_context(launched(engine, fault.job))) for fault in faults
        ]
        request = {
            "faults": described,
            "format": served_as,
            "example": str(example),
            "reproducers": str(reproducers),
            "seconds_each": SECONDS_EACH,
            "seconds_in_all": SECONDS_IN_ALL,
            "memory": default_cap() // 2,
        }
        launch = stack.enter_context(launched(engine, tools))
        # The tool keeps to its budget, unless the reference itself hangs.
        seconds = SECONDS_IN_ALL + SECONDS_EACH
        run_tool(launch, "investigate", request, Investigated, seconds, on_answer)


def in_order_of_investigation(faults: Sequence[Fault]) -> list[Fault]:
    """Order faults, which come oldest release first, so that the first answer serves the rest.

    A remedy for the oldest release that refuses a model suits the later ones. Any other fault is
    traced in the newest release, which is the one that an upstream report should name.
    """
    refusals = [fault for fault in faults if fault.release.verdict == "refused"]
    return refusals + [fault for fault in reversed(faults) if fault.release.verdict != "refused"]


def can_be_investigated(release: Release, served_as: str) -> bool:
    return served_as == "onnx" or bool(RUNTIMES[release.runtime].WITHOUT_OPTIMISATIONS)


def _described(fault: Fault, launch: Launch) -> Mapping[str, object]:
    release = fault.release
    test = red_test(fault.result)
    patience = fault.job.test_timeout
    if release.verdict == "hung":
        patience = min(patience, _SECONDS_OF_A_HANG)
    spec = fault.job.cell.spec
    asked_for = [text for text in spec.requirements if text != "pytest"]
    return {
        "cell": release.cell,
        "runtime": release.runtime,
        "python": str(launch.environment.python),
        "seen_on": f"Python {fault.result.python}, {fault.job.lock.platform}",
        "requirements": [package.requirement() for package in spec.axis_packages] + asked_for,
        "symptom": {"kind": release.verdict, "error": test.message if test else ""},
        "patience": patience,
    }
