"""The artifact that every suite of the map makes: a model, its inputs and the right outputs."""

from compatmatrix.modelcheck.comparison import Rules
from compatmatrix.modelcheck.example import Example, write_example
from compatmatrix.testing import produce

FLOAT32 = Rules(precision="float32", quantisers=0, random={}, rtol=None, atol=None)


def produce_case(name, model_bytes, operators, inputs, expected, rules=FLOAT32):
    """Make the artifact `name`, which ends in the model's format."""
    folder = produce(name)
    (folder / f"model.{name.rpartition('.')[2]}").write_bytes(model_bytes)
    (folder / "operators.txt").write_text(", ".join(operators), encoding="utf-8")
    write_example(folder, Example(inputs, expected, rules, "", [], {}, []))


def operators_of(model):
    """Return the operators of an ONNX model, each once, in the order of its nodes."""
    operators = [node.op_type for node in model.graph.node if node.op_type != "Constant"]
    return list(dict.fromkeys(operators))
