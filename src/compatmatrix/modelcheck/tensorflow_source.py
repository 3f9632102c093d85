"""A model that TensorFlow runs, and its conversion for the other runtimes."""

import contextlib
import re
from pathlib import Path
from typing import Any, Dict, List, Optional, Sequence
from unittest import mock

import tensorflow as tf

from compatmatrix.testing import cell

from .errors import BadInputError, shortened
from .settings import Settings
from .source import Arrays, Source, Tensor
from .tensorflow_models import (
    Function,
    keras_function,
    load_keras,
    saved_model_function,
    serving_signature,
)

# How Keras 2, Keras 3 and TensorFlow say that the file needs code which is not in it.
_CUSTOM = re.compile(
    r"(?:Unknown [a-z_ ]+:|Could not locate \w+|Could not interpret [a-z ]+:"
    r"|Op type not registered) '?([\w>]+)"
)
_NOT_WHOLE = (IndexError, tf.errors.DataLossError, tf.errors.OutOfRangeError, FileNotFoundError)


class TensorFlowSource(Source):
    precision = "float32"
    _function: Function
    _opset: Optional[int]

    def run(self, inputs: Arrays) -> List[Any]:
        return [output.numpy() for output in self._function(*map(tf.constant, inputs.values()))]

    def convert(self, inputs: Arrays, path: Path) -> List[str]:
        if path.suffix == ".onnx":
            return self._to_onnx(path)
        return self._to_tflite(inputs, path)

    def _traced(self) -> Any:
        return tf.function(self._function)

    def _to_onnx(self, path: Path) -> List[str]:
        from tf2onnx import convert

        signature = [_spec(tensor, tensor.shape) for tensor in self.inputs]
        model, _ = convert.from_function(self._traced(), signature, self._opset)
        path.write_bytes(model.SerializeToString())
        return [graph_input.name for graph_input in model.graph.input]

    def _to_tflite(self, inputs: Arrays, path: Path) -> List[str]:
        """Convert at the shapes of the inputs, without which a recurrent layer needs TensorFlow."""
        from tensorflow.python.framework.convert_to_constants import (
            convert_variables_to_constants_v2,
        )

        signature = [_spec(tensor, inputs[tensor.name].shape) for tensor in self.inputs]
        traced = self._traced().get_concrete_function(*signature)
        # Converted as a frozen graph, it keeps the order of its inputs and outputs.
        frozen = convert_variables_to_constants_v2(traced, lower_control_flow=False)
        path.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([frozen]).convert())
        return list(inputs)


class KerasSource(TensorFlowSource):
    def __init__(self, settings: Settings) -> None:
        try:
            model = load_keras(settings.model, settings.trust_model)
        except Exception as error:
            _refuse_custom_code(error)
            raise
        if not getattr(model, "inputs", None):
            raise BadInputError("the model has no input layer; give it one, and save it again")
        layers = _layers_in(model)
        self._function = keras_function(model)
        self._opset = settings.opset
        self.inputs = [_tensor(x.name.partition(":")[0], x) for x in model.inputs]
        self.outputs = list(map(_tensor, _output_names(model), model.outputs))
        self._layers = layers
        self.reference = "Keras {} on TensorFlow {}".format(
            cell.version("keras") or tf.keras.__version__, tf.__version__
        )
        if any("float16" in str(getattr(layer, "compute_dtype", "")) for layer in layers):
            self.precision = "float16"

    def layers(self) -> Dict[str, str]:
        """Trace the model, and note the scope in which TensorFlow names each layer's operations.

        Keras 3 numbers its scopes, so that "dense_1" may be the scope of the layer "dense".
        """
        by_scope = {}

        def noting(layer: Any, call: Function) -> Function:
            def noted(*arguments: Any, **options: Any) -> Any:
                scope = tf.compat.v1.get_default_graph().get_name_scope()
                by_scope[scope.rpartition("/")[2]] = layer.name
                return call(*arguments, **options)

            return noted

        with contextlib.ExitStack() as stack:
            for layer in self._layers:
                stack.enter_context(mock.patch.object(layer, "call", noting(layer, layer.call)))
            self._traced().get_concrete_function(*(_spec(x, x.shape) for x in self.inputs))
        return by_scope


class SavedModelSource(TensorFlowSource):
    def __init__(self, settings: Settings) -> None:
        try:
            loaded = tf.saved_model.load(settings.model)
        except Exception as error:
            _refuse_custom_code(error)
            if isinstance(error, _NOT_WHOLE):
                raise BadInputError(
                    "not a whole SavedModel; a file of it may be truncated or missing ({})".format(
                        shortened(error)
                    )
                ) from None
            raise
        signature = serving_signature(loaded)
        _, inputs = signature.structured_input_signature
        outputs = signature.structured_outputs
        self._function = saved_model_function(loaded, sorted(inputs))
        self._opset = settings.opset
        self.inputs = [_tensor(name, inputs[name]) for name in sorted(inputs)]
        self.outputs = [_tensor(name, outputs[name]) for name in sorted(outputs)]
        self.reference = "TensorFlow {}".format(tf.__version__)


def _refuse_custom_code(error: Exception) -> None:
    names = sorted(set(_CUSTOM.findall(str(error))))
    if names:
        raise BadInputError(
            "the model needs custom objects or operators that are not in the file: {}; "
            "export it to ONNX or TFLite where their code is, and check that".format(
                ", ".join(names)
            )
        ) from None


def _layers_in(model: Any) -> List[Any]:
    layers = []
    for layer in getattr(model, "layers", ()):
        layers += [layer, *_layers_in(layer)]
    return layers


def _output_names(model: Any) -> List[str]:
    names = list(getattr(model, "output_names", None) or ())
    if len(set(names)) == len(model.outputs):
        return names
    return ["output_{}".format(number) for number in range(len(model.outputs))]


def _tensor(name: str, declared: Any) -> Tensor:
    dtype = tf.as_dtype(declared.dtype).name
    shape = tf.TensorShape(declared.shape)
    sizes = None if shape.rank is None else tuple(shape.as_list())
    return Tensor(name, "str" if dtype == "string" else dtype, sizes)


def _spec(tensor: Tensor, shape: Optional[Sequence[object]]) -> Any:
    dtype = "string" if tensor.dtype == "str" else tensor.dtype
    return tf.TensorSpec(shape, dtype, name=tensor.name)
