"""The consumer: this cell's runtime loads the model, and gives the reference's numbers."""

from compatmatrix.testing import Artifact, measure, stage

from .comparison import compare
from .errors import WrongOutputError
from .example import model_of, read_example
from .runtimes import RUNTIMES, runtime_of_this_cell
from .settings import read_settings
from .timing import milliseconds


def test_model(artifact: Artifact) -> None:
    example = read_example(artifact.path)
    model = model_of(artifact.path, read_settings().model)
    with stage("load"):
        run = RUNTIMES[runtime_of_this_cell()].load(model, example.inputs, optimise=True)
    with stage("run"):
        outputs = run()
    with stage("compare"):
        difference = compare(outputs, example.expected, example.rules)
        if len(example.rules.random) < len(example.expected):
            measure("max_abs_error", difference.largest)
        if difference.is_rounding:
            measure("rounding_error", difference.largest)
        if difference.fault:
            raise WrongOutputError(difference.fault)
    with stage("run"):
        measure("latency_ms", milliseconds(run, seconds=0.03, at_least=1))
