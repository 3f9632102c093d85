"""ONNX's own test for each operator, from the installed onnx package."""

from fnmatch import fnmatchcase
from pathlib import Path

import onnx
import pytest
from cases import FLOAT32, operators_of, produce_case
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests

from compatmatrix.modelcheck.arrays import as_array
from compatmatrix.testing import produce

NODE_TESTS = {test.name[len("test_") :]: test for test in load_model_tests(kind="node")}
RULES = FLOAT32._replace(rtol=1e-3, atol=1e-5)
# The types that numpy lacks come after these in ONNX's numbering: bfloat16, float8 and int4.
LAST_NUMPY_TYPE = TensorProto.COMPLEX128
# Their recorded outputs are one draw of numpy's generator, so only types and shapes are compared.
RANDOM = (
    "bernoulli",
    "bernoulli_double",
    "bernoulli_double_expanded",
    "bernoulli_expanded",
    "bernoulli_seed",
    "bernoulli_seed_expanded",
    "training_dropout",
    "training_dropout_default",
    "training_dropout_default_mask",
    "training_dropout_mask",
)
DISPUTED = {
    "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "ONNX does not say whether the part of a window that overhangs counts as padding"
    ),
    "cast*_FLOAT_to_STRING*": "ONNX does not say how many digits are written",
    "maxunpool_export_with_output_shape": "onnx 1.24's evaluator contradicts the recorded output",
    "qlinearmatmul_?D_int8_*": "the recorded output wraps around where ONNX says to saturate",
    "resize_downsample_scales_*_align_corners": "the recorded output does not align the corners",
    "roialign_mode_max": "ONNX does not say of which values the maximum is taken",
}
"""The tests that a right runtime may fail, each with its reason."""


@pytest.mark.parametrize("name", sorted(NODE_TESTS))
def test_node(name):
    produce(f"{name}.onnx")  # Consumers then have a case for it, even if it is skipped.
    for glob, reason in DISPUTED.items():
        if fnmatchcase(name, glob):
            pytest.skip(reason)
    folder = Path(NODE_TESTS[name].model_dir)
    model = onnx.load(str(folder / "model.onnx"))
    for value in [*model.graph.input, *model.graph.output]:
        if not value.type.HasField("tensor_type"):
            pytest.skip("it takes or gives a sequence or an optional, not plain tensors")
        if value.type.tensor_type.elem_type > LAST_NUMPY_TYPE:
            pytest.skip("it takes or gives a type that numpy lacks")
    inputs = read_tensors(folder, "input", model.graph.input)
    expected = read_tensors(folder, "output", model.graph.output)
    rules = rules_for(name, expected)
    model_bytes = model.SerializeToString()
    produce_case(f"{name}.onnx", model_bytes, operators_of(model), inputs, expected, rules)


def rules_for(name, expected):
    if name in RANDOM:
        return RULES._replace(random={output: [] for output in expected})
    if name.startswith(("dft", "stft")):
        # Sums of hundreds cancel to zero, which float32 cannot do to within an absolute 1e-5.
        return FLOAT32
    if name in ("dynamicquantizelinear", "dynamicquantizelinear_expanded"):
        # Two inputs lie halfway between steps, so the last bit of a division decides them.
        return FLOAT32._replace(quantisers=1)
    return RULES


def read_tensors(folder, side, values):
    arrays = {}
    for number, value in enumerate(values):
        tensor = onnx.load_tensor(str(folder / "test_data_set_0" / f"{side}_{number}.pb"))
        arrays[value.name] = as_array(numpy_helper.to_array(tensor))
    return arrays
