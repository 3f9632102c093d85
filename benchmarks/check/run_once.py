"""Run MiniLM once, on inputs of the shape that `check` generates."""

import sys

import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
session.run(None, {tensor.name: np.ones((1, 16), "int64") for tensor in session.get_inputs()})
