"""Windows has no relative path between two drives. Here a folder stands for the other drive."""

import ntpath
import os
from types import SimpleNamespace

from support.index import write_wheel

from compatmatrix import files
from compatmatrix.testing import _paths

TWO_DRIVES = """
    import os

    def relpath(path, start=os.curdir, relpath=os.path.relpath):
        if len({"/drive-d" in os.path.abspath(place) for place in (path, start)}) > 1:
            raise ValueError("path is on mount 'C:', start on mount 'D:'")
        return relpath(path, start)

    os.path.relpath = relpath
"""


def test_windows_paths_on_another_drive_stay_absolute(monkeypatch):
    windows = SimpleNamespace(path=ntpath, sep="\\")
    monkeypatch.setattr(files, "os", windows)
    monkeypatch.setattr(_paths, "os", windows)
    assert files.relative_path(r"D:\data\a.py", r"C:\work") == r"D:\data\a.py"
    assert files.relative_path(r"C:\data\a.py", r"C:\work") == r"..\data\a.py"
    assert _paths.from_root(r"D:\data\a.py", r"C:\work") == "D:/data/a.py"
    assert _paths.from_root(r"C:\work\tests\a.py", r"C:\work") == "tests/a.py"


def test_commands_work_from_another_drive_and_with_files_there(project, tmp_path):
    drive = tmp_path / "drive-d"
    (drive / "wheels").mkdir(parents=True)
    write_wheel(drive / "wheels", "lib", "1.0", {"lib.py": ""})
    wheel = write_wheel(drive, "local", "1.0", {"local.py": ""})
    site = project.write("site/sitecustomize.py", TWO_DRIVES).parent
    project.env["PYTHONPATH"] = os.fspath(site)
    matrix = project.matrix(f'deps = ["lib", "{wheel}", "-f {drive}/wheels"]')
    project.tests("import lib, local\ndef test_red(): assert False")

    def cli(*words, code):
        return project.cli("--config", matrix, *words, cwd=drive, code=code)

    cli("lock", code=0)
    ran = cli("run", "--json", "--shard", "1/1", "--bundle", "run.zip", code=1)
    assert (ran.json["config"], ran.outcomes) == (str(matrix), {"test_red": "failed"})
    assert f"log: {project.root}" in cli("show", "m", code=0).out
    assert cli("repro", "--json", code=1).json["reproduced"] is True
    cli("export", "requirements", "-o", "out.txt", code=0)
    assert "./wheels" in (drive / "out.txt").read_text()
    exported = cli("export", "requirements", "-o", project.root / "out.txt", "--json", code=0)
    assert f"--find-links {drive}/wheels" in exported.json["text"]
