"""OpenVINO, on the processor."""

from typing import Any, Callable, Dict, List, Tuple

DIST = "openvino"
OLDEST = "2024.0"
PYTHON = "auto"
READS: Tuple[str, ...] = ("onnx", "tflite")
PRELOAD: Tuple[str, ...] = ()
WITHOUT_OPTIMISATIONS = ""
BOILERPLATE = (
    r"(?m)^(\w+: )?(Exception from|Check '.*' failed at) \S+:\d+:\s*"
    r"|^(FrontEnd API failed with|Model wasn't fully converted|Summary:|While validating).*\s*"
    r"|^-- | with a message"
)


def requirements(release: Tuple[int, ...], model_format: str) -> List[str]:
    return []


def load(path: str, inputs: Dict[str, Any], optimise: bool) -> Callable[[], List[Any]]:
    import sys

    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # So it sends nothing.
    import openvino

    # Left alone, it computes in bfloat16 on some processors.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    core = openvino.Core()
    model = core.compile_model(core.read_model(path), "CPU", settings)
    feed = {}
    for port, in_this_place in zip(model.inputs, inputs):
        # It drops an input that nothing uses, and may rename one.
        name = next((name for name in inputs if name in port.get_names()), in_this_place)
        feed[port] = inputs[name]
    return lambda: list(model(feed).to_tuple())
