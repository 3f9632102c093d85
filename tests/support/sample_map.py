"""A run in which one producer's many models are each served by many runtimes."""

import itertools

from msgspec.structs import replace

from compatmatrix.config.models import Bug
from compatmatrix.plan.ids import cell_id
from support.sample_pairs import pair, producer
from support.sample_runs import result

OPERATORS = ["abs", "conv", "exp", "gelu", "lstm", "pad", "resize", "softmax"]
BUGS = {
    "no-gelu": Bug(
        title="Gelu has no kernel",
        url="https://example.org/issues/2",
        when=("ort<1.3",),
        workaround="export with opset 18",
    ),
    "no-import": Bug(title="The runtime does not import", workaround="pin its FFI"),
}


def model_names(count):
    cases = itertools.product(range(count), OPERATORS)
    return [f"{operator}-{number}" for number, operator in itertools.islice(cases, count)]


def map_cells(models=16, releases=4):
    """Return the producer, a pair for each release of ort, then two pairs with tvm.

    Before 1.3, ort has a known bug in gelu. Its second release fails on each resize, by a different
    amount. The first tvm does not import, and has only a test that does not need it.
    """
    maker = producer("1", **dict.fromkeys(model_names(models), "passed"))

    def in_ort(minor):
        def serve(name):
            operator, number = name.split("-")
            if operator == "gelu" and minor < 3:
                error = "NotImplemented: no kernel for the operator"
                return {"outcome": "known-bug", "bug": "no-gelu", "error": error}
            if operator == "resize" and minor == 2:
                return {"outcome": "failed", "error": f"AssertionError: off by 0.{number}5"}
            return {"measurements": {"ms": minor}}

        return serve

    def served(runtime, version, serve):
        whole = pair(maker, version, serve)
        renamed = [replace(test, id=test.id.replace("_it", f"_{runtime}")) for test in whole.tests]
        return replace(
            whole,
            tests=tuple(renamed),
            id=cell_id(["serve"], [(runtime, version)], maker.id),
            axes={"python": "auto", runtime: version},
            packages={"pytest": "8", "absl-py": "2.1", runtime: version},
        )

    pairs = [served("ort", f"1.{minor}", in_ort(minor)) for minor in range(1, releases + 1)]
    unloaded = result("tests/test_tvm.py", "known-bug", "ImportError: undefined symbol")
    tests = (
        replace(unloaded, bug="no-import", collection=True),
        result("tests/test_files.py::test_layout"),
    )
    broken = served("tvm", "0.1", lambda _: {})
    broken = replace(broken, tests=tests, message="1 passed, 1 known-bug")
    return [maker, *pairs, broken, served("tvm", "0.2", lambda _: {})]
