"""LiteRT, the runtime of TensorFlow Lite."""

from typing import Any, Callable, Dict, List, Tuple

DIST = "ai-edge-litert"
OLDEST = "1.0"
PYTHON = "auto"
READS: Tuple[str, ...] = ("tflite",)
PRELOAD: Tuple[str, ...] = ()
WITHOUT_OPTIMISATIONS = "experimental_op_resolver_type=OpResolverType.BUILTIN_REF"
BOILERPLATE = r"\S+\.cc:\d+ "


def requirements(release: Tuple[int, ...], model_format: str) -> List[str]:
    # Before 1.1 it accepts numpy 2, and does not work with it.
    return ["numpy<2"] if release < (1, 1) else []


def load(path: str, inputs: Dict[str, Any], optimise: bool) -> Callable[[], List[Any]]:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    kernels = OpResolverType.AUTO if optimise else OpResolverType.BUILTIN_REF
    interpreter = Interpreter(path, num_threads=1, experimental_op_resolver_type=kernels)
    indices = [tensor["index"] for tensor in interpreter.get_input_details()]
    for index, values in zip(indices, inputs.values()):
        interpreter.resize_tensor_input(index, values.shape)
    interpreter.allocate_tensors()

    def run() -> List[Any]:
        interpreter.reset_all_variables()  # A fused LSTM keeps its state from the last run.
        for index, values in zip(indices, inputs.values()):
            interpreter.set_tensor(index, values)
        interpreter.invoke()
        return [interpreter.get_tensor(x["index"]) for x in interpreter.get_output_details()]

    return run
