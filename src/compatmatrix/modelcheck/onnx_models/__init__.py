"""Reading, running and cutting ONNX models. All of it needs the onnx package."""
