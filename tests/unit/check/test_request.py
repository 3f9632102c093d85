"""A mistake in the options is named before anything is installed."""

import ast
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compatmatrix import modelcheck
from compatmatrix.check.matrix_folder import check_free
from compatmatrix.check.recent_releases import recent_releases
from compatmatrix.check.request import CheckOptions, parse_shapes, settings_of
from compatmatrix.check.targets import parse_targets, releases_of
from compatmatrix.errors import UsageError

RELEASES = ["1.9.0", "1.12.0", "1.12.1", "1.13.1", "1.20.0", "1.20.1"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("saved/variables").mkdir(parents=True)
    for name in ("m.onnx", "M.H5", "m.pt", "x.npz", "saved/saved_model.pb"):
        Path(name).write_text("content")
    Path("empty.onnx").touch()
    Path("pointer.onnx").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "none.onnx"}, "no such file"),
        ({"model": "empty.onnx"}, "the file is empty"),
        ({"model": "pointer.onnx"}, "a Git LFS pointer"),
        ({"model": "m.pt"}, "not a model that can be checked"),
        ({"model": "saved/variables"}, "a folder with no saved_model.pb"),
        ({"on": ("onnxruntim",)}, "did you mean 'onnxruntime'"),
        ({"on": ("tvm 0.25",)}, "write a runtime and any versions"),
        ({"on": ("litert",)}, "those that can are onnxruntime, tvm, openvino"),
        ({"loaders": ("keras",)}, "--from says what loads a Keras model"),
        ({"opset": 17}, "--opset is for a conversion"),
        ({"inputs": "pointer.onnx"}, "a Git LFS pointer"),
        ({"expected": "x.npz"}, "--expected needs the --inputs"),
        ({"inputs": "x.npz", "shapes": {"x": (1,)}}, "cannot go with --inputs"),
        ({"rtol": float("nan")}, "--rtol must be a number"),
        ({"timeout": "soon"}, "--timeout"),
    ],
)
def test_mistakes(options, message):
    options = {"model": "m.onnx"} | options
    paths = {name: Path(options[name]) for name in {"model", "inputs", "expected"} & set(options)}
    with pytest.raises(UsageError, match=message):
        settings_of(CheckOptions(**options | paths))


@pytest.mark.parametrize(
    ("model", "on", "served_as"),
    [
        ("m.onnx", (), {"onnxruntime": "onnx"}),
        ("M.H5", ("apache-tvm", "LiteRT"), {"tvm": "onnx", "litert": "tflite"}),
        ("saved/saved_model.pb", (), {"keras": "saved_model"}),
    ],
)
def test_each_runtime_gets_a_format_that_it_reads(model, on, served_as):
    assert settings_of(CheckOptions(model=Path(model), on=on))[0].served_as == served_as


def test_shapes_as_users_type_them():
    assert parse_shapes(["a=1,3", "b:0=(1, 3)", "c=1x3"]) == dict.fromkeys(
        ["a", "b:0", "c"], (1, 3)
    )
    for text in ("1,3", "a=", "a=1,-1"):
        with pytest.raises(UsageError, match="write it as NAME="):
            parse_shapes([text])


def chosen(*on):
    def available(dist, specifier, cut_off):
        versions = SpecifierSet(specifier).filter(RELEASES)
        return [SimpleNamespace(version=Version(version)) for version in versions]

    found = releases_of(parse_targets(on, "onnx"), SimpleNamespace(available=available))
    return list(map(str, found["onnxruntime"]))


def test_a_list_of_releases_is_reused_only_for_the_same_question_and_not_for_long(monkeypatch):
    minors = iter(range(9))

    def minor_for(question, now):
        monkeypatch.setattr("time.time", lambda: now)
        found = recent_releases(
            Path("kept"), question, lambda: {"a": [Version(f"1.{next(minors)}")]}
        )
        return found["a"][0].minor

    asked = [("this", 0), ("this", 599), ("this", 600), ("that", 601), ("that", 5)]
    assert [minor_for(question, now) for question, now in asked] == [0, 0, 1, 2, 3]
    Path("kept").write_text("{")
    assert minor_for("that", 6) == 4


def test_which_releases_a_target_means():
    assert chosen() == ["1.12.1", "1.13.1", "1.20.1"]
    assert chosen("onnxruntime") == ["1.20.1"]
    assert chosen("onnxruntime<1.20") == ["1.12.1", "1.13.1"]
    assert chosen("onnxruntime==1.20.0", "onnxruntime>=1,<1.10") == ["1.9.0", "1.20.0"]
    with pytest.raises(UsageError, match=r"no release matches onnxruntime>2; try 1\.20\.1"):
        chosen("onnxruntime>2")


def test_a_check_is_not_saved_over_other_files():
    check_free(Path("new"))
    check_free(Path("saved/variables"))
    for name in ("saved", "m.onnx"):
        with pytest.raises(UsageError, match="holds something else"):
            check_free(Path(name))


def test_the_suite_has_the_syntax_of_python_3_6():
    for path in Path(modelcheck.__file__).parent.rglob("*.py"):
        assert ast.parse(path.read_text("utf-8"), feature_version=(3, 6)).body
