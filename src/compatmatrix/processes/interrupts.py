"""Signals that ask us to stop."""

import contextlib
import signal
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def interruptible(cancel: threading.Event) -> Iterator[threading.Event]:
    """Turns Ctrl-C, SIGTERM and a hang-up into an orderly cancellation."""
    interrupted = threading.Event()

    def handle(*_: object) -> None:
        interrupted.set()
        cancel.set()

    numbers = [getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP")]
    # Under nohup a hang-up stays ignored.
    wanted = [
        n
        for n in numbers
        if n and not (n.name == "SIGHUP" and signal.getsignal(n) == signal.SIG_IGN)
    ]
    on_main = threading.current_thread() is threading.main_thread()
    earlier = {number: signal.signal(number, handle) for number in wanted if on_main}
    try:
        yield interrupted
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
