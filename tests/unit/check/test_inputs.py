"""Generated inputs fit real signatures, and given ones are held against the signature."""

import numpy as np
import pytest

from compatmatrix.modelcheck.arrays import load_arrays, save_arrays
from compatmatrix.modelcheck.errors import BadInputError
from compatmatrix.modelcheck.generated_inputs import candidates
from compatmatrix.modelcheck.given_arrays import read_given
from compatmatrix.modelcheck.source import Tensor

TEXT = [
    Tensor("lengths", "int64", ("batch",)),
    Tensor("ids", "int64", ("batch", "words"), table_size=30),
    Tensor("kinds", "int32", ("batch", "words"), table_size=2),
    Tensor("attention_mask", "int64", ("batch", "words")),
]
PAIR = [Tensor("x", "float32", ("n", 2)), Tensor("k", "int8", (1,))]


def first(signature, **shapes):
    return next(candidates(signature, shapes))


def test_indices_masks_and_lengths():
    inputs = first(TEXT)
    assert [array.shape for array in inputs.values()] == [(1,), (1, 16), (1, 16), (1, 16)]
    assert 9 < inputs["ids"].max() < 30
    assert set(inputs["kinds"].flat) == {0, 1}
    assert inputs["attention_mask"].all()
    assert inputs["lengths"].tolist() == [16]


def test_a_given_shape_sets_the_axes_of_the_same_name():
    inputs = first(TEXT, ids=(3, 5))
    assert inputs["kinds"].shape == (3, 5)
    assert inputs["lengths"].tolist() == [5, 5, 5]


@pytest.mark.parametrize("dtype", ["float16", "float64", "bool", "uint8", "int16", "str"])
@pytest.mark.parametrize("shape", [(), (None,), (None, "num_channels", 2)])
def test_every_candidate_has_the_declared_type_and_is_seeded(dtype, shape):
    signature = [Tensor("x", dtype, shape)]
    for inputs, again in zip(candidates(signature, {}), candidates(signature, {}), strict=True):
        assert inputs["x"].dtype.kind == np.dtype(dtype).kind
        assert inputs["x"].ndim == len(shape)
        assert np.array_equal(inputs["x"], again["x"])


def test_floats_have_a_region_of_each_sign():
    image = first([Tensor("x", "float32", (1, 1, 8, 8))])["x"][0, 0]
    assert (image[:2, :2] < 0).all()
    assert (image[-2:, -2:] > 0).all()


def test_an_open_rank_needs_a_shape():
    with pytest.raises(BadInputError, match="give --shape or --inputs"):
        first([Tensor("x", "float32", None)])
    assert first([Tensor("x", "float32", None)], x=(2, 3))["x"].shape == (2, 3)


def test_arrays_as_users_save_them(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", k=[3], x=np.ones((5, 2)))
    arrays = read_given(str(tmp_path / "a.npz"), PAIR, trusted=False)
    assert [(name, a.dtype) for name, a in arrays.items()] == [("x", "float32"), ("k", "int8")]
    np.savez(tmp_path / "unnamed.npz", np.ones((5, 2)))
    np.save(tmp_path / "plain.npy", np.ones((5, 2)))
    for name in ("unnamed.npz", "plain.npy"):
        assert list(read_given(str(tmp_path / name), PAIR[:1], trusted=False)) == ["x"]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": [[1, 2]], "key": [1]}, r"has the arrays \['x', 'key'\], and the model has"),
        ({"x": [[1, 2, 3]], "k": [1]}, r"'x' has the shape \[1, 3\], and the model declares"),
        ({"x": [[1, 2]], "k": [300]}, "do not fit the model's int8"),
        ({"x": [[1, 2]], "k": [0.5]}, "do not fit the model's int8"),
        ({"x": [["a", "b"]], "k": [1]}, "holds str values"),
        ({"x": np.array([[1, 2]], object), "k": [1]}, "pickled objects"),
    ],
)
def test_arrays_that_do_not_fit(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(BadInputError, match=message):
        read_given(str(tmp_path / "a.npz"), PAIR, trusted=False)


def test_pickles_are_read_on_request_and_a_cut_file_never(tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, x=np.array(["a"], object))
    assert read_given(str(path), [Tensor("x", "str", (1,))], trusted=True)["x"].tolist() == ["a"]
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(BadInputError, match=r"not a whole \.npz"):
        read_given(str(path), PAIR, trusted=True)


def test_any_name_of_a_tensor_survives_a_file(tmp_path):
    arrays = {"file": np.ones(1), "/dense/out:0": np.array("é")}
    save_arrays(tmp_path / "a.npz", arrays)
    assert load_arrays(tmp_path / "a.npz") == arrays
