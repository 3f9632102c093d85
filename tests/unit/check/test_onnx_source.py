"""From an .onnx file to an example, or to a message that names what is wrong with it."""

import numpy as np
import pytest
from onnx import TensorProto, helper
from support.onnx_models import model_of, saved, scaling, settings_for, value

from compatmatrix.modelcheck.errors import BadInputError
from compatmatrix.modelcheck.formats import FORMATS
from compatmatrix.modelcheck.reference import make_example

EXTERNAL = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}


def example_of(path, **options):
    settings = settings_for(path, **options)
    return make_example(FORMATS["onnx"].open_source(settings), settings)


def one_node(tmp_path, operator, shape=("n", 4), weights=None, **attributes):
    node = helper.make_node(operator, ["x", *(weights or ())], ["y"], **attributes)
    model = model_of([node], [value("x", shape)], [value("y", None)], weights)
    if node.domain:
        model.opset_import.append(helper.make_opsetid(node.domain, 1))
    return saved(model, tmp_path / "m.onnx")


def test_the_evaluator_is_the_reference_and_external_data_is_read(tmp_path):
    example = example_of(saved(scaling(), tmp_path / "m.onnx", **EXTERNAL))
    assert example.reference.startswith("ONNX's reference evaluator")
    assert np.array_equal(example.expected["y"], example.inputs["x"] * np.float32([1, 2, 3, 4]))
    assert len(example.stamps) == 1


def test_onnxruntime_stands_in_for_what_the_evaluator_lacks(tmp_path):
    example = example_of(one_node(tmp_path, "FastGelu", domain="com.microsoft"))
    assert example.reference.endswith("without optimisations")


def test_expected_outputs_replace_the_reference(tmp_path):
    np.savez(tmp_path / "x.npz", x=np.ones((1, 4)))
    np.savez(tmp_path / "y.npz", y=np.full((1, 4), 7))
    files = {"inputs": str(tmp_path / "x.npz"), "expected": str(tmp_path / "y.npz")}
    example = example_of(saved(scaling(), tmp_path / "m.onnx"), **files)
    assert example.expected["y"].tolist() == [[7.0] * 4]
    assert "--expected" in example.reference


def test_inputs_are_changed_until_the_outputs_are_numbers(tmp_path):
    assert np.isfinite(example_of(one_node(tmp_path, "Log")).expected["y"]).all()


def test_indices_stay_within_their_table(tmp_path):
    nodes = [
        helper.make_node("Cast", ["ids"], ["wide"], to=TensorProto.INT64),
        helper.make_node("Gather", ["table", "wide"], ["y"]),
    ]
    ids = value("ids", [1, 200], TensorProto.INT32)
    model = model_of(nodes, [ids], [value("y", None)], {"table": np.eye(12, dtype="float32")})
    assert example_of(saved(model, tmp_path / "m.onnx")).inputs["ids"].max() == 11


def test_inputs_that_the_reference_rejects_are_no_fault_of_a_release(tmp_path):
    path = one_node(tmp_path, "Reshape", ["n"], {"shape": np.array([7, 11])})
    with pytest.raises(BadInputError, match=r"rejects the generated inputs.*--inputs"):
        example_of(path)
    assert example_of(path, shapes={"x": [77]}).expected["y"].shape == (7, 11)
    with pytest.raises(BadInputError, match="--shape: the model has no input 'z'"):
        example_of(path, shapes={"z": [77]})


def test_a_model_that_no_reference_loads_is_not_put_down_to_the_inputs(tmp_path):
    model = scaling()
    model.graph.node[0].input[1] = "absent"
    with pytest.raises(BadInputError, match=r"^no reference can run the model.*absent.*--expected"):
        example_of(saved(model, tmp_path / "m.onnx"))


def test_only_outputs_that_depend_on_random_numbers_are_let_off(tmp_path):
    nodes = [
        helper.make_node("RandomNormalLike", ["x"], ["noise"]),
        helper.make_node("Add", ["x", "noise"], ["noisy"]),
        helper.make_node("Dropout", ["x", "", "training"], ["clean"]),
    ]
    outputs = [value("noisy", ["n", "time"]), value("clean", ["n", 4])]
    model = model_of(nodes, [value("x", ["n", 4])], outputs, {"training": np.array(False)})
    example = example_of(saved(model, tmp_path / "m.onnx"))
    assert example.rules.random == {"noisy": [1]}
    assert "by shape and type only" in example.notes[0]


def test_custom_operators_are_named(tmp_path):
    with pytest.raises(BadInputError, match=r"custom operators.*: my\.ops\.Swizzle"):
        example_of(one_node(tmp_path, "Swizzle", domain="my.ops"))


def test_a_file_cut_anywhere_is_refused(tmp_path):
    whole = scaling().SerializeToString()
    for length in range(1, len(whole)):
        (tmp_path / "m.onnx").write_bytes(whole[:length])
        with pytest.raises(BadInputError, match="truncated"):
            example_of(tmp_path / "m.onnx")


def test_external_data_must_be_whole_and_in_the_folder(tmp_path):
    (tmp_path / "model").mkdir()
    model = scaling()
    path = saved(model, tmp_path / "model/m.onnx", **EXTERNAL)
    weights = path.with_name("weights.bin")
    outside = weights.rename(tmp_path / "weights.bin")
    with pytest.raises(BadInputError, match=r"'weights\.bin' is missing"):
        example_of(path)
    weights.write_bytes(b"short")
    with pytest.raises(BadInputError, match="has 5 bytes and needs 16"):
        example_of(path)
    weights.unlink()
    weights.symlink_to(outside)
    for location in ("weights.bin", "../weights.bin", str(outside)):
        model.graph.initializer[0].external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        with pytest.raises(BadInputError, match="outside the model's folder"):
            example_of(path)
