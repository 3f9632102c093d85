"""The process in which a dependent's code runs. It reads a task, and prints a message a line.

It starts with no secret among its variables, so nothing that it starts can inherit one.
"""

import logging
import sys
import threading
from pathlib import Path

import msgspec

from compatmatrix.downstream.task import Concluded, Logged, Message, Task
from compatmatrix.downstream.trial import Trial
from compatmatrix.errors import CancelledError, ExitCode
from compatmatrix.execute.engine import Engine
from compatmatrix.processes.interrupts import interruptible

_printing = threading.Lock()


def _send(message: Message) -> None:
    with _printing:
        sys.stdout.buffer.write(msgspec.json.encode(message) + b"\n")
        sys.stdout.buffer.flush()


class _Forwarder(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage().encode(errors="backslashreplace").decode()
        _send(Logged(record.levelno, text))


def main(task_file: str, log_level: str) -> ExitCode:
    logger = logging.getLogger("compatmatrix")
    logger.addHandler(_Forwarder())
    logger.setLevel(int(log_level))
    task = msgspec.json.decode(Path(task_file).read_bytes(), type=Task)
    try:
        with Engine(Path(task.root)) as engine, interruptible(engine.cancel):
            _send(Concluded(Trial(task, engine, _send).run()))
    except CancelledError:
        return ExitCode.INTERRUPTED
    return ExitCode.OK


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
