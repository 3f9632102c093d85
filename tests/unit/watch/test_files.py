"""Finding the files that changed, whatever the system's notifications say."""

import contextlib
import errno

import pytest
import watchfiles
from support.project import wait_for

from compatmatrix.builds import sources
from compatmatrix.jobs.watch.files import Files


@pytest.mark.parametrize("above", ["work", ".vscode"])
def test_an_editors_folder_counts_only_inside_the_project(tmp_path, above):
    root = tmp_path / above / "project"
    (root / ".idea").mkdir(parents=True)
    with contextlib.closing(Files(root, print)) as files:
        (root / ".idea/workspace.xml").touch()
        (root / ".coveragerc").touch()
        assert files.changes() == {str(root / ".coveragerc")}


def test_an_edit_to_a_new_place_counts_from_when_the_run_saw_it(tmp_path):
    for name in ("root", "beside"):
        (tmp_path / name).mkdir()
    for name in ("edited.py", "same.py"):
        (tmp_path / "beside" / name).touch()
    with contextlib.closing(Files(tmp_path / "root", print)) as files:
        seen = sources.scan([tmp_path / "beside"])
        (tmp_path / "beside/edited.py").write_text("x = 1")
        files.include({(tmp_path / "beside",): seen})
        assert files.changes() == {str(tmp_path / "beside/edited.py")}


def test_edits_are_still_found_when_the_system_has_no_watch_to_give(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOSPC, "OS file watch limit reached")

    monkeypatch.setattr(watchfiles, "watch", refuse)
    notes = []
    with contextlib.closing(Files(tmp_path, notes.append)) as files:
        wait_for(files.may_have_changed)
        (tmp_path / "app.py").touch()
        wait_for(files.may_have_changed)
        assert files.changes() == {str(tmp_path / "app.py")}
    (note,) = notes
    assert "watch limit reached" in note
