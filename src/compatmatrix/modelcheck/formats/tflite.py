"""A .tflite file. Its reference is the newest LiteRT, with its plain reference kernels."""

from pathlib import Path
from typing import Any, Dict, List, Optional, Tuple

from ..errors import BadInputError
from ..runtimes import litert
from ..settings import Settings
from ..source import Arrays, Source, Tensor

SUFFIXES: Tuple[str, ...] = (".tflite",)
OWN_RUNTIME = "litert"
CONVERTS_TO: Tuple[str, ...] = ()
REQUIREMENTS: Tuple[str, ...] = ("ai-edge-litert",)


def saved_by(path: Path, trusted: bool) -> Optional[str]:
    return None


def open_source(settings: Settings) -> Source:
    return _TFLiteSource(settings.model)


class _TFLiteSource(Source):
    precision = "float32"

    def __init__(self, path: str) -> None:
        from ai_edge_litert.interpreter import Interpreter

        from compatmatrix.testing import cell

        try:
            interpreter = Interpreter(path)
        except ValueError as error:
            reason = "not a whole TFLite model; it may be truncated ({})".format(str(error).strip())
            raise BadInputError(reason) from None
        _refuse_custom_operators(interpreter, path)
        self._path = path
        self.inputs = list(map(_tensor, interpreter.get_input_details()))
        self.outputs = list(map(_tensor, interpreter.get_output_details()))
        tensors = interpreter.get_tensor_details()
        self.quantisers = sum(len(x["quantization_parameters"]["scales"]) > 0 for x in tensors)
        self.reference = "LiteRT {} with its reference kernels".format(cell.version(litert.DIST))

    def run(self, inputs: Arrays) -> List[Any]:
        return litert.load(self._path, inputs, optimise=False)()


def _refuse_custom_operators(interpreter: Any, path: str) -> None:
    from ai_edge_litert.schema_py_generated import Model

    model = Model.GetRootAs(Path(path).read_bytes())
    codes = [model.OperatorCodes(n).CustomCode() for n in range(model.OperatorCodesLength())]
    names = [code.decode(errors="replace") for code in codes if code]
    if not names:
        return
    try:  # LiteRT has a few of them built in.
        interpreter.allocate_tensors()
    except RuntimeError:
        raise BadInputError(
            "the model needs operators that LiteRT does not include: {}".format(", ".join(names))
        ) from None


def _tensor(details: Dict[str, Any]) -> Tensor:
    import numpy as np

    dtype = np.dtype(details["dtype"])
    shape = tuple(int(size) if size >= 0 else None for size in details["shape_signature"])
    return Tensor(details["name"], "str" if dtype.kind in "SUO" else dtype.name, shape)
