"""Finding the known bugs that name a test."""

import random

from compatmatrix.shared import bug_scope
from compatmatrix.shared.bug_scope import BugIndex, glob_matches


def test_the_index_finds_what_trying_every_glob_finds():
    chance = random.Random(1)
    pieces = ["a", "b", "/", "::", "[", "]", ".py"]

    def text(choices):
        return "".join(chance.choices(choices, k=chance.randint(1, 5)))

    found = 0
    for _ in range(300):
        globs = {f"bug{n}": [text([*pieces, "*", "*", "?"]) for _ in range(2)] for n in range(5)}
        test_id = text(pieces)
        expected = [bug for bug in globs if any(glob_matches(g, test_id) for g in globs[bug])]
        assert BugIndex(globs).naming(test_id, []) == expected
        found += len(expected)
    assert found > 100


def test_the_work_grows_with_the_tests_and_not_with_tests_times_ids(monkeypatch):
    tried = []
    monkeypatch.setattr(bug_scope, "glob_matches", lambda *pair: tried.append(pair) or True)
    ids = [f"tests/test_it.py::test_it[{n}]" for n in range(5000)]
    index = BugIndex({"b": ids[::2]})
    assert sum(bool(index.naming(test_id, [])) for test_id in ids) == 2500
    assert len(tried) == 2500
