"""From a Keras model to an artifact, by each of three converters."""

import hashlib
from contextlib import contextmanager
from typing import NamedTuple

import keras
import onnx
import tensorflow as tf
from cases import FLOAT32, operators_of, produce_case
from onnx import numpy_helper
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tf2onnx import convert

from compatmatrix.modelcheck.arrays import as_array
from compatmatrix.testing import measure, produce, stage

ROUTES = ["tf2onnx", "export", "tflite"]
# TensorFlow rounds each position to 1/1024 of a pixel, and ONNX does not. The values reach 255.
OWN_RULES = {"Resizing-bicubic": FLOAT32._replace(atol=0.25)}


class Sample(NamedTuple):
    """A built model, its inputs, and what TensorFlow computes for them."""

    model: keras.Model
    inputs: list
    expected: dict

    @property
    def signature(self):
        return [tf.TensorSpec(x.shape, x.dtype, name=x.name) for x in self.model.inputs]

    def call(self, *inputs):
        arguments = inputs[0] if len(inputs) == 1 else list(inputs)
        return tf.nest.flatten(self.model(arguments, training=False))


def sample_of(model, inputs):
    sample = Sample(model, inputs, {})
    for number, output in enumerate(sample.call(*map(tf.constant, inputs))):
        sample.expected[f"y{number}"] = as_array(output.numpy())
    return sample


_tf2onnx_graphs = {}
"""The fingerprint of the graph that tf2onnx made, by the case's name."""


def produce_by(route, name, sample, folder):
    """Convert a sample, and make the result an artifact.

    Keras's `export` calls tf2onnx, with the batch size left open. Where the nodes and weights come
    out the same, they are served only once.
    """
    if route == "tflite":
        artifact = f"{name}.tflite"
        with _converting(artifact):
            model_bytes = _to_tflite(sample)
        inputs = dict(zip([x.name for x in sample.signature], sample.inputs))
        produce_case(artifact, model_bytes, _tflite_operators(model_bytes), inputs, sample.expected)
        return
    artifact = f"{name}.{route}.onnx"
    with _converting(artifact):
        model = _to_onnx(route, sample, folder)
        _refuse_unknown_operators(model)
        extra = [value.name for value in model.graph.input[len(sample.inputs) :]]
        assert not extra, f"the converted model has inputs of its own: {extra}"
    fingerprint = _fingerprint(model)
    if route == "tf2onnx":
        _tf2onnx_graphs[name] = fingerprint
    elif _tf2onnx_graphs.get(name) == fingerprint:
        measure("same_as_tf2onnx", 1)
        return
    inputs = dict(zip([x.name for x in model.graph.input], sample.inputs))
    model_bytes = model.SerializeToString()
    rules = OWN_RULES.get(name, FLOAT32)
    produce_case(artifact, model_bytes, operators_of(model), inputs, sample.expected, rules)


@contextmanager
def _converting(artifact):
    """Name the artifact even if it cannot be made, so that its consumers know what they lack."""
    try:
        with stage("convert"):
            yield
    except Exception:
        produce(artifact)
        raise


def _to_onnx(route, sample, folder):
    if route == "tf2onnx":
        model, _ = convert.from_function(tf.function(sample.call), sample.signature)
        return model
    path = str(folder / "model.onnx")
    sample.model.export(path, format="onnx", verbose=False)
    return onnx.load(path)


def _refuse_unknown_operators(model):
    """tf2onnx copies an operator that it cannot convert into the model, which nothing can load."""
    try:
        onnx.checker.check_model(model)
    except onnx.checker.ValidationError as error:
        # The checker also refuses what runtimes accept, such as an output of unknown rank.
        if "No Op registered" in str(error):
            raise


def _to_tflite(sample):
    """Convert a frozen graph, which keeps the order of its inputs and outputs."""
    traced = tf.function(sample.call).get_concrete_function(*sample.signature)
    frozen = convert_variables_to_constants_v2(traced, lower_control_flow=False)
    if len(frozen.inputs) > len(sample.inputs):  # A lookup table cannot be frozen.
        return tf.lite.TFLiteConverter.from_keras_model(sample.model).convert()
    return tf.lite.TFLiteConverter.from_concrete_functions([frozen]).convert()


def _tflite_operators(model_bytes):
    from tensorflow.lite.python import schema_util
    from tensorflow.lite.tools import flatbuffer_utils, visualize

    model = flatbuffer_utils.convert_bytearray_to_object(model_bytes)
    codes = map(schema_util.get_builtin_code_from_operator_code, model.operatorCodes)
    return list(dict.fromkeys(map(visualize.BuiltinCodeToName, codes)))


def _fingerprint(model):
    """Return what two ONNX models share if they have the same nodes and weights, by any names."""
    meanings = {"": ""}
    for number, value in enumerate(model.graph.input):
        meanings[value.name] = _digest(number)
    for tensor in model.graph.initializer:
        meanings[tensor.name] = _digest(
            tensor.data_type, list(tensor.dims), numpy_helper.to_array(tensor).tobytes()
        )
    for node in model.graph.node:
        attributes = sorted(attribute.SerializeToString() for attribute in node.attribute)
        inputs = [meanings[name] for name in node.input]
        for number, name in enumerate(node.output):
            meanings[name] = _digest(node.op_type, attributes, inputs, number)
    opsets = sorted((opset.domain, opset.version) for opset in model.opset_import)
    return model.ir_version, opsets, [meanings[value.name] for value in model.graph.output]


def _digest(*parts):
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()
