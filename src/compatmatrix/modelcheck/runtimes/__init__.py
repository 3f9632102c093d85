"""The runtimes. To add one, write a module that fits `Runtime`, and name it in `RUNTIMES`."""

from typing import TYPE_CHECKING, Any, Callable, Dict, List, Tuple

from . import keras, litert, onnxruntime, openvino, tvm

if TYPE_CHECKING:
    from typing import Protocol

    class Runtime(Protocol):
        DIST: str
        OLDEST: str
        """Where a range with no lower bound starts."""
        PYTHON: str
        READS: Tuple[str, ...]
        """The formats that it takes, the best first."""
        PRELOAD: Tuple[str, ...]
        """Modules that trial runs import once, so that a crash does not cost another import."""
        WITHOUT_OPTIMISATIONS: str
        """How a user turns them off. It is empty if `load` cannot."""
        BOILERPLATE: str
        """A pattern for the parts of its errors that do not help a reader."""

        def requirements(self, release: Tuple[int, ...], model_format: str) -> List[str]:
            """Return what a release needs beside it."""

        def load(
            self, path: str, inputs: Dict[str, Any], optimise: bool
        ) -> Callable[[], List[Any]]:
            """Load a model, and return a function that runs it on the inputs, in one thread.

            If the runtime reads ONNX, this function is copied into reproducers, and so may use
            nothing else of its module.
            """


RUNTIMES: "Dict[str, Runtime]" = {
    "onnxruntime": onnxruntime,
    "tvm": tvm,
    "litert": litert,
    "openvino": openvino,
    "keras": keras,
}


def runtime_of_this_cell() -> str:
    from compatmatrix.testing import cell

    return next(name for name in cell.axes if name in RUNTIMES)
