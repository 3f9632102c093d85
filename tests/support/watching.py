"""A real `compatmatrix watch` in a user's folder, with a pipe or a pseudo-terminal for its output."""

import contextlib
import os
import re
import signal
import subprocess
import threading
import time

import psutil

from support.project import wait_for

IDLE = "waiting for an edit"


class Watching:
    def __init__(self, project, *arguments, terminal=None, **options):
        """`terminal` is the lines and columns of a pseudo-terminal."""
        self.text = ""
        self._height = terminal[0] if terminal else 0
        self._read_up_to = 0
        self.temp = project.root.parent / "temp"
        self.temp.mkdir(exist_ok=True)
        env = {"TMPDIR": str(self.temp)}
        self.reader, writer = os.openpty() if terminal else os.pipe()
        if terminal:
            lines, columns = map(str, terminal)
            env |= {"TERM": "xterm", "LINES": lines, "COLUMNS": columns, "NO_COLOR": ""}
        streams = {"stdout": writer, "stderr": writer} | options
        self.process = project.start("watch", *arguments, env=env, **streams)
        os.close(writer)
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def _read(self):
        with contextlib.suppress(OSError), open(self.reader, "rb", buffering=0) as stream:
            while chunk := stream.read(1 << 16):
                self.text += chunk.decode(errors="replace")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            self.process.kill()
            print(self.text[-6000:])

    def until(self, marker=IDLE):
        """Return what is printed from the end of the last call up to the marker."""
        start = self._read_up_to
        wait_for(lambda: marker in self.text[start:] or not self._thread.is_alive())
        self._read_up_to = self.text.index(marker, start) + len(marker)
        return self.text[start : self._read_up_to]

    def stays_quiet(self):
        """Say whether nothing more is printed in the time of a scan that nothing woke."""
        time.sleep(1.3)
        return not self.text[self._read_up_to :].strip()

    def screen_with(self, words):
        """Wait until the terminal shows these words, and return all that it shows."""
        shown = [""]

        def has_them():
            shown[0] = self._screen()
            return words in shown[0]

        wait_for(has_them)
        return shown[0]

    def _screen(self):
        # Each frame starts in the top left corner, and fills the screen.
        frame = self.text.rpartition("\x1b[H")[2]
        lines = re.sub(r"\x1b\[[?\d;]*[a-zA-Z]", "", frame).split("\r\n")
        is_whole = len(lines) >= self._height and len(lines[-1]) == len(lines[0])
        return "\n".join(line.rstrip() for line in lines) if is_whole else ""

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def stop(self, number=signal.SIGINT):
        if self.process.poll() is None:
            self.process.send_signal(number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(60)
        self._thread.join(60)
        assert "Traceback (most recent" not in self.text
        return self.process.returncode
