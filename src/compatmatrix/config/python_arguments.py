"""The `python-args` key: options for the interpreter, which come before `-m pytest`."""

from collections.abc import Sequence

# The one-letter options of `python --help` that change how a program runs, and take no value.
_SWITCHES = "bBdEIOPqRsSuvx"
_WITH_VALUE = "WX"
_LONG_WITH_VALUE = "--check-hash-based-pycs"


def check_python_arguments(words: Sequence[str]) -> None:
    """Raise ValueError for anything that would keep Python from going on to start pytest."""
    remaining = list(words)
    while remaining:
        word = remaining.pop(0)
        letters = word.removeprefix("-").lstrip(_SWITCHES)
        is_option = word.startswith("-") and word != "-"
        if is_option and not letters:
            continue
        takes_value = word == _LONG_WITH_VALUE or (is_option and letters[0] in _WITH_VALUE)
        if not takes_value or letters[1:2] == " ":
            raise ValueError(
                f"{word!r} is not an option that Python takes before `-m pytest`; "
                'write one word an item, like ["-W", "error"]'
            )
        value_is_next_word = word == _LONG_WITH_VALUE or len(letters) == 1
        if value_is_next_word:
            if not remaining:
                raise ValueError(f'{word!r} needs a value after it, like ["-W", "error"]')
            remaining.pop(0)
