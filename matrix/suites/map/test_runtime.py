"""This cell's runtime loads each model that it can read, and gives the right outputs."""

from compatmatrix.modelcheck.comparison import compare
from compatmatrix.modelcheck.example import read_example
from compatmatrix.modelcheck.runtimes import RUNTIMES, runtime_of_this_cell
from compatmatrix.testing import stage


def test_optimised(artifact):
    serve(artifact, optimise=True)


def test_unoptimised(artifact):
    serve(artifact, optimise=False)


def serve(artifact, optimise):
    example = read_example(artifact.path)
    (model,) = artifact.path.glob("model.*")
    with stage("load"):
        run = RUNTIMES[runtime_of_this_cell()].load(str(model), example.inputs, optimise)
    with stage("run"):
        outputs = run()
    with stage("compare"):
        fault = compare(outputs, example.expected, example.rules).fault
        if fault:
            # `compatmatrix check` words its faults so too, and one pattern can then fit both.
            operators = (artifact.path / "operators.txt").read_text(encoding="utf-8")
            raise AssertionError(f"{fault} (operators: {operators})")
