"""Apache TVM, through Relax and LLVM."""

from typing import Any, Callable, Dict, List, Tuple

DIST = "apache-tvm"
OLDEST = "0.25"
PYTHON = "auto"
READS: Tuple[str, ...] = ("onnx", "tflite")
PRELOAD: Tuple[str, ...] = ("tvm.relax.frontend.onnx",)
WITHOUT_OPTIMISATIONS = ""
BOILERPLATE = r"\n# Metadata omitted\. .* to show it\."


def requirements(release: Tuple[int, ...], model_format: str) -> List[str]:
    needed = [model_format]  # Its front ends read a format with the package of that name.
    if release[:2] == (0, 25):
        needed.append("apache-tvm-ffi==0.1.12")  # It accepts later ones, and fails to import.
    return needed


def load(path: str, inputs: Dict[str, Any], optimise: bool) -> Callable[[], List[Any]]:
    import os

    os.environ["TVM_NUM_THREADS"] = "1"
    import numpy
    import tvm
    from tvm import relax

    shapes = {name: list(values.shape) for name, values in inputs.items()}
    trains = False
    if path.lower().endswith(".onnx"):
        import onnx
        from tvm.relax.frontend.onnx import from_onnx

        model = onnx.load(path, format="protobuf")
        attributes = [attribute for node in model.graph.node for attribute in node.attribute]
        trains = any(attribute.name == "training_mode" and attribute.i for attribute in attributes)
        module = from_onnx(model, shapes)
    else:
        import tflite
        from tvm.relax.frontend.tflite import from_tflite

        with open(path, "rb") as file:
            module = from_tflite(tflite.Model.GetRootAsModel(file.read(), 0), shapes)
    if not trains:  # This pass would turn the training mode of a BatchNormalization off.
        module = relax.transform.DecomposeOpsForInference()(module)
    machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
    arguments = [tvm.runtime.tensor(values) for values in inputs.values()]

    def run() -> List[Any]:
        result = machine["main"](*arguments)
        outputs = result if isinstance(result, tvm.ir.Array) else [result]
        # A shape comes back as a tuple of numbers.
        return [x.numpy() if hasattr(x, "numpy") else numpy.array(x) for x in outputs]

    return run
