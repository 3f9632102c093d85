"""Three functions on each of the three routes into tf2onnx: TensorFlow, TFLite and tfjs.

A route first saves the function in its own format and runs it in its own runtime. tfjs cannot run
cos(rfft(x)), so that case ends at the "run" stage and says nothing about tf2onnx.
https://github.com/onnx/tensorflow-onnx/pull/1752
"""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
import tf2onnx
from tensorflowjs.converters import convert_tf_saved_model

from compatmatrix.testing import stage

SIGNAL = np.sin(np.arange(16, dtype="float32") ** 2).reshape(2, 8) / 2
SIGNATURE = [tf.TensorSpec(SIGNAL.shape, name="x")]
OPSET = 13


def import_into_onnx(graph=None, **options):
    # tf2onnx.convert's functions log a refused operator and carry on; this one raises.
    return tf2onnx.tfonnx.process_tf_graph(graph, opset=OPSET, **options).make_model("fft")


class TensorFlowRoute:
    def __init__(self, function, folder):
        self.function = function

    def run(self):
        return self.function(SIGNAL).numpy()

    def to_onnx(self):
        graph = self.function.get_concrete_function().graph
        return import_into_onnx(graph, input_names=["x:0"], output_names=[graph.outputs[0].name])


class TFLiteRoute:
    def __init__(self, function, folder):
        traced = function.get_concrete_function()
        converter = tf.lite.TFLiteConverter.from_concrete_functions([traced])
        # TFLite's own cos takes only floats; the complex one comes from TensorFlow.
        converter.target_spec.supported_ops.add(tf.lite.OpsSet.SELECT_TF_OPS)
        self.path = folder / "model.tflite"
        self.path.write_bytes(converter.convert())

    def run(self):
        interpreter = tf.lite.Interpreter(str(self.path))
        interpreter.allocate_tensors()
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], SIGNAL)
        interpreter.invoke()
        return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])

    def to_onnx(self):
        return import_into_onnx(tflite_path=str(self.path))


class TfjsRoute:
    def __init__(self, function, folder):
        saved = str(folder / "saved")
        tf.saved_model.save(tf.Module(), saved, signatures=function)
        convert_tf_saved_model(saved, str(folder))
        self.path = folder / "model.json"

    def run(self):
        modules = Path(os.environ["COMPATMATRIX_CELL_TMP"], "node_modules")
        script = Path(__file__).with_name("predict.js")
        node = subprocess.run(
            ["node", str(script), str(self.path), json.dumps(SIGNAL.tolist())],
            env={**os.environ, "NODE_PATH": str(modules)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            check=False,
        )
        if node.returncode != 0:
            raise RuntimeError(f"tfjs failed: {node.stderr.strip()}")
        return np.array(json.loads(node.stdout))

    def to_onnx(self):
        # Left to itself, tf2onnx 1.9 takes the signature's keys for tensor names.
        outputs = json.loads(self.path.read_text())["signature"]["outputs"]
        names = [output["name"] for output in outputs.values()]
        return import_into_onnx(tfjs_path=str(self.path), output_names=names)


ROUTES = {"tensorflow": TensorFlowRoute, "tflite": TFLiteRoute, "tfjs": TfjsRoute}
each_route = pytest.mark.parametrize("route", list(ROUTES))


def checked_source(route, function, expected, folder):
    """Save `function` in the route's format, and check it in the route's own runtime."""
    with stage("build"):
        source = ROUTES[route](tf.function(function, SIGNATURE, autograph=False), folder)
    with stage("run"):
        actual = source.run()
    with stage("compare"):
        np.testing.assert_allclose(actual, expected, atol=1e-4)
    return source


@each_route
@pytest.mark.parametrize(
    ("function", "expected"),
    [
        pytest.param(lambda x: tf.cos(x), np.cos(SIGNAL), id="cos"),
        pytest.param(lambda x: tf.abs(tf.signal.rfft(x)), abs(np.fft.rfft(SIGNAL)), id="abs_rfft"),
    ],
)
def test_converts(function, expected, route, tmp_path):
    source = checked_source(route, function, expected, tmp_path)
    with stage("convert"):
        converted = source.to_onnx()
    with stage("load"):
        session = onnxruntime.InferenceSession(converted.SerializeToString())
    with stage("run"):
        (actual,) = session.run(None, {session.get_inputs()[0].name: SIGNAL})
    with stage("compare"):
        np.testing.assert_allclose(actual, expected, atol=1e-4)


@each_route
def test_cos_rfft_is_refused(route, tmp_path):
    """ONNX has no complex cosine, so the right answer from tf2onnx is an error."""
    expected = np.cos(np.fft.rfft(SIGNAL))
    source = checked_source(route, lambda x: tf.cos(tf.signal.rfft(x)), expected, tmp_path)
    with stage("convert"), pytest.raises(ValueError, match="ComplexAbs"):
        source.to_onnx()
