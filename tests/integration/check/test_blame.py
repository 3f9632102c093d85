"""Blame for each kind of fault, in a real onnxruntime that is made to have it."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from support.onnx_models import hidden_pad_and_pool, saved, settings_for

from compatmatrix.modelcheck.blame.case import Case
from compatmatrix.modelcheck.blame.onnx_investigation import OnnxInvestigation
from compatmatrix.modelcheck.blame.symptom import Symptom
from compatmatrix.modelcheck.blame.trials import OutOfTimeError, Trials
from compatmatrix.modelcheck.formats import FORMATS
from compatmatrix.modelcheck.reference import make_example

# The fault needs the nodes `the_pad` and `pool`, as a fusion would.
FAULTY = """
import os, time, onnxruntime

class Session(onnxruntime.InferenceSession):
    def __init__(self, path, *arguments, **options):
        content = open(path, "rb").read()
        self.is_hit = b"the_pad" in content and b"MaxPool" in content and {condition}
        super().__init__(path, *arguments, **options)

    def run(self, names, feed):
        outputs = super().run(names, feed)
        if self.is_hit:
            {fault}
        return outputs

onnxruntime.InferenceSession = Session
"""
WRONG = "outputs = [output + 1 for output in outputs]"


@pytest.fixture
def blame(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "faulty"))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # Each worker imports numpy.
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    for name in ("faulty", "scratch", "model"):
        (tmp_path / name).mkdir()

    def blame(symptom, fault, condition="True", patience=60, trials_class=Trials, **saving):
        source = FAULTY.format(fault=fault, condition=condition)
        (tmp_path / "faulty/sitecustomize.py").write_text(source)
        path = saved(hidden_pad_and_pool(14, 3), tmp_path / "model/m.onnx", **saving)
        settings = settings_for(path)
        example = make_example(FORMATS["onnx"].open_source(settings), settings)
        whole = Case(str(path), example.inputs, example.expected, example.rules)
        investigation = OnnxInvestigation(whole, {}, tmp_path / "scratch", str(tmp_path / "out"))
        described = {"runtime": "onnxruntime", "python": sys.executable, "patience": patience}
        found = {}
        with trials_class(
            described | {"requirements": [], "seen_on": "Python 3"},
            symptom,
            2**32,
            time.monotonic() + 200,
        ) as trials:
            investigation.blame(trials, found)
        return found

    return blame


def trials_up_to(count):
    class FewTrials(Trials):
        def run(self, case, optimise=True):
            if self.count == count:
                raise OutOfTimeError
            return super().run(case, optimise)

    return FewTrials


def reproduce(found):
    script = Path(found["blame"]["reproducer"]).with_name("reproduce.py")
    return subprocess.run([sys.executable, script], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("symptom", "fault", "patience"),
    [
        (Symptom("failed", "ValueError: no kernel"), "raise ValueError('no kernel')", 60),
        (Symptom("crashed"), "os._exit(9)", 60),
        pytest.param(Symptom("hung"), "time.sleep(600)", 5, marks=pytest.mark.slow),
    ],
)
def test_both_nodes_of_a_fault_are_kept(blame, symptom, fault, patience):
    found = blame(symptom, fault, patience=patience)["blame"]
    assert (found["operators"], found["node"]) == (["Pad", "MaxPool"], "pool")


def test_a_reproducer_stands_alone_and_passes_where_the_fault_is_not(blame, monkeypatch):
    external = {"save_as_external_data": True, "location": "w.bin", "size_threshold": 200}
    found = blame(Symptom("wrong"), WRONG, "b'node2' in content", **external)
    assert found["blame"]["operators"] == ["Mul", "Pad", "MaxPool"]
    assert not (found["blame"]["holds_weights"] or found["blame"]["holds_data"])
    original = {
        tensor.name: tensor.raw_data for tensor in hidden_pad_and_pool(14, 3).graph.initializer
    }
    kept = onnx.load(found["blame"]["reproducer"]).graph.initializer
    assert [tensor.name for tensor in kept if tensor.raw_data == original[tensor.name]] == ["pads"]
    assert "Not equal to tolerance" in reproduce(found).stderr
    monkeypatch.delenv("PYTHONPATH")
    assert reproduce(found).stdout == "It works here.\n"


def test_a_reproducer_says_when_it_needs_the_users_weights(blame):
    weight = next(x for x in hidden_pad_and_pool(14, 3).graph.initializer if x.name == "weight2")
    found = blame(Symptom("wrong"), WRONG, f"{weight.raw_data[:16]!r} in content")["blame"]
    assert (found["holds_weights"], found["holds_data"]) == (True, False)
    readme = Path(found["reproducer"]).with_name("README.md").read_text()
    assert "**It has some of that model's weights**" in readme


def test_when_time_runs_out_the_smallest_so_far_is_given(blame):
    found = blame(Symptom("wrong"), WRONG, trials_class=trials_up_to(3))
    assert not found["blame"]["is_smallest"]
    assert 2 < len(found["blame"]["operators"]) <= 14
    assert found["blame"]["holds_data"]
    assert reproduce(found).returncode == 1
    with np.load(Path(found["blame"]["reproducer"]).with_name("inputs.npz")) as inputs:
        assert inputs.files == ["x"]


def test_numbers_that_onnx_agrees_with_are_not_the_runtimes_fault(blame):
    found = blame(Symptom("wrong"), "pass")
    assert found.keys() == {"did_not_recur", "agrees_with"}
    assert found["agrees_with"].startswith("ONNX's reference evaluator")
