"""Signals that ask us to stop."""

import contextlib
import signal
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def interruptible(cancel: threading.Event) -> Iterator[threading.Event]:
    """Set `cancel` on Ctrl-C, SIGTERM or a hang-up. The yielded event says that one came."""
    interrupted = threading.Event()

    def handle(*_: object) -> None:
        interrupted.set()
        cancel.set()

    earlier = {}
    if threading.current_thread() is threading.main_thread():
        for number in _stopping_signals():
            earlier[number] = signal.signal(number, handle)
    try:
        yield interrupted
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _stopping_signals() -> list[signal.Signals]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    hang_up = getattr(signal, "SIGHUP", None)  # Windows has none.
    # Under nohup a hang-up stays ignored.
    if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN:
        numbers.append(hang_up)
    return numbers
