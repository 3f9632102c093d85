"""Answers that are worked out once and then shared between threads."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Once:
    """A store that works out each key's value, or exception, once for all threads that ask."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._answers: dict[Hashable, tuple[Any, Exception | None]] = {}

    def get(self, key: Hashable, work: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._answers:
                try:
                    self._answers[key] = (work(), None)
                except Exception as error:
                    self._answers[key] = None, error
        value: T
        value, failure = self._answers[key]
        if failure:
            raise failure
        return value
