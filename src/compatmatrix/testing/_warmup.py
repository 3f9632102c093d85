"""Spares the garbage collector work that cannot find garbage. Tests run with its usual settings."""

import gc

_USUAL = gc.get_threshold()
_WHILE_IMPORTING = (200000, *_USUAL[1:])


def begin() -> None:
    """Call it before any of the user's code is imported."""
    if hasattr(gc, "freeze"):
        gc.freeze()  # All that exists so far is pytest itself, which lives to the end.
    # Importing a framework makes a million lasting objects, and each full pass visits them all.
    gc.set_threshold(*_WHILE_IMPORTING)


def end() -> None:
    if gc.get_threshold() == _WHILE_IMPORTING:  # Else the suite has chosen its own.
        gc.set_threshold(*_USUAL)
