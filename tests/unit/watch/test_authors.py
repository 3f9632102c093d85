"""Telling the user's edits from what tests write unseen."""

import pytest

from compatmatrix.builds import sources
from compatmatrix.jobs.watch import authors
from compatmatrix.jobs.watch.authors import Authors


@pytest.fixture
def change(tmp_path):
    def write(name, text=""):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        return {str(tmp_path / name)}

    return write


@pytest.fixture
def judge(tmp_path, change):
    change("data.json")
    return Authors(sources.scan([tmp_path]))


def round_with(judge, paths):
    """Return what becomes of a round in which these paths change."""
    edits, should_cancel = judge.during_round(paths)
    outputs = judge.end_round(was_whole=not should_cancel)
    assert edits | outputs == paths
    return "cancelled" if should_cancel else "repeated" if edits else "kept"


def test_new_code_cancels_every_round(judge, change):
    fates = {round_with(judge, change("app.py", f"x = {number}")) for number in range(10)}
    assert fates == {"cancelled"}


@pytest.mark.parametrize("name", ["data.json", "{}.bin", "logs-{}/events.{}", "version.py"])
def test_what_comes_back_in_every_round_stops_counting(judge, change, name):
    change(name.format(0, 0))
    judge.between_rounds(change(name.format(0, 0)))
    fates = [round_with(judge, change(name.format(n, n))) for n in range(1, 5)]
    assert fates == ["cancelled", "repeated", "kept", "kept"]


def test_edits_with_a_quiet_round_between_them_always_count(judge, change):
    for _ in range(5):
        assert round_with(judge, change("data.json")) == "cancelled"
        assert round_with(judge, set()) == "kept"


def test_an_output_that_is_saved_between_rounds_is_the_users_again(judge, change, monkeypatch):
    paths = change("data.json")
    for _ in range(3):
        round_with(judge, paths)
    monkeypatch.setattr(authors, "_LATE_SECONDS", 1000)
    assert judge.between_rounds(paths) == set()
    monkeypatch.setattr(authors, "_LATE_SECONDS", -1)
    assert judge.between_rounds(paths) == paths
    assert round_with(judge, paths) == "cancelled"
