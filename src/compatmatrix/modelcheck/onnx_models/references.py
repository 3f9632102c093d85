"""What says which numbers an ONNX model should give."""

import contextlib
import signal
import sys
from pathlib import Path
from typing import Any, Iterator, List, Optional

import numpy as np
import onnx

from ..errors import NoReferenceError, shortened
from ..runtimes import onnxruntime
from ..source import Arrays

_EVALUATOR_SECONDS = 20
"""The evaluator is written in Python, and takes hours over some models."""


class _TooSlow(BaseException):
    """Not an Exception, so that nothing in the evaluator catches it."""


class Reference:
    """ONNX's reference evaluator or, where it fails, onnxruntime without optimisations."""

    def __init__(self, path: Path, model: Optional[Any] = None) -> None:
        """`model` is the file's content, if the caller has it without external data."""
        self._path = path
        self._model = model
        self._is_too_slow = False
        self.name = ""

    def run(self, inputs: Arrays) -> List[Any]:
        failure = "it is too slow"
        if not self._is_too_slow:
            try:
                with _time_limit(_EVALUATOR_SECONDS):
                    return self._evaluate(inputs)
            except _TooSlow:
                self._is_too_slow = True
            except Exception as error:
                # It lacks many operators. If the inputs are at fault, onnxruntime says so.
                failure = shortened(error)
        try:
            run = onnxruntime.load(str(self._path), inputs, optimise=False)
        except Exception as error:
            raise NoReferenceError(
                "onnxruntime does not load it ({}), and ONNX's reference evaluator does not run "
                "it ({})".format(shortened(error), failure)
            ) from None
        outputs = run()
        version = sys.modules["onnxruntime"].__version__
        self.name = "onnxruntime {} without optimisations".format(version)
        return outputs

    def _evaluate(self, inputs: Arrays) -> List[Any]:
        from onnx.reference import ReferenceEvaluator

        model = self._model or onnx.load(str(self._path), format="protobuf")
        with np.errstate(all="ignore"):
            outputs = ReferenceEvaluator(model).run(None, dict(inputs))
        self.name = "ONNX's reference evaluator (onnx {})".format(onnx.__version__)
        return list(map(_as_declared, outputs, model.graph.output))


def _as_declared(value: Any, declared: Any) -> Any:
    """Undo numpy's widening, through which some of the evaluator's operators return float64."""
    element_type = declared.type.tensor_type.elem_type
    if not element_type:
        return value
    return np.asarray(value).astype(onnx.helper.tensor_dtype_to_np_dtype(element_type))


@contextlib.contextmanager
def _time_limit(seconds: int) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise _TooSlow

    if sys.platform == "win32":  # It has no alarm, so there the test's own timeout must do.
        yield
    else:
        earlier = signal.signal(signal.SIGALRM, stop)
        signal.alarm(seconds)
        try:
            yield
        finally:
            signal.alarm(0)
            signal.signal(signal.SIGALRM, earlier)
