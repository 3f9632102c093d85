"""Stages: which step of a test failed."""

import contextlib
from typing import Callable, Iterator, List, Optional

_ATTRIBUTE = "_compatmatrix_stage"
_open: List[str] = []

# Told the innermost open stage at every change, so that a crash can be attributed too.
listeners: List[Callable[[Optional[str]], None]] = []


@contextlib.contextmanager
def stage(name: str) -> Iterator[None]:
    """Attribute a failure in the block to `name`. The innermost stage counts."""
    _open.append(name)
    _announce()
    try:
        yield
    except BaseException as error:
        vars(error).setdefault(_ATTRIBUTE, name)
        raise
    finally:
        _open.pop()
        _announce()


def stage_of(error: BaseException) -> Optional[str]:
    return vars(error).get(_ATTRIBUTE)


def _announce() -> None:
    for listener in listeners:
        listener(_open[-1] if _open else None)
