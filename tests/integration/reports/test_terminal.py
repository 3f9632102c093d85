"""A terminal gets live progress, and a pipe gets plain lines."""

import contextlib
import os
import re
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")


def in_terminal(project, *arguments, columns=80):
    ours, theirs = os.openpty()
    env = {"TERM": "xterm", "COLUMNS": str(columns), "NO_COLOR": ""}
    seen = b""
    with project.start(*arguments, env=env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 1 << 16):
                seen += chunk
    os.close(ours)
    return seen.decode()


def test_a_terminal_gets_live_progress_and_a_pipe_no_control_codes(project):
    project.matrix(f"""
        [matrix.m.axes]
        mode = {{ values = ["{"a" * 30}", "{"b" * 30}"], env = "MODE" }}
    """)
    project.tests("""
        import sys
        def test_a(): raise ValueError("\\x1b[2J " + "word " * 40 + str(sys.stdout.isatty()))
    """)
    live = in_terminal(project, "run")
    assert "0 of 2 cells" in live
    assert "\x1b[2K" in live
    assert "\x1b[2J" not in live
    shown = re.sub(r"\x1b\[[\d;]*m", "", in_terminal(project, "show"))
    assert max(map(len, shown.splitlines())) <= 80
    assert "word True" in in_terminal(project, "repro", "aaa", "--", "-s")
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", project.cli("run", code=1).text)
