"""ONNX Runtime, on the processor."""

from typing import Any, Callable, Dict, List, Tuple

DIST = "onnxruntime"
OLDEST = "1.12"
PYTHON = "auto"
READS: Tuple[str, ...] = ("onnx",)
PRELOAD: Tuple[str, ...] = ("onnxruntime",)
WITHOUT_OPTIMISATIONS = "SessionOptions.graph_optimization_level = ORT_DISABLE_ALL"
BOILERPLATE = (
    r"^\w+: \[ONNXRuntimeError\] : \d+ : \w+ : (Load model from .*? failed:)?"
    r"|\S+\.(cc|h):\d+ .*\)( const)? (?=[A-Z])"
)


def requirements(release: Tuple[int, ...], model_format: str) -> List[str]:
    # Before 1.19 it accepts numpy 2, and does not work with it.
    return ["numpy<2"] if release < (1, 19) else []


def load(path: str, inputs: Dict[str, Any], optimise: bool) -> Callable[[], List[Any]]:
    import os

    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    feed = {tensor.name: inputs[tensor.name] for tensor in session.get_inputs()}
    return lambda: session.run(None, feed)
