"""An export runs a cell's `commands` as the cell does."""

import importlib.util
import json
import re
import subprocess
import sys

import pytest

AWKWARD = "a {b} #c [] $d 'e' \"f\" ${G} http://h; i\\j"


@pytest.fixture
def seen(project, tmp_path):
    """Write a cell whose first command fails, and return the file that its second writes."""
    record = tmp_path / "seen.json"
    project.write(
        "note.py",
        """
        import json, os, sys
        _, record, text, folder = sys.argv
        with open(record, "w") as file:
            json.dump([text, os.path.isdir(folder)], file)
        """,
    )
    note = ["python", "note.py", str(record), AWKWARD, "${COMPATMATRIX_CELL_TMP}"]
    commands = [["python", "-c", "exit(4)"], note]
    project.write("compatmatrix.toml", f"[matrix.m]\ncommands = {json.dumps(commands)}")
    return record


def test_tox_runs_every_command_and_no_pytest(project, seen, need):
    need(importlib.util.find_spec("tox"), "tox")
    project.write(
        "known-bugs.toml",
        '[bugs.b]\ntitle = "t"\nunreported = true\nerror = "4"\ntests = ["command::python -c*"]',
    )
    said = project.cli("export", "tox", "-o", "tox.ini", code=0)
    assert "b will not excuse command::python -c" in said.text
    assert "pytest==" not in (project.root / "tox.ini").read_text()
    tox = [sys.executable, "-m", "tox"]
    done = subprocess.run(tox, cwd=project.root, env=project.env, capture_output=True, text=True)
    assert done.returncode == 4, done.stdout + done.stderr
    assert json.loads(seen.read_text()) == [AWKWARD, True]


def test_an_image_runs_every_command_and_no_pytest(project, seen):
    text = project.cli("export", "dockerfile", code=0).out
    assert "pytest==" not in text
    assert "/work/note.py" in text
    command = json.loads(re.search(r"(?m)^CMD (.*)", text)[1])
    path = {"PATH": f"{sys.prefix}/bin:{project.env['PATH']}"}
    assert subprocess.run(command, cwd=project.root, env=path).returncode == 1
    assert json.loads(seen.read_text()) == [AWKWARD, True]
