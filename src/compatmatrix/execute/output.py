"""What a process prints, in bounded memory: the whole as a log, and a piece for each red test."""

import codecs
import contextlib
import os
import re
import sys

from compatmatrix.redaction import Redactor

LOG_BYTES = 2 * 2**20
PIECE_BYTES = 32 * 2**10
_PROMPT = re.compile(rb"\(Pdb\+*\) |ipdb> ")


class HeadAndTail:
    def __init__(self, limit: int) -> None:
        self._head_limit = limit // 4
        self._tail_limit = limit - limit // 4
        self._head = bytearray()
        self._tail = bytearray()
        self._size = 0

    def write(self, data: bytes) -> None:
        self._size += len(data)
        room = self._head_limit - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -self._tail_limit]

    def text(self) -> str:
        left_out = self._size - len(self._head) - len(self._tail)
        gap = f"\n[{left_out:,} bytes left out]\n".encode() if left_out else b""
        return (self._head + gap + self._tail).decode(errors="replace")


class Echo(HeadAndTail):
    """Stands in for the log, and shows what goes into it."""

    def __init__(self, log: HeadAndTail, redact: Redactor) -> None:
        self._log = log
        self._redact = redact
        self.saw_prompt = False
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode

    def write(self, data: bytes) -> None:
        self._log.write(data)
        self.saw_prompt |= bool(_PROMPT.search(data))
        with contextlib.suppress(OSError):  # With nobody reading, the tests still finish.
            sys.stdout.write(self._redact(self._decode(data)))
            sys.stdout.flush()


class Output:
    """Splits one process's stream at the marks that `testing._recorder` writes into it."""

    def __init__(self, log: HeadAndTail) -> None:
        self.mark = os.urandom(4).hex()
        self._marks = re.compile(rb"\x00" + self.mark.encode() + rb"([-+=])([\d.]+)\0")
        self._log = log
        self._whole = HeadAndTail(PIECE_BYTES)
        self._pieces: dict[str, HeadAndTail] = {}
        self._open: dict[str, HeadAndTail] = {}
        self._held = b""

    def feed(self, chunk: bytes) -> None:
        data = self._held + chunk
        start = 0
        for mark in self._marks.finditer(data):
            self._write(data[start : mark.start()])
            start = mark.end()
            key = mark[2].decode()
            if mark[1] == b"+":
                self._open[key] = self._pieces.setdefault(key, HeadAndTail(PIECE_BYTES))
            else:
                self._open.pop(key, None)
            if mark[1] == b"-":
                self._pieces.pop(key, None)
        # The chunk may end in the middle of a mark.
        cut = data.rfind(b"\0", max(start, len(data) - 40))
        end = len(data) if cut < 0 else cut
        self._write(data[start:end])
        self._held = data[end:]

    def close(self) -> None:
        self._write(self._held)
        self._held = b""

    def piece(self, key: str) -> str:
        return self._pieces[key].text() if key in self._pieces else ""

    def whole(self) -> str:
        return self._whole.text()

    def _write(self, data: bytes) -> None:
        for sink in (self._log, self._whole, *self._open.values()) if data else ():
            sink.write(data)
