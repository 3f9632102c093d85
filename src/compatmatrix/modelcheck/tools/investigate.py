"""For each release that fails: the part of the model that is to blame, and the remedies.

It runs beside onnx and the newest onnxruntime, which cut the graph and say what each part should
give. The failing release runs the parts in a worker, in its own environment.
"""

import tempfile
import time
from pathlib import Path
from typing import Any, Dict, Iterator

from ..blame.case import Case
from ..blame.onnx_investigation import OnnxInvestigation
from ..blame.symptom import Symptom
from ..blame.trials import OutOfTimeError, Trials
from ..example import model_of, read_example
from ..runtimes import RUNTIMES
from ..settings import read_settings


def answer(request: Dict[str, Any]) -> Iterator[Dict[str, Any]]:
    """Yield what is found for each of the request's `faults`, which share one `example`."""
    settings = read_settings()
    folder = Path(request["example"])
    example = read_example(folder)
    whole = Case(model_of(folder, settings.model), example.inputs, example.expected, example.rules)
    last_deadline = time.monotonic() + request["seconds_in_all"]
    with tempfile.TemporaryDirectory() as scratch:
        of_onnx = None
        if request["format"] == "onnx":
            of_onnx = OnnxInvestigation(
                whole, example.layers, Path(scratch), request["reproducers"]
            )
        for fault in request["faults"]:
            symptom = Symptom(**fault["symptom"])
            found: Dict[str, Any] = {"cell": fault["cell"], "remedies": []}
            deadline = min(last_deadline, time.monotonic() + request["seconds_each"])
            with Trials(fault, symptom, request["memory"], deadline) as trials:
                try:
                    if of_onnx:
                        of_onnx.blame(trials, found)
                    _try_without_optimisations(trials, whole, found)
                    if of_onnx:
                        of_onnx.try_lower_versions(trials, found)
                except OutOfTimeError:
                    found["ran_out_of_time"] = True
            yield found


def _try_without_optimisations(trials: Trials, whole: Case, found: Dict[str, Any]) -> None:
    how = RUNTIMES[trials.runtime].WITHOUT_OPTIMISATIONS
    if how and not found.get("is_whole_file") and trials.run(whole, optimise=False) is None:
        found["remedies"].append({"kind": "optimisations-off", "text": how})
