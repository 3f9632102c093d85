"""What a Keras file may ask for, and which packages load it."""

import json
import zipfile

import pytest

from compatmatrix.check.loader import loader_cell, parse_loaders
from compatmatrix.modelcheck.errors import BadInputError
from compatmatrix.modelcheck.formats import FORMATS

DENSE = {"module": "keras.layers", "class_name": "Dense", "config": {}, "registered_name": None}
LAMBDA = {"module": "keras.layers", "class_name": "Lambda", "config": {"name": "twice"}}


def keras_file(folder, layer, weights="model.weights.h5", **more):
    config = {"module": "keras", "class_name": "Sequential", "config": {"layers": [layer]}, **more}
    with zipfile.ZipFile(folder / "m.keras", "w") as archive:
        archive.writestr("metadata.json", json.dumps({"keras_version": "3.6.0"}))
        archive.writestr("config.json", json.dumps(config))
        archive.writestr(weights, "")
    return folder / "m.keras"


def function(module, name):
    activation = {"module": module, "class_name": "function", "config": name}
    return DENSE | {"config": {"activation": activation}}


def test_a_plain_model_names_its_release_whatever_its_loss(tmp_path):
    path = keras_file(tmp_path, DENSE, compile_config={"loss": function("mine", "my_loss")})
    assert FORMATS["keras"].saved_by(path, trusted=False) == "keras==3.6.0"


@pytest.mark.parametrize(
    ("layer", "name"),
    [
        ({"module": None, "class_name": "Mine", "registered_name": "Mine"}, "Mine"),
        ({"module": "mine.layers", "class_name": "Block"}, "Block"),
        (function("os", "getcwd"), "getcwd"),
        (function("builtins", "len"), "len"),
    ],
)
def test_what_would_be_imported_is_named(tmp_path, layer, name):
    with pytest.raises(BadInputError, match=f"custom objects that are not in the file: {name};"):
        FORMATS["keras"].saved_by(keras_file(tmp_path, layer), trusted=True)


@pytest.mark.parametrize(
    ("layer", "weights"), [(LAMBDA, "model.weights.h5"), (DENSE, "model.weights.npz")]
)
def test_code_and_pickles_need_trust(tmp_path, layer, weights):
    path = keras_file(tmp_path, layer, weights)
    with pytest.raises(BadInputError, match="give --trust-model"):
        FORMATS["keras"].saved_by(path, trusted=False)
    assert FORMATS["keras"].saved_by(path, trusted=True)


def test_a_truncated_file(tmp_path):
    path = keras_file(tmp_path, DENSE)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(BadInputError, match="may be truncated"):
        FORMATS["keras"].saved_by(path, trusted=False)


NEW = ["tf2onnx>=1.16", "onnx!=1.19.0"]


@pytest.mark.parametrize(
    ("given", "saved_by", "tensorflow", "as_of", "deps"),
    [
        ([], "keras==3.6.0", None, None, ["keras==3.6.0", "tensorflow>=2.16", *NEW]),
        ([], "keras==2.13.1", "==2.13.*", "release", ["tf2onnx"]),
        ([], "keras==2.2.4", "==2.15.*", "release", ["tf2onnx"]),
        ([], "tensorflow==2.19.1", "==2.19.1", None, NEW),
        (["tensorflow-cpu==2.15.1"], "keras==3.6.0", "==2.15.1", "release", ["tf2onnx"]),
        (["keras<3"], "keras==3.6.0", "==2.15.*", "release", ["tf2onnx"]),
        (
            ["tf2onnx==1.17"],
            "keras==2.15.0",
            "==2.15.*",
            None,
            ["tf2onnx==1.17", "keras==2.15.0", NEW[1]],
        ),
    ],
)
def test_the_loader(given, saved_by, tensorflow, as_of, deps):
    cell = loader_cell(parse_loaders(given), saved_by, to_onnx=True)
    assert (cell.get("tensorflow"), cell.get("as-of"), cell["deps"]) == (tensorflow, as_of, deps)


@pytest.mark.parametrize(
    ("release", "python"), [("2.9.1", "auto"), ("2.21.0", "3.11"), ("2.22.1", "auto")]
)
def test_a_tensorflow_is_kept_from_a_numpy_that_breaks_it(release, python):
    assert loader_cell({}, f"tensorflow=={release}", to_onnx=False)["python"] == python
