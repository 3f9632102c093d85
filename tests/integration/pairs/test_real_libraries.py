"""Files that one release of a real library saves, and another loads or does not."""

import pytest

pytestmark = pytest.mark.slow

MATRICES = """
[matrix.save]
tests = ["tests/test_save.py"]
deps = {deps}
axes.python = ["3.11"]
axes.{package} = ["{producer}"]

[matrix.load]
consumes = "save"
tests = ["tests/test_load.py"]
deps = {deps}
axes.python = ["3.11"]
axes.{package} = {consumers}
"""
SAVE = """
import pickle
import numpy as np
from compatmatrix.testing import produce

x = np.random.RandomState(0).standard_normal((40, 3))

def test_save():
    folder = produce("model")
    {save}
"""
LOAD = """
import pickle
import numpy as np

x = np.random.RandomState(0).standard_normal((40, 3))

def test_load(artifact):
    folder = artifact.path
    {load}
"""
SAVE_CLASSIFIER = """from sklearn import linear_model, tree
    model = {}.fit(x, x[:, 0] > 0)
    (folder / "m").write_bytes(pickle.dumps((model, model.predict_proba(x).tolist())))"""
LOAD_CLASSIFIER = """model, expected = pickle.loads((folder / "m").read_bytes())
    np.testing.assert_allclose(model.predict_proba(x), expected)"""
SAVE_BOOSTER = """import xgboost
    model = xgboost.train({}, xgboost.DMatrix(x, 100 + x[:, 0]))
    model.save_model(folder / "m.json")
    np.save(folder / "expected.npy", model.predict(xgboost.DMatrix(x)))"""
LOAD_BOOSTER = """import xgboost
    actual = xgboost.Booster(model_file=folder / "m.json").predict(xgboost.DMatrix(x))
    np.testing.assert_allclose(actual, np.load(folder / "expected.npy"), rtol=1e-5)"""


def results(project, package, producer, consumers, save, load, deps=()):
    """Return each consumer's error, which is empty where it passes."""
    fields = {"package": package, "producer": producer, "consumers": consumers, "deps": list(deps)}
    project.write("compatmatrix.toml", MATRICES.format(**fields))
    project.tests(SAVE.format(save=save), "test_save.py")
    project.tests(LOAD.format(load=load), "test_load.py")
    pairs = project.run(code=1).json["cells"][1:]
    assert all(cell["status"] in ("passed", "failed") for cell in pairs)
    return [cell["tests"][0]["message"] for cell in pairs]


def test_a_tree_of_scikit_learn_1_2_and_the_release_that_broke_it(online_project):
    save = SAVE_CLASSIFIER.format("tree.DecisionTreeClassifier()")
    consumers = ["1.2.2", "1.3.0", "1.5.2"]
    same, *later = results(
        online_project, "scikit-learn", "1.2.2", consumers, save, LOAD_CLASSIFIER, ["numpy==1.26.4"]
    )
    assert same == ""
    assert all("node array from the pickle has an incompatible dtype" in error for error in later)
    search = ["learn1.5.2-from", "--package", "scikit-learn", "--good", "1.2.2", "--json"]
    (culprit,) = online_project.cli("bisect", *search, code=0).json["culprits"]
    assert (culprit["package"], culprit["first_bad"]) == ("scikit-learn", "1.3.0")


def test_a_regression_of_scikit_learn_1_8(online_project):
    save = SAVE_CLASSIFIER.format("linear_model.LogisticRegression()")
    consumers = ["1.7.2", "1.8.0", "1.9.1"]
    older, *others = results(
        online_project, "scikit-learn", "1.8.0", consumers, save, LOAD_CLASSIFIER
    )
    assert "no attribute 'multi_class'" in older
    assert others == ["", ""]


def test_an_array_of_numpy_2(online_project):
    save = '(folder / "m").write_bytes(pickle.dumps(x, protocol=4))'
    load = 'assert (pickle.loads((folder / "m").read_bytes()) == x).all()'
    older, newer = results(online_project, "numpy", "2.0.0", ["1.26.0", "1.26.1"], save, load)
    assert "No module named 'numpy._core'" in older
    assert newer == ""


def test_a_booster_of_xgboost_3_1_is_silently_wrong_before_it(online_project):
    consumers = ["2.1.4", "3.0.5", "3.1.0", "3.2.0"]
    errors = results(online_project, "xgboost-cpu", "3.1.0", consumers, SAVE_BOOSTER, LOAD_BOOSTER)
    assert all("Mismatched elements: 40 / 40" in error for error in errors[:2])
    assert errors[2:] == ["", ""]
