"""Globs for many cases, held against the matcher that the runner uses."""

import random

from compatmatrix.diagnose.case_globs import globs_for_cases
from compatmatrix.shared.bug_scope import glob_matches


def cases(names):
    return [f"t.py::test[{name}]" for name in names.split()]


def test_a_family_of_cases_gets_the_narrowest_glob_that_holds_it():
    wanted = cases("lstm_batch.onnx lstm_bias.onnx lstm_peepholes.onnx loop.onnx")
    others = cases("lstm_bias.tflite abs.onnx")
    assert globs_for_cases(wanted, others) == cases("loop.onnx lstm_*.onnx")


def test_a_glob_is_not_cut_inside_a_word():
    assert globs_for_cases(cases("cast ceil"), cases("abs")) == cases("cast ceil")


def test_globs_match_just_the_wanted_cases():
    rng = random.Random(3)
    for _ in range(200):
        names = {
            rng.choice("-_.]").join(rng.choices(["a", "ab", "b", "1"], k=rng.randint(1, 4)))
            for _ in range(30)
        }
        ids = cases(" ".join(sorted(names)))
        wanted = set(rng.sample(ids, rng.randint(1, len(ids))))
        globs = globs_for_cases(wanted, set(ids) - wanted)
        assert {i for i in ids if any(glob_matches(glob, i) for glob in globs)} == wanted
        assert len(globs) <= len(wanted)
