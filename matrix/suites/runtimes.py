"""From a model file and an input to an output, in each runtime.

Each function imports its own runtime, so one that fails to load fails only its own tests.
"""

from compatmatrix.testing import stage


def run_onnxruntime(path, values):
    with stage("load"):
        import onnxruntime

        session = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
    with stage("run"):
        (model_input,) = session.get_inputs()
        (output,) = session.run(None, {model_input.name: values})
        return output


def run_tflite(path, values):
    with stage("load"):
        import tensorflow as tf

        interpreter = tf.lite.Interpreter(model_path=str(path))
    return _interpret(interpreter, values)


def run_litert(path, values):
    with stage("load"):
        from ai_edge_litert.interpreter import Interpreter

        interpreter = Interpreter(model_path=str(path))
    return _interpret(interpreter, values)


def run_keras(path, values):
    with stage("load"):
        import keras

        model = keras.models.load_model(str(path), compile=False)
    with stage("run"):
        return model(values, training=False)


def _interpret(interpreter, values):
    with stage("load"):
        interpreter.allocate_tensors()
    with stage("run"):
        (model_input,) = interpreter.get_input_details()
        (model_output,) = interpreter.get_output_details()
        interpreter.set_tensor(model_input["index"], values)
        interpreter.invoke()
        return interpreter.get_tensor(model_output["index"])


def run_tvm(path, values):
    """Read an .onnx or .tflite file with TVM's front end for it, compile with LLVM, and run."""
    with stage("load"):
        import tvm
        from tvm import relax

        module = _read_onnx(path) if path.suffix == ".onnx" else _read_tflite(path)
    with stage("compile"):
        executable = tvm.compile(module, target="llvm")
    with stage("run"):
        machine = relax.VirtualMachine(executable, tvm.cpu())
        return machine["main"](tvm.runtime.tensor(values)).numpy()


def _read_onnx(path):
    import onnx
    from tvm.relax.frontend.onnx import from_onnx

    return from_onnx(onnx.load(str(path)))


def _read_tflite(path):
    import tflite
    from tvm.relax.frontend.tflite import from_tflite

    return from_tflite(tflite.Model.GetRootAsModel(path.read_bytes(), 0))
